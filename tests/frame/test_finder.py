import pyarrow as pa
import pytest

from linkqa.frame.finder import Finder

ROWS = [
    ("1", "a", "Fatih", "Kaya", "1990-01-01"),
    ("2", "a", "Anne", "Smith", "1984-03-12"),
    ("3", "a", "Zoe\u0308", "O'Neil", "1975-11-30"),
    ("4", "a", "Robert", "Smith", "1961-07-04"),
    ("4", "b", "Bob", "Smyth", "1961-07-04"),
    ("x:1", "b", "", "", ""),
]
RECORDS = [dict(zip(["id", "source", "first", "last", "born"], row, strict=True)) for row in ROWS]


@pytest.fixture(scope="module", params=[2, 6], ids=["three segments", "one"])
def finder(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("index")
    yield Finder(pa.Table.from_pylist(RECORDS).to_batches(request.param), folder)
    assert not list(folder.iterdir())


@pytest.mark.parametrize(
    ("text", "first"),
    [
        ("ZOE oneil", "Zoe\u0308"),
        ("zo\u00eb", "Zoe\u0308"),
        ("smith ann", "Anne"),
        ("robret", "Robert"),
        ("Smtih", "Anne"),
        ("smyth", "Bob"),
        ("12/3/1984", "Anne"),
        ("1975", "Zoe\u0308"),
    ],
)
def test_a_search_forgives_case_accents_order_and_slips(finder, text, first):
    assert finder.search(text, {}, most=3)[0]["first"] == first


@pytest.mark.parametrize("text", ["qqq", "'; --", "\n", "\u200b"])
def test_text_like_no_record_finds_none(finder, text):
    assert finder.search(text, RECORDS[0], most=3) == []


def test_of_equal_hits_the_one_most_like_the_sought_record_is_first(finder):
    hits = finder.search("smith", {"First": "Roberto"}, most=2)
    assert [hit["first"] for hit in hits] == ["Robert", "Anne"]


def test_a_ticked_record_brings_up_its_own_likes(finder):
    sought = {"first": "Robert"}
    assert finder.like([sought], most=2) == [RECORDS[3]]
    assert finder.like([sought, RECORDS[3]], most=2) == RECORDS[3:5]


def test_a_query_that_is_cut_short_keeps_its_rarest_features(finder, monkeypatch):
    monkeypatch.setattr(finder, "_most_occurrences", 3)
    assert finder.search("smith robert", {}, most=3)[0] == RECORDS[3]


def test_an_id_names_its_records_with_or_without_the_source(finder):
    found = finder.named(["4", "b:4", "b:x:1", "04"])
    assert [found[text] for text in ("4", "b:4", "b:x:1", "04")] == [
        RECORDS[3:5],
        RECORDS[4:5],
        RECORDS[5:],
        [],
    ]
