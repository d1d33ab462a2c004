"""Finding a list of links among the pairs, by their fingerprints.

A link and a pair are taken to be the same when the fingerprints of both of their keys are.
"""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import pyarrow as pa

from linkqa.core.arrays import Codes, Counts
from linkqa.frame.engine.bridge import read_arrow, write_arrow
from linkqa.frame.engine.disk_columns import Block, blocks, joined
from linkqa.frame.engine.fingerprints import Fingerprints, sort_order
from linkqa.frame.engine.hashed_pairs import KEYS, HashedPairs, combined
from linkqa.frame.engine.parts import PART
from linkqa.frame.engine.shuffle import Lookup, make_lookup
from linkqa.frame.engine.workers import Workers


def link_lookup(workers: Workers, links: HashedPairs) -> Lookup:
    """Each link's `row` and left key, by its fingerprint."""

    def read(part: int) -> list[Block]:
        return [links.fingerprints(part), links.rows(part), links["key_l"][part]]

    def in_order(*columns: Block) -> list[Block]:
        order = sort_order(columns[0])
        return [column.take(order) for column in columns]

    return make_lookup(workers, links.parts, read, in_order, rows=links.size)


def find_links(links: Lookup, left: Fingerprints, right: Fingerprints) -> tuple[Codes, Counts]:
    """The positions of the pairs with these keys that are links, and the `row` of each link."""
    link_rows, link_lefts = links.values

    def find(block: slice) -> list[Block]:
        pair, link = links.index.find_all(combined(left[block], right[block]))
        # With the left keys alike, the pairs' fingerprints are alike only if the right keys are.
        same = link_lefts.take(link) == left[block].take(pair)
        return [block.start + pair.compress(same), link_rows.take(link.compress(same))]

    positions, rows = joined([*map(find, blocks(len(left)))])
    order = np.argsort(positions, kind="stable")
    return positions.take(order), rows.take(order)


def pairs_of_links(
    workers: Workers,
    links: HashedPairs,
    lookup: Lookup,
    pairs: HashedPairs,
    columns: str,
    folder: Path,
) -> Callable[[int], pa.Table]:
    """Read some `columns` of the pairs that are links, into a folder.

    Returns:
        A function that gives a row of those columns for each link of a part. It has the link's
        `link_row`, and is otherwise NULL if the link is not among the pairs.
    """
    table = links.scan.table

    def deal(part: int) -> Counts:
        keys = [pairs[key][part] for key in KEYS]
        positions, link_rows = find_links(lookup, *keys)
        is_link = np.zeros(len(keys[0]), bool)
        is_link[positions] = True
        places, order = table.positions(link_rows), np.argsort(link_rows, kind="stable")
        values = pairs.read(part, f"SELECT {columns} FROM {PART}", is_link)
        write_arrow(values.append_column("place", [places]).take(order), folder / str(part))
        return places.take(order).searchsorted(table.bounds)

    bounds = np.array(workers.map(deal, pairs.parts))

    def of_part(part: int) -> pa.Table:
        holders = np.flatnonzero(bounds[:, part] < bounds[:, part + 1]).tolist() or [0]
        found = pa.concat_tables(
            read_arrow(folder / str(n))[bounds[n, part] : bounds[n, part + 1]] for n in holders
        )
        order = np.full(table.size(part), -1)
        order[found["place"].to_numpy() - table.bounds[part]] = np.arange(len(found))
        order = order[links.present[part]]
        found = found.drop_columns("place").take(pa.array(order, mask=order < 0))
        return found.append_column("link_row", [links.rows(part)])

    return of_part
