"""Clusters as a linker's decision. In a dedupe, every two members of a cluster are a link.

Between two files, each left member is linked to each right one. Across sources, each member is
linked to those of the other sources.

One cluster of a million records implies 500 billion links. So links are listed only for the
smaller clusters. Those of the large ones are numbered instead, and are drawn by their numbers.
"""

from collections.abc import Sequence
from dataclasses import replace

import pyarrow as pa

from linkqa.core.errors import InputError
from linkqa.frame.engine.sql import aliased, literal
from linkqa.frame.inputs.session import Session
from linkqa.frame.inputs.sources import first_sources, source_columns
from linkqa.frame.reading import cells
from linkqa.frame.reading.readings import read_field

LISTED_LINKS = 2_000_000
LISTED_PER_RECORD = 20
"""Clusters are listed, smallest first, until their links would pass the larger of these limits."""


def imply_links(session: Session) -> int:
    """Define `frame.links_file` from the clusters, and count the links that it leaves out."""
    linkage = session.study.linkage
    if not linkage.one_file:
        _imply_links_across(session)
        return 0
    ingested = session.ingested
    key = session.key()
    source = "source" if ingested.several_sources else literal(first_sources(session)[0])
    session.store(
        "members",
        f"""SELECT row, id, {source} AS source, key, first AS cluster, size
        FROM (SELECT *, {key} AS key FROM frame.clusters_records)
        JOIN (
            SELECT cluster, min({key}) AS first, count(*)::INTEGER AS size
            FROM frame.clusters_records WHERE {cluster_name(session)} IS NOT NULL
            GROUP BY cluster HAVING count(*) > 1
        ) USING (cluster)""",
    )
    # A key begins with its source, so either puts a cluster's members in the same order.
    largest, apart = _largest_listed(session), "source" if linkage.across_sources else "key"
    session.define(
        "links_file",
        f"""SELECT {aliased(_implied_columns(session))}
        FROM (FROM frame.members WHERE size <= {largest}) AS one
        JOIN (FROM frame.members WHERE size <= {largest}) AS other
        ON one.cluster = other.cluster AND one.key < other.key
        AND one.{apart} <> other.{apart}""",
    )
    # A member's links are to its cluster's last members, and are numbered from `first_link`.
    session.store(
        "large_members",
        f"""SELECT *, (sum(links) OVER (ORDER BY member) - links)::BIGINT AS first_link
        FROM (
            SELECT *, row_number() OVER (ORDER BY cluster, key) - 1 AS member,
                size - count(*) OVER (PARTITION BY cluster ORDER BY {apart}) AS links,
                count(*) OVER (ORDER BY cluster) - links AS first_partner
            FROM frame.members WHERE size > {largest}
        )""",
    )
    return session.count("SELECT sum(links) FROM frame.large_members")


def members_of(session: Session, side: str) -> str:
    """A query for the rows of the clusters that are records of the "left" or the "right" file."""
    file, sources = session.files["clusters"], first_sources(session)
    if source_columns(session, file, of_pairs=False):
        return f"FROM frame.clusters_records WHERE source = {literal(sources[side == 'right'])}"
    both = "FROM frame.left_records SEMI JOIN frame.right_records USING (id)"
    if "left" not in session.files or session.exists(both):
        raise InputError(
            f"{file.source.name} does not say which of the two files each record is from. Name "
            "that column as columns.record_source, or set linkage: dedupe if there is one file."
        )
    # An id that is in neither file counts as a left one, so that validation finds it.
    join = "SEMI" if side == "right" else "ANTI"
    return f"FROM frame.clusters_records {join} JOIN frame.right_records USING (id)"


def _imply_links_across(session: Session) -> None:
    sides = (
        f"SELECT row, id, id AS key, {literal(source)} AS source, cluster, '{side}' AS side "
        f"FROM ({members_of(session, side)}) WHERE {cells.category('cluster')} IS NOT NULL"
        for side, source in zip(("left", "right"), first_sources(session), strict=True)
    )
    session.store(
        "members",
        f"""SELECT *, (count(*) OVER (PARTITION BY cluster))::INTEGER AS size
        FROM ({" UNION ALL ".join(sides)})""",
    )
    links = session.count(
        """SELECT sum(links) FROM (
            SELECT countif(side = 'left') * countif(side = 'right') AS links
            FROM frame.members GROUP BY cluster
        )"""
    )
    if links > _most_listed(session):
        raise InputError(
            f"The clusters of {session.files['clusters'].source.name} imply {links:,} links, and "
            f"the limit for two files is {_most_listed(session):,}. Stack the records in one file, "
            "with their sources, and audit them with linkage: dedupe, which has no limit."
        )
    session.define(
        "links_file",
        f"""SELECT {aliased(_implied_columns(session))}
        FROM (FROM frame.members WHERE side = 'left') AS one
        JOIN (FROM frame.members WHERE side = 'right') AS other USING (cluster)""",
    )


def large_members_sql(session: Session) -> str | None:
    """The `id`, `source` and `cluster` of any records whose links are not listed."""
    if not session.decision.unlisted:
        return None
    return (
        "SELECT id, source, dense_rank() OVER (ORDER BY cluster) AS cluster "
        "FROM frame.large_members ORDER BY member"
    )


def pairs_in_large_clusters(pairs: str = "frame.pairs_file", columns: str = "pair.row") -> str:
    return f"""SELECT {columns} FROM {pairs} AS pair
        JOIN frame.large_members AS one ON one.key = pair.key_l
        JOIN frame.large_members AS other ON other.key = pair.key_r
        WHERE one.cluster = other.cluster"""


def half_sql(session: Session) -> str:
    """The twin that holds the links of the member `one`."""
    return "one.member % 2" if session.study.design.twins else "0"


def members_as_links(session: Session) -> str:
    """A row for each member of a large cluster, which stands for its `size` links."""
    columns = _implied_columns(session) | {"key_r": cells.NO_TEXT, "half": half_sql(session)}
    del columns["id_r"], columns["source_r"]
    return (
        f"SELECT {aliased(columns)}, one.links AS size FROM frame.large_members AS one "
        "WHERE one.links > 0"
    )


def numbered_links(session: Session, numbers: Sequence[int]) -> str:
    """The links with these numbers, with each one's `turn` in the sequence."""
    drawn = pa.table({"number": pa.array(numbers, pa.int64()), "turn": range(len(numbers))})
    session.connection.register("drawn_numbers", drawn)
    columns = _implied_columns(session) | {"turn": "drawn.turn", "half": half_sql(session)}
    return f"""SELECT {aliased(columns)} FROM drawn_numbers AS drawn
        ASOF JOIN (FROM frame.large_members WHERE links > 0) AS one
        ON drawn.number >= one.first_link
        JOIN frame.large_members AS other
        ON other.member = one.first_partner + drawn.number - one.first_link"""


def _most_listed(session: Session) -> int:
    return max(LISTED_LINKS, LISTED_PER_RECORD * session.ingested.rows["clusters"])


def _largest_listed(session: Session) -> int:
    return session.count(
        f"""SELECT max(size) FROM (
            SELECT size, sum(count(*) * (size - 1) // 2) OVER (ORDER BY size) AS links
            FROM frame.members GROUP BY size
        ) WHERE links <= {_most_listed(session)}"""
    )


def _implied_columns(session: Session) -> dict[str, str]:
    """The columns of a file of links, for the members `one` and `other`."""
    columns = {"row": "one.row", "cluster_size": "one.size"}
    for name in ("id", "source", "key"):
        columns |= {f"{name}_l": f"one.{name}", f"{name}_r": f"other.{name}"}
    columns |= dict.fromkeys(("probability", "weight"), cells.NO_NUMBER)
    unknown = ("pass", "match_key", *session.ingested.carried.columns())
    return columns | dict.fromkeys(unknown, cells.NO_TEXT)


def cluster_name(session: Session) -> str:
    """SQL for a record's cluster, or NULL. Python writes None for a record that is in none."""
    query = "SELECT row, cluster AS cell FROM frame.clusters_records"
    reading = read_field(session, session.files["clusters"], "cluster", query)
    return replace(reading, missing={*reading.missing, "none"}).category("cluster")
