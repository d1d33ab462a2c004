"""Corrections that take a false link's response to be any other in its block."""
