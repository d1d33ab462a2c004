"""Names keep their letters, in whichever of Windows' code pages they were saved."""

import pytest

from linkqa.frame.preview import read_linked_file
from linkqa.starter.draft import Given
from linkqa.starter.write import write_starter
from linkqa.study.load import load_study
from linkqa.tables.layout import locate
from linkqa.tables.rows import read_rows
from tests.support.frames import build, make_study

NAMES = {
    "French": ("cp1252", "Hélène Lefèvre,François Noël,Anaïs Petit"),
    "German": ("cp1252", "Jürgen Weiß,Anna Schröder,Karl Jäger"),
    "Spanish": ("cp1252", "José Muñoz,María Peña,Iñigo Ibáñez"),
    "Portuguese": ("cp1252", "João Simões,Inês Gonçalves,Rui Araújo"),
    "Italian": ("cp1252", "Niccolò Rossi,Mosè Cantù,Anna Donà"),
    "Nordic": ("cp1252", "Søren Kjær,Åse Møller,Björn Åberg"),
    "Polish": ("cp1250", "Łukasz Dąbrowski,Michał Woźniak,Anna Wiśniewska"),
    "Czech": ("cp1250", "Jiří Dvořák,Zdeněk Černý,Jana Růžičková"),
    "Hungarian": ("cp1250", "Győző Szűcs,Gergő Kovács,László Erdős"),
    "Russian": ("cp1251", "Сергей Иванов,Ольга Попова,Пётр Козлов"),
    "Ukrainian": ("cp1251", "Олексій Шевченко,Євген Ґалаґан,Ірина Мельник"),
}


def saved(folder, names, encoding):
    text = "id,name\n" + "".join(f"{number},{name}\n" for number, name in enumerate(names))
    (folder / "names.csv").write_bytes(text.encode(encoding))
    return folder / "names.csv", text


@pytest.mark.parametrize("language", NAMES)
def test_three_names_tell_their_code_page(tmp_path, language):
    encoding, names = NAMES[language]
    path, text = saved(tmp_path, names.split(","), encoding)
    assert read_rows(path, ["id"]).column("name") == names.split(",")
    assert locate(path, ["id"], tmp_path).path.read_text("utf-8") == text


@pytest.mark.parametrize("encoding", ["cp1257", "utf-8", "utf-16"])
def test_a_named_code_page_is_taken_for_any_file_that_is_not_unicode(tmp_path, encoding):
    path, text = saved(tmp_path, ["Jānis Bērziņš"], encoding)
    assert locate(path, ["id"], tmp_path, "cp1257").path.read_text("utf-8") == text


def test_a_study_and_a_linked_file_take_the_code_page_that_is_named(tmp_path):
    path, _ = saved(tmp_path, ["Bērziņš"], "cp1257")
    (tmp_path / "links.csv").write_bytes("unique_id_l,unique_id_r\nBērziņš,1".encode("cp1257"))
    built = build(tmp_path, {"links": "links.csv", "encoding": "Windows-1257"})
    assert built.read("links")["id_l"].tolist() == ["Bērziņš"]
    assert read_linked_file(path, {"name": True}, encoding="cp1257")["name"].tolist() == ["Bērziņš"]


def test_a_name_that_is_no_encoding_is_refused(tmp_path):
    with pytest.raises(ValueError, match="'ANSI' is not an encoding"):
        make_study(tmp_path, {"links": "links.csv", "encoding": "ANSI"})


def test_init_reads_in_the_code_page_that_is_named_and_writes_it_down(tmp_path):
    path = tmp_path / "links.csv"
    path.write_bytes("kreisā,labā\n1,2\n3,4\n".encode("cp1257"))
    given = Given(path, ids=("kreisā", "labā"), links_only=True, encoding="Windows-1257")
    write_starter(given, tmp_path / "study.yaml")
    study = load_study(tmp_path / "study.yaml")
    assert (study.inputs.encoding, study.columns.id_l) == ("cp1257", "kreisā")
