"""The links between each two sources of a linkage, with those that clusters only imply."""

from pathlib import Path

import pandas as pd

from linkqa.frame.engine.sql import parquet
from linkqa.frame.inputs.records import records_sql
from linkqa.frame.inputs.sources import open_records
from linkqa.frame.model import LARGE_CLUSTERS, LINKS, Frame
from linkqa.study.model import Study

MOST_SOURCES = 10
"""Ten sources make 55 pairs. More are pooled, the smallest first."""

_LISTED = "SELECT source_l, source_r, stratum, count(*) AS size FROM frame.links GROUP BY ALL"
_UNLISTED = """
    WITH counted AS (SELECT cluster, source, count(*) AS n FROM {members} GROUP BY ALL)
    SELECT one.source AS source_l, other.source AS source_r,
        sum(if(one.source = other.source, one.n * (one.n - 1) // 2, one.n * other.n))::BIGINT
        AS size
    FROM counted AS one JOIN counted AS other
    ON one.cluster = other.cluster AND one.source {order} other.source GROUP BY ALL ORDER BY ALL
"""
_LINKED_RECORDS = """
    SELECT id_l AS id, source_l AS source FROM frame.links
    UNION SELECT id_r, source_r FROM frame.links
"""
_LARGEST = """
    SELECT source FROM ({records}) GROUP BY source HAVING count(*) >= ?
    ORDER BY count(*) DESC, source LIMIT ?
"""


def links_by_sources(study: Study, frame: Frame, scratch: Path) -> tuple[pd.DataFrame, list[str]]:
    """Count the links of a linkage of one stacked file, by their two sources.

    Args:
        study: The study, whose record file is read if it has one.
        frame: The release's frame.
        scratch: A folder for temporary files.

    Returns:
        The `size` of each `source_l`, `source_r` and `stratum`, and the sources that have enough
        records to be named.
    """
    with open_records(study, scratch, frame) as session:
        session.define("links", f"FROM {parquet(frame.folder / LINKS)}")
        records = records_sql(session, "left") if study.inputs.left else _LINKED_RECORDS
        limits = [study.report.minimum_cell, MOST_SOURCES]
        named = [source for (source,) in session.rows(_LARGEST.format(records=records), limits)]
        cells = session.table(_LISTED)
        if not frame.findings.links_in_large_clusters:
            return cells, named
        members = parquet(frame.folder / LARGE_CLUSTERS)
        order = "<" if study.linkage.across_sources else "<="
        unlisted = session.table(_UNLISTED.format(members=members, order=order))
    # The unlisted links are the last stratum of links, or the last two as twins.
    last = [n for n, one in enumerate(frame.strata) if one.side == "link"][
        -1 - study.design.twins :
    ]
    halves = [(unlisted["size"] + half) // len(last) for half in range(len(last))]
    parts = [unlisted.assign(stratum=n, size=half) for n, half in zip(last, halves, strict=True)]
    return pd.concat([cells[~cells["stratum"].isin(last)], *parts]), named
