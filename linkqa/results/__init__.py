"""What a release publishes, as a versioned schema. It imports nothing that computes."""
