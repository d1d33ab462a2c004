"""A perfect search, simulated from a table of true pairs."""

from pathlib import Path

import pandas as pd

from linkqa.frame.sources import open_records
from linkqa.frame.truth import truth_sql
from linkqa.search.reserve import Record
from linkqa.search.strata import ends_sql
from linkqa.study.model import Study

_PARTNERS = "SELECT unit, other_source, other_id FROM ({ends}) JOIN searched USING (id, source)"


def true_partners(
    study: Study, truth: Path, units: pd.DataFrame, scratch: Path
) -> dict[str, tuple[Record, ...]]:
    """Every true partner of each record unit."""
    partners: dict[str, set[Record]] = {unit: set() for unit in units["unit"]}
    if partners:
        with open_records(study, scratch) as session:
            searched = units[["unit", "id_l", "source_l"]].astype("str")
            session.connection.register(
                "searched", searched.set_axis(["unit", "id", "source"], axis=1)
            )
            ends = ends_sql(truth_sql(session, truth), study.linkage, units["side"].iloc[0])
            for unit, source, id_ in session.rows(_PARTNERS.format(ends=ends)):
                partners[unit].add((source, id_))
    return {unit: tuple(sorted(found)) for unit, found in partners.items()}
