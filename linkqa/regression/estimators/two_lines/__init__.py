"""Corrections that give false links a line of their own. They need an audit's verdicts."""
