import pandas as pd
import pytest

from tests.support.clerks import Office
from tests.support.linkage import write_linkage, write_study

DESCRIPTIONS = {
    "left": "Compact camera with a zoom lens, face detection and a rechargeable battery. " * 14,
    "right": "Black body; optical zoom; memory card, strap and charger are sold separately. " * 14,
}


@pytest.fixture(scope="session")
def varied_round(tmp_path_factory):
    """A first round whose records differ in every way that the page shows. Never change it."""
    home = write_linkage(tmp_path_factory.mktemp("varied"), persons=60)
    shown = {
        "left": {"house": "29", "town": "Besan\u00e7on", "born": "1984-03-12"},
        "right": {"house": "9", "town": "Besanc\u0327on", "born": "1984-03-17"},
    }
    for side, fields in shown.items():
        records = pd.read_csv(home / f"{side}.csv").assign(**fields, about=DESCRIPTIONS[side])
        records["<i>note"] = "<img src=x onerror=\"document.title='ran'\"><b>&amp;"
        records.to_csv(home / f"{side}.csv", index=False)
    fields = ["name", "house", "town", "born", "about", "<i>note"]
    design = {"budget": 100, "target_cv": None, "search_records": 8}
    write_study(home, design=design, review={"fields": fields})
    office = Office(home)
    office.advance()
    return office


@pytest.fixture(scope="session")
def searches_left(varied_round, tmp_path_factory):
    """The same release once only its searches are left. Never change it."""
    office = varied_round.copy(tmp_path_factory.mktemp("searches") / "home")
    office.hand_in(office.filled())
    office.collect()
    return office


@pytest.fixture
def searching(searches_left, tmp_path):
    return searches_left.copy(tmp_path / "home")
