"""The linker's last step, taken again at each threshold from what the frame kept."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from linkqa.breakdowns.last_step import NEVER, Clustered, Resolved
from linkqa.core.arrays import Codes, pairs_alike
from linkqa.core.linkage import LinkageKind
from linkqa.core.pairs import MISSING, SCORE_EDGES
from linkqa.estimation.lost import Lost
from linkqa.frame.engine.fingerprints import Fingerprints, distinct, hash_texts
from linkqa.frame.engine.hashed_pairs import KEYS, combined
from linkqa.frame.engine.index import index_of
from linkqa.frame.model import CLUSTER_MEMBERS, LAST_STEP, Frame, LastStep


def retake_last_step(
    frame: Frame, linkage: LinkageKind, sample: pd.DataFrame, lost: Lost | None
) -> Resolved | Clustered | None:
    """Work out how low the threshold must be for each of some pairs to be a link.

    Args:
        frame: The release's frame.
        linkage: Its kind of linkage.
        sample: Pairs of the frame, with their ids, sources, `side` and `domain:score`.
        lost: The matches outside the frame, if records were searched.

    Returns:
        What `break_down` needs for its thresholds. None if the linker has no last step.
    """
    if (last := frame.last_step) is None:
        return None
    if last.step == "clusters":
        return _cluster(frame, last, linkage, sample, lost)
    exceptions = pd.read_parquet(frame.folder / LAST_STEP)
    asked = combined(*(_fingerprints(sample, end, frame) for end in "lr"))
    wins = pd.Index(asked).isin(combined(*(exceptions[key].to_numpy() for key in KEYS)))
    scores = sample["domain:score"]
    levels = scores.where((wins != (sample["side"] == "link")) | (scores == MISSING), NEVER)
    cells = frame.domains().query("variable == 'score'")
    moved = exceptions.groupby(["category", "stratum"]).size().reset_index(name="size")
    is_link = np.array([stratum.side == "link" for stratum in frame.strata])
    moved["size"] *= np.where(is_link[moved["stratum"].to_numpy(int)], -1, 1)
    stays = is_link[cells["stratum"]] | (cells["category"] == MISSING)
    parts = [
        cells.assign(category=cells["category"].where(stays, NEVER)),
        moved,
        moved.assign(category=NEVER, size=-moved["size"]),
    ]
    return Resolved(last.step, last.lowest, levels, pd.concat(parts))


def _cluster(
    frame: Frame,
    last: LastStep,
    linkage: LinkageKind,
    sample: pd.DataFrame,
    lost: Lost | None,
) -> Clustered:
    """Join the clusters downwards from the highest threshold, as single linkage does."""
    edges, members = (pq.read_table(frame.folder / name) for name in (LAST_STEP, CLUSTER_MEMBERS))

    def in_right(keys: Fingerprints) -> Fingerprints:
        """Two files may number their records alike."""
        return keys if linkage.one_file else ~keys

    ends = [edges["key_l"].to_numpy(), in_right(edges["key_r"].to_numpy())]
    index = index_of(distinct(np.concatenate(ends)))
    left, right = map(index.find, ends)
    keys, is_right = members["key"].to_numpy(), members["is_right"].to_numpy()
    places = index.find(np.where(is_right, in_right(keys), keys))
    present = _codes(places, members["cluster"].to_numpy(), index.absent)
    source = None
    if linkage.across_sources:
        source = _codes(places, members["source"].to_numpy(), index.absent)
    elif not linkage.one_file:
        source = np.isin(np.arange(index.absent), right).astype(np.intp)

    asked = pd.concat([sample, lost.found]) if lost else sample
    one = index.find(_fingerprints(asked, "l", frame))
    other = index.find(in_right(_fingerprints(asked, "r", frame)))
    paired = np.flatnonzero((one != index.absent) & (other != index.absent))
    levels, level = np.full(len(asked), NEVER, object), edges["level"].to_numpy()
    cluster: Codes = np.arange(index.absent)
    sizes = {}
    links = kept = 0
    for number, edge in reversed(list(enumerate(frame.score_edges or SCORE_EDGES, 2))):
        if edge < last.lowest:
            break
        new = np.flatnonzero(level == number)
        joins = cluster[left[new]], cluster[right[new]]
        if (joins[0] != joins[1]).any():
            graph = coo_array((np.ones(len(new), bool), joins), (cluster.max() + 1,) * 2)
            cluster = connected_components(graph, directed=False)[1].astype(np.intp)[cluster]
            links, kept = _links([cluster], source), _links([cluster, present], source)
        together = cluster[one[paired]] == cluster[other[paired]]
        levels[paired[together]], paired = f"{edge:.12g}", paired[~together]
        sizes[edge] = links, kept
    of_sample = pd.Series(levels[: len(sample)], sample.index, dtype="str")
    return Clustered(last.lowest, of_sample, lost, levels[len(sample) :].astype(float), sizes)


def _fingerprints(pairs: pd.DataFrame, end: str, frame: Frame) -> Fingerprints:
    keys = pairs[f"id_{end}"]
    if frame.several_sources:
        keys = pairs[f"source_{end}"] + "\x1f" + keys
    return hash_texts(pa.array(keys.tolist(), pa.string()))


def _codes(places: Codes, values: Fingerprints, records: int) -> Codes:
    """A number for each record's value. A record that has none gets -1."""
    codes = np.full(records + 1, -1)
    codes[places] = pd.factorize(values)[0]
    return codes[:records]


def _links(groupings: Sequence[Codes], source: Codes | None) -> int:
    """The pairs that are together in every grouping, less any within one source."""
    within = 0 if source is None else pairs_alike([*groupings, source])
    return pairs_alike(groupings) - within
