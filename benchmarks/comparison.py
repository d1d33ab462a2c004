"""Coverage and width of `linkqa compare`, against two independent audits, with simulated verdicts.

    python -m benchmarks.comparison [AUDITS]

Each linkage is retuned in two ways: its links are decided afresh from the scores at a lower and at
a higher threshold, best first and one to a record. LINKQA_TEST_DATA names the linkages' folder.
"""

import os
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from linkqa.estimation.comparison import Base, Changes, difference
from linkqa.estimation.domains import DomainErrors
from linkqa.estimation.totals import estimate_total
from linkqa.estimation.trend import change
from linkqa.lifecycle.comparison.prepare import MOST_DIFFERENCES, base_design
from linkqa.lifecycle.rehearsal import rehearse_population
from linkqa.sampling.goal import Goal
from linkqa.simulation.replicate import Replicate
from linkqa.study.design import Design
from linkqa.study.model import Study
from tests.support.comparison import IDS, true_difference
from tests.support.linkage import shared_inputs

LINKAGES = ("essnet_census_cis", "dblp_acm", "transactions")
THRESHOLDS = (0.3, 0.9)


def retuned(pairs, threshold):
    best = pairs[pairs["match_probability"] >= threshold]
    best = best.sort_values(["match_weight", *IDS], ascending=False)
    return best.drop_duplicates(IDS[0]).drop_duplicates(IDS[1])[IDS]


def population(folder, links, scratch, design):
    settings = shared_inputs(folder)
    links.to_csv(scratch / "links.csv", index=False)
    settings["inputs"]["links"] = scratch / "links.csv"
    study = Study(name="compared", release="1", workspace=scratch, design=design, **settings)
    return rehearse_population(study, folder / "truth.csv")


def reviewed_changes(kinds, rng):
    """`kinds` has the size of each kind of difference, and the false links in it."""
    share = min(1, MOST_DIFFERENCES / sum(size for size, _ in kinds))
    parts = []
    for size, false in kinds:
        seen = min(size, max(2, round(size * share)))
        found = int(rng.hypergeometric(false, size - false, seen)) if size else 0
        parts.append(DomainErrors(size, seen, found, estimate_total(size, seen, found)))
    return Changes(*parts)


def audit(linkage, design, rng):
    return Replicate(linkage, rng).run(Goal(design)).accuracy(design)


def as_base(accuracy):
    errors = accuracy.false_links.as_interval(), accuracy.missed_matches.as_interval()
    return Base(accuracy.tally.links, *errors)


def measure(folder, threshold, audits, rng):
    pairs = pd.read_parquet(folder / "pairs.parquet").astype(dict.fromkeys(IDS, str))
    old = pd.read_csv(folder / "links.csv", dtype=str)
    truth = pd.read_csv(folder / "truth.csv", dtype=str).set_axis(IDS, axis=1)
    new = retuned(pairs, threshold)
    true = true_difference(old, new, pairs, truth)
    was, now, matches = ({*t[IDS].itertuples(index=False, name=None)} for t in (old, new, truth))
    kinds = [(len(part), len(part - matches)) for part in (was - now, now - was, set())]
    with tempfile.TemporaryDirectory() as scratch:
        before, after = (population(folder, one, Path(scratch), Design()) for one in (old, new))
        own = population(folder, old, Path(scratch), base_design(len(was ^ now)))
    # These only set the width to beat, which varies little.
    seconds = [audit(after, Design(), rng) for _ in range(10)]
    rows = []
    for number in range(audits):
        released, second = audit(before, Design(), rng), seconds[number % len(seconds)]
        small = audit(own, base_design(len(was ^ now)), rng)
        changes = reviewed_changes(kinds, rng)
        for base, accuracy in (("a release", released), ("its own", small)):
            found = difference(as_base(accuracy), changes, base_is_new=False)
            for name in ("precision", "recall", "f"):
                one = getattr(found, name)
                apart = change(*(a.estimates[name].as_interval() for a in (released, second)))
                covers = one.low - 1e-12 <= true[name] <= one.high + 1e-12
                rows.append((base, name, covers, one.high - one.low, apart.high - apart.low))
    table = pd.DataFrame(rows, columns=["base", "measure", "covers", "width", "apart"])
    means = table.groupby(["base", "measure"]).mean()
    print(f"\n{folder.name} at {threshold}: {len(was ^ now)} links differ, F {true['f']:+.4f}")
    print(means.assign(ratio=means["width"] / means["apart"]).round(4), flush=True)


if __name__ == "__main__":
    generator = np.random.default_rng(0)
    for linkage in LINKAGES:
        for at in THRESHOLDS:
            audits = int(sys.argv[1]) if sys.argv[1:] else 200
            measure(Path(os.environ["LINKQA_TEST_DATA"]) / linkage, at, audits, generator)
