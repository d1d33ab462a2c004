import numpy as np
import pandas as pd
import pytest

from linkqa.lifecycle.advance import advance
from linkqa.lifecycle.verify import verify
from linkqa.study.load import load_study
from tests.support.clerks import Office
from tests.support.linkage import write_linkage, write_study

pytestmark = pytest.mark.slow

IDS = ["unique_id_l", "unique_id_r"]


def with_swapped_partners(home, *, copies=0):
    """Make 60 links false by giving each left record's match to its neighbour's.

    `copies` right records are then held twice, and each copy scores as its original does.
    """
    write_linkage(home, persons=600)
    truth, pairs = pd.read_csv(home / "truth.csv"), pd.read_parquet(home / "pairs.parquet")
    truth.loc[:59, "id_r"] = np.roll(truth.loc[:59, "id_r"], -1)
    right, copied = pd.read_csv(home / "right.csv"), truth["id_r"][100 : 100 + copies]
    tables = [(truth, "id_r"), (pairs, "unique_id_r"), (right, "unique_id")]
    truth, pairs, right = (
        pd.concat(
            [table, table[table[id_].isin(copied)].assign(**{id_: lambda t, c=id_: t[c] + "c"})]
        )
        for table, id_ in tables
    )
    truth.to_csv(home / "truth.csv", index=False)
    pairs.to_parquet(home / "pairs.parquet", index=False)
    right.to_csv(home / "right.csv", index=False)


def sample_of(study):
    return pd.read_parquet(next(study.release_dir.rglob("sample.parquet")))


def test_follow_ups_go_through_blind_sheets_and_count_in_every_figure(tmp_path):
    with_swapped_partners(tmp_path)
    write_study(tmp_path, design={"budget": 1500, "target_cv": 0.2}, report={"subgroups": ["sex"]})
    office = Office(tmp_path)
    while (status := office.advance())["state"] != "complete":
        rows = office.filled()
        assert not {"follows", "rank", "stratum"} & set(rows[0])
        office.hand_in(rows, f"{len(office.log.state.batches)}.csv")
    sample = sample_of(office.study)
    assert len(sample) == status["reviewed"] == len(sample.drop_duplicates(["id_l", "id_r"]))
    found = sample[sample["follows"].notna() & (sample["side"] == "non_link")]
    assert (found["outcome"] == 1).sum() >= 5
    assert set(sample.set_index("unit").loc[found["follows"], "outcome"]) == {1}

    missed = status["totals"]["missed_matches"]["estimate"]
    errors = sample[(sample["side"] == "non_link") & (sample["outcome"] == 1)]
    [sex] = status["breakdowns"]["subgroups"]
    by_stratum = [row["total"] for row in status["strata"] if row["side"] == "non_link"]
    assert errors["sampling_weight"].sum() == pytest.approx(missed)
    for parts in (by_stratum, [row["missed_matches"] for row in sex["categories"]]):
        assert sum(part["estimate"] for part in parts) == pytest.approx(missed)
    assert status["duplicates"]["confirmed"] == 0
    assert not verify(office.study.release_dir).differences


def test_duplicates_are_counted_in_the_report_and_in_the_figures(tmp_path):
    with_swapped_partners(tmp_path, copies=150)
    study = load_study(write_study(tmp_path, design={"budget": 3000}))
    status = advance(study, truth=tmp_path / "truth.csv")
    duplicates = status["duplicates"]
    assert duplicates["owned_pairs_sampled"]
    assert duplicates["estimate"] == pytest.approx(135, abs=35)
    assert "duplicate" in (study.release_dir / "report.html").read_text("utf-8")
    truth = pd.read_csv(tmp_path / "truth.csv", header=0, names=IDS)
    candidates = truth.merge(pd.read_parquet(tmp_path / "pairs.parquet"))
    missed = len(candidates) - len(truth.merge(pd.read_csv(tmp_path / "links.csv")))
    assert status["totals"]["missed_matches"]["low"] <= missed
    assert missed <= status["totals"]["missed_matches"]["high"]


def test_a_deeper_reserve_asks_for_no_pair_twice(tmp_path):
    with_swapped_partners(tmp_path)
    for budget in (150, 5000):
        study = load_study(write_study(tmp_path, design={"budget": budget, "target_cv": None}))
        status = advance(study, truth=tmp_path / "truth.csv")
    assert status["reviewed"] == status["links"] + status["non_links"]
    assert status["estimates"]["f"]["low"] == status["estimates"]["f"]["high"]
    assert not verify(study.release_dir).differences
