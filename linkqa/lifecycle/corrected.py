"""The links after review: confirmed false links out, found matches in, conflicts flagged."""

from pathlib import Path

import numpy as np
import pandas as pd

from linkqa.core.json_object import Json
from linkqa.core.pairs import IDENTITY, Outcome
from linkqa.frame.model import LINKS
from linkqa.frame.session import open_session
from linkqa.lifecycle.evidence import Evidence
from linkqa.lifecycle.run import Run
from linkqa.regression.handoff import FALSE_LINKS
from linkqa.tables.contracts import judge_counts

CORRECTED_LINKS = "corrected_links.parquet"
_PAIR = list(IDENTITY)

# A probability of None takes the stratum's audited rate, as the estimates do for unsure pairs.
# A pair that a closed release left awaiting its deciding review could go either way.
_JUDGEMENTS = {
    Outcome.UNREVIEWED: ("unreviewed", None),
    Outcome.CORRECT: ("confirmed", 1.0),
    Outcome.ERROR: ("false", 0.0),
    Outcome.UNSURE: ("unsure", None),
    Outcome.PENDING_CORRECT: ("unsure", 0.5),
    Outcome.PENDING_ERROR: ("unsure", 0.5),
}

_JUDGED = """
CREATE TEMP VIEW judged AS
SELECT id_l, id_r, source_l, source_r, stratum, pass,
       coalesce(reviewed.status::VARCHAR, 'unreviewed') AS review_status,
       coalesce(reviewed.probability::DOUBLE, 1 - rates.rate) AS probability_right
FROM links
LEFT JOIN reviewed USING (id_l, id_r, source_l, source_r)
LEFT JOIN rates USING (stratum)
UNION ALL
SELECT id_l, id_r, source_l, source_r, NULL, NULL, 'found', 1.0 FROM found
"""
_CORRECTED = """
WITH kept AS NOT MATERIALIZED (SELECT * FROM judged WHERE review_status != 'false'),
left_twice AS (SELECT id_l, source_l FROM kept WHERE $one_to_one GROUP BY ALL HAVING count(*) > 1),
right_twice AS (SELECT id_r, source_r FROM kept WHERE $one_to_one GROUP BY ALL HAVING count(*) > 1)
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


def write_corrected_links(run: Run, evidence: Evidence, out: Path) -> Json:
    """Write the corrected links and the links confirmed false, and return their counts."""
    reviewed, found = _reviewed_links(evidence), _found_matches(evidence)
    rates = pd.DataFrame({"rate": np.asarray(evidence.accuracy.rates, dtype=float)})
    with open_session(run.study, run.folder.scratch) as session:
        database = session.connection
        database.read_parquet(str(evidence.frame_dir / LINKS)).create_view("links")
        listed = session.count("SELECT count(*) FROM links")
        database.register("reviewed", reviewed)
        database.register("found", found)
        database.register("rates", rates.rename_axis("stratum").reset_index())
        database.execute(_JUDGED)
        one_to_one = {"one_to_one": run.study.linkage.one_to_one}
        database.sql(_CORRECTED, params=one_to_one).write_parquet(str(out / CORRECTED_LINKS))
        database.sql(_FALSE).write_parquet(str(out / FALSE_LINKS))
        written = database.execute(_COUNTS, {"path": str(out / CORRECTED_LINKS)}).df()
    counts = {name: int(written[name].item()) for name in written.columns}
    removed = int((reviewed["status"] == "false").sum())
    unaccounted = counts["links"] - (listed - removed + len(found))
    faults = {name: counts.pop(name) for name in ("missing_ids", "probabilities_out_of_range")}
    faults |= {"rows": counts["links"], "links_lost_or_gained": abs(unaccounted)}
    judge_counts("corrected_links", faults, source=CORRECTED_LINKS)
    # The links that a giant cluster implies are too many to list.
    return counts | {"removed": removed, "unlisted": evidence.frame.links - listed}


def _reviewed_links(evidence: Evidence) -> pd.DataFrame:
    links = evidence.pairs[evidence.pairs["side"] == "link"]
    judgements = [_JUDGEMENTS[Outcome(outcome)] for outcome in links["outcome"]]
    judged = pd.DataFrame(judgements, index=links.index, columns=["status", "probability"])
    return links[_PAIR].astype("str").join(judged.astype({"status": "str", "probability": float}))


def _found_matches(evidence: Evidence) -> pd.DataFrame:
    pairs = evidence.pairs
    missed = pairs[(pairs["side"] == "non_link") & (pairs["outcome"] == Outcome.ERROR)]
    found = [missed, evidence.lost.found] if evidence.lost else [missed]
    return pd.concat([part[_PAIR].astype("str") for part in found]).drop_duplicates()
