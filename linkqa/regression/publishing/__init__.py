"""Several fits of one model side by side, with no term that singles out a few people."""
