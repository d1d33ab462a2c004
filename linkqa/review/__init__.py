"""Clerical review: sheets and a page go out, verdicts come back, and repeats settle them."""
