"""A folder of parts gives the table that was saved to it, or is refused by name."""

import hashlib

import pandas as pd
import pyarrow as pa
import pyarrow.dataset as ds
import pytest

from linkqa.core.errors import InputError
from linkqa.release.digests import digest_input, is_pinned
from tests.support.frames import build, scored_pairs

PAIRS = scored_pairs().assign(linked=lambda pairs: pairs["match_weight"] >= 0)
DECIDED = {"pairs": "pairs", "decision": "linked"}


def save_parts(folder, table=PAIRS, by=(), form="parquet"):
    ds.write_dataset(
        pa.Table.from_pandas(table, preserve_index=False),
        folder / "pairs",
        format=form,
        partitioning=list(by),
        partitioning_flavor="hive",
    )
    return folder / "pairs"


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    return build(tmp_path_factory.mktemp("whole"), DECIDED | {"pairs": PAIRS})


@pytest.mark.parametrize("form", ["parquet", "csv"])
@pytest.mark.parametrize("by", [["linked"], ["sex_l", "linked", "match_key"]])
def test_partitions_are_columns_like_any_other(tmp_path, whole, by, form):
    save_parts(tmp_path, by=by, form=form)
    built = build(tmp_path, DECIDED)
    assert built.frame.strata == whole.frame.strata
    assert built.drawn == whole.drawn
    fields = [each.read("fields").sort_values(["id_l", "id_r"]) for each in (built, whole)]
    assert fields[0]["field:sex_l"].fillna("").tolist() == (
        fields[1]["field:sex_l"].fillna("").tolist()
    )


@pytest.mark.parametrize("hidden", ["_temporary/0/task_1", ".ipynb_checkpoints", "__MACOSX"])
def test_hidden_folders_are_neither_read_nor_pinned(tmp_path, whole, hidden):
    folder = save_parts(tmp_path)
    pinned = digest_input(folder)
    (folder / hidden).mkdir(parents=True)
    PAIRS.assign(unique_id_l="x" + PAIRS["unique_id_l"]).to_parquet(folder / hidden / "part-1")
    assert build(tmp_path, DECIDED).drawn == whole.drawn
    assert is_pinned(folder, pinned)


def test_a_digest_that_took_in_hidden_folders_still_pins_them(tmp_path):
    (tmp_path / "_temporary").mkdir()
    lines = ""
    for name in ("_temporary/part-1", "part-0"):
        (tmp_path / name).write_text(name)
        lines += f"{hashlib.sha256(name.encode()).hexdigest()}  {name}\n"
    pinned = hashlib.sha256(lines.encode()).hexdigest()
    assert is_pinned(tmp_path, pinned)
    (tmp_path / "part-0").write_text("changed")
    assert not is_pinned(tmp_path, pinned)


@pytest.mark.parametrize("given", ["pairs", "pairs/match_key=0"])
@pytest.mark.parametrize(
    ("log", "name"),
    [
        ("_delta_log/0.json", "Delta"),
        ("metadata/v1.metadata.json", "Iceberg"),
        (".hoodie/x", "Hudi"),
    ],
)
def test_a_table_with_a_log_is_refused_by_name(tmp_path, given, log, name):
    path = save_parts(tmp_path, by=["match_key"]) / log
    path.parent.mkdir()
    path.write_text("{}")
    with pytest.raises(InputError, match=f"{name} table.*plain Parquet"):
        build(tmp_path, DECIDED | {"pairs": given})


def test_whole_numbers_in_the_first_part_do_not_round_the_others(tmp_path):
    pairs = PAIRS.drop(columns="match_weight")
    (tmp_path / "pairs").mkdir()
    pairs[:4].assign(match_probability=1).to_parquet(tmp_path / "pairs/part-0")
    pairs[4:].to_parquet(tmp_path / "pairs/part-1")
    built = build(tmp_path, {"pairs": "pairs", "threshold": 0.99})
    assert built.frame.links == 4 + (pairs["match_probability"][4:] >= 0.99).sum()


def test_a_part_that_lacks_a_column_is_named(tmp_path):
    pd.DataFrame({"notes": ["x"]}).to_parquet(save_parts(tmp_path) / "summary.parquet")
    with pytest.raises(InputError, match=r"summary\.parquet and part-0\.parquet have different"):
        build(tmp_path, DECIDED)


def test_draw_rule_2_still_draws_from_hidden_folders(tmp_path):
    whole = build(tmp_path, DECIDED | {"pairs": PAIRS}, draw_version=2)
    (save_parts(tmp_path, PAIRS[:200]) / "_temporary").mkdir()
    PAIRS[200:].to_parquet(tmp_path / "pairs/_temporary/part-1", index=False)
    assert build(tmp_path, DECIDED, draw_version=2).drawn == whole.drawn
