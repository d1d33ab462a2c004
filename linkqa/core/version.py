"""The version of linkqa, which every log entry records."""

__version__ = "0.1.0"
