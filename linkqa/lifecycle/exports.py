"""The tables that analysts take to other software: Parquet, the same as CSV, and a dictionary."""

from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow.parquet as pq

from linkqa.core.pairs import Outcome
from linkqa.lifecycle.evidence import Evidence
from linkqa.tables.write import copy_as_csv, write_csv

DICTIONARY = "data_dictionary.csv"
MOST_LINKS_AS_CSV = 2_000_000

_MEANINGS = {
    "id_l": "The left record's id. Read it as text. Empty where a right record has no partner.",
    "id_r": "The right record's id. Read it as text. Empty where a left record has no partner.",
    "source_l": "The source of the left record, where ids are unique only within a source.",
    "source_r": "The source of the right record.",
    "unit": "The pair's name in the sample.",
    "follows": "The pair whose verdict called for this one, or the searched record that named it. "
    "The two are one sampling unit.",
    "side": "link or non_link: what the linker decided.",
    "link": "Whether the linker linked the pair.",
    "stratum": "The number of the pair's stratum. Empty for a match that was found.",
    "stratum_label": "The stratum's name.",
    "stratum_size": "The pairs in the stratum, for a finite population correction.",
    "position": "The pair's place in its stratum's draw, from 0.",
    "probability": "The linker's match probability.",
    "match_weight": "The linker's score. It is not a sampling weight.",
    "pass": "The linker's pass that made the link.",
    "outcome": "0 if the linker was right, 1 if wrong, 2 if unsure, -1 if never reviewed. 3 and 4 "
    "looked right and wrong, and lack their deciding review.",
    "verdict": "match, non-match or unsure. Empty if the pair was never reviewed.",
    "error": "1 for a false link or a missed match, 0 if the linker was right, and else empty.",
    "sampling_weight": "The number of pairs that this one stands for.",
    "review_status": "Of a link: confirmed, unreviewed, unsure, found, false or joining. Of a "
    "record's cluster: unchanged, settled, cut or joined.",
    "unique_id": "The record's id. Read it as text.",
    "source_dataset": "The record's source, where ids are unique only within a source.",
    "cluster_id": "The record's cluster after review.",
    "linker_cluster_id": "The cluster that the linker gave it.",
    "probability_right": "The chance that the link is a true match.",
    "conflict": "Whether a record that can have one partner has another link too.",
    "lost_by_blocking": "Whether the search found this match, and it was never a candidate pair.",
    "analysis_weight": "The number of rows on the true links that this row stands for.",
    "variance_factor": "The same in every row. Multiply a fit's sandwich variances by it.",
    "linked": "1 in the row of a record with its partner, and 0 in that of a record alone.",
    "cluster": "Rows with the same number are not independent.",
}
_PREFIXES = {
    "domain": "The pair's category of {}, as the report groups it.",
    "covariate": "The value of {}, as the model of errors sees it.",
}
_VERDICTS = {True: "match", False: "non-match"}


def described_sample(evidence: Evidence, sample: pd.DataFrame) -> pd.DataFrame:
    """The sample with its design and its verdicts spelt out, so that it needs no other table."""
    strata, outcome = evidence.frame.strata, sample["outcome"]
    link = sample["side"] == "link"
    error = outcome.map({Outcome.CORRECT: 0.0, Outcome.ERROR: 1.0})
    verdict = (link != (error == 1)).map(_VERDICTS).where(error.notna(), "unsure")
    return sample.rename(columns={"weight": "match_weight"}).assign(
        link=link,
        verdict=verdict.mask(outcome == Outcome.UNREVIEWED),
        error=error,
        stratum_label=np.array([one.label for one in strata])[sample["stratum"]],
        stratum_size=np.array([one.population for one in strata])[sample["stratum"]],
    )


def write_weighted_rows(rows: pd.DataFrame, out: Path, name: str) -> str:
    """Keep a regression's rows as `name`.parquet in `out`, and return the name of their CSV."""
    rows.to_parquet(out / f"{name}.parquet", index=False)
    return f"{name}.csv"


def write_copies(out: Path) -> None:
    """Copy each Parquet table of a revision as CSV, and describe every column."""
    columns = []
    for path in sorted(out.glob("*.parquet")):
        is_links = path.stem.endswith(("_links", "_clusters")) and not path.stem.startswith(
            "weights_"
        )
        if not is_links or pq.read_metadata(path).num_rows <= MOST_LINKS_AS_CSV:
            copy_as_csv(path, path.with_suffix(".csv"))
        schema = pq.read_schema(path)
        columns += [
            (path.stem, one.name, _kind(str(one.type)), _meaning(one.name)) for one in schema
        ]
    write_csv(out / DICTIONARY, ["table", "column", "type", "meaning"], columns)


def _kind(arrow_type: str) -> str:
    kinds = {"string": "text", "bool": "true or false", "timestamp": "date", "int": "whole number"}
    return next((kind for word, kind in kinds.items() if word in arrow_type), "number")


def _meaning(column: str) -> str:
    prefix, _, name = column.partition(":")
    if column in _MEANINGS or (name and prefix in _PREFIXES):
        return _MEANINGS.get(column) or _PREFIXES[prefix].format(name)
    side = {"_l": "left", "_r": "right"}.get(column[-2:].lower())
    return f"The {side} record's {column[:-2]}." if side else "Used by the sampling design."
