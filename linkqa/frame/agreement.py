"""The identifying fields of pairs and records, written alike so that they can be compared."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from linkqa.breakdowns.blocking import Candidates, RecordFiles
from linkqa.core.pairs import IDENTITY
from linkqa.frame.engine.features import record_features
from linkqa.frame.engine.sql import aliased, literal, quote
from linkqa.frame.inputs.records import record_field, record_role, records_sql
from linkqa.frame.inputs.sources import FILES, open_records
from linkqa.frame.model import Frame
from linkqa.frame.records import pair_fields
from linkqa.results.causes import AGREEMENTS
from linkqa.study.model import Study
from linkqa.tables.missing import MISSING_WORDS, SPACES

SIMILAR = 0.5
"""The least cosine of two values' runs of three characters at which they are called similar."""
RECORDS_SAMPLED = 100_000
CANDIDATES_SAMPLED = 30_000


def comparable_fields(
    study: Study, pairs: pd.DataFrame, frame: Frame, scratch: Path
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Look up the fields that clerks see and both records of a pair can have.

    Args:
        study: The study, whose record files are read.
        pairs: The pairs' ids and sources.
        frame: The release's frame.
        scratch: A folder for temporary files.

    Returns:
        The left and the right records under the index of `pairs`, in lower case.
    """
    found = _plain(pair_fields(study, pairs, frame, scratch))
    left, right = (found.iloc[:, end::2].rename(columns=lambda name: name[:-2]) for end in (0, 1))
    shared = (left.notna() & right.notna()).any()
    return left.loc[:, shared], right.loc[:, shared]


def agreements(left: pd.DataFrame, right: pd.DataFrame) -> pd.DataFrame:
    """Say how the records of each pair compare.

    Args:
        left, right: As `comparable_fields` gives them.

    Returns:
        For each pair and field, "same", "similar", "different" or "missing".

    Examples:
        One wrong letter leaves two names similar. A value that either record lacks is missing:

        >>> left = pd.DataFrame({"name": ["evans", "evans", "evans", None]}, dtype="str")
        >>> right = pd.DataFrame({"name": ["evans", "evanz", "jones", "jones"]}, dtype="str")
        >>> agreements(left, right)["name"].tolist()
        ['same', 'similar', 'different', 'missing']
    """
    same, similar, different, missing = AGREEMENTS
    compared = {}
    for field in left.columns:
        values = left[field], right[field]
        one, other = (
            record_features(pa.table({"cell": pa.array(side, pa.string())}), []) for side in values
        )
        alike = one.multiply(other).sum(1) / np.sqrt(np.maximum(one.sum(1) * other.sum(1), 1))
        cases = [values[0].isna() | values[1].isna(), values[0] == values[1], alike >= SIMILAR]
        compared[field] = np.select(cases, [missing, same, similar], different)
    return pd.DataFrame(compared, index=left.index, dtype="str")


def sample_fields(study: Study, fields: Sequence[str], frame: Frame, scratch: Path) -> RecordFiles:
    """Sample the records, to count the pairs that a blocking rule would propose.

    Args:
        study: The study, whose record files are read.
        fields: Some of those that `comparable_fields` gives.
        frame: The release's frame.
        scratch: A folder for temporary files.

    Returns:
        Up to `RECORDS_SAMPLED` records of each file, in random order.
    """
    samples = []
    with open_records(study, scratch, frame) as session:
        for side in FILES[: len(frame.records)]:
            role = record_role(session, side)
            own = {name: quote(record_field(session, role, name) or name) for name in fields}
            # The side is hashed too, or two files that share their ids would give the same people.
            found = session.table(
                f"SELECT source, {aliased(own)} FROM ({records_sql(session, side)}) "
                f"ORDER BY md5_number({literal(side)} || source || id) LIMIT {RECORDS_SAMPLED}"
            )
            samples.append(_plain(found.iloc[:, 1:]).set_axis(found.iloc[:, 0]))
    return RecordFiles(samples, [*frame.records.values()], study.linkage.across_sources)


def sample_candidates(
    study: Study, fields: Sequence[str], frame: Frame, scratch: Path
) -> Candidates:
    """Take the first pairs of each stratum's reserve, with the arguments of `sample_fields`."""
    reserve = frame.reserve([*IDENTITY, "stratum", "position"])
    pairs = reserve[reserve["position"] < CANDIDATES_SAMPLED // len(frame.strata)]
    strata = pairs["stratum"].to_numpy()
    weights = (
        np.array([one.population for one in frame.strata])[strata] / np.bincount(strata)[strata]
    )
    records = comparable_fields(study, pairs, frame, scratch)
    left, right = (side.reindex(columns=[*fields]).astype("str") for side in records)
    return Candidates(frame.links + (frame.non_links or 0), left, right, weights)


def _plain(records: pd.DataFrame) -> pd.DataFrame:
    """One file may hold 34 where the other holds 34.0."""

    def plain(values: "pd.Series[str]") -> "pd.Series[str]":
        text = values.str.strip(SPACES).str.lower().str.replace(r"^(\d+)\.0+$", r"\1", regex=True)
        return text.mask(text.isin(MISSING_WORDS))

    columns = {name: plain(values.astype("str")) for name, values in records.items()}
    return pd.DataFrame(columns, index=records.index)
