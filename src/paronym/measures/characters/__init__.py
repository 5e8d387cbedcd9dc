"""Character measures: edit distances, common subsequences and affixes, and Jaro."""
