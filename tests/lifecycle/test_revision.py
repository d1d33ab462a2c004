import pandas as pd
import pytest

from linkqa.core.errors import DamagedReleaseError
from linkqa.lifecycle.advance import advance
from linkqa.release.last_run import nothing_new

pytestmark = pytest.mark.slow

CENSUS = {"budget": 10_000_000, "target_cv": None}
IDS = ["id_l", "id_r"]


def pairs_of(table, columns=IDS):
    return set(table[columns].itertuples(index=False, name=None))


def read(study, name):
    return pd.read_parquet(study.release_dir / "revisions/0001" / name)


def test_a_census_corrects_the_links_to_the_true_candidate_pairs(study, truth, tmp_path):
    status = advance(study(design=CENSUS), truth=truth)
    ids = ["unique_id_l", "unique_id_r"]
    matches = pairs_of(pd.read_csv(truth))
    candidates = pairs_of(pd.read_parquet(tmp_path / "pairs.parquet"), ids)
    links = pairs_of(pd.read_csv(tmp_path / "links.csv"), ids)
    corrected = read(study(), "corrected_links.parquet")

    assert pairs_of(corrected) == matches & candidates
    assert (
        pairs_of(corrected[corrected["review_status"] == "found"]) == matches & candidates - links
    )
    assert pairs_of(read(study(), "false_links.parquet")) == links - matches
    assert set(corrected["probability_right"]) == {1}
    assert not corrected["conflict"].any()
    precision = status["estimates"]["precision"]
    assert precision["low"] == precision["high"] == pytest.approx(len(links & matches) / len(links))


def test_weights_and_probabilities_add_up_to_the_estimates(study, truth):
    status = advance(study(), truth=truth)
    sample, corrected = read(study(), "sample.parquet"), read(study(), "corrected_links.parquet")
    drawn, errors = sample[sample["follows"].isna()], sample[sample["outcome"] == 1]
    drawn_from = sum(row["population"] for row in status["strata"] if not row.get("owned"))
    assert drawn["sampling_weight"].sum() == pytest.approx(drawn_from)
    totals = [status["totals"][name]["estimate"] for name in ("false_links", "missed_matches")]
    assert [
        errors.loc[errors["side"] == side, "sampling_weight"].sum() for side in ("link", "non_link")
    ] == pytest.approx(totals)
    kept = corrected[corrected["review_status"] != "found"]
    true_links = status["totals"]["true_links"]["estimate"]
    assert kept["probability_right"].sum() == pytest.approx(true_links)


def test_records_that_are_linked_twice_are_flagged_and_not_refused(study, truth):
    inputs = {"pairs": "pairs.parquet", "threshold": 0.5}
    advance(study(inputs=inputs, design={"budget": 60}), truth=truth)
    corrected = read(study(), "corrected_links.parquet")
    twice = corrected.duplicated("id_l", keep=False) | corrected.duplicated("id_r", keep=False)
    assert twice.any()
    assert corrected["conflict"].equals(twice)


def test_links_alone_give_precision_and_no_recall(study, truth):
    status = advance(study(inputs={"links": "links.csv"}), truth=truth)
    assert (list(status["estimates"]), status["non_links"]) == (["precision"], None)


def test_a_linkage_with_no_false_link_has_a_lower_limit_below_one(study, truth, tmp_path):
    links = pd.read_csv(tmp_path / "links.csv")
    true = links.merge(pd.read_csv(truth).set_axis(["unique_id_l", "unique_id_r"], axis=1))
    true.to_csv(tmp_path / "links.csv", index=False)
    precision = advance(study(), truth=truth)["estimates"]["precision"]
    assert precision["low"] < precision["estimate"] == 1


def test_a_regression_added_later_makes_a_revision_with_no_new_review(study, truth):
    first = advance(study(), truth=truth)
    models = {"income": {"formula": "income_r ~ age_l"}, "typo": {"formula": "incme_r ~ age_l"}}
    second = advance(study(regressions=models))
    assert (second["revision"], second["reviewed"]) == (2, first["reviewed"])
    assert second["estimates"] == first["estimates"]
    assert second["regressions"]["income"]["corrected"]["age_l"]["estimate"] == pytest.approx(
        5, 0.1
    )
    assert "incme_r" in second["regression_details"]["typo"]["error"]


def test_a_study_with_regressions_gives_links_half_of_its_reviews(study, truth):
    status = advance(study(regressions={"income": {"formula": "income_r ~ age_l"}}), truth=truth)
    of_links = sum(row["reviewed"] for row in status["strata"] if row["side"] == "link")
    assert of_links >= status["reviewed"] / 2


def test_no_revision_is_built_on_an_altered_record(study, truth):
    advance(study())
    (study().release_dir / "frames/0001/extra.txt").write_text("")
    with pytest.raises(DamagedReleaseError, match=r"extra\.txt"):
        advance(study(), truth=truth)
    assert nothing_new(study())
    (study().release_dir / "frames/0001/extra.txt").unlink()
    assert not nothing_new(study())
