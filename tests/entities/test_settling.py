"""Clerks settle clusters on real sheets."""

import pandas as pd
import pytest

from linkqa.cli.describe import describe
from linkqa.frame.members import LONGEST_LIST
from linkqa.lifecycle.advance import advance
from linkqa.release.folder import Folder
from linkqa.release.log import read_log
from linkqa.release.status import read_status
from linkqa.review.decided import decided_pairs
from linkqa.review.ledger import read_ledger
from tests.support.clerks import Office, read_sheet
from tests.support.spines import estimated, spine, spine_study, true_values

pytestmark = pytest.mark.slow


class Clerks(Office):
    """They know the spine's persons. Unless they `look_further`, they tick only what is listed."""

    def __init__(self, folder, records, *, look_further=True, **settings):
        self.study, truth = spine_study(folder, records, **settings)
        self.folder, self.look_further = Folder(self.study.release_dir), look_further
        self.true_pairs = {frozenset(pair) for pair in pd.read_csv(truth).filter(like="_id").values}
        self.advance()

    def fill(self, rows):
        filled = super().fill(rows)
        if self.look_further or "other_id" not in rows[0]:
            return filled
        return [
            row | {"other_id": "", "verdict": row["verdict"] or "non-match"}
            if row["record"].startswith("proposal")
            else row | {"other_id": ""}
            for row in filled
        ]

    def lists(self):
        """Each sought record's id, with the ids that are listed under it."""
        lists = {}
        for row in read_sheet(*self.sheets("search")):
            lists.setdefault(row["review_id"][:14], []).append(row["id"])
        return {ids[0]: ids[1:] for ids in lists.values()}


def test_sheets_settle_every_record_and_only_a_changed_cluster_is_asked_again(tmp_path):
    records = spine(25, errors=0.3)
    clerks = Clerks(tmp_path, records, design={"search_misses": 0, "budget": 10})
    status = clerks.finish()
    truth = true_values(records["cluster_id"], records["person"])
    assert {name: one["high"] for name, one in estimated(status).items()} == pytest.approx(truth)
    persons = records["person"].nunique()
    assert f"Persons: {persons} " in describe(clerks.study, read_status(clerks.study))
    sizes = [records.groupby(by).transform("size") for by in ("person", "cluster_id")]
    both = records.groupby(["person", "cluster_id"]).transform("size")
    wrong = records["unique_id"][(both != sizes[0]) | (both != sizes[1])]
    repeats = clerks.ledger.reviews.query("kind == 'record' and attempt == 2")
    assert sorted(repeats["id_l"]) == sorted(wrong)


@pytest.mark.parametrize("joined_by", ["linker", "id"])
def test_a_settled_record_is_asked_again_once_an_unlike_newcomer_joins_it(tmp_path, joined_by):
    records = spine(40, errors=0.05).eval("nhs = 4_000_001 + 7 * person")
    settings = {"columns": {"true_id": "nhs"}}
    new = records.drop_duplicates("person").head(8).assign(forename="jkqvw", surname="xyzzy")
    new["unique_id"] += "b"
    if joined_by == "id":
        new["cluster_id"] = 9000 + new["person"]
    later = pd.concat([records, new], ignore_index=True)
    if joined_by == "linker":
        records, later, settings = records.drop(columns="nhs"), later.drop(columns="nhs"), {}
    for release, delivered in enumerate([records, later], 1):
        study, truth = spine_study(tmp_path, delivered, release=str(release), **settings)
        status = advance(study, truth=truth)
    assert status["reuse"]["sources"][0]["searches"] > 0
    found = {name: one["estimate"] for name, one in estimated(status).items()}
    assert found == pytest.approx(true_values(later["cluster_id"], later["person"]))


def test_no_clerk_is_asked_for_a_pair_that_a_settled_record_decides(tmp_path):
    records = spine(150, most=6, errors=0.3)
    design = {"search_records": 60, "target_cv": None, "budget": 600}
    study, truth = spine_study(tmp_path, records, design=design)
    status = advance(study, truth=truth)
    folder = Folder(study.release_dir)
    ledger = read_ledger(folder, read_log(folder))
    decided, person = decided_pairs(ledger), records.set_index("unique_id")["person"]
    same = person[decided["id_l"]].to_numpy() == person[decided["id_r"]].to_numpy()
    assert set(decided["verdict"][same]) == {"match"}
    assert set(decided["verdict"][~same]) == {"non-match"}
    assert not ledger.assignments["unit"].isin(decided["unit"]).any()
    assert status["decisions"] == status["reviewed"] - len(decided) + 60


def test_a_list_holds_the_whole_cluster_and_does_not_give_it_away(tmp_path):
    records = spine(40, errors=0.3)
    mates = records.groupby("cluster_id")["unique_id"].transform(lambda ids: [set(ids)] * len(ids))
    mates = dict(zip(records["unique_id"], mates, strict=True))
    clerks = Clerks(tmp_path, records)
    lists = clerks.lists()
    assert all(mates[record] - {record} <= set(listed) for record, listed in lists.items())
    assert {len(listed) for listed in lists.values()} <= {15, 30}
    assert not any("cluster" in name for name in read_sheet(*clerks.sheets("search"))[0])
    # Whichever cluster they are in, a person's own records are the most similar, and come first.
    for record, listed in lists.items():
        assert set(listed[: len(clerks.partners(record))]) == set(clerks.partners(record))


def test_a_large_cluster_is_settled_from_a_list_that_a_person_can_finish(tmp_path):
    few = spine(60, errors=0)
    often = pd.concat([few.head(1)] * 300).assign(unique_id=[f"x{n}" for n in range(300)])
    records = pd.concat([few, often], ignore_index=True)
    records.loc[records["person"] < 40, "cluster_id"] = 0
    design = {"search_records": 120, "budget": 10}
    settings = {"look_further": False, "design": design, "review": {"repeats": False}}
    clerks = Clerks(tmp_path, records, columns={"check_ids": False}, **settings)
    assert max(map(len, clerks.lists().values())) <= LONGEST_LIST
    found, truth = estimated(clerks.finish()), true_values(records["cluster_id"], records["person"])
    # The ticks alone, 36 of 301, would put the precision at about 0.17.
    assert found["bcubed_precision"]["estimate"] == pytest.approx(
        truth["bcubed_precision"], abs=0.15
    )
    assert found["count"]["low"] <= truth["count"] <= found["count"]["high"]


def test_an_entity_target_adds_records_until_it_is_met(tmp_path):
    design = {"measure": "bcubed_precision", "search_records": 40, "target_cv": 0.15}
    study, truth = spine_study(tmp_path, spine(500, errors=0.2), design=design)
    status = advance(study, truth=truth)
    assert (status["target"]["measure"], status["target"]["met"]) == ("bcubed_precision", True)
    assert status["estimates"]["bcubed_precision"]["error_cv"] <= 0.15
    assert 40 < status["search"]["searched"] < 600
