"""Audits repeated against known truth, through the same design code as the pipeline."""
