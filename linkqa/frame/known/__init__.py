"""Pairs whose true status is known beforehand: a truth table, or labels to learn from."""
