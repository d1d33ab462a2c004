"""The evidence in a report. Each function turns the results into one section."""
