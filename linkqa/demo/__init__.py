"""A synthetic linkage with known truth, and a study of it."""
