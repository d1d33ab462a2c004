"""The version of linkqa, which every log entry records."""

__version__ = "0.2.0"
