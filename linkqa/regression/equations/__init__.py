"""Estimating equations: how they are solved, and the kinds of response and loss in them."""
