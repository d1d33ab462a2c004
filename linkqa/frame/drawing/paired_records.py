"""With no file of records, the people behind a category are the records that its pairs name.

Each pair is reduced to one *entry*: the fingerprint of its record, with a tag in the last few bits
for its subgroups and for whether it is a link. The distinct entries are then counted.
"""

import numpy as np
import pandas as pd

from linkqa.core.arrays import Codes, Counts
from linkqa.core.pairs import Side
from linkqa.frame.engine.disk_columns import Block
from linkqa.frame.engine.fingerprints import Fingerprints, distinct, run_starts
from linkqa.frame.engine.shuffle import Columns, by_key_range
from linkqa.frame.engine.sql import quote
from linkqa.frame.inputs.session import Session
from linkqa.frame.strata.domains import domain_traits


def records_in_pairs(session: Session, side: str) -> dict[str, pd.DataFrame]:
    """Count the "left" or the "right" records of the pairs, in each category of each subgroup.

    Returns:
        For each subgroup, its `linked` and `unlinked` records and its `links`, indexed by value.
    """
    hashed, linked = session.decision.hashed, session.decision.linked
    traits = {one: domain_traits(session, one) for one in hashed}
    tags = pd.concat(each.table.to_pandas() for each in traits.values())
    link_tags = traits["link"].table.num_rows
    tag_bits = np.uint64(2 ** (2 * len(tags)).bit_length() - 1)
    subgroups = {
        name: pd.factorize(tags[f"domain:{name}"], sort=True)
        for name in session.study.report.subgroups
    }

    def read(of: tuple[Side, int]) -> list[Fingerprints]:
        one, part = of
        tag = traits[one][part].astype(np.uint64) + np.uint64(link_tags * (one == "non_link"))
        entries = hashed[one][f"key_{side[0]}"][part] & ~tag_bits | tag
        entries = entries if one == "link" else entries.compress(~linked[part])
        return [entries.take(run_starts(entries))]

    def count(_: int, columns: Columns) -> list[Counts]:
        entries = distinct(columns[0])
        tag, records = (entries & tag_bits).view(np.int64), entries & ~tag_bits
        return [
            _count(records, codes.take(tag), tag < link_tags, len(values), tag_bits)
            for codes, values in subgroups.values()
        ]

    parts = [(one, part) for one, pairs in hashed.items() for part in pairs.parts]
    rows = sum(pairs.size for pairs in hashed.values())
    ranges = by_key_range(session.workers, parts, read, count, rows=rows)
    tables = {}
    for (name, (_, values)), *counts in zip(subgroups.items(), *ranges, strict=True):
        table = pd.DataFrame(sum(counts), values.rename("value"), ["linked", "unlinked"])
        table["links"] = _links(session, name).reindex(table.index, fill_value=0)
        tables[name] = table[table.any(axis=1)]
    return tables


def _count(records: Block, values: Codes, is_link: Block, size: int, tag_bits: np.uint64) -> Counts:
    """For each value, its records that have a link, and those that have none."""
    cells = records | (2 * values + ~is_link).view(np.uint64)
    cells.sort(kind="stable")  # They are nearly in order already.
    firsts = cells.take(run_starts(cells >> 1))
    return np.bincount((firsts & tag_bits).view(np.int64), minlength=2 * size).reshape(size, 2)


def _links(session: Session, name: str) -> "pd.Series[int]":
    value = quote(f"domain:{name}")
    found = session.rows(f"SELECT {value}, sum(size) FROM frame.link_counts GROUP BY ALL")
    return pd.Series(dict(found), dtype="int64")
