"""The middle stages: set the cut-off apart, rank the pairs and form the strata."""
