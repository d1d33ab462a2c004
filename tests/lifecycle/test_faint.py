import numpy as np
import pandas as pd
import pytest

from linkqa.lifecycle.advance import advance
from linkqa.lifecycle.operate import close
from linkqa.lifecycle.verify import verify
from linkqa.release.session import open_release
from linkqa.study.load import load_study
from tests.support.clerks import Office
from tests.support.linkage import write_linkage, write_study

pytestmark = pytest.mark.slow

IDS = ["unique_id_l", "unique_id_r"]
DESIGN = {"budget": 1500, "target_cv": 0.15, "search_records": 80}


def loosely_blocked(home, **settings):
    """Add the matches that blocking lost, and 100,000 other pairs, all with very low weights.

    Returns the number of matches among the non-links.
    """
    write_linkage(home, persons=800)
    rng, pairs = np.random.default_rng(1), pd.read_parquet(home / "pairs.parquet")
    truth = pd.read_csv(home / "truth.csv", header=0, names=IDS)
    strangers = pd.DataFrame({end: rng.choice(truth[end], 100_000) for end in IDS})
    added = pd.concat([truth, strangers], ignore_index=True)
    weight = rng.normal(-30, 2, len(added)) - 10 * (added.index < len(truth))
    added = added.assign(match_weight=weight, match_probability=2.0**weight, match_key="2")
    pairs = pd.concat([pairs.drop(columns=["sex_l", "sex_r"]), added]).drop_duplicates(IDS)
    pairs.to_parquet(home / "pairs.parquet", index=False)
    # With no text to go by, the second opinion cannot lift those matches out of the faint pairs.
    for file in ("left", "right"):
        records = pd.read_csv(home / f"{file}.csv")
        records.rename(columns={"name": f"{file}_name", "age": f"{file}_age"}).to_csv(
            home / f"{file}.csv", index=False
        )
    write_study(home, design=DESIGN | settings.pop("design", {}), **settings)
    return len(truth) - len(truth.merge(pd.read_csv(home / "links.csv")))


def table(study, name):
    return pd.read_parquet(max(study.release_dir.glob(f"revisions/*/{name}.parquet")))


def test_matches_that_searches_name_among_the_faint_pairs_count_once_in_every_figure(tmp_path):
    regressions = {"income": {"formula": "income_r ~ left_age_l", "records": "left"}}
    true = loosely_blocked(tmp_path, report={"subgroups": ["sex"]}, regressions=regressions)
    office = Office(tmp_path)
    office.advance()
    status, sample = office.finish(), table(office.study, "sample")
    faint = [row for row in status["strata"] if row.get("faint")]
    assert sum(row["population"] for row in faint) > 500
    assert not any(row["issued"] for row in faint)
    finds = sample[sample["stratum"].isin([row["stratum"] for row in faint])]
    assert len(finds) >= 5
    assert set(finds["follows"]) <= set(office.outcomes().query("kind == 'record'").index)
    assert status["search"]["found"] == 0

    missed = status["totals"]["missed_matches"]
    assert missed["low"] <= true <= missed["high"]
    errors = sample[(sample["side"] == "non_link") & (sample["outcome"] == 1)]
    assert errors["sampling_weight"].sum() == pytest.approx(missed["estimate"])
    [sex] = status["breakdowns"]["subgroups"]
    by_stratum = [row["total"] for row in status["strata"] if row["side"] == "non_link"]
    for parts in (by_stratum, [row["missed_matches"] for row in sex["categories"]]):
        assert sum(part["estimate"] for part in parts) == pytest.approx(missed["estimate"])
    assert len(finds.merge(table(office.study, "corrected_links"), on=["id_l", "id_r"])) == len(
        finds
    )
    assert "error" not in status["regression_details"]["income"]
    assert not verify(office.study.release_dir).differences


def test_a_round_waits_for_the_searches_and_draws_faint_pairs_if_they_are_closed(tmp_path):
    loosely_blocked(tmp_path)
    office = Office(tmp_path)
    office.advance()
    office.hand_in(office.filled())
    assert office.advance()["round"] == 1
    with open_release(office.study) as release:
        close(release, whole_release=False, name="Operator", note="No time to search.")
    status = office.advance()
    assert status["round"] == 2
    assert all(row["issued"] for row in status["strata"] if "unlinked" in row["label"])


def test_a_release_closed_with_no_search_says_why_recall_has_no_estimate(tmp_path):
    true = loosely_blocked(tmp_path)
    office = Office(tmp_path)
    office.advance()
    office.hand_in(office.filled())
    office.advance()
    with open_release(office.study) as release:
        close(release, whole_release=True, name="Operator", note="No time to search.")
    missed = office.advance()["totals"]["missed_matches"]
    assert missed["estimate"] is None
    assert missed["low"] <= true <= missed["high"]
    report = (office.study.release_dir / "report.html").read_text("utf-8")
    assert "Too few record searches were answered" in report


def test_thinned_follow_ups_are_logged_and_a_larger_budget_takes_in_the_rest(tmp_path):
    true = loosely_blocked(tmp_path)
    study = load_study(tmp_path / "study.yaml")
    status = advance(study, truth=tmp_path / "truth.csv")
    thinning = Office(tmp_path).log.state.thinning
    assert thinning[0] == 9
    assert status.get("followed_to_rank") == (48 if thinning[-1] > 8 else None)
    design = DESIGN | {"budget": 4000, "target_cv": None, "search_records": 400}
    status = advance(load_study(write_study(tmp_path, design=design)), truth=tmp_path / "truth.csv")
    assert "followed_to_rank" not in status
    assert status["totals"]["missed_matches"]["low"] <= true
    assert true <= status["totals"]["missed_matches"]["high"]
    assert not verify(study.release_dir).differences
