"""Sampling designs: pure functions from the outcomes so far to the next round."""
