"""Hundreds of millions of pairs are worked through in pieces, which must change no result."""

import numpy as np
import pandas as pd
import pytest

from linkqa.core.errors import InputError
from linkqa.frame.engine import disk_columns, hashed_pairs, repeats, tally, traits
from linkqa.frame.engine.disk_columns import RowNumbers, runs
from linkqa.frame.engine.fingerprints import Index, distinct
from linkqa.frame.strata import ranking
from tests.support.frames import IDS, build, links_of, scored_pairs

PAIRS = scored_pairs(400, 5)
PAIRS.loc[::97, ["match_weight", "match_probability"]] = np.nan
INPUTS = {"pairs": PAIRS, "links": links_of(PAIRS)}


def use_small_pieces(monkeypatch):
    for module in (hashed_pairs, ranking, disk_columns, traits):
        monkeypatch.setattr(module, "BLOCK_ROWS", 64)
    monkeypatch.setattr(repeats, "LINKS_AT_ONCE", 150)
    monkeypatch.setattr(repeats, "ROWS_AT_ONCE", 300)
    monkeypatch.setattr(ranking, "RECORDS_AT_ONCE", 100)
    monkeypatch.setattr(tally, "BLOCKS_AT_ONCE", 7)


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"linkage": "dedupe"},
        {"cut_off": {"below_weight": -6}, "report": {"subgroups": ["sex"]}},
    ],
)
def test_the_size_of_the_pieces_changes_nothing(tmp_path, monkeypatch, settings):
    whole = build(tmp_path, INPUTS, depth=40, **settings)
    use_small_pieces(monkeypatch)
    pieces = build(tmp_path, INPUTS, depth=40, **settings)
    assert pieces.frame.as_json() == whole.frame.as_json()
    for table in ("reserve", "domains", "links"):
        pd.testing.assert_frame_equal(pieces.read(table), whole.read(table), check_exact=True)


def test_the_size_of_the_pieces_changes_no_rival(tmp_path, monkeypatch):
    inputs = INPUTS | {"links": INPUTS["links"].drop_duplicates(IDS[0]).drop_duplicates(IDS[1])}
    whole = build(tmp_path, inputs, depth=40).read("rivals")
    use_small_pieces(monkeypatch)
    shuffled = {role: table.sample(frac=1, random_state=0) for role, table in inputs.items()}
    pd.testing.assert_frame_equal(build(tmp_path, shuffled, depth=40).read("rivals"), whole)
    assert set(whole["side"]) == {"link", "non_link"}


def test_repeats_are_found_across_pieces(tmp_path, monkeypatch):
    use_small_pieces(monkeypatch)
    with pytest.raises(InputError, match=r"40 rows .*row 2,001"):
        build(tmp_path, INPUTS | {"pairs": pd.concat([PAIRS, PAIRS[::50]])})


@pytest.mark.parametrize(
    "settings",
    [{}, {"linkage": "dedupe"}, {"cut_off": {"differ": ["sex"]}, "design": {"twins": True}}],
)
def test_a_subgroup_changes_neither_the_strata_nor_the_draw(tmp_path, settings):
    tallied = build(tmp_path, INPUTS, depth=25, **settings)
    read = build(tmp_path, INPUTS, depth=25, report={"subgroups": ["sex"]}, **settings)
    assert tallied.frame.strata == read.frame.strata
    reserve = tallied.read("reserve")
    pd.testing.assert_frame_equal(reserve, read.read("reserve")[reserve.columns])
    domains = read.read("domains").query("variable != 'sex'").reset_index(drop=True)
    pd.testing.assert_frame_equal(tallied.read("domains"), domains)


def test_records_with_one_fingerprint_are_not_taken_for_repeats(tmp_path, monkeypatch):
    monkeypatch.setattr(hashed_pairs, "hash_texts", lambda texts: np.ones(len(texts), np.uint64))
    frame = build(tmp_path, {"pairs": PAIRS.dropna(subset="match_weight"), "threshold": 0.5}).frame
    twice = sum((ids.value_counts() > 1).sum() for _, ids in INPUTS["links"].items())
    assert frame.findings.records_linked_twice == twice
    assert sum(stratum.population for stratum in frame.strata) == PAIRS["match_weight"].count()


@pytest.mark.parametrize("size", [0, 1, 2, 1000])
@pytest.mark.parametrize("span", [(0, 2**64), (2**63, 2**63 + 3000)])
def test_an_index_finds_what_it_holds_and_nothing_else(size, span):
    rng = np.random.default_rng(size)
    known = distinct(rng.integers(*span, size, np.uint64))
    ends = np.array([0, 2**64 - 1], np.uint64)
    wanted = np.concatenate([known, known + 1, known - 1, ends])
    positions = {value: position for position, value in enumerate(known.tolist())}
    assert Index(known).find(wanted).tolist() == [
        positions.get(v, len(known)) for v in wanted.tolist()
    ]


def test_rows_are_kept_in_their_order_with_gaps_and_parts(monkeypatch):
    use_small_pieces(monkeypatch)
    rng = np.random.default_rng(0)
    rows = np.flatnonzero(rng.random(1000) < 0.9) + 2**40
    batches = np.array_split(np.concatenate([rows, np.arange(200)]), 9)[::-1]
    numbers, expected = RowNumbers([runs(batch) for batch in batches]), np.concatenate(batches)
    assert (
        np.concatenate([numbers[block] for block in range(-(-len(expected) // 64))]).tolist()
        == expected.tolist()
    )
    order = rng.permutation(len(expected))
    assert numbers.positions(expected[order]).tolist() == order.tolist()
