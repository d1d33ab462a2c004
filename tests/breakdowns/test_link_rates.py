import numpy as np
import pandas as pd
import pytest

from linkqa.breakdowns.link_rates import compare_linked


def counts(**categories):
    """A file's table from each category's (linked, unlinked)."""
    table = pd.DataFrame(categories, index=["linked", "unlinked"]).T
    return table.assign(links=table["linked"])


def cells(file):
    return {row.category: (row.linked, row.unlinked) for row in file.categories}


def test_standardised_differences_compare_shares_of_linked_and_unlinked():
    [file] = compare_linked(
        "x", "left", {"left": counts(a=(200, 40), b=(800, 60))}, minimum_cell=10
    ).files
    first = file.categories[0]
    assert first.link_rate == pytest.approx(200 / 240)
    assert first.standardised_difference == pytest.approx((0.2 - 0.4) / np.sqrt(0.2))


def test_a_measurement_is_compared_by_its_means():
    rng = np.random.default_rng(0)
    linked, unlinked = rng.integers(20, 70, 500), rng.integers(40, 95, 80)
    table = counts(**{str(v): ((linked == v).sum(), (unlinked == v).sum()) for v in range(20, 95)})
    means = compare_linked("x", "left", {"left": table}, minimum_cell=10).files[0].means
    spread = np.sqrt((linked.var(ddof=1) + unlinked.var(ddof=1)) / 2)
    assert means.linked == pytest.approx(linked.mean(), abs=0.05)
    expected = (linked.mean() - unlinked.mean()) / spread
    assert means.standardised_difference == pytest.approx(expected, abs=5e-4)


def test_a_lone_small_category_takes_the_next_smallest_with_it():
    table = counts(big=(900, 100), middle=(60, 20), rare=(3, 1))
    found = compare_linked("x", "left", {"left": table}, minimum_cell=10)
    assert cells(found.files[0]) == {"big": (900, 100), "(pooled)": (63, 21)}
    assert (found.pooled.named, found.pooled.others) == (["middle"], True)
    assert "rare" not in found.model_dump_json()


def test_few_unlinked_records_are_hidden_without_costing_the_accuracy_table_a_row():
    table = counts(a=(900, 100), b=(500, 2), c=(300, 30))
    found = compare_linked("x", "left", {"left": table}, minimum_cell=10)
    assert cells(found.files[0]) == {"a": (900, 100), "(pooled)": (800, 32)}
    assert found.shown == ["a", "b", "c"]


def test_both_files_pool_the_same_categories_so_neither_gives_the_other_away():
    left = counts(a=(900, 90), b=(50, 500), c=(70, 20), rare=(4, 0))
    right = counts(a=(900, 90), b=(50, 20), c=(70, 500), rare=(4, 0))
    files = compare_linked("x", "left", {"left": left, "right": right}, minimum_cell=10).files
    assert cells(files[0]).keys() == cells(files[1]).keys()


def test_a_group_that_is_never_linked_is_shown():
    found = compare_linked("x", "left", {"left": counts(a=(900, 100), b=(0, 80))}, minimum_cell=10)
    assert cells(found.files[0])["b"] == (0, 80)


def test_a_column_of_names_shows_nothing():
    table = counts(**{f"name{number}x": (1, 0) for number in range(5000)})
    found = compare_linked("x", "left", {"left": table}, minimum_cell=10)
    assert found.shown == found.files[0].categories == []
    assert "name1" not in found.model_dump_json()


def test_no_small_count_is_published_or_left_over_from_a_total():
    rng = np.random.default_rng(3)
    shown = 0
    for _ in range(80):
        labels, minimum = [f"group{n}x" for n in range(rng.integers(1, 8))], rng.integers(2, 15)
        linked = rng.choice([0, 1, 4, 9, 15, 60, 400], len(labels))
        tables = {
            file: counts(
                **{k: (n, rng.choice([1, 7, 30, 90])) for k, n in zip(labels, linked, strict=True)}
            )
            for file in ("left", "right")
        }
        found = compare_linked("x", "left", tables, minimum_cell=int(minimum))
        text = found.model_dump_json()
        for label in labels:
            people = max(
                table.loc[label, ["linked", "unlinked"]].sum() for table in tables.values()
            )
            assert people >= minimum or label not in text
        if found.shown:
            left_over = linked.sum() - tables["left"]["linked"][found.shown].sum()
            assert not 0 < left_over < minimum
        for file in (file for file in found.files if file.categories):
            published = np.array(list(cells(file).values()))
            assert not ((published > 0) & (published < minimum)).any()
            assert [*published.sum(axis=0)] == [*tables[file.file][["linked", "unlinked"]].sum()]
            assert set(cells(file)) <= {*found.shown, "(pooled)"}
            shown += 1
    assert shown > 50
