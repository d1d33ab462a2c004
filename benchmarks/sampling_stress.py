"""The default design on real linkages that were altered to break its assumptions.

    python -m benchmarks.sampling_stress [REPLICATES [LINKAGE [ALTERATION...]]]

Each alteration rewrites the files, which then go through the pipeline's own frame.
"""

import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from benchmarks.sampling_populations import shared_folder, shared_kind, study_population
from benchmarks.sampling_runs import audits, least_coverage, print_heading, print_row
from linkqa.simulation.population import Population

IDS = ["unique_id_l", "unique_id_r"]
LINKAGES = ("essnet_census_cis", "dblp_acm", "transactions", "abt_buy", "pseudo_w2_census")
DEDUPES = ("historical_dedupe", "rldata10000_dedupe", "musicbrainz_5_sources")


@dataclass(frozen=True)
class Files:
    """A linkage, and the kind that its study declares. In a dedupe, `right` is `left`."""

    pairs: pd.DataFrame
    links: pd.DataFrame
    truth: pd.DataFrame
    left: pd.DataFrame
    right: pd.DataFrame
    kind: str

    @classmethod
    def read(cls, name: str) -> Self:
        folder, other = shared_folder(name), "left" if name in DEDUPES else "right"
        links, truth, left, right = (
            pd.read_csv(folder / f"{table}.csv", dtype=str)
            for table in ("links", "truth", "left", other)
        )
        pairs = pd.read_parquet(folder / "pairs.parquet").filter(regex="^(unique|match_w|gamma)")
        truth = truth.filter(like="id_").set_axis(IDS, axis=1)
        return cls(
            pairs.astype(dict.fromkeys(IDS, str)), links, truth, left, right, shared_kind(name)
        )

    def population(self) -> Population:
        with tempfile.TemporaryDirectory() as scratch:
            names = ["pairs", "links", "truth", "left", *["right"] * (self.kind != "dedupe")]
            paths = {name: Path(scratch, f"{name}.parquet") for name in names}
            for name, path in paths.items():
                getattr(self, name).to_parquet(path)
            return study_population(self.kind, paths.pop("truth"), paths)


def duplicated(share: float, files: Files, rng: np.random.Generator, *, lower: float = 0) -> Files:
    """Copy right records that have a true link, with their pairs. No copy is linked.

    A copy and its partner score as a match picked at random does, less `lower`.
    """
    true_links = files.links[IDS].merge(files.truth).drop_duplicates("unique_id_r")
    chosen = true_links.sample(
        round(min(share * len(files.right), len(true_links))), random_state=rng
    )
    copied = files.pairs[files.pairs["unique_id_r"].isin(chosen["unique_id_r"])]
    is_match = pd.MultiIndex.from_frame(copied[IDS]).isin(pd.MultiIndex.from_frame(chosen))
    of_matches = rng.choice(files.pairs.merge(files.truth)["match_weight"], len(copied)) - lower
    copied = copied.assign(match_weight=np.where(is_match, of_matches, copied["match_weight"]))
    records = files.right[files.right["unique_id"].isin(chosen["unique_id_r"])]

    def with_copies(table: pd.DataFrame, copies: pd.DataFrame, column: str) -> pd.DataFrame:
        return pd.concat([table, copies.assign(**{column: "copy" + copies[column]})])

    return replace(
        files,
        pairs=with_copies(files.pairs, copied, "unique_id_r"),
        truth=with_copies(files.truth, chosen, "unique_id_r"),
        right=with_copies(files.right, records, "unique_id"),
    )


def useless_scores(files: Files, rng: np.random.Generator) -> Files:
    """Shuffle the weights, and take away the agreement levels and the records' text."""
    pairs = files.pairs[IDS].assign(match_weight=rng.permutation(files.pairs["match_weight"]))
    left, right = files.left[["unique_id"]], files.right[["unique_id"]]
    return replace(files, pairs=pairs, left=left.assign(a="x"), right=right.assign(b="y"))


def hidden_errors(share: float, files: Files, rng: np.random.Generator) -> Files:
    """Make false some links from the better-scored half. Each left record's worst pair is true."""
    scored = files.links[IDS].merge(files.truth).merge(files.pairs)
    safest = scored[scored["match_weight"] >= scored["match_weight"].median()]
    false = safest.sample(round(share * len(files.links)), random_state=rng)[IDS]
    rivals = files.pairs[files.pairs["unique_id_l"].isin(false["unique_id_l"])]
    rivals = rivals.sort_values("match_weight").drop_duplicates("unique_id_l")[IDS]
    true = rivals[~rivals["unique_id_r"].isin(false["unique_id_r"])].drop_duplicates("unique_id_r")
    displaced = files.truth["unique_id_l"].isin(false["unique_id_l"])
    if files.kind == "one_to_one":
        displaced |= files.truth["unique_id_r"].isin(true["unique_id_r"])
    return replace(files, truth=pd.concat([files.truth[~displaced], true]))


def called_one_to_one(files: Files, rng: np.random.Generator, *, resolved: bool = False) -> Files:
    """Declare a linkage one to one. With `resolved`, the linker believed that too."""
    links = files.links
    if resolved:
        links = links.merge(files.pairs).sort_values("match_weight", ascending=False)
        links = links.drop_duplicates("unique_id_r")[files.links.columns]
    return replace(files, links=links, kind="one_to_one")


def looser_blocking(files: Files, rng: np.random.Generator) -> Files:
    """Add random pairs up to ten times as many, each scored as a poor pair is."""
    poor = files.pairs[files.pairs["match_weight"] <= files.pairs["match_weight"].quantile(0.1)]
    added = poor.sample(9 * len(files.pairs), replace=True, random_state=rng)
    ends = zip(IDS, (files.left, files.right), strict=True)
    added = added.assign(**{end: rng.choice(table["unique_id"], len(added)) for end, table in ends})
    pairs = pd.concat([files.pairs, added], ignore_index=True)
    if files.kind == "dedupe":
        pairs[IDS] = np.sort(pairs[IDS].to_numpy(str), axis=1)
        pairs = pairs[pairs[IDS[0]] != pairs[IDS[1]]]
    return replace(files, pairs=pairs.drop_duplicates(IDS))


Alteration = Callable[[Files, np.random.Generator], Files]
ALTERATIONS: dict[str, Alteration] = {
    **{f"{s:.1%} duplicated": partial(duplicated, s) for s in (0.002, 0.03, 0.1)},
    "3% duplicated, scoring 8 lower": partial(duplicated, 0.03, lower=8),
    "useless scores": useless_scores,
    "0.3% of links false among the safest": partial(hidden_errors, 0.003),
    "ten times the pairs": looser_blocking,
}
OF_MANY_TO_ONE: dict[str, Alteration] = {
    "declared one to one": called_one_to_one,
    "declared and linked one to one": partial(called_one_to_one, resolved=True),
}


def main(replicates: str = "1000", linkage: str = "", *labels: str) -> None:
    print_heading("Linkage", "Altered", "Reviews", "Bias", "True cv", "Least coverage")
    for name in [linkage] if linkage else (*LINKAGES, *DEDUPES):
        files = Files.read(name)
        for label, alter in (ALTERATIONS | OF_MANY_TO_ONE).items():
            suits = label in ALTERATIONS or name == "pseudo_w2_census"
            suits = alter is looser_blocking if name in DEDUPES else suits
            if label in labels if labels else suits:
                population = alter(files, np.random.default_rng(0)).population()
                summary = audits(population, int(replicates))
                print_row(
                    name,
                    label,
                    f"{summary.reviews_mean:,.0f}",
                    f"{summary.f.error_bias:+.1%}",
                    f"{summary.f.true_error_cv:.3f}",
                    f"{least_coverage(summary):.1%}",
                )


if __name__ == "__main__":
    main(*sys.argv[1:])
