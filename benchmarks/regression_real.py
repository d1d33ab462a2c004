"""A release's fits on real linkages, beside least squares on the true links.

    LINKQA_TEST_DATA=FOLDER python -m benchmarks.regression_real [AUDITS]

The strata, the design, the hand-off and the fits are the pipeline's own. Verdicts are simulated.
`reviews` is the budget for links and non-links together.
"""

import os
import sys
import tempfile
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.regression_chain import audit
from benchmarks.regression_scoring import score, summarise
from benchmarks.sampling_runs import print_heading, print_row
from linkqa.core.pairs import IDENTITY
from linkqa.frame.links import FALSE_LINKS, join_records
from linkqa.regression.model import Model
from linkqa.regression.publishing.release import AuditFindings, Published, fit_release
from linkqa.regression.signed.sampled_errors import sampled_errors
from linkqa.study.model import Study
from tests.support.frames import after_cut_off, label_every_pair


@dataclass(frozen=True)
class Case:
    """With no `threshold`, the links are those of links.csv."""

    data: str
    variable: str
    reviews: int
    threshold: float | None = None

    @property
    def name(self) -> str:
        return f"{self.data}, {f'threshold {self.threshold}' if self.threshold else 'links.csv'}"

    @property
    def slope(self) -> str:
        return self.variable.format("l")

    def settings(self, folder: Path) -> dict:
        files = {"pairs": "pairs.parquet", "left": "left.csv", "right": "right.csv"}
        inputs = {role: str(folder / name) for role, name in files.items()}
        if self.threshold:
            inputs["threshold"] = self.threshold
        return {
            "inputs": inputs if self.threshold else inputs | {"links": str(folder / "links.csv")},
            "design": {"budget": self.reviews, "target_cv": None, "search_records": 0},
            "regressions": {"model": {"formula": f"{self.variable.format('r')} ~ {self.slope}"}},
        }


CASES = (
    Case("transactions", "log(amount_{})", 500),
    Case("transactions", "log(amount_{})", 500, threshold=0.1),
    Case("abt_buy", "log(price_usd_{})", 200),
    Case("dblp_acm", "year_{}", 200, threshold=0.5),
    Case("abt_buy", "log(price_usd_{})", 500, threshold=0.5),
)


class Linked:
    """A case's strata, and the joined records of every pair that is a link or a missed match."""

    def __init__(self, case: Case, linkages: Path, scratch: Path) -> None:
        folder = linkages / case.data
        self.study = study = Study(name="case", release="1", **case.settings(folder))
        self.regression = study.regressions["model"]
        with after_cut_off(study, scratch) as builder:
            builder.stratify(1)
            self.strata = builder.draw(None, depth=1, link_rates=False).strata
            self.pairs = label_every_pair(builder, folder / "truth.csv")
        wanted = self.pairs[(self.pairs["side"] == "link") | self.pairs["error"]]
        wanted = wanted.sort_values(["source_l", "id_l", "source_r", "id_r"])
        links = wanted[[*IDENTITY, "stratum"]].assign(
            review_status="unreviewed", probability_right=1.0
        )
        links.to_parquet(scratch / "links.parquet", index=False)
        links[:0].to_parquet(scratch / FALSE_LINKS, index=False)
        table = join_records(study, self.regression, scratch / "links.parquet", scratch)
        self.table = table.set_axis(wanted.index).join(wanted[["side", "error"]])

    def true_fit(self, estimator: str = "naive") -> pd.Series:
        true = self.table[(self.table["side"] == "link") & ~self.table["error"]]
        return Model(self.regression.formula, true).fit(estimator).params

    def release(self, rng: np.random.Generator) -> Published:
        reviewed, accuracy = audit(self.pairs, self.strata, self.study.design, rng)
        table = self.table.assign(reviewed=reviewed[self.table.index])
        table = table[(table["side"] == "link") | table["reviewed"]]
        found, false = table["side"] != "link", table["reviewed"] & table["error"]
        rate = accuracy.rates[table["stratum"].astype(int)]
        table = table.assign(
            review_status=np.select(
                [found, false, table["reviewed"]], ["found", "false", "confirmed"], "unreviewed"
            ),
            probability_right=np.where(table["reviewed"], found | ~false, 1 - rate),
            stratum=table["stratum"].mask(found),
        )
        pairs = self.pairs[reviewed]
        sample = pairs.assign(
            unit=pairs.index,
            outcome=pairs["error"].astype(int),
            sampling_weight=accuracy.weights[pairs["stratum"]],
        )
        findings = AuditFindings(
            dict(enumerate(accuracy.tally.decided)),
            accuracy.estimates["precision"].as_interval(),
            sampled_errors(accuracy, sample, None),
        )
        return fit_release(self.regression, table.reset_index(drop=True), findings, minimum_cell=10)


def simulate(case: Case, linked: Linked, audits: int, rng: np.random.Generator) -> pd.DataFrame:
    """The slope's figures by fit. The robust fit is held to the biweight on the true links."""
    slopes = {name: linked.true_fit(name)[case.slope] for name in ("naive", "biweight")}
    rows, refused = [], Counter()
    for _ in range(audits):
        fitted = linked.release(rng)
        refused.update(list(fitted.details.refusals))
        for name, fit in fitted.fits.items():
            truth = slopes["biweight" if name == "robust" else "naive"]
            rows += score(name, fit, {case.slope: truth})
    if partly := {name: count for name, count in refused.items() if count < audits}:
        print(f"{case.name}: refused in some audits, which are left out: {partly}")
    return summarise(rows).droplevel("term")


def main(audits: int = 100) -> None:
    print("Error in the slope: mean / mean absolute / RMSE / coverage (%).")
    print_heading("Linkage", "Precision", "Reviews", "naive", "corrected", "Times closer", "robust")
    for number, case in enumerate(CASES):
        with tempfile.TemporaryDirectory() as scratch:
            linked = Linked(case, Path(os.environ["LINKQA_TEST_DATA"]), Path(scratch))
        rng = np.random.default_rng(number)
        found = simulate(case, linked, audits, rng)
        precision = 1 - linked.pairs.loc[linked.pairs["side"] == "link", "error"].mean()
        cells = [f"{found.bias['naive']:+.4f}", "refused in every audit", "", ""]
        if "corrected" in found.index:
            corrected, robust = (
                f"{row.bias:+.4f} / {row.distance:.4f} / {row.rmse:.4f} / {100 * row.coverage:.0f}"
                for row in (found.loc["corrected"], found.loc["robust"])
            )
            closer = found.distance["naive"] / found.distance["corrected"]
            cells[1:] = corrected, f"{closer:.1f}", robust
        print_row(case.name, f"{precision:.3f}", case.reviews, *cells)
        if "corrected" not in found.index:
            print(f"\n{linked.release(rng).details.refusals['corrected']}")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
