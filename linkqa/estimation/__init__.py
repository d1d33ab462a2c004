"""Estimators: from the outcomes of a sample to totals, measures and their intervals."""
