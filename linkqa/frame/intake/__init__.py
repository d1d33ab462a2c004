"""The first two stages: ingest the inputs, and validate them."""
