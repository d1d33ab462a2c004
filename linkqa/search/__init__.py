"""The record search: matches that blocking never proposed, found from a sample of records."""
