"""Great Expectations suites, as JSON, for the tables that linkqa reads and writes."""
