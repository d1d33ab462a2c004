"""The page on which clerks review one pair at a time."""
