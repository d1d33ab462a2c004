"""The study file: which linkage to audit, and how."""
