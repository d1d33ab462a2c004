"""Pairs that a settled record has already decided, so that no clerk is asked about them.

Such a pair is issued with no review, and names the settled record's unit in its `linked`. Its
verdict is read from that record's answer as it stands, so it changes if that answer does.
"""

from collections.abc import Mapping

import pandas as pd

from linkqa.frame.members import MOST_MEMBERS_SHOWN
from linkqa.review.ledger import MATCH, NON_MATCH, UNSURE, Ledger, Partner, decode_partners
from linkqa.review.searches import WHOLE, findings

Settled = tuple[set[Partner], set[Partner]]
"""A person's records, and the records that the clerk is known to have seen beside them."""


def with_deciders(new: pd.DataFrame, ledger: Ledger, *, repeats: bool) -> pd.DataFrame:
    """The new units, with `linked` set for each pair that a settled record decides."""
    persons = _persons(ledger, repeats=repeats, settled_only=True)
    of_record = {record: unit for unit, (named, _) in persons.items() for record in named}

    def decider(pair: tuple[Partner, Partner]) -> str:
        units = (of_record[record] for record in pair if record in of_record)
        return next((unit for unit in units if _verdict(pair, persons[unit]) != UNSURE), "")

    deciders = pd.Series([*map(decider, _pairs(new))], new.index, dtype="str")
    return new.assign(linked=deciders.where(new["kind"] == "pair", new["linked"]))


def is_decided(units: pd.DataFrame) -> "pd.Series[bool]":
    """Which units are pairs that a settled record answers."""
    return (units["kind"] == "pair") & (units["linked"] != "")


def decided_pairs(ledger: Ledger) -> pd.DataFrame:
    """The units that settled records answer, each with its `verdict`."""
    units = ledger.units[is_decided(ledger.units)]
    persons = _persons(ledger, repeats=True, settled_only=False) if len(units) else {}
    verdicts = [
        _verdict(pair, persons[unit]) if unit in persons else UNSURE
        for pair, unit in zip(_pairs(units), units["linked"], strict=True)
    ]
    return units.assign(verdict=pd.Series(verdicts, units.index, dtype="str"))


def _persons(ledger: Ledger, *, repeats: bool, settled_only: bool) -> Mapping[str, Settled]:
    found, persons = findings(ledger, repeats=repeats), {}
    searched = ledger.units.loc[
        ledger.units["unit"].isin(found), ["unit", "source_l", "id_l", "linked"]
    ]
    for unit, source, id_, linked in searched.to_numpy().tolist():
        cluster, finding = set(decode_partners(linked)), found[unit]
        if (
            WHOLE in cluster
            and finding.partners is not None
            and not (settled_only and finding.unsettled)
        ):
            seen = cluster if len(cluster) <= MOST_MEMBERS_SHOWN else set()
            persons[unit] = {(source, id_), *finding.partners}, seen
    return persons


def _verdict(pair: tuple[Partner, Partner], person: Settled) -> str:
    """A record that the clerk did not name is no match only if it was on the list."""
    named, seen = person
    others = set(pair) - named
    if not others:
        return MATCH
    return NON_MATCH if len(others) == 1 and others <= seen else UNSURE


def _pairs(units: pd.DataFrame) -> list[tuple[Partner, Partner]]:
    left, right = (zip(units[f"source_{end}"], units[f"id_{end}"], strict=True) for end in "lr")
    return list(zip(left, right, strict=True))
