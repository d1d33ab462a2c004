"""A clerk picks proposals, enters other ids, or answers none."""

import pandas as pd
import pytest

from linkqa.review.searches import Finding, settle
from linkqa.review.sheets import SOUGHT
from linkqa.review.typed_ids import UnknownPartnerError, one_partner
from tests.support.clerks import PERSONS, WITH_SEARCH, Office, read_sheet
from tests.support.linkage import write_linkage, write_study


def first_block(office):
    rows = read_sheet(office.sheets("search")[0])
    return [row for row in rows if row["review_id"].startswith(rows[0]["review_id"])]


def not_proposed(office, block):
    name = "right.csv" if block[0]["id"].startswith("L") else "left.csv"
    ids = pd.read_csv(office.home / name)["unique_id"]
    return ids[~ids.isin([row["id"] for row in block])].iloc[0]


def answer(office, block, verdicts, other_id=""):
    """Hand in a block with verdicts by row, and give the problems and the partners' ids."""
    rows = [row | {"verdict": verdicts.get(place, "")} for place, row in enumerate(block)]
    rows[0]["other_id"] = other_id
    office.hand_in(rows)
    problems = office.collect().problems
    partners = office.outcomes().loc[office.review(block[0]["review_id"])["unit"], "partners"]
    return problems, None if partners is None else [record for _, record in partners]


def test_each_way_of_answering_gives_its_partners(office):
    block = first_block(office)
    other = not_proposed(office, block)
    assert answer(office, block, {2: "y", 1: "n"}) == ([], [block[2]["id"]])
    assert answer(office, block, {0: "none"}) == ([], [])
    assert answer(office, block, {}, other) == ([], [other])
    assert answer(office, block, dict.fromkeys(range(1, len(block)), "no")) == ([], [])
    assert answer(office, block, {1: "?"}) == ([], None)
    assert answer(office, block, {}, block[1]["id"]) == ([], [block[1]["id"]])


@pytest.mark.parametrize(
    ("verdicts", "other_id", "cause"),
    [
        ({}, "Secret9", "not in the record file"),
        ({1: "match"}, "Secret9", "not in the record file"),
        ({0: "none", 1: "match"}, "", "both none and a partner"),
        ({0: "match"}, "", "row of the record itself"),
        ({1: "no"}, "", "only some"),
        ({1: "match", 2: "Secret"}, "", "unknown verdict"),
    ],
)
def test_an_unclear_search_is_reported_and_stays_outstanding(office, verdicts, other_id, cause):
    [problem], partners = answer(office, first_block(office), verdicts, other_id)
    assert problem.startswith("returned.csv, row")
    assert cause in problem
    assert "Secret" not in problem
    assert partners is None


def test_a_record_in_a_dedupe_can_have_several_partners_but_not_itself(tmp_path):
    write_linkage(tmp_path, persons=PERSONS)
    both = pd.concat(pd.read_csv(tmp_path / name) for name in ("left.csv", "right.csv"))
    both.to_csv(tmp_path / "all.csv", index=False)
    inputs = {"pairs": "pairs.parquet", "links": "links.csv", "left": "all.csv"}
    write_study(tmp_path, linkage="dedupe", inputs=inputs, design=WITH_SEARCH)
    office = Office(tmp_path)
    office.advance()
    block = first_block(office)
    others = both["unique_id"][~both["unique_id"].isin([row["id"] for row in block])].tolist()[:2]
    [problem], _ = answer(office, block, {}, block[0]["id"])
    assert "the record's own" in problem
    found = answer(office, block, {1: "match", 3: "match"}, "; ".join(others))
    assert found == ([], sorted([block[1]["id"], block[3]["id"], *others]))


def test_an_id_that_several_sources_share_needs_its_source():
    twins = [{"id": "7", "source": "births"}, {"id": "7", "source": "deaths"}]
    assert one_partner(twins, itself=("births", "7")) == twins[1]
    with pytest.raises(UnknownPartnerError, match="source:id"):
        one_partner(twins, itself=None)


def test_a_wrong_partner_for_a_linked_record_is_searched_again_and_outvoted(office):
    rows, units = office.filled("search"), office.ledger.reviews.set_index("review_id")
    own = next(r for r in rows if r["record"] == SOUGHT and units["linked"][r["review_id"]])
    wrong = next(
        r
        for r in rows
        if r["review_id"][:14] == own["review_id"] and r is not own and not r["verdict"]
    )
    wrong["verdict"] = "match"
    office.hand_in(rows, "search.csv")
    office.hand_in(office.filled())
    assert office.advance()["awaited"]["searches"] == 1
    unit = units["unit"][own["review_id"]]
    assert ("", wrong["id"]) in office.outcomes().loc[unit, "partners"]
    office.hand_in(office.filled("search"), "second.csv")
    office.hand_in(office.filled(), "repeats.csv")
    office.advance()
    office.hand_in(office.filled("search"), "third.csv")
    office.collect()
    settled = office.outcomes().loc[unit]
    assert (settled["reviews"], settled["partners"]) == (3, (("", *office.partners(own["id"])),))


A, B, C = ("", "a"), ("", "b"), ("", "c")


@pytest.mark.parametrize(
    ("answers", "linked", "finding"),
    [
        ([(A,)], [A], Finding((A,), unsettled=False)),
        ([(B,)], [], Finding((B,), unsettled=False)),
        ([()], [A], Finding((), unsettled=False)),
        ([(B,)], [A], Finding((B,), unsettled=True)),
        ([(B,), (B,)], [A], Finding((B,), unsettled=False)),
        ([(B,), None], [A], Finding((B,), unsettled=True)),
        ([(B,), None, (A,)], [A], Finding(None, unsettled=False)),
        ([(A, B), (A, C), (A,)], [A], Finding((A,), unsettled=False)),
    ],
)
def test_searches_settle_as_pairs_do(answers, linked, finding):
    assert settle(answers, linked) == finding
