"""Tables as people save them: any separator, encoding or title, as CSV or as a workbook."""
