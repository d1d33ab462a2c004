"""What every other package shares: errors, the words of the field, and how figures are written."""
