"""Names keep their letters, in whichever of Windows' code pages they were saved."""

import pytest

from linkqa.tables.layout import locate
from linkqa.tables.rows import read_rows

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
