"""A study's files as views of pairs, links, clusters and records."""
