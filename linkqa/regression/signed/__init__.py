"""One correction for false links and missed matches together, for any estimating equation."""
