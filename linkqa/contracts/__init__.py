"""Judging tables by the Great Expectations suites in data_contracts."""
