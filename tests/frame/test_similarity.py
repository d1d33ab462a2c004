from contextlib import closing

import numpy as np
import pyarrow as pa
import pytest

from linkqa.frame.engine.features import record_features
from linkqa.frame.engine.similarity import featured, most_similar
from linkqa.frame.engine.workers import Workers


def table(**fields):
    size = len(next(iter(fields.values())))
    columns = {"id": [str(row) for row in range(size)], "source": [""] * size} | fields
    return pa.table({name: pa.array(cells, pa.string()) for name, cells in columns.items()})


def similar(wanted, batches, most, each=map):
    shared = wanted.column_names[2:]
    partners = [featured(batch, shared) for batch in batches]
    return most_similar(featured(wanted, shared), partners, most=most, each=each)


def best(wanted, records):
    return similar(wanted, [records], most=1)["id"].tolist()


PEOPLE = table(
    first=["Ann", "Zoë", "Пётр", "李", None], last=["Smith", "O'Neil", "Иванов", "小龙", "Jones"]
)


@pytest.mark.parametrize(
    ("first", "last", "partner"),
    [
        ("anne", "smiht", "0"),
        ("ONEIL", "ZOE", "1"),
        ("Петр", "Иваноф", "2"),
        (None, "小龙", "3"),
        ("Bob", "Jones\n", "4"),
    ],
)
def test_a_partner_is_found_through_slips_swaps_and_scripts(first, last, partner):
    assert best(table(first=[first], last=[last]), PEOPLE) == [partner]


def test_the_files_need_not_share_a_column_name():
    assert best(table(full_name=["Smith, Ann"]), PEOPLE) == ["0"]


def test_near_amounts_and_dates_are_alike():
    records = table(amount=["199.10", "701.55", "99.99"], day=["2021-12-31", "2022-06-15", None])
    wanted = table(amount=["100,02", None], day=[None, "2022-01-01"])
    assert best(wanted, records) == ["2", "0"]


def test_a_record_with_nothing_to_compare_has_no_proposal():
    assert best(table(first=[None], last=["--"]), PEOPLE) == []
    assert similar(PEOPLE, [], most=1).empty


@pytest.mark.parametrize("threads", [1, 4])
def test_batches_after_the_first_may_be_of_any_size_and_on_any_thread(tmp_path, threads):
    rng = np.random.default_rng(0)
    records = table(name=["".join(letters) for letters in rng.choice(list("abcd"), (900, 5))])
    wanted, most = records.slice(0, 300), 7
    with closing(Workers(tmp_path, threads)) as workers:
        found = [
            similar(
                wanted,
                [records.slice(0, 100), *(records.slice(at, size) for at in range(100, 900, size))],
                most=most,
                each=each,
            )
            for size, each in ((800, map), (50, workers.stream))
        ]
    assert found[0].equals(found[1])
    assert found[0].groupby("row").size().tolist() == [most] * 300


def test_a_record_has_the_same_features_once_each_whatever_records_come_with_it():
    rng = np.random.default_rng(0)
    words = [
        None,
        "",
        "--",
        "anna",
        "Anna-Ann",
        "ann anna",
        "Zoë  O'N",
        "李",
        "2001-02-03",
        "1.5",
    ]
    records = table(**{name: rng.choice(words, 2100).tolist() for name in "ab"}).select(["a", "b"])
    together = record_features(records, ["a"])
    assert together.has_canonical_format
    for row in (*range(20), *range(1015, 1035), *range(2040, 2056), 2099):
        alone = record_features(records.slice(row, 1), ["a"])
        assert together[[row]].indices.tolist() == alone.indices.tolist()
    # " an", "ann", "nn ", "n a", "nna" and "na ".
    assert record_features(pa.table({"a": ["ann anna"], "b": ["Anna"]}), []).nnz == 6
