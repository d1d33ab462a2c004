"""The frame: every pair of a linkage, checked, placed in a stratum and drawn from."""
