"""Regression across links that may be false. Start from `linkqa.regression.model.Model`."""
