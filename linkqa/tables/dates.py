"""Dates as files write them. 01/02/1980 is either of two days, so only its year is ever read."""

_TIME = "(?:[ T].*)?"

ISO_DATE = rf"\d{{4}}-\d\d-\d\d{_TIME}"
YEAR_FIRST = rf"\d{{4}}[/.-]\d\d?[/.-]\d\d?{_TIME}"
YEAR_LAST = rf"(?:\d\d?[/.-]\d\d?[/.-]|\d\d?[ -]?[A-Za-z]{{3,9}}[ -]?)(\d{{4}}){_TIME}"
"""31/01/2024, 1/31/2024, 31 Jan 2024, and Stata's 31jan2024. The one group is the year."""
