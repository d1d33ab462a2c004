"""The tables of a sample that was drawn elsewhere: its reviews, and the sizes of its strata."""

import math
from os import PathLike

import numpy as np
import pandas as pd

from linkqa.core.errors import InputError
from linkqa.interface.dataframes import Tabular, as_rows
from linkqa.review.answers import VERDICT, parse_verdict
from linkqa.review.labels import WEIGHT, without_totals
from linkqa.review.ledger import MATCH, NON_MATCH, UNSURE
from linkqa.tables.label_columns import SCORE
from linkqa.tables.numbers import decimal_mark, parse_number
from linkqa.tables.rows import Table

MOST_STRATA = 5000
_IDS = (["unique_id_l", "unique_id_r"], ["id_l", "id_r"])
_MIXED = "puts links and non-links in one stratum, where each needs its own"


def read_reviews(sample: Tabular, links: Tabular | None, *, weighted: bool) -> pd.DataFrame:
    """Each reviewed pair's `stratum`, `link`, `verdict` and `weight`, indexed by its row number."""
    table = _table(sample, "sample", [VERDICT], [SCORE])
    name = table.source.name
    if not weighted and not table.find("stratum"):
        raise InputError(f"{name} needs a column named stratum, to go with the sizes.")
    if weighted and not table.find(WEIGHT):
        raise InputError(
            f"{name} has no {WEIGHT}, and no sizes of strata were given. Give one or the other. "
            "Pairs that were not drawn at random belong in a study, as inputs.known."
        )
    if links is None and not table.find("link"):
        raise InputError(
            f"{name} does not say which pairs are links. Add a column named link, with yes or no, "
            "or give the linker's links beside it."
        )
    verdicts = table.column(VERDICT) if table.find(VERDICT) else _scored(table)
    linked = table.column("link") if links is None else _is_in(table, links)
    reviews = _numbered(
        table,
        stratum=table.column("stratum"),
        link=list(map(parse_verdict, linked)),
        verdict=list(map(parse_verdict, verdicts)),
        weight=_numbers(table, WEIGHT),
    )
    _refuse(reviews, ~reviews["link"].isin([MATCH, NON_MATCH]), "has no yes or no as its link")
    _refuse(reviews, ~reviews["verdict"].isin([MATCH, NON_MATCH, UNSURE]), "has no verdict")
    return reviews


def stated_sizes(reviews: pd.DataFrame, strata: Tabular) -> tuple[pd.DataFrame, "pd.Series[int]"]:
    """The reviews, and the pairs in each of their strata as a table of sizes gives them."""
    table = _table(strata, "strata", ["stratum", "pairs"])
    sizes = _numbered(table, stratum=table.column("stratum"), pairs=_numbers(table, "pairs"))
    by_stratum = reviews.groupby("stratum")
    reviewed = sizes["stratum"].map(by_stratum.size()).fillna(0)
    _refuse(sizes, sizes["stratum"].duplicated(), "repeats a stratum")
    _refuse(sizes, sizes["pairs"] % 1 != 0, "has no whole number of pairs in plain digits")
    _refuse(reviews, ~reviews["stratum"].isin(sizes["stratum"]), "is in none of the strata")
    _refuse(reviews, reviews["link"] != by_stratum["link"].transform("first"), _MIXED)
    _refuse(sizes, sizes["pairs"] < reviewed, "has fewer pairs than were reviewed")
    _refuse(sizes, (sizes["pairs"] > 0) & (reviewed == 0), "has pairs, but none in the sample")
    return reviews, _within_limit(sizes[reviewed > 0].set_index("stratum")["pairs"].astype(int))


def sizes_from_weights(reviews: pd.DataFrame) -> tuple[pd.DataFrame, "pd.Series[int]"]:
    """The reviews with one stratum for each side and weight, and the pairs that each stands for.

    A row of weight 0 stands for nothing, and is left out.
    """
    weight = reviews["weight"]
    fault = f"has no {WEIGHT} of 1 or more, which is the number of pairs that it stands for"
    _refuse(reviews, ~((weight >= 1) | (weight == 0)), fault)
    kept = reviews[weight > 0].sort_values(["link", "stratum", "weight"])
    stated = kept["stratum"].where(kept["stratum"] == "", kept["stratum"] + ": ")
    sides = kept["link"].map({MATCH: "links", NON_MATCH: "non-links"})
    kept["stratum"] = stated + sides + " of weight " + kept["weight"].map("{:.6g}".format)
    sums = kept.groupby("stratum", sort=False)["weight"].sum()
    # Rounding the running sum keeps the total, however many strata have a fraction over.
    sizes = np.diff(np.floor(sums.cumsum().to_numpy() + 0.5), prepend=0).astype(int)
    return kept, _within_limit(pd.Series(sizes, index=sums.index))


def _table(given: Tabular, name: str, *headers: list[str]) -> Table:
    """A table that has any one of these sets of columns. A refusal speaks of the first."""
    try:
        table = as_rows(given, name, headers[0])
    except InputError as fault:
        if len(headers) == 1:
            raise
        try:
            return _table(given, name, *headers[1:])
        except InputError:
            raise fault from None
    return without_totals(table) if isinstance(given, str | PathLike) else table


def _is_in(sample: Table, links: Tabular) -> list[str]:
    """Whether each sampled pair is among the links, which may have it either way round."""
    listed = _table(links, "links", *_IDS)
    by_source = all(table.find("source_dataset_l") for table in (sample, listed))
    linked, pairs = (_pairs(table, by_source=by_source) for table in (listed, sample))
    known = set(linked)
    # Where the same ids occur in both files, a pair turned round is another pair.
    lefts, rights = ({pair[end] for pair in linked} for end in (0, 1))
    turned = [pair not in known and pair[::-1] in known for pair in pairs]
    if any(turned) and not by_source and lefts & rights:
        row = sample.rows[turned.index(True)].number
        raise InputError(
            f"{sample.source.name}: row {row:,} is a link only if it is turned round, which is "
            "right in a dedupe and wrong for two files. Add a column named link, with yes or no."
        )
    return [str(pair in known or is_turned) for pair, is_turned in zip(pairs, turned, strict=True)]


def _pairs(table: Table, *, by_source: bool) -> list[tuple[tuple[str, ...], ...]]:
    ids = next((names for names in _IDS if all(map(table.find, names))), None)
    if ids is None:
        raise InputError(f"{table.source.name} needs the columns unique_id_l and unique_id_r.")
    ends = [[name, *[f"source_dataset_{name[-1]}"] * by_source] for name in ids]
    return list(zip(*(zip(*map(table.column, end), strict=True) for end in ends), strict=True))


def _scored(table: Table) -> list[str]:
    """Splink's scores as verdicts. One between 0 and 1 is a clerk's doubt."""
    cells = zip(table.column(SCORE), _numbers(table, SCORE), strict=True)
    return [UNSURE if 0 < score < 1 else cell for cell, score in cells]


def _numbers(table: Table, column: str) -> list[float]:
    """A column's numbers, with NaN for each cell that holds none."""
    cells = table.column(column)
    mark, numbers = decimal_mark(cells), []
    for cell in cells:
        try:
            numbers.append(parse_number(cell, mark=mark))
        except ValueError:
            numbers.append(None)
    return [math.nan if number is None else number for number in numbers]


def _numbered(table: Table, **columns: object) -> pd.DataFrame:
    parsed = pd.DataFrame(columns, index=[row.number for row in table.rows])
    parsed.attrs["name"] = table.source.name
    return parsed


def _refuse(table: pd.DataFrame, rows: "pd.Series[bool]", fault: str) -> None:
    if rows.any():
        raise InputError(f"{table.attrs['name']}: row {rows.idxmax():,} {fault}. Mend it.")


def _within_limit(sizes: "pd.Series[int]") -> "pd.Series[int]":
    if len(sizes) > MOST_STRATA:
        raise InputError(
            f"The sample has {len(sizes):,} strata or distinct weights, and the limit is "
            f"{MOST_STRATA:,}. Merge similar strata, or round the weights to three digits."
        )
    return sizes
