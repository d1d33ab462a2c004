"""The hand-off from the audit to the analysis: records joined across the corrected links.

The links confirmed false come too, since they show how false links behave.
"""

import glob
from functools import partial
from pathlib import Path
from typing import Literal

import pandas as pd

from linkqa.core.errors import InputError
from linkqa.frame.files import name_rows
from linkqa.frame.records import record_fields, record_role, records_view
from linkqa.frame.session import Session
from linkqa.frame.skim import mark_finder
from linkqa.frame.sources import input_file, open_records
from linkqa.frame.sql import aliased, quote
from linkqa.regression.formulas.formula import find_column, parse_formula
from linkqa.regression.publishing.release import BLOCK, RECORDS
from linkqa.study.model import Study
from linkqa.study.regressions import Regression
from linkqa.tables.columns import read_column
from linkqa.tables.contracts import judge_counts

FALSE_LINKS = "false_links.parquet"

_Side = Literal["left", "right"]
_SIDES: tuple[_Side, _Side] = ("left", "right")
_STATUSES = ("confirmed", "unreviewed", "unsure", "found", "false")
_NO_BLOCK = "(missing)"

_JOIN = """
SELECT l.row AS row_l, r.row AS row_r, links.stratum::DOUBLE AS stratum, links.review_status,
       links.probability_right::DOUBLE AS probability_right, {fields}
FROM read_parquet($files, union_by_name = true) AS links
LEFT JOIN {left} AS l ON l.id = links.id_l AND l.source = links.source_l
LEFT JOIN {right} AS r ON r.id = links.id_r AND r.source = links.source_r
ORDER BY links.source_l, links.id_l, links.source_r, links.id_r
"""


def join_records(
    study: Study, regression: Regression, corrected_links: Path, scratch: Path
) -> pd.DataFrame:
    """One row a link: the formula's columns, stratum, review_status and probability_right.

    Records are numbered, not named, so the table holds no id.
    """
    if study.inputs.left is None:
        raise InputError("A regression needs the records. Give inputs.left and inputs.right.")
    wanted = parse_formula(regression.formula).columns()
    with open_records(study, scratch) as session:
        fields = _find_fields(session, [*wanted, *filter(None, [regression.blocks])])
        joined = _join(session, fields, corrected_links)
        _check_contract(joined, corrected_links.name)
        table = joined[["stratum", "review_status", "probability_right"]]

        def read(name: str, *, as_labels: bool) -> "pd.Series[str]":
            side, field = fields[name]
            role = record_role(session, side)
            settle = mark_finder(input_file(session, role), record_fields(session, role)[field])
            locate = partial(_locate, session, side, joined[f"row_{side[0]}"])
            cells = joined[f"field_{list(fields).index(name)}"]
            return read_column(cells, name, as_labels=as_labels, locate=locate, settle=settle)

        columns = {name: read(name, as_labels=labels) for name, labels in wanted.items()}
        if regression.blocks:
            columns[BLOCK] = read(regression.blocks, as_labels=True).fillna(_NO_BLOCK)
    # In a dedupe the two sides are one file, so a row number is the same record on either.
    second_file = int(not study.linkage.one_file)
    numbers = (2 * joined["row_l"], 2 * joined["row_r"] + second_file)
    return table.assign(**columns, **dict(zip(RECORDS, numbers, strict=True)))


def _find_fields(session: Session, names: list[str]) -> dict[str, tuple[_Side, str]]:
    known = {
        f"{field}_{side[0]}": (side, field)
        for side in _SIDES
        for field in record_fields(session, record_role(session, side))
    }
    hint = " A formula names the records' columns with _l for the left file or _r for the right."
    return {name: known[find_column(name, known, hint=hint)] for name in names}


def _join(session: Session, fields: dict[str, tuple[_Side, str]], links: Path) -> pd.DataFrame:
    selected = {
        f"field_{place}": f"{side[0]}.{quote(field)}"
        for place, (side, field) in enumerate(fields.values())
    }
    views = {side: records_view(session, record_role(session, side)) for side in _SIDES}
    files = [glob.escape(str(path)) for path in (links, links.with_name(FALSE_LINKS))]
    statement = _JOIN.format(fields=aliased(selected), **views)
    joined = session.connection.sql(statement, params={"files": files}).to_arrow_table()
    table: pd.DataFrame = joined.to_pandas()
    return table


def _check_contract(joined: pd.DataFrame, source: str) -> None:
    status, chance = joined["review_status"], joined["probability_right"]
    known = joined[["row_l", "row_r"]].notna().all(axis=1)
    broken = {
        "unknown_record": ~known,
        "repeated_link": joined.duplicated(["row_l", "row_r"]) & known,
        "unknown_status": ~status.isin(_STATUSES),
        "probability_out_of_range": (chance < 0) | (chance > 1),
        "probability_against_verdict": (status.isin(["confirmed", "found"]) & (chance != 1))
        | ((status == "false") & (chance != 0)),
        "no_stratum": joined["stratum"].isna() & (status != "found"),
    }
    counts = {rule: int(rows.sum()) for rule, rows in broken.items()}
    judge_counts("regression_input", {"rows": len(joined)} | counts, source=source)


def _locate(session: Session, side: _Side, rows: "pd.Series[int]", position: int) -> str:
    file = input_file(session, record_role(session, side))
    return f"in {name_rows(file, [int(rows.iloc[position])])[0]} of {file.source.name}"
