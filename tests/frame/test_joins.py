"""Inputs that contradict each other or the study, though each meets its own contract."""

import numpy as np
import pandas as pd
import pytest

from linkqa.core.errors import InputError
from linkqa.lifecycle.advance import advance
from tests.support.frames import IDS, build, build_frame, make_study

pytestmark = pytest.mark.slow

SIZE = 60
SOURCES = {"source_dataset_l": "admin", "source_dataset_r": "survey"}


def two_files(*, sort=False):
    """Records with the ids 1 to 60 on both sides. Each has its partner and a stranger as pairs."""
    rng = np.random.default_rng(0)
    words = ["".join(word) for word in rng.choice(list("abdeiklmnorstu"), (2 * SIZE, 7))]
    people = pd.DataFrame({"forename": words[:SIZE], "surname": words[SIZE:]})
    partners = rng.permutation(SIZE)
    if sort:
        people["surname"] = np.repeat(words[SIZE : SIZE + 6], 10)
        partners = np.roll(np.arange(SIZE), 2)
    ids = np.arange(1, SIZE + 1)
    right = people.set_axis(partners).sort_index().assign(unique_id=ids, visits=ids % 3)
    pairs = pd.DataFrame(
        {
            "unique_id_l": np.tile(ids, 2),
            "unique_id_r": np.concatenate([partners, np.roll(partners, 1)]) + 1,
            "match_probability": np.repeat([0.9, 0.1], SIZE),
        }
    )
    return {"pairs": pairs, "threshold": 0.5, "left": people.assign(unique_id=ids), "right": right}


def with_fields(inputs):
    pairs = inputs["pairs"].copy()
    for side in ("left", "right"):
        found = inputs[side].set_index("unique_id").loc[pairs[f"unique_id_{side[0]}"]]
        for name in ("forename", "surname"):
            pairs[f"{name}_{side[0]}"] = found[name].to_numpy()
    return inputs | {"pairs": pairs}


def exchanged(inputs):
    return inputs | {"left": inputs["right"], "right": inputs["left"]}


def turned(pairs):
    other = {"_l": "_r", "_r": "_l"}
    return pairs.rename(columns=lambda name: name[:-2] + other.get(name[-2:], name[-2:]))


def in_parts(folder, *tables):
    """A table as Dask saves it."""
    folder.mkdir()
    for number, table in enumerate(tables):
        table.to_parquet(folder / f"part.{number}.parquet", index=False)
    return folder


def refusal(folder, inputs, **settings):
    with pytest.raises(InputError) as error:
        build(folder, inputs, **settings)
    return str(error.value)


def counts(built):
    return built.frame.links, built.frame.non_links


@pytest.mark.parametrize("form", ["ids only", "own fields", "other names", "sorted"])
def test_exchanged_record_files_are_refused_and_the_mend_works(tmp_path, form):
    inputs = two_files(sort=form == "sorted")
    if form == "own fields":
        inputs = with_fields(inputs)
    if form == "other names":
        inputs["right"] = inputs["right"].rename(columns={"forename": "x", "surname": "y"})
    message = refusal(tmp_path, exchanged(inputs))
    assert "exchange inputs.left and inputs.right" in message
    assert not any(name in message for name in inputs["left"]["surname"])
    assert counts(build(tmp_path, inputs)) == (60, 60)


@pytest.mark.parametrize("stated_by", ["file names", "columns"])
def test_sources_show_exchanged_files_whose_fields_cannot(tmp_path, stated_by):
    inputs = two_files()
    inputs["pairs"] = inputs["pairs"].assign(**SOURCES)
    for side, source in zip(("left", "right"), SOURCES.values(), strict=True):
        inputs[side] = inputs[side][["unique_id"]]
        if stated_by == "columns":
            inputs[side] = inputs[side].assign(source_dataset=source)
        else:
            inputs[side].to_csv(tmp_path / f"{source}.csv", index=False)
            inputs[side] = tmp_path / f"{source}.csv"
    assert "exchange inputs.left and inputs.right" in refusal(tmp_path, exchanged(inputs))
    assert counts(build(tmp_path, inputs)) == (60, 60)


@pytest.mark.parametrize("said", ["unique_id", "(row)"])
@pytest.mark.parametrize("lowest", [0, 1], ids=["an unknown id", "every id known"])
def test_row_positions_from_0_are_named_as_such(tmp_path, said, lowest):
    inputs = two_files()
    pairs = inputs["pairs"].assign(**{name: inputs["pairs"][name] - 1 for name in IDS})
    inputs["pairs"] = pairs[pairs[IDS].min(axis=1) >= lowest]
    message = refusal(tmp_path, inputs, columns={"record_id": said})
    assert "set columns.record_id to (row from 0)" in message
    assert build(tmp_path, inputs, columns={"record_id": "(row from 0)"}).frame.links > 50


@pytest.mark.parametrize("sort", [False, True], ids=["any order", "neighbours are alike"])
def test_a_first_record_that_was_read_as_the_header_is_named(tmp_path, sort):
    inputs = two_files(sort=sort)
    # With a surname that recurs below it, the reader alone would know the row for a record.
    inputs["left"].loc[0, "surname"] = "unrepeated"
    inputs["left"].drop(columns="unique_id").to_csv(tmp_path / "a.csv", index=False, header=False)
    inputs["pairs"] = inputs["pairs"].query("unique_id_l < @SIZE")
    message = refusal(
        tmp_path, inputs | {"left": tmp_path / "a.csv"}, columns={"record_id": "(row)"}
    )
    assert "the first record of a.csv is missing, or was read as the header" in message


def test_rows_are_counted_through_parts_only_if_their_order_is_plain(tmp_path):
    inputs, columns = two_files(), {"record_id": "(row)"}
    few, many = (
        in_parts(tmp_path / str(size), *(inputs["left"][at:][:size] for at in range(0, SIZE, size)))
        for size in (6, 5)
    )
    assert counts(build(tmp_path, inputs | {"left": few}, columns=columns)) == (SIZE, SIZE)
    assert "one order by their names" in refusal(tmp_path, inputs | {"left": many}, columns=columns)
    assert counts(build(tmp_path, inputs | {"left": many})) == (SIZE, SIZE)


def test_a_field_is_read_alike_after_an_empty_part(tmp_path):
    pairs = two_files()["pairs"].assign(area_l="01", area_r="1")
    parts = in_parts(tmp_path / "parts", pairs[:0], pairs)
    built = build(tmp_path, {"pairs": parts, "threshold": 0.5}, cut_off={"differ": ["area"]})
    assert built.frame.cut_off == 0


def renumbered(inputs, first=0):
    ids = inputs["right"]["unique_id"].to_numpy()
    moved = np.concatenate([ids[:first], np.random.default_rng(1).permutation(ids[first:])])
    return inputs | {"right": inputs["right"].assign(unique_id=moved).sort_values("unique_id")}


def test_renumbered_records_are_refused_unless_the_study_vouches_for_them(tmp_path):
    inputs = renumbered(two_files())
    assert "hardly more alike than random pairs" in refusal(tmp_path, inputs)
    assert counts(build(tmp_path, inputs, columns={"check_ids": False})) == (60, 60)


def test_own_fields_show_that_a_part_of_the_records_was_renumbered(tmp_path):
    message = refusal(tmp_path, renumbered(with_fields(two_files()), first=40))
    assert "its right records contradict the records that its ids lead to" in message


def test_a_bad_linker_whose_own_fields_confirm_its_ids_is_audited(tmp_path):
    assert counts(build(tmp_path, with_fields(renumbered(two_files())))) == (60, 60)


def test_records_with_nothing_to_compare_are_accepted(tmp_path):
    inputs = with_fields(two_files())
    inputs["right"] = inputs["right"][["unique_id", "visits"]]
    assert counts(build(tmp_path, inputs)) == (60, 60)


def drawn_again(built, tmp_path, **changes):
    study = built.study.model_copy(update=changes)
    out = tmp_path / "again"
    return build_frame(study, tmp_path / "scratch", out, seed=1, depth=9, first=built.frame)


def test_a_release_that_has_started_is_not_refused(tmp_path):
    built = build(tmp_path, exchanged(two_files()), columns={"check_ids": False})
    checked = built.study.columns.model_copy(update={"check_ids": True})
    assert drawn_again(built, tmp_path, columns=checked).strata == built.frame.strata


@pytest.mark.parametrize("form", ["sources", "shared ids", "every pair"])
def test_links_listed_the_other_way_round_give_the_same_frame(tmp_path, form):
    pairs = two_files()["pairs"]
    if form == "sources":
        pairs = pairs.assign(**SOURCES)
    if form == "every pair":
        every = pd.MultiIndex.from_product([range(1, SIZE + 1)] * 2, names=IDS)
        pairs = pairs.set_index(IDS).reindex(every, fill_value=0.01).reset_index()
    links = pairs[pairs["match_probability"] > 0.5].drop(columns="match_probability")
    right = build(tmp_path / "a", {"pairs": pairs, "links": links})
    built = build(tmp_path / "b", {"pairs": pairs, "links": turned(links)})
    assert built.drawn == right.drawn
    assert (
        built.frame.findings.as_json()[
            "reversed_by_source" if form == "sources" else "reversed_by_id"
        ]
        == 60
    )
    assert drawn_again(built, tmp_path).strata == right.frame.strata


def test_a_release_that_began_with_reversed_links_keeps_its_frame(tmp_path):
    pairs = two_files()["pairs"]
    links = pd.concat([turned(pairs[:SIZE]), pairs[:1]])[IDS]
    built = build(tmp_path, {"pairs": pairs, "links": links}, columns={"check_ids": False})
    checked = built.study.columns.model_copy(update={"check_ids": True})
    assert built.frame.findings.links_not_in_pairs > 50
    assert drawn_again(built, tmp_path, columns=checked).strata == built.frame.strata


def test_pairs_that_are_only_the_non_links_are_not_taken_for_reversed_links(tmp_path):
    links = two_files()["pairs"][:SIZE][IDS]
    every = pd.MultiIndex.from_product([range(1, SIZE + 1)] * 2, names=IDS)
    pairs = every.difference(pd.MultiIndex.from_frame(links)).to_frame(index=False)
    pairs["match_weight"] = np.random.default_rng(0).normal(-5, 2, len(pairs))
    assert "Rule: unrelated_link" in refusal(tmp_path, {"pairs": pairs, "links": links})


def test_links_in_both_orders_are_refused_with_their_rows(tmp_path):
    pairs = two_files()["pairs"].assign(unique_id_r=lambda pairs: pairs["unique_id_r"] + 100)
    links = pd.concat([pairs[:50], turned(pairs[50:SIZE])])[IDS]
    message = refusal(tmp_path, {"pairs": pairs, "links": links})
    assert "10 rows have their left and right ids the other way round" in message
    assert "(first: row 51, row 52, row 53)" in message


@pytest.mark.parametrize("shown_by", ["fields", "record ids", "link ids"])
def test_non_links_listed_the_other_way_round_give_the_same_frame(tmp_path, shown_by):
    inputs = with_fields(two_files())
    pairs, records = inputs["pairs"], {side: inputs[side] for side in ("left", "right")}
    if shown_by != "fields":
        pairs = pairs[IDS].assign(unique_id_r=pairs["unique_id_r"] + 100)
        records["right"] = records["right"].assign(unique_id=records["right"]["unique_id"] + 100)
    given = {"links": pairs[:SIZE], **({} if shown_by == "link ids" else records)}
    right = build(tmp_path / "a", given | {"non_links": pairs[SIZE:]})
    built = build(tmp_path / "b", given | {"non_links": turned(pairs[SIZE:])})
    assert built.drawn == right.drawn
    assert right.frame.findings.reversed_by_id is None

    after_an_empty_part = in_parts(tmp_path / "parts", turned(pairs[:0]), turned(pairs[SIZE:]))
    assert build(tmp_path / "c", given | {"non_links": after_an_empty_part}).drawn == right.drawn


def self_join():
    """Ten people twice each. Gives the records, each pair once, and what a self-join lists."""
    people = two_files()["left"][:10]
    people = people.loc[people.index.repeat(2)].assign(unique_id=range(1, 21))
    once = pd.DataFrame({"unique_id_l": range(1, 20), "unique_id_r": range(2, 21)})
    once["match_probability"] = np.where(once["unique_id_l"] % 2, 0.9, 0.1)
    selves = pd.DataFrame(dict.fromkeys(IDS, range(1, 21)) | {"match_probability": 1.0})
    return people, once, pd.concat([selves, turned(once), once])


@pytest.mark.parametrize("decision", ["threshold", "links", "non_links"])
def test_a_dedupe_sets_aside_self_pairs_and_mirrors(tmp_path, decision):
    people, once, joined = self_join()

    def inputs(pairs):
        linked = pairs["match_probability"] > 0.5
        return {"left": people} | {
            "threshold": {"pairs": pairs, "threshold": 0.5},
            "links": {"pairs": pairs, "links": pairs[linked]},
            "non_links": {"links": pairs[linked], "non_links": pairs[~linked]},
        }[decision]

    clean = build(tmp_path / "a", inputs(once), linkage="dedupe")
    built = build(tmp_path / "b", inputs(joined), linkage="dedupe")
    assert counts(built) == (10, 9)
    assert built.drawn == clean.drawn
    found = built.frame.findings
    rows = (40, 29) if decision == "links" else (20, 19)
    assert (found.self_pairs, found.mirrored_pairs) == rows


def test_the_report_of_a_self_join_counts_what_was_set_aside(tmp_path):
    people, once, joined = self_join()
    once[IDS][:16:2].to_csv(tmp_path / "truth.csv", index=False)
    inputs = {"pairs": joined, "threshold": 0.5, "left": people}
    study = make_study(tmp_path, inputs, linkage="dedupe", design={"seed": 1, "search_records": 0})
    status = advance(study, truth=tmp_path / "truth.csv")
    assert status["estimates"]["precision"]["estimate"] == pytest.approx(8 / 10)
    report = (study.release_dir / "report.html").read_text()
    assert "20 rows pair a record with itself, and were set aside." in report
    assert "19 rows repeat a pair in the other order, and were set aside." in report


@pytest.mark.parametrize("apart", [False, True], ids=["one file", "links and non-links"])
def test_a_pair_that_is_a_link_in_either_order_is_a_link(tmp_path, apart):
    _, once, _ = self_join()
    pairs = pd.concat([once, turned(once[1:2]).assign(match_probability=0.6)])
    linked = pairs["match_probability"] > 0.5
    inputs = {"pairs": pairs, "threshold": 0.5}
    if apart:
        inputs = {"links": pairs[linked], "non_links": pairs[~linked]}
    built = build(tmp_path, inputs, linkage="dedupe")
    assert counts(built) == (11, 8)
    assert built.frame.findings.mirrors_that_disagree == 1


def test_self_pairs_whose_fields_differ_are_two_files_and_no_dedupe(tmp_path):
    pairs = with_fields(two_files())["pairs"][SIZE : SIZE + 10].assign(
        unique_id_r=[*range(1, 10), 11]
    )
    message = refusal(tmp_path, {"pairs": pairs, "threshold": 0.5}, linkage="dedupe")
    assert "9 rows have a record paired with itself" in message


@pytest.mark.parametrize("form", ["same records", "another column", "no records"])
def test_one_file_that_is_declared_as_two_is_refused(tmp_path, form):
    people, once, joined = self_join()
    inputs = {
        "same records": {"pairs": once, "left": people, "right": people[::-1]},
        "another column": {"pairs": joined, "left": people, "right": people.assign(year=2020)},
        "no records": {"pairs": joined},
    }[form]
    message = refusal(tmp_path, inputs | {"threshold": 0.5}, linkage="many_to_many")
    assert "set linkage: dedupe" in message
