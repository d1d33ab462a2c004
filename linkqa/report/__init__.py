"""The report of a release: one offline HTML file, and its tables as CSV."""
