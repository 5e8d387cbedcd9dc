"""Distance-based joins and deduplication. Nothing is re-exported, so that each function loads only its own modules."""
