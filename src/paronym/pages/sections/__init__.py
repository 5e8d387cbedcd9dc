"""Page sections that several reports share."""
