import pandas as pd
import pytest

from linkqa.lifecycle.advance import advance
from linkqa.study.load import load_study
from tests.support.linkage import write_linkage, write_study

pytestmark = pytest.mark.slow

PERSONS = 200


def lost_matches(home, release, fields=None, **design):
    inputs = {"links": "links.csv", "left": "left.csv", "right": "right.csv"}
    design |= {"search_records": PERSONS, "target_cv": None, "rotation": 1}
    review = {"fields": fields} if fields else {}
    study = write_study(home, release=release, inputs=inputs, design=design, review=review)
    return advance(load_study(study), truth=home / "truth.csv")["search"]["lost"]


def test_a_partner_that_no_search_brings_up_is_missed_and_the_limit_allows_for_it(tmp_path):
    write_linkage(tmp_path, persons=PERSONS)
    truth, links = (pd.read_csv(tmp_path / name) for name in ("truth.csv", "links.csv"))
    linked = set(zip(links["unique_id_l"], links["unique_id_r"], strict=True))
    lost = [right for left, right in truth.to_numpy() if (left, right) not in linked]
    records = pd.read_csv(tmp_path / "right.csv", index_col="unique_id")
    records.loc[lost[0], ["name", "sex", "age"]] = "Qqqq", "X", 7
    records.to_csv(tmp_path / "right.csv")

    modelled = lost_matches(tmp_path, "modelled")
    perfect = lost_matches(tmp_path, "perfect", search_misses=0)
    assert modelled["estimate"] == len(lost) - 1 < modelled["high"]
    assert perfect["estimate"] == perfect["high"] == len(lost)


def test_a_partner_on_the_cards_is_found_though_no_shown_field_leads_to_it(tmp_path):
    write_linkage(tmp_path, persons=PERSONS)
    truth = pd.read_csv(tmp_path / "truth.csv")
    for side, ids in zip(("left", "right"), truth.T.to_numpy(), strict=True):
        records = pd.read_csv(tmp_path / f"{side}.csv", index_col="unique_id")
        records["sex"] = side
        records.loc[ids, "name"] = [f"person{number}" for number in range(len(ids))]
        records.to_csv(tmp_path / f"{side}.csv")

    modelled = lost_matches(tmp_path, "modelled", fields=["sex"])
    perfect = lost_matches(tmp_path, "perfect", fields=["sex"], search_misses=0)
    assert modelled["estimate"] == perfect["estimate"] > 0
    cards = pd.read_parquet(tmp_path / "qa/small/modelled/batches/0001/cards.parquet")
    assert cards.filter(like="field:").columns.empty
