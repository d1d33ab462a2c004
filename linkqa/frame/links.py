"""The links after review, and the records joined across them for an analysis."""

import glob
from pathlib import Path

import pandas as pd

from linkqa.core.arrays import Floats
from linkqa.core.errors import InputError
from linkqa.core.pairs import IDENTITY, MISSING
from linkqa.estimation.records import File
from linkqa.frame.corrected_clusters import SEPARATED_LINKS, Verdicts, correct_clusters
from linkqa.frame.engine.sql import aliased, quote
from linkqa.frame.inputs.attributes import record_attribute
from linkqa.frame.inputs.records import record_fields, record_role, records_view
from linkqa.frame.inputs.session import Session, open_session
from linkqa.frame.inputs.sources import FILES, input_file, open_records
from linkqa.frame.model import LINKS, Frame
from linkqa.frame.reading.files import typed_column
from linkqa.regression.formulas.formula import find_column, parse_formula
from linkqa.regression.publishing.release import BLOCK, CLUSTER, RECORDS
from linkqa.regression.signed.rows import LINKED
from linkqa.results.inputs import CorrectedLinks
from linkqa.study.model import Study
from linkqa.study.regressions import Regression
from linkqa.tables.contracts import judge_counts

CORRECTED_LINKS = "corrected_links.parquet"
FALSE_LINKS = "false_links.parquet"

_STATUSES = ("confirmed", "unreviewed", "unsure", "found", "false", "unlinked")
_NO_BLOCK = "(missing)"

_JOIN = """
SELECT l.row AS row_l, r.row AS row_r, links.id_l, links.id_r, links.source_l, links.source_r,
       links.stratum::DOUBLE AS stratum, links.review_status,
       links.probability_right::DOUBLE AS probability_right, {fields}
FROM ({links}) AS links
LEFT JOIN {left} AS l ON l.id = links.id_l AND l.source = links.source_l
LEFT JOIN {right} AS r ON r.id = links.id_r AND r.source = links.source_r
ORDER BY links.source_l, links.id_l, links.source_r, links.id_r
"""
_LINKS = "FROM read_parquet($files, union_by_name = true) WHERE review_status != 'joining'"
_WITH_UNLINKED = """
({links}) UNION ALL BY NAME
SELECT id AS id_{end}, source AS source_{end}, 'unlinked' AS review_status FROM {records} AS record
ANTI JOIN ({links} AND review_status != 'found') AS link
ON record.id = link.id_{end} AND record.source = link.source_{end}
"""


_CATEGORY = """
SELECT wanted.place, {value} FROM wanted
JOIN {records} AS record ON record.id = wanted.id_{end} AND record.source = wanted.source_{end}
"""


_JUDGED = """
CREATE VIEW judged AS
SELECT id_l, id_r, source_l, source_r, stratum, pass,
       coalesce(reviewed.status::VARCHAR, 'unreviewed') AS review_status,
       coalesce(reviewed.probability::DOUBLE, 1 - rates.rate) AS probability_right,
       false AS lost_by_blocking, probability_right AS analysis_weight
FROM links
LEFT JOIN reviewed USING (id_l, id_r, source_l, source_r)
LEFT JOIN rates USING (stratum)
UNION ALL
SELECT id_l, id_r, source_l, source_r, NULL, NULL, 'found', 1.0,
       lost_by_blocking::BOOLEAN, weight::DOUBLE
FROM found
"""


_CORRECTED = """
WITH kept AS NOT MATERIALIZED (FROM frame.mended WHERE review_status != 'false'),
left_twice AS (SELECT id_l, source_l FROM kept WHERE $left GROUP BY ALL HAVING count(*) > 1),
right_twice AS (SELECT id_r, source_r FROM kept WHERE $right GROUP BY ALL HAVING count(*) > 1)
SELECT kept.*, left_twice.id_l IS NOT NULL OR right_twice.id_r IS NOT NULL AS conflict
FROM kept
LEFT JOIN left_twice USING (id_l, source_l)
LEFT JOIN right_twice USING (id_r, source_r)
ORDER BY kept.source_l, kept.id_l, kept.source_r, kept.id_r
"""


_FALSE = "SELECT *, false AS conflict FROM judged WHERE review_status = 'false' ORDER BY ALL"


_COUNTS = """
SELECT count(*) AS links,
       count(*) FILTER (review_status = 'confirmed') AS confirmed,
       count(*) FILTER (review_status = 'unsure') AS unsure,
       count(*) FILTER (review_status = 'found') AS found,
       count(*) FILTER (conflict) AS conflicts,
       count(*) FILTER (id_l IS NULL OR id_r IS NULL) AS missing_ids,
       count(*) FILTER (probability_right NOT BETWEEN 0 AND 1) AS probabilities_out_of_range
FROM read_parquet($path)
"""


def correct_links(
    study: Study,
    frame: Frame,
    out: Path,
    *,
    reviewed: pd.DataFrame,
    found: pd.DataFrame,
    rates: Floats,
    verdicts: Verdicts | None = None,
    scratch: Path,
) -> CorrectedLinks:
    """Write the corrected links, and beside them the links confirmed false.

    Args:
        study: The study. Where a record has one partner, two links of a record are a conflict.
        frame: The frame that lists the links.
        out: The folder for both files.
        reviewed: The reviewed links, each with its `status` and any `probability` of being right.
        found: The matches that were not linked, each with `lost_by_blocking` and its `weight`.
        rates: Each stratum's error rate, which gives the other links their probability.
        verdicts: With these, the clusters are corrected too, and the links made to agree with them.
        scratch: A folder for temporary files.

    Returns:
        The links' counts, by their review.
    """
    with open_session(study, scratch) as session:
        database = session.connection
        database.read_parquet(str(frame.folder / LINKS)).create_view("links")
        listed = session.count("SELECT count(*) FROM links")
        database.register("reviewed", reviewed)
        database.register("found", found)
        database.register("rates", pd.DataFrame({"stratum": range(len(rates)), "rate": rates}))
        database.execute(_JUDGED)
        session.define("mended", "FROM judged")
        clusters = correct_clusters(session, frame, verdicts, out) if verdicts else None
        one_partner = dict(zip(("left", "right"), study.linkage.one_partner, strict=True))
        database.sql(_CORRECTED, params=one_partner).write_parquet(str(out / CORRECTED_LINKS))
        database.sql(_FALSE).write_parquet(str(out / FALSE_LINKS))
        written = database.execute(_COUNTS, {"path": str(out / CORRECTED_LINKS)}).df()
    counts = {name: int(written[name].item()) for name in written.columns}
    removed = int((reviewed["status"] == "false").sum())
    mended = clusters.joining_links - clusters.separated_links if clusters else 0
    unaccounted = counts["links"] - (listed - removed + len(found) + mended)
    faults = {name: counts.pop(name) for name in ("missing_ids", "probabilities_out_of_range")}
    faults |= {"rows": counts["links"], "links_lost_or_gained": abs(unaccounted)}
    judge_counts("corrected_links", faults, source=CORRECTED_LINKS)
    # The links that a giant cluster implies are too many to list.
    return CorrectedLinks(
        **counts, removed=removed, unlisted=frame.links - listed, clusters=clusters
    )


def join_records(
    study: Study,
    regression: Regression,
    corrected_links: Path,
    scratch: Path,
    frame: Frame | None = None,
) -> pd.DataFrame:
    """Join the records across the corrected links, for a regression.

    The links confirmed false come too, since they show how false links behave.

    Args:
        study: The study, whose record files are read.
        regression: Its formula and its blocks name the columns.
        corrected_links: The file of corrected links, with the false links beside it.
        scratch: A folder for temporary files.
        frame: The release's frame, without which the pairs are opened for their sources.

    Returns:
        One row a link: its ids, the formula's columns, stratum, review_status and
        probability_right. With `regression.records`, each record of that file that the linker left
        alone has a row too, and the column `linked` tells the two apart.
    """
    if study.inputs.left is None:
        raise InputError("A regression needs the records. Give inputs.left and inputs.right.")
    wanted = _record_columns(study, regression)
    with open_records(study, scratch, frame) as session:
        fields = _find_fields(
            session, [*wanted, *filter(None, [regression.blocks, regression.cluster])]
        )
        joined = _join(session, fields, corrected_links, regression.records)
        _check_contract(joined, corrected_links.name)
        table = joined[[*IDENTITY, "stratum", "review_status", "probability_right"]]

        def read(name: str, *, as_labels: bool) -> "pd.Series[str]":
            side, field = fields[name]
            role = record_role(session, side)
            file, column = input_file(session, role), record_fields(session, role)[field]
            texts, rows = joined[f"field_{list(fields).index(name)}"], joined[f"row_{side[0]}"]
            return typed_column(file, column, name, texts, rows, as_labels=as_labels)

        columns: dict[str, pd.Series] = {
            name: read(name, as_labels=labels) for name, labels in wanted.items()
        }
        if regression.blocks:
            columns[BLOCK] = read(regression.blocks, as_labels=True).fillna(_NO_BLOCK)
        if regression.cluster:
            _require_own_cluster(regression, fields[regression.cluster][0])
            codes, _ = pd.factorize(read(regression.cluster, as_labels=True))
            # A row with no cluster is one by itself, apart from the records that it shares.
            own = joined[f"row_{fields[regression.cluster][0][0]}"]
            columns[CLUSTER] = (-1 - own).where(codes < 0, codes)
        if regression.records:
            columns[LINKED] = (joined["review_status"] != "unlinked").astype(float)
    # In a dedupe the two sides are one file, so a row number is the same record on either.
    second_file = int(not study.linkage.one_file)
    numbers = (2 * joined["row_l"], 2 * joined["row_r"] + second_file)
    return table.assign(**columns, **dict(zip(RECORDS, numbers, strict=True)))


def subgroups_of(study: Study, frame: Frame, pairs: pd.DataFrame, scratch: Path) -> pd.DataFrame:
    """Place pairs that the frame does not hold, as lost matches are, in the study's subgroups.

    Args:
        study: The study, whose record files are read.
        frame: The release's frame.
        pairs: Their ids and sources.
        scratch: A folder for temporary files.

    Returns:
        Each pair's category of each subgroup variable that the records hold, as the frame's own
        pairs have it.
    """
    categories = {}
    with open_records(study, scratch, frame) as session:
        session.connection.register("wanted", pairs[list(IDENTITY)].assign(place=range(len(pairs))))
        for name in study.report.subgroups:
            if attribute := record_attribute(session, name):
                side, field = next(iter(attribute.fields.items()))
                statement = _CATEGORY.format(
                    value=attribute.readings[side].category(f"record.{quote(field)}"),
                    records=records_view(session, record_role(session, FILES[side != "left"])),
                    end=side[0],
                )
                found = dict(session.rows(statement)) if len(pairs) else {}
                categories[name] = [found.get(place) or MISSING for place in range(len(pairs))]
    return pd.DataFrame(categories, index=pairs.index, dtype="str")


def _record_columns(study: Study, regression: Regression) -> dict[str, bool]:
    """The columns that a formula reads from the records, and whether it takes each as labels."""
    columns = parse_formula(regression.formula).columns()
    of_records = {name: labels for name, labels in columns.items() if name.casefold() != LINKED}
    if regression.records and study.linkage.one_file:
        raise InputError("records is for a linkage of two files. Leave it out to fit the links.")
    if len(of_records) < len(columns) and not regression.records:
        raise InputError(
            "linked is 1 for every link. To fit the records with no partner too, give the "
            "regression records: left or records: right."
        )
    return of_records


def _require_own_cluster(regression: Regression, side: File) -> None:
    if regression.records not in (None, side):
        raise InputError(
            f"cluster must be a column of the {regression.records} file, since a record with no "
            "partner needs one too."
        )


def _find_fields(session: Session, names: list[str]) -> dict[str, tuple[File, str]]:
    known = {
        f"{field}_{side[0]}": (side, field)
        for side in FILES
        for field in record_fields(session, record_role(session, side))
    }
    hint = " A formula names the records' columns with _l for the left file or _r for the right."
    return {name: known[find_column(name, known, hint=hint)] for name in names}


def _join(
    session: Session, fields: dict[str, tuple[File, str]], links: Path, every: File | None
) -> pd.DataFrame:
    selected = {
        f"field_{position}": f"{side[0]}.{quote(field)}"
        for position, (side, field) in enumerate(fields.values())
    }
    views = {side: records_view(session, record_role(session, side)) for side in FILES}
    # Which links were cut depends on the sample, so an analysis takes them all as they were drawn.
    paths = [links, links.with_name(FALSE_LINKS), *links.parent.glob(SEPARATED_LINKS)]
    files = [glob.escape(str(path)) for path in paths]
    rows = _LINKS
    if every:
        rows = _WITH_UNLINKED.format(links=_LINKS, records=views[every], end=every[0])
    statement = _JOIN.format(fields=aliased(selected), links=rows, **views)
    joined = session.connection.sql(statement, params={"files": files}).to_arrow_table()
    table: pd.DataFrame = joined.to_pandas()
    return table


def _check_contract(joined: pd.DataFrame, source: str) -> None:
    status, chance = joined["review_status"], joined["probability_right"]
    known = joined[["row_l", "row_r"]].notna().all(axis=1)
    broken = {
        "unknown_record": ~known & (status != "unlinked"),
        "repeated_link": joined.duplicated(["row_l", "row_r"]) & known,
        "unknown_status": ~status.isin(_STATUSES),
        "probability_out_of_range": (chance < 0) | (chance > 1),
        "probability_against_verdict": (status.isin(["confirmed", "found"]) & (chance != 1))
        | ((status == "false") & (chance != 0)),
        "no_stratum": joined["stratum"].isna() & ~status.isin(["found", "unlinked"]),
    }
    counts = {rule: int(rows.sum()) for rule, rows in broken.items()}
    judge_counts("regression_input", {"rows": len(joined)} | counts, source=source)
