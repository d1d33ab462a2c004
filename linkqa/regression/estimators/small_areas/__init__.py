"""Means for small areas, from a mixed model that is corrected for false links."""
