"""Every record's cluster, and the strata from which records are drawn to be settled.

Clusters are ranked by the linker's own doubt. A cluster may be merged if the scores inside it are
weak or missing, and split if one of its records scores well against another cluster. Records that
are alone are ranked apart from the rest, since they can only have been split off.
"""

from pathlib import Path

from linkqa.estimation.records import File, RecordStratum
from linkqa.frame.engine.order import order_sql
from linkqa.frame.engine.sql import aliased, literal, names
from linkqa.frame.inputs.clusters import cluster_name, members_of
from linkqa.frame.inputs.records import records_sql
from linkqa.frame.inputs.session import Session
from linkqa.frame.inputs.sources import FILES, first_sources
from linkqa.frame.members import CLUSTER_PAIRS, CLUSTERS, MOST_MEMBERS_SHOWN
from linkqa.results.entities import ClusterSize, ClusterSizes

BANDS = (0.01, 0.03, 0.08, 0.2, 0.5, 1)
"""Each band ends at this share of the records, from the most doubtful."""
_SPREAD_POWER = -0.6
"""A band's errors are taken to spread as this power of its size, so the safest is sampled least."""
_SIZE_EDGES = (1, 2, 3, 4, 5, 6, 11, 21, 51, 101, 1001, 10_001)

# Records of one file that share a cluster with none of the other are linked to nothing.
_EVERY_RECORD = """
    SELECT record.*, coalesce(member.cluster, record.key) AS cluster,
        coalesce(member.size, 1) AS size, coalesce(member.undrawn, 0) AS undrawn, label
    FROM ({records}) AS record LEFT JOIN ({members}) AS member USING (id, source)
    LEFT JOIN ({labels}) USING (id, source)
"""
_MEMBERS = "SELECT id, source, cluster, size, 0 AS undrawn FROM frame.members"
_MEMBERS_OF_TWO_FILES = """
    SELECT id, source, min(source || chr(31) || id) OVER whole AS cluster, size,
        (count_if(side <> {side}) OVER whole)::INTEGER AS undrawn
    FROM frame.members WINDOW whole AS (PARTITION BY members.cluster)
    QUALIFY undrawn BETWEEN 1 AND size - 1
"""
# Pairs find their clusters by hashes, since joins on text take several times as long.
_HASHED = """
    SELECT *, record_hash(id, source) AS own_hash, strong_hash(cluster) AS cluster_hash FROM ({})
"""
_JOINED = """
    SELECT {weight} AS weight, id_l, source_l, id_r, source_r, one.cluster AS cluster_l,
        one.cluster_hash AS hash_l, other.cluster_hash AS hash_r,
        one.size AS size_l, other.size AS size_r
    FROM frame.placed_pairs AS pair
    JOIN frame.clustered AS one ON one.own_hash = record_hash(id_l, source_l)
    JOIN frame.clustered AS other ON other.own_hash = record_hash(id_r, source_r)
    WHERE pair.weight IS NOT NULL AND pair.place {place}
"""
# Sums of decimals are exact, so the ranking does not depend on the order of the rows.
_DOUBTS = """
    WITH inside AS (
        SELECT hash_l AS cluster_hash, count(*) AS scored,
            sum((1 / (1 + pow(2, weight)))::DECIMAL(18, 15))::DOUBLE AS doubted
        FROM frame.inside GROUP BY ALL
    ),
    outside AS (
        SELECT cluster_hash, max(weight) AS best FROM (
            SELECT weight, unnest([
                if(size_l <= size_r, hash_l, NULL), if(size_r <= size_l, hash_r, NULL)
            ]) AS cluster_hash FROM ({outside})
        ) WHERE cluster_hash IS NOT NULL GROUP BY ALL
    ),
    sized AS (
        SELECT cluster_hash, max(size)::DOUBLE AS size, count_if(drawable) AS records,
            {twice} AS twice
        FROM frame.clustered GROUP BY cluster_hash
    )
    SELECT cluster_hash, size > 1 AS linked, records, twice / 2 + greatest(
        (size * (size - 1) - 2 * coalesce(scored, 0) + 2 * coalesce(doubted, 0)) / size ** 2,
        1 / (1 + pow(2, -best))
    ) AS doubt
    FROM sized LEFT JOIN inside USING (cluster_hash) LEFT JOIN outside USING (cluster_hash)
    WHERE records > 0
"""
_BANDED = """
    SELECT linked, doubt, records, len(list_filter({bands}, lambda edge: edge < reached)) AS band
    FROM (
        SELECT linked, doubt, sum(records) AS records,
            sum(sum(records)) OVER (PARTITION BY linked ORDER BY doubt DESC)
            / sum(sum(records)) OVER (PARTITION BY linked) AS reached
        FROM frame.doubts GROUP BY linked, doubt
    )
"""
_STRATA = f"""
    SELECT (row_number() OVER (ORDER BY linked, band) - 1)::INTEGER AS stratum, linked, band,
        min(doubt) AS least, max(doubt) AS most, sum(records) AS records
    FROM ({_BANDED}) GROUP BY linked, band
"""
_STRATIFIED = """
    SELECT clustered.*, stratum FROM frame.clustered LEFT JOIN (
        SELECT cluster_hash, stratum FROM frame.doubts JOIN frame.cluster_strata AS band
        ON doubts.linked = band.linked AND doubt BETWEEN least AND most
    ) USING (cluster_hash)
"""
_SAVED = """
    SELECT {columns}, 0 AS turn FROM frame.settling WHERE size <= {most}
    UNION ALL
    SELECT {columns}, (row_number() OVER (PARTITION BY cluster ORDER BY {order}) - 1)::INTEGER
    FROM (SELECT *, 'member:' || source AS key_l, id AS key_r FROM frame.settling)
    WHERE size > {most}
"""


def keeps_clusters(session: Session) -> bool:
    """Whether the frame holds each record's cluster. One that began without does not gain them."""
    first = session.first_frame
    return session.study.inputs.clusters is not None and not (first and first.clusters is None)


def write_clusters(session: Session, side: File, seed: int, out: Path) -> ClusterSizes:
    """Rank the clusters, and write each record's. Records of `side` are those that may be drawn."""
    session.store("clustered", _HASHED.format(_every_record(session, side)))
    with session.joins_as_written():
        session.store("inside", _joined(session, "= 'link'"))
        twice = "0"
        if session.study.linkage.across_sources:
            twice = "(count(DISTINCT source) < count(*))::INTEGER"
        session.store("doubts", _DOUBTS.format(outside=_joined(session, "<> 'link'"), twice=twice))
    session.store("cluster_strata", _STRATA.format(bands=list(map(float, BANDS))))
    session.store("settling", _STRATIFIED)
    columns = names(
        ["source", "id", "cluster", "size", "stratum", "drawable", "undrawn", "file", "label"]
    )
    saved = _SAVED.format(columns=columns, most=MOST_MEMBERS_SHOWN, order=order_sql(session, seed))
    session.save(saved, out / CLUSTERS)
    pairs = "SELECT * EXCLUDE (hash_l, hash_r, size_l, size_r) FROM frame.inside WHERE size_l > 2"
    session.save(pairs, out / CLUSTER_PAIRS)
    for table in ("clustered", "inside", "doubts"):
        session.connection.execute(f"DROP TABLE frame.{table}")
    return _sizes(session)


def settling_strata(session: Session) -> dict[int, RecordStratum]:
    """The strata of the records to settle. `frame.grouped_records` gets each record's."""
    session.store(
        "grouped_records",
        "SELECT id, source, stratum AS record_group FROM frame.settling WHERE drawable",
    )
    return {
        stratum: RecordStratum(
            label=f"{'clustered' if linked else 'alone'}, band {band + 1}",
            population=records,
            linked=linked,
            spread=round(records**_SPREAD_POWER, 12),
        )
        for stratum, linked, band, records in session.rows(
            "SELECT stratum, linked, band, records FROM frame.cluster_strata"
        )
    }


def _every_record(session: Session, drawn: File) -> str:
    one_file, records, labels = session.study.linkage.one_file, [], []
    for side, only in zip(FILES[: 1 if one_file else 2], first_sources(session), strict=False):
        stated = "FROM frame.clusters_records" if one_file else members_of(session, side)
        source = "source" if session.ingested.several_sources else literal(only)
        key = session.key() if one_file else f"{source} || chr(31) || id"
        columns = {
            "source": source,
            "key": key,
            "file": literal(side),
            "drawable": str(side == drawn),
        }
        rows = records_sql(session, side) if session.study.inputs.left else stated
        records.append(f"SELECT id, {aliased(columns)} FROM ({rows})")
        label = f"if({cluster_name(session)} IS NULL, NULL, cluster)"
        labels.append(f"SELECT id, {source} AS source, {label} AS label FROM ({stated})")
    every = _EVERY_RECORD.format(
        records=" UNION ALL ".join(records),
        members=_MEMBERS if one_file else _MEMBERS_OF_TWO_FILES.format(side=literal(drawn)),
        labels=" UNION ALL ".join(labels),
    )
    return f"SELECT * EXCLUDE (key) FROM ({every})"


def _joined(session: Session, place: str) -> str:
    """The scored pairs in some places, with the clusters of their records."""
    weight = "pair.weight"
    if session.own_scale:
        # A score on its own scale is stretched over the range in which log odds tell pairs apart.
        edges = session.score_bins.edges or (0, 1)
        middle, width = (edges[0] + edges[-1]) / 2, (edges[-1] - edges[0]) or 1
        stretched = f"(pair.weight - {literal(middle)}) * 20 / {literal(width)}"
        weight = f"greatest(least({stretched}, 99), -99)"
    return _JOINED.format(weight=weight, place=place)


def _sizes(session: Session) -> ClusterSizes:
    counted = session.rows(
        f"""SELECT min(size), max(size), sum(records // size), sum(records)
        FROM (SELECT size, count(*) AS records FROM frame.settling GROUP BY size)
        GROUP BY len(list_filter({list(_SIZE_EDGES)}, lambda edge: edge <= size)) ORDER BY 1"""
    )
    sizes = [
        ClusterSize(**dict(zip(ClusterSize.model_fields, row, strict=True))) for row in counted
    ]
    clusters, records = sum(one.clusters for one in sizes), sum(one.records for one in sizes)
    return ClusterSizes(clusters=clusters, records=records, sizes=sizes)
