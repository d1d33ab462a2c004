"""A simulated clerk's search for partners, with the means that the page gives a real one.

The clerk recognises a partner on sight, but does not know whether there is one to look for. So
every record gets the same effort, and a partner that it does not bring up is missed.
"""

from collections.abc import Collection, Iterator, Mapping
from pathlib import Path

import pandas as pd

from linkqa.estimation.records import Record, partner_file
from linkqa.frame.finder import PAGE, Finder, open_finder
from linkqa.frame.model import Frame
from linkqa.frame.records import RecordValues, searched_fields
from linkqa.frame.truth import Truth
from linkqa.review.typed_ids import identity
from linkqa.study.model import Study

_FIELDS_TRIED = 3


def simulate_searches(
    study: Study,
    truth: Truth,
    units: pd.DataFrame,
    proposed: Mapping[str, Collection[Record]],
    frame: Frame,
    scratch: Path,
) -> Mapping[str, Collection[Record]]:
    """Of the true partners of some searched records, those that a clerk would find.

    Args:
        study: The study, whose record files are read.
        truth: The table of true pairs.
        units: Each record's `unit`, `side`, `id_l` and `source_l`.
        proposed: For each unit, the records on its cards, which the clerk sees first.
        frame: The release's first frame.
        scratch: A folder for temporary files.

    Returns:
        The partners that are found for each unit. They are all found if the study allows for no
        misses, if it has clusters, whose members are listed, or if clerks are shown no field and so
        look records up in systems of their own.
    """
    partners = truth.partners(units)
    found = {unit: set(own).intersection(proposed[unit]) for unit, own in partners.items()}
    unfinished = units.loc[[len(found[unit]) < len(partners[unit]) for unit in units["unit"]]]
    if not study.design.search_misses or study.inputs.clusters or unfinished.empty:
        return partners
    sought = searched_fields(study, unfinished, frame, scratch)
    if sought.columns.empty:
        return partners
    finder = open_finder(study, partner_file(study.linkage, units["side"].iloc[0]), frame, scratch)
    for unit, (_, record) in zip(unfinished["unit"], sought.iterrows(), strict=True):
        found[unit] = _search(finder, dict(record), set(partners[unit]), found[unit])
    return found


def _search(
    finder: Finder, sought: RecordValues, partners: set[Record], on_cards: set[Record]
) -> set[Record]:
    namesakes = finder.named([id_ for _, id_ in sorted(on_cards)]) if on_cards else {}
    found = {
        identity(one): one
        for some in namesakes.values()
        for one in some
        if identity(one) in on_cards
    }
    pages = _pages(finder, sought, found)
    # Once every partner has been seen, more effort could change nothing.
    while len(found) < len(partners) and (page := next(pages, None)) is not None:
        found |= {identity(record): record for record in page if identity(record) in partners}
    return set(found)


def _pages(
    finder: Finder, sought: RecordValues, found: Mapping[Record, RecordValues]
) -> Iterator[list[RecordValues]]:
    """A page of proposals, a search by each of the first fields, and more while they pay."""
    yield finder.like([sought], most=PAGE)
    for value in [value for value in sought.values() if value][:_FIELDS_TRIED]:
        yield finder.search(value, sought, most=PAGE)
    before = 0
    while len(found) > before:
        before = len(found)
        yield finder.like([sought, *found.values()], most=before + PAGE)
