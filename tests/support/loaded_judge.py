"""To import this module loads Great Expectations, as linkqa does."""

from linkqa.tables.contracts import load_judge

load_judge()
