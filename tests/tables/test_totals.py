import numpy as np
import pandas as pd
import pytest

from linkqa.frame.preview import read_linked_file
from linkqa.tables.totals import find_totals
from tests.support.frames import build, links_of, scored_pairs

ROWS = [[str(n), "north", str(20 + n), f"{1200 + 7.5 * n}"] for n in range(30)]


def totals_in(rows):
    return find_totals(rows, ["."] * len(rows[0]))


@pytest.mark.parametrize(
    "total",
    [
        ["Total", "", "1035", "39262.5"],
        ["Yekûn", "", "1,035", "39,263"],
        ["", "", "", "39262.5"],
        ["", "Grand total:", "", ""],
        ["435", "north" * 30, "1035", "39262.5"],
        ["Anzahl", "30", "", ""],
        ["Moyenne", "", "34.5", "1308.75"],
    ],
)
def test_a_total_is_found_however_it_is_labelled(total):
    assert totals_in([*ROWS, total]) == [30]
    assert totals_in([total, *ROWS]) == [0]
    assert totals_in([*ROWS, [""], total, ["Mean", "", "34.5", ""]]) == [31, 32]


def test_subtotals_are_found_among_the_data():
    first, second = ["", "north Total", "245", ""], ["", "south Total", "790", ""]
    rows = [*ROWS[:10], first, *ROWS[10:], second, ["", "", "1035", ""]]
    assert totals_in(rows) == [10, 31, 32]


def test_data_that_looks_like_a_total_is_kept():
    firms = [["Shell", "300"], ["BP", "200"], ["Eni", "90"], ["Total", "210"]]
    assert totals_in(firms) == totals_in([[str(n), *row] for n, row in enumerate(firms)]) == []
    assert totals_in([*ROWS, ["30", "Total", "", "9000000"]]) == []
    assert totals_in([["1"], ["2"], ["3"], ["6"]]) == []


def test_no_row_of_a_random_table_is_taken_for_a_total():
    rng = np.random.default_rng(0)
    for size in rng.integers(8, 60, 150):
        columns = [
            np.arange(size),
            rng.integers(-3, 4, size),
            rng.integers(0, 2, size),
            np.sort(rng.lognormal(8, 2, size)).round(),
            np.where(rng.random(size) < 0.05, "", rng.poisson(2, size).astype(str)),
        ]
        assert totals_in([[*map(str, row)] for row in zip(*columns, strict=True)]) == []


@pytest.mark.parametrize("size", [30, 210, 3000])
@pytest.mark.parametrize("name", ["t.csv", "t.csv.gz", "t.parquet"])
def test_a_total_is_not_fitted(tmp_path, name, size):
    table = pd.DataFrame({"age": np.arange(size) % 70, "income": 1200.5 + np.arange(size)})
    summed = pd.concat([table, table.sum().to_frame().T])
    (summed.to_parquet if name.endswith("parquet") else summed.to_csv)(tmp_path / name, index=False)
    read = read_linked_file(tmp_path / name, {"age": False, "income": False})
    np.testing.assert_array_equal(read, table)


def test_a_total_is_no_pair_and_no_link(tmp_path):
    pairs = scored_pairs().iloc[:, [2, 3, 0]]
    links = links_of(pairs)
    total = f"\nSumme,,{pairs['match_weight'].sum():.1f}\n"
    (tmp_path / "pairs.csv").write_text(pairs.to_csv(index=False) + total)
    (tmp_path / "links.csv").write_text(links.to_csv(index=False) + f"Liens,{len(links)}\n")
    frame = build(tmp_path, {"pairs": "pairs.csv", "links": "links.csv"}).frame
    assert (frame.links, frame.non_links) == (len(links), len(pairs) - len(links))


def test_one_large_value_in_a_sample_calls_for_no_pass_over_the_table():
    assert find_totals([*ROWS, ["30", "north", "50", "9e9"]], ["."] * 4, of_sample=True) == []
