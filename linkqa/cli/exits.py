"""Exit statuses. Done and waiting are both 0."""

FAILURE = 1
BAD_INPUT = 2
NOT_PASSED = 3
"""A gate that did not pass, or a release that did not verify."""
