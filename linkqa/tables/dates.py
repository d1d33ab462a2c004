"""Dates as files write them. 01/02/1980 is either of two days, unless its column shows which."""

import pandas as pd

_TIME = "(?:[ T].*)?"
_MONTH_NAMES = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTHS = {name: str(number) for number, name in enumerate(_MONTH_NAMES, 1)}

ISO_DATE = rf"\d{{4}}-\d\d-\d\d{_TIME}"
YEAR_FIRST = rf"\d{{4}}[/.-]\d\d?[/.-]\d\d?{_TIME}"
YEAR_LAST = rf"(?:\d\d?[/.-]\d\d?[/.-]|\d\d?[ -]?[A-Za-z]{{3,9}}[ -]?)(\d{{4}}){_TIME}"
"""31/01/2024, 1/31/2024, 31 Jan 2024, and Stata's 31jan2024. The one group is the year."""


def read_dates(cells: "pd.Series[str]", *, year_first: bool = False) -> "pd.Series[pd.Timestamp]":
    """Read text as dates.

    Args:
        cells: A whole column, since one date such as 31/01/2024 settles the order of the others.
        year_first: Whether to take only dates that begin with the year.

    Returns:
        The dates, in UTC where a time zone is given. A cell is missing if it is no date, or if
        day and month could be either way round.

    Examples:
        >>> read_dates(pd.Series(["01/02/2024", "31/01/2024"])).dt.month.tolist()
        [2, 1]
        >>> read_dates(pd.Series(["01/02/2024", "2024-01-31"])).isna().tolist()
        [True, False]
    """
    text = cells.where(cells.str.fullmatch(YEAR_FIRST))
    if not year_first:
        parts = cells.str.extract(r"^(\d\d?)[/.-](\d\d?)[/.-](\d{4})((?:[ T].*)?)$")
        first, second, year, time = (parts[place] for place in range(4))
        day_first, month_first = ((part.astype(float) > 12).any() for part in (first, second))
        day, month = (first, second) if day_first else (second, first)
        settled = (first.astype(float) == second.astype(float)) | (day_first != month_first)
        text = text.fillna((year + "-" + month + "-" + day + time).where(settled))
        parts = cells.str.extract(r"^(\d\d?)[ -]?([A-Za-z]{3})[A-Za-z]*[ -]?(\d{4})((?:[ T].*)?)$")
        month = parts[1].str.lower().map(_MONTHS).astype("str")
        text = text.fillna(parts[2] + "-" + month + "-" + parts[0] + parts[3])
    return pd.to_datetime(text, format="ISO8601", errors="coerce", utc=True).dt.tz_localize(None)
