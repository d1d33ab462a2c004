"""A cohort and its deaths, made from a shared linkage, and quick audits of it.

The left file is the cohort. Seven in ten of the persons whom the linker misses are put in group b,
with 12% of the rest. Survival is exponential, and the right file keeps only the dead. The pairs and
links are the linker's own, less those of the living.
"""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd
import yaml

from benchmarks.analyses_made_up import LOG_RATIO, YEARS
from linkqa.core.pairs import IDENTITY, Outcome
from linkqa.estimation.accuracy import Accuracy
from linkqa.estimation.faint import Finds
from linkqa.estimation.lost import estimate_lost
from linkqa.estimation.records import RecordSample
from linkqa.estimation.sample import FollowUps
from linkqa.estimation.search_misses import allow_for_misses
from linkqa.frame.links import FALSE_LINKS, join_records
from linkqa.frame.truth import open_truth
from linkqa.lifecycle.faint_matches import FaintMatches
from linkqa.lifecycle.rounds import study_goal
from linkqa.regression.model import Model
from linkqa.regression.publishing.release import AuditFindings
from linkqa.regression.signed.sampled_errors import sampled_errors
from linkqa.review.simulated_search import simulate_searches
from linkqa.sampling.follow_ups import Rivals, due_follow_ups
from linkqa.sampling.methods import estimate_accuracy
from linkqa.sampling.records import allocate_records, search_units
from linkqa.sampling.rounds import next_round
from linkqa.sampling.strata import stratified_sample
from linkqa.study.load import load_study
from tests.support.frames import after_cut_off
from tests.support.search import proposed_for

FOLLOWED, HAZARD = 5.0, 0.08
SURVIVAL = f"Surv({YEARS}, linked) ~ group_l"
ANALYSES = {
    "survival": {"records": "left", "family": "cox", "formula": SURVIVAL},
    "rate": {
        "records": "left",
        "family": "poisson",
        "formula": f"linked ~ group_l + offset(log({YEARS}))",
    },
    "deaths": {"records": "left", "family": "total", "formula": "linked ~ group_l"},
}
_EVERYTHING = 10**7


def write_cohort(linkage: Path, folder: Path, *, seed: int = 0, **settings) -> Path:
    """Write the cohort's files and its study, and return the study's path."""
    rng, text = np.random.default_rng(seed), {"dtype": str, "keep_default_na": False}
    left, right, links, truth = (
        pd.read_csv(linkage / f"{name}.csv", **text) for name in ("left", "right", "links", "truth")
    )
    truth = truth.drop_duplicates("id_l").drop_duplicates("id_r")
    made = pd.MultiIndex.from_frame(links.iloc[:, :2])
    missed = left["unique_id"].isin(truth["id_l"][~pd.MultiIndex.from_frame(truth).isin(made)])
    in_b = rng.random(len(left)) < np.where(missed, 0.7, 0.12)
    years = pd.Series(rng.exponential(np.exp(-LOG_RATIO * in_b) / HAZARD), left["unique_id"])
    own = right["unique_id"].map(truth.set_index("id_r")["id_l"]).map(years)
    right["years"] = own.fillna(pd.Series(rng.exponential(1 / HAZARD, len(right)))).round(3) + 0.001
    right = right[right["years"] < FOLLOWED]
    left.assign(group=np.where(in_b, "b", "a"), followed=FOLLOWED).to_csv(
        folder / "left.csv", index=False
    )
    right.to_csv(folder / "right.csv", index=False)
    links[links["unique_id_r"].isin(right["unique_id"])].to_csv(folder / "links.csv", index=False)
    truth[truth["id_r"].isin(right["unique_id"])].to_csv(folder / "truth.csv", index=False)
    pairs = pd.read_parquet(linkage / "pairs.parquet")
    pairs[pairs["unique_id_r"].isin(right["unique_id"])].to_parquet(folder / "pairs.parquet")
    inputs = {"pairs": "pairs.parquet"} | {
        name: f"{name}.csv" for name in ("links", "left", "right")
    }
    study = {"name": "cohort", "release": "1", "inputs": inputs, "regressions": ANALYSES}
    (folder / "study.yaml").write_text(yaml.safe_dump(study | settings, sort_keys=False))
    return folder / "study.yaml"


def true_rows(folder: Path) -> pd.DataFrame:
    """One row a person, with the death that is truly theirs."""
    left, right, truth = (
        pd.read_csv(folder / f"{name}.csv", dtype={"unique_id": str, "id_l": str, "id_r": str})
        for name in ("left", "right", "truth")
    )
    death = left["unique_id"].map(truth.set_index("id_l")["id_r"])
    years = death.map(right.set_index("unique_id")["years"])
    own = left[["unique_id", "group", "followed"]].add_suffix("_l")
    return own.assign(years_r=years, linked=years.notna() * 1.0)


def true_fit(rows: pd.DataFrame, name: str) -> pd.Series:
    return Model(ANALYSES[name]["formula"], rows, family=ANALYSES[name]["family"]).fit().params


def _keys(pairs: pd.DataFrame) -> pd.Series:
    return pairs["id_l"] + " " + pairs["id_r"].fillna("")


@dataclass
class Auditor:
    """A study whose every pair and record has its true verdict, so that an audit is only a draw.

    The strata, the design, the estimates, the join and the weights are the pipeline's own.
    """

    path: Path

    def __post_init__(self) -> None:
        folder, self.study = self.path.parent, load_study(self.path)
        with after_cut_off(self.study, folder) as builder:
            builder.stratify(1)
            self.frame = builder.draw(
                folder / "frame", depth=_EVERYTHING, search_depth=_EVERYTHING, link_rates=False
            )
        self.truth = truth = pd.read_csv(folder / "truth.csv", dtype=str)
        pairs = self.frame.reserve(["unit", "stratum", "side", *IDENTITY])
        is_match = pd.MultiIndex.from_frame(pairs[["id_l", "id_r"]]).isin(
            pd.MultiIndex.from_frame(truth)
        )
        self.pairs = pairs.assign(outcome=(is_match != (pairs["side"] == "link")).astype(np.int8))
        rivals = self.frame.rivals(self.pairs["unit"][self.pairs["outcome"] == 1].tolist())
        self.rivals = {name: rivals[name].to_numpy() for name in ("stratum", "rank")} | {
            "owner": pd.Index(pairs["unit"]).get_indexer(rivals["follows"]),
            "row": pd.Index(_keys(pairs)).get_indexer(_keys(rivals)),
        }
        self.plan = plan = self.frame.search_plan()
        units = search_units(plan, self.frame.record_reserve(), size=_EVERYTHING)
        with open_truth(self.study, folder / "truth.csv", self.frame, folder) as truth:
            partners = truth.partners(units)
            units = units.assign(outcome=Outcome.CORRECT, partners=units["unit"].map(partners))
            answers = RecordSample.of(plan, units, self.frame.candidates(units)).answers
            # Only an unlinked partner bears on the estimates. Each search is simulated once.
            sought = units[
                [any(a.candidates.get(one) != "link" for one in a.partners) for a in answers]
            ]
            proposed = proposed_for(self.study, sought, self.frame, folder)
            seen = simulate_searches(self.study, truth, sought, proposed, self.frame, folder)
        answers = [replace(a, partners=frozenset(seen.get(a.unit, a.partners))) for a in answers]
        self.answers = [[a for a in answers if a.stratum == n] for n in range(len(plan.strata))]
        self.table = self._join(folder)

    def _join(self, folder: Path) -> pd.DataFrame:
        """The rows of every link, of every missed match as if found, and of every person alone."""
        links = self.pairs.loc[self.pairs["side"] == "link", [*IDENTITY, "stratum"]]
        sources = links[["source_l", "source_r"]].iloc[0].to_dict()
        rows = pd.concat([links, self.truth.assign(**sources)]).drop_duplicates(list(IDENTITY))
        status = np.where(rows["stratum"].isna(), "found", "unreviewed")
        rows = rows.assign(review_status=status, probability_right=1.0)
        rows.to_parquet(folder / "every.parquet", index=False)
        rows[:0].to_parquet(folder / FALSE_LINKS, index=False)
        regression = self.study.regressions["survival"]
        table = join_records(self.study, regression, folder / "every.parquet", folder, self.frame)
        return table.set_axis(_keys(table))

    def audit(self, rng: np.random.Generator) -> tuple[pd.DataFrame, AuditFindings]:
        """The table and the findings of a fresh review of pairs and search of records."""
        sizes = allocate_records(self.plan.strata, self.study.design.search_records)
        answers = [
            stratum[place]
            for stratum, size in zip(self.answers, sizes, strict=True)
            for place in rng.choice(len(stratum), size, replace=False)
        ]
        records, misses = RecordSample(self.plan, answers), self.study.design.search_misses
        has_faint = any(stratum.faint for stratum in self.frame.strata)
        faint = FaintMatches.of(self.frame, records, misses) if has_faint else None
        accuracy, sample = self._review(rng, faint and faint.finds)
        self.reviews = len(sample)
        sample = faint.added_to(sample, accuracy.sample) if faint else sample
        lost = estimate_lost(records, accuracy.false_links, self.study.linkage.one_to_one)
        lost = allow_for_misses(lost, misses, accuracy.false_links)
        errors, table = sampled_errors(accuracy, sample, lost), self.table
        wrong, seen = (table.index.isin(_keys(rows)) for rows in (errors.found, sample))
        link = (table["review_status"] == "unreviewed").to_numpy()
        rate = accuracy.rates[table["stratum"].fillna(0).astype(int)]
        table = table.assign(
            review_status=table["review_status"].mask(
                link & seen, np.where(wrong, "false", "confirmed")
            ),
            probability_right=np.where(link, np.where(seen, ~wrong, 1 - rate), 1.0),
        )
        table = table[(table["review_status"] != "found") | wrong].reset_index(drop=True)
        reviewed = dict(enumerate(accuracy.tally.decided))
        return table, AuditFindings(reviewed, accuracy.estimates["precision"].as_interval(), errors)

    def _review(
        self, rng: np.random.Generator, finds: Finds | None
    ) -> tuple[Accuracy, pd.DataFrame]:
        strata, goal, rounds = self.frame.strata, study_goal(self.study), []
        in_stratum, errors = self.pairs.groupby("stratum").indices, self.pairs["outcome"].to_numpy()
        order = [rng.permutation(in_stratum[number]) for number in range(len(strata))]
        draws, outcomes, thinning, follow_ups = rng.random(len(self.pairs)), [], [], None
        while not (step := next_round(goal, strata, outcomes, rounds, follow_ups, finds)).finished:
            rounds.append(step.sizes)
            thinning.append(step.thinning)
            parts = [rows[:size] for rows, size in zip(order, step.sizes, strict=True)]
            drawn, outcomes = np.concatenate(parts), [errors[rows] for rows in parts]
            owner = pd.Index(drawn).get_indexer(self.rivals["owner"])
            row, stratum, rank = (
                self.rivals[name][owner >= 0] for name in ("row", "stratum", "rank")
            )
            rivals = Rivals(owner[owner >= 0], stratum, rank, draws[row])
            due, chance = due_follow_ups(
                stratified_sample(strata, outcomes), rounds, rivals, thinning
            )
            row, owner = row[due], rivals.owner[due]
            costs = ~np.isin(row, drawn) & ~pd.Index(row).duplicated()
            follow_ups = FollowUps(stratum[due], errors[row], owner, chance[due], costs)
        sample = replace(
            stratified_sample(strata, outcomes, follow_ups), has_non_links=True, finds=finds
        )
        rows = self.pairs.iloc[np.r_[drawn, row[costs]]].assign(
            sampling_weight=np.r_[sample.weights, sample.follow_up_weights[costs]],
            follows=[*[None] * len(drawn), *self.pairs["unit"].iloc[drawn[owner[costs]]]],
        )
        return estimate_accuracy(self.study.design, strata, sample), rows
