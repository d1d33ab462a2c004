"""Hundreds of millions of pairs are worked through in pieces, which must change no result."""

import numpy as np
import pandas as pd
import pytest

from linkqa.core.errors import InputError
from linkqa.frame.engine import hashed_pairs, matching
from linkqa.frame.engine.disk_columns import DiskMask
from linkqa.frame.engine.fingerprints import distinct, sort_order
from linkqa.frame.engine.index import index_of
from linkqa.frame.intake import rules
from tests.support.frames import IDS, build, links_of, scored_pairs
from tests.support.pieces import assert_same_frames, in_files, use_small_pieces

PAIRS = scored_pairs(400, 5)
PAIRS.loc[::97, ["match_weight", "match_probability"]] = np.nan
INPUTS = {"pairs": PAIRS, "links": links_of(PAIRS)}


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
    assert_same_frames(pieces.frame, whole.frame)


@pytest.mark.parametrize("files", [1, 7, 40])
def test_the_files_and_row_groups_of_a_table_change_nothing(tmp_path, monkeypatch, files):
    """Mirrored pairs are set aside, so the parts also have gaps."""
    mirrors = PAIRS[::3].rename(columns=dict(zip(IDS, IDS[::-1], strict=True)))
    inputs = INPUTS | {"pairs": pd.concat([PAIRS, mirrors])}
    settings = {"linkage": "dedupe", "report": {"subgroups": ["sex"]}, "depth": 40}
    whole = build(tmp_path, inputs, **settings)
    use_small_pieces(monkeypatch)
    split = {role: in_files(table, tmp_path / role, files) for role, table in inputs.items()}
    assert whole.frame.findings.mirrored_pairs == len(mirrors)
    assert_same_frames(build(tmp_path, split, **settings).frame, whole.frame)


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
    assert index_of(known).find(wanted).tolist() == [
        positions.get(v, len(known)) for v in wanted.tolist()
    ]
    assert index_of(known).holds(wanted).tolist() == [v in positions for v in wanted.tolist()]


@pytest.mark.parametrize("span", [50, 2**20, 2**64])
def test_the_quick_order_is_that_of_a_stable_sort(span):
    values = np.random.default_rng(0).integers(0, span, 3000, np.uint64)
    assert sort_order(values).tolist() == np.argsort(values, kind="stable").tolist()


def test_a_mask_of_any_length_comes_back_from_the_disk(tmp_path):
    stored, rng = DiskMask(tmp_path), np.random.default_rng(0)
    for size in range(18):
        stored[size] = mask = rng.random(size) < 0.5
        assert stored[size].tolist() == mask.tolist()


def test_a_link_is_not_taken_for_a_pair_that_shares_its_fingerprint(tmp_path, monkeypatch):
    whole = build(tmp_path, INPUTS, depth=40)
    # A pair's fingerprint is then that of its right key alone.
    for module in (hashed_pairs, matching):
        monkeypatch.setattr(module, "combined", lambda *keys: keys[-1].copy())
    assert build(tmp_path, INPUTS, depth=40).frame.strata == whole.frame.strata


def test_many_subtotals_do_not_part_the_links_from_their_pairs(tmp_path):
    """A join in place of the list of total rows would hold back the stretch with few links."""
    pairs = scored_pairs(2500)[[*IDS, "match_weight"]]
    links = links_of(pairs[(pairs.index >= 4200) | (pairs.index % 100 == 0)])
    lines = [",".join(pairs.columns) + "\n"]
    for _, some in pairs.groupby(pairs.index * 9 // len(pairs)):
        lines += [some.to_csv(index=False, header=False)]
        lines += [f"Subtotal,,{some['match_weight'].sum():.1f}\n"]
    (tmp_path / "pairs.csv").write_text("".join(lines))
    clean, typed = (
        build(tmp_path, {"pairs": each, "links": links}, depth=20).frame
        for each in (pairs, tmp_path / "pairs.csv")
    )
    assert_same_frames(typed, clean)


@pytest.mark.parametrize("row", [1400, len(PAIRS) - 1])
def test_damage_far_down_a_file_is_refused_without_its_cell(tmp_path, monkeypatch, row):
    monkeypatch.setattr(rules, "MOST_MATCH_KEYS", 1)
    path, keys = tmp_path / "damaged.parquet", np.where(PAIRS.index == row, "Zebedee", "1")
    pairs = PAIRS.assign(match_key=keys, match_weight=np.where(PAIRS.index < 50, 5, -5))
    pairs.to_parquet(path, compression=None, row_group_size=500, write_statistics=False)
    path.write_bytes(path.read_bytes().replace(b"Zebedee", b"Zebed\xff\xfe"))
    with pytest.raises(InputError, match=r"damaged\.parquet is damaged") as refusal:
        build(tmp_path, {"pairs": path, "weight_threshold": 0})
    assert "Zebed" not in str(refusal.value)
