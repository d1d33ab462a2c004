"""Estimates from a stratified sample that was drawn and reviewed elsewhere."""

import math
from collections.abc import Callable, Mapping

import numpy as np
import pandas as pd

from linkqa.core.errors import InputError
from linkqa.core.pairs import Outcome
from linkqa.interface.dataframes import Tabular, as_rows
from linkqa.results.estimates import SampleEstimates
from linkqa.review.answers import parse_verdict
from linkqa.review.ledger import MATCH, NON_MATCH, UNSURE
from linkqa.sampling.estimates import sample_estimates
from linkqa.sampling.methods import estimate_accuracy
from linkqa.sampling.strata import Stratum, stratified_sample
from linkqa.study.design import Design
from linkqa.tables.numbers import parse_number

_MIXED = "puts links and non-links in one stratum, where each needs its own"


def estimate(sample: Tabular, strata: Tabular) -> SampleEstimates:
    """Estimate precision, recall and F from a simple random sample of each stratum.

    The estimates and intervals are those that a release gives. docs/estimation.md has the formulas.

    Args:
        sample: A row for each reviewed pair, with its `stratum`, whether it is a `link`, and the
            `verdict`: match, non-match or unsure, in any spelling that a sheet takes.
        strata: A row for each `stratum`, with its number of `pairs`. A stratum holds either links
            or non-links.

    Returns:
        The measures, the totals of errors and each stratum's counts. Recall and F are among the
        pairs in these strata, and are None if there are no non-links.

    Raises:
        InputError: If a cell cannot be read, or the two tables disagree.

    Examples:
        One of 20 reviewed links is false, so 950 of 1,000 are taken to be true. One of 100
        non-links is a match, so 50 of 5,000 are taken to be missed:

        >>> sample = pd.DataFrame({"stratum": ["high"] * 20 + ["low"] * 100})
        >>> sample["link"] = sample["stratum"] == "high"
        >>> sample["verdict"] = ["match"] * 19 + ["non-match"] * 100 + ["match"]
        >>> strata = pd.DataFrame({"stratum": ["high", "low"], "pairs": [1000, 5000]})
        >>> estimate(sample, strata).recall.estimate
        0.95
    """
    sizes = _read(strata, "strata", {"pairs": _number})
    reviews = _read(sample, "sample", {"link": parse_verdict, "verdict": parse_verdict})
    by_stratum = reviews.groupby("stratum")
    reviewed = sizes["stratum"].map(by_stratum.size()).fillna(0)
    for table, fault, rows in (
        (sizes, "repeats a stratum", sizes["stratum"].duplicated()),
        (sizes, "has no whole number of pairs in plain digits", sizes["pairs"] % 1 != 0),
        (reviews, "is in none of the strata", ~reviews["stratum"].isin(sizes["stratum"])),
        (reviews, "has no yes or no as its link", ~reviews["link"].isin([MATCH, NON_MATCH])),
        (reviews, "has no verdict", ~reviews["verdict"].isin([MATCH, NON_MATCH, UNSURE])),
        (reviews, _MIXED, reviews["link"] != by_stratum["link"].transform("first")),
        (sizes, "has fewer pairs than were reviewed", sizes["pairs"] < reviewed),
        (sizes, "has pairs, but none in the sample", (sizes["pairs"] > 0) & (reviewed == 0)),
    ):
        if rows.any():
            raise InputError(f"{table.attrs['name']}: row {rows.idxmax():,} {fault}. Mend it.")
    linked = set(reviews.loc[reviews["link"] == MATCH, "stratum"])
    if not linked:
        raise InputError("The sample has no links, so precision, recall and F are undefined.")
    found = [
        Stratum("link" if label in linked else "non_link", label, int(pairs))
        for label, pairs in sizes[reviewed > 0].to_numpy()
    ]
    found.sort(key=lambda stratum: stratum.side != "link")
    outcomes = np.where(reviews["verdict"] == reviews["link"], Outcome.CORRECT, Outcome.ERROR)
    outcomes[reviews["verdict"] == UNSURE] = Outcome.UNSURE
    drawn = stratified_sample(found, [outcomes[by_stratum.indices[one.label]] for one in found])
    design = Design(method="neyman", target_cv=None, budget=len(reviews))
    return sample_estimates(design, found, estimate_accuracy(design, found, drawn))


def _read(
    given: Tabular, name: str, parsers: Mapping[str, Callable[[str], object]]
) -> pd.DataFrame:
    """The stratum and these parsed columns, indexed by row number."""
    table = as_rows(given, name, ["stratum", *parsers])
    columns = {key: list(map(parse, table.column(key))) for key, parse in parsers.items()}
    rows = [row.number for row in table.rows]
    parsed = pd.DataFrame({"stratum": table.column("stratum"), **columns}, index=rows)
    parsed.attrs["name"] = table.source.name
    return parsed


def _number(cell: str) -> float:
    try:
        return math.nan if (number := parse_number(cell)) is None else number
    except ValueError:
        return math.nan
