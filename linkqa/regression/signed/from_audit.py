"""Signed rows from the errors that an audit found."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy import sparse

from linkqa.core.arrays import Codes, Floats, Mask
from linkqa.core.pairs import IDENTITY
from linkqa.regression.signed.rows import (
    LINKED,
    SignedRows,
    Sums,
    UnseenErrors,
    pick,
)
from linkqa.results.regression import Corrects

ERROR_COLUMNS = (
    *IDENTITY,
    *("false", "weight", "unit", "stratum", "decided", "population", "chance"),
    *("overlooked", "partners_l", "partners_r"),
)
_EXAMPLE_LINKS = 500


@dataclass(frozen=True)
class SampledErrors:
    """The errors in a stratified sample of units: pairs, links with what they own, or records.

    Args:
        found: One row an error in a unit. The pair has its ids and sources.
            `false` tells a false link from a missed match, and `weight` is the number of errors
            that it stands for. `unit` and `stratum` say where it was sampled, and `decided` and
            `population` count that stratum's units. `chance` is that of a review once the unit
            was drawn, if that was not certain. `overlooked` is how many more there may be for
            each, where a search can overlook them. Where a search has shown how many true
            partners the left or the right record has, that is in `partners_l` or `partners_r`.
        measured: The kinds of error that the sample could have found.
        unseen_false: The false links that one more in the sample could stand for.
        unseen_missed: The same for missed matches.
    """

    found: pd.DataFrame
    measured: Corrects
    unseen_false: float = 0.0
    unseen_missed: float = 0.0

    def missed_only(self) -> "SampledErrors":
        """The missed matches, for a fit that corrects false links in another way."""
        return replace(self, found=self.found[~self.found["false"]], unseen_false=0.0)

    def located(self, table: pd.DataFrame) -> pd.DataFrame:
        """The errors whose pairs the table lists, each with its `row` there."""
        pair = list(IDENTITY)
        near = np.flatnonzero(table["id_l"].isin(self.found["id_l"]))
        return self.found.merge(table[pair].iloc[near].assign(row=near), on=pair)


@dataclass(frozen=True)
class Cohort:
    """The file whose every record is analysed.

    Args:
        end: "l" or "r", which the names of that file's columns end with.
        record: Each row's record in that file, as a number.
        partner_columns: The columns that come from the other file.
        one_partner: Whether a record has at most one true partner.
        confirmed: The rows of links that were confirmed right.
    """

    end: str
    record: Codes
    partner_columns: Sequence[str]
    one_partner: bool
    confirmed: Mask


def rows_from_audit(
    table: pd.DataFrame, as_linked: Mask, errors: SampledErrors, cohort: Cohort | None = None
) -> tuple[pd.DataFrame, SignedRows]:
    """Weight a table's rows so that they estimate the rows on the true links.

    Args:
        table: The linker's links and the matches found, with their ids. With a `cohort`, it also
            has a row for each record that the linker left alone, and the column `linked`.
        as_linked: The rows that the linker made: all but the matches found.
        errors: The audit's errors among those rows.
        cohort: Left out, the analysis is of links alone.

    Returns:
        The table, with more rows at its end for linked records as they would be alone, and the
        weights of all its rows.

    References:
        Särndal, C.-E., Swensson, B. and Wretman, J. (1992). Model Assisted Survey Sampling.
            Springer. Section 6.3.
    """
    found = errors.located(table)
    paired = table[LINKED].to_numpy() == 1 if cohort else np.ones(len(table), dtype=bool)
    links, wrong = np.flatnonzero(as_linked & paired), found["row"].to_numpy(np.intp)
    some_links = links[:: len(links) // _EXAMPLE_LINKS + 1]
    rows, false = np.r_[wrong, some_links], found["false"].to_numpy(bool)
    base, surplus = as_linked.astype(float), np.zeros(len(table))
    terms, doubtful = pick(rows, len(table)), Sums((len(found), len(table)))
    if cohort:
        link_counts = np.bincount(cohort.record[links], minlength=int(cohort.record.max()) + 1)
        twice = np.flatnonzero(link_counts > 1) if cohort.one_partner else np.zeros(0, np.intp)
        table, alone = _with_rows_alone(table, paired, cohort, np.r_[cohort.record[rows], twice])
        base, surplus = np.pad(base, (0, len(table) - len(base))), np.zeros(len(table))
        # Each link displaces the record's row alone. Where that happens twice, one link is false.
        surplus[alone[twice]] = 1 - link_counts[twice]
        least, most = _share_of_row_alone(found, some_links, cohort, link_counts)
        own = alone[cohort.record[rows]]
        terms = pick(rows, len(table)) - pick(own, len(table), (least + most) / 2)
        doubtful = pick(own, len(table), (most - least) / 2)[: len(found)]

    signs, weights = np.where(false, -1.0, 1.0), found["weight"].to_numpy(float)
    mends, examples = terms[: len(found)], terms[len(found) :]
    once = signs / found.groupby("row")["row"].transform("size").to_numpy(float)
    doubts, variances = _stratified_doubts(found, sparse.diags_array(signs * weights) @ mends)
    # The shares that no review showed are taken midway, and the interval reaches both extremes.
    shares = Sums(np.array([weights * false, weights * ~false])) @ doubtful
    overlooked = found["overlooked"].astype(float).fillna(0).to_numpy()
    unseen = (
        _unseen(errors.unseen_false, -mends[np.flatnonzero(false)], -examples),
        _unseen(errors.unseen_missed, mends[np.flatnonzero(~false)], examples),
    )
    return table, SignedRows(
        as_linked=base,
        known=base + surplus + once @ mends,
        weights=base + surplus + (signs * weights) @ mends,
        doubts=Sums(sparse.vstack([doubts, shares])),
        variances=np.r_[variances, 1 / 4, 1 / 4],
        unseen=tuple(one for one in unseen if one.count > 0),
        overlooked=Sums((weights * overlooked)[None, :]) @ mends,
        every_record=cohort is not None,
    )


def _with_rows_alone(
    table: pd.DataFrame, paired: Mask, cohort: Cohort, needed: Codes
) -> tuple[pd.DataFrame, Codes]:
    """The table with a row alone for each `needed` record, and that row's place by record."""
    alone, any_row = np.full((2, int(cohort.record.max()) + 1), -1)
    alone[cohort.record[~paired]] = np.flatnonzero(~paired)
    any_row[cohort.record] = np.arange(len(table))
    lacking = np.unique(needed[alone[needed] < 0])
    alone[lacking] = len(table) + np.arange(len(lacking))
    more, never = table.iloc[any_row[lacking]], np.zeros(len(lacking), dtype=bool)
    more = more.assign(**{name: more[name].where(never) for name in cohort.partner_columns})
    return pd.concat([table, more.assign(**{LINKED: 0.0})], ignore_index=True), alone


def _share_of_row_alone(
    found: pd.DataFrame, some_links: Codes, cohort: Cohort, link_counts: Codes
) -> tuple[Floats, Floats]:
    """The least and the most of its record's row alone that each pair displaces.

    A record with k partners is alone only without all of them, so each accounts for 1 / k. A sample
    of pairs shows neither whether a false link's fellows are false too, nor how many matches an
    unlinked record has missed: from one to as many as a linked record has.
    """
    if cohort.one_partner:
        return np.ones(len(found) + len(some_links)), np.ones(len(found) + len(some_links))
    record, false = cohort.record[found["row"].to_numpy(np.intp)], found["false"].to_numpy(bool)
    links, distinct = link_counts[record], ~found["row"].duplicated().to_numpy()
    seen_false, seen_missed = (
        np.bincount(record, kind & distinct, len(link_counts))[record] for kind in (false, ~false)
    )
    bare, typical = seen_false == links, link_counts[link_counts > 0].mean()
    partners = found[f"partners_{cohort.end}"].to_numpy(float)
    fewest = np.fmax(partners, np.maximum(seen_missed, 1))
    unreviewed = np.isnan(partners) * (1 - 1 / np.maximum(found["weight"].to_numpy(float), 1))
    most_partners = fewest + unreviewed * np.maximum(typical - fewest, 0)
    each = ~np.isin(record, cohort.record[cohort.confirmed]) / np.maximum(links, 1)
    least, most = (
        np.where(false, bare * each, bare / most_partners),
        np.where(false, each, bare / fewest),
    )
    of_links = 1 / link_counts[cohort.record[some_links]]
    return np.r_[least, of_links], np.r_[most, of_links]


def _stratified_doubts(found: pd.DataFrame, terms: Sums) -> tuple[Sums, Floats]:
    """(1 - n / N) n / (n - 1) times: the squares of the units' sums, less the stratum's over n."""
    decided = found["decided"].to_numpy(float)
    sampled = decided / found["population"].to_numpy(float)
    factors = (1 - sampled) * np.where(decided > 1, decided / np.maximum(decided - 1, 1), 1)
    centring = np.where(decided > 1, -factors / decided, 0)
    # The units' spread shows the subsampling within them, but not in the share n / N of it.
    doubts, variances = (
        [terms],
        [sampled * (1 - found["chance"].astype(float).fillna(1).to_numpy())],
    )
    for level, values in (("unit", factors), ("stratum", centring)):
        code, distinct = pd.factorize(found[level])
        doubts.append(pick(code, len(distinct)).T @ terms)
        variances.append(values[np.unique(code, return_index=True)[1]])
    return Sums(sparse.vstack(doubts)), np.concatenate(variances)


def _unseen(count: float, found: Sums, links: Sums) -> UnseenErrors:
    """An unseen error is like those found, with a typical link counted as one more of them."""
    seen, examples = found.shape[0], links.shape[0]
    chances = np.r_[np.ones(seen), np.full(examples, 1 / max(examples, 1))] / (seen + 1)
    return UnseenErrors(count, Sums(sparse.vstack([found, links])), chances, seen)
