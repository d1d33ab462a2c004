"""The verdicts that a study's releases hold, and which of them still stand.

A verdict stands once its reviews agree, and for as long as its records keep the values that the
clerk saw. A release that reuses one copies it, so the release that gave it may later be deleted.
"""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from linkqa.core.pairs import IDENTITY, Outcome
from linkqa.frame.blinding import is_named_by_a_linker
from linkqa.frame.model import FRAME, Frame, read_frame
from linkqa.frame.rotation import has_rotated
from linkqa.release.digests import digest_bytes
from linkqa.release.folder import PINS, Folder, Pins
from linkqa.release.integrity import is_as_logged
from linkqa.release.log import Log, read_log
from linkqa.release.pins import read_pins
from linkqa.release.series import begun_before, lent_releases
from linkqa.review.cards import CARDS_FILE, OF_THE_UNIT, field_names, read_cards
from linkqa.review.decided import is_decided
from linkqa.review.ledger import (
    EARLIER_COLUMNS,
    FOUND,
    MATCH,
    NON_MATCH,
    NONE,
    SEEN_FILE,
    UNSURE,
    Ledger,
    batch_name,
    contradicts,
    decode_partners,
    encode_partners,
    read_ledger,
    typed,
)
from linkqa.review.outcomes import judged_units
from linkqa.review.searches import settle
from linkqa.review.seen import View, shown_alike, views, with_candidates
from linkqa.study.model import Study

_SETTLED = [Outcome.CORRECT, Outcome.ERROR, Outcome.UNSURE]
_ABOUT = ["kind", "searched", *IDENTITY]


def look_back(
    study: Study, frame: Frame, units: pd.DataFrame, cards: pd.DataFrame | None, *, simulated: bool
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Find what earlier releases have said of the units that are about to be issued.

    Args:
        study, frame: Those of the release.
        units, cards: The new units, and their cards if there are any.
        simulated: Whether a simulated verdict will do. It never answers for a clerk.

    Returns:
        What is `seen` of each unit now. Then the latest standing verdict on each that has one, with
        whether it is `reused`. One that has been rotated out is not. Nor is a single review that
        contradicts the linker, as when a decision has changed, since it would have been repeated.
    """
    folder, now, tables = Folder(study.release_dir), {}, []
    if cards is not None:
        fields = field_names(cards)
        now = views(with_candidates(study, cards, frame, folder.scratch), fields)
        tables = _standing(study, fields) if study.design.rotation < 1 else []
    seen = pd.DataFrame({"unit": [*now], "seen": [view.seen for view in now.values()]}, dtype="str")
    if not tables:
        return seen, typed(pd.DataFrame(columns=[*EARLIER_COLUMNS]), EARLIER_COLUMNS)
    found = _unchanged(units, now, pd.concat(tables), frame, inputs=_record_inputs(folder))
    found = found[simulated | ~found["simulated"]]
    alone = (
        (contradicts(found) | _searches_to_repeat(found))
        & (found["reviews"] < 2)
        & ~found["simulated"]
    )
    reused = ~has_rotated(frame, found, found["rotation"]) & ~(alone & study.review.repeats)
    found = found.assign(reused=reused, by_clerk=~found["simulated"])
    found = found.sort_values(["reused", "by_clerk", "time"], kind="stable")
    return seen, typed(found.drop_duplicates("unit", keep="last"), EARLIER_COLUMNS)


def _standing(study: Study, fields: Sequence[str]) -> list[pd.DataFrame]:
    """Another study's verdicts are taken to be as old as this series, and rotate out with it."""
    own = [_settled(study, Folder(root), fields) for root in filter(is_sound, begun_before(study))]
    for root in filter(is_sound, lent_releases(study)):
        lent = _settled(study, Folder(root), fields)
        own.append(lent.assign(rotation=0.0, release=f"{root.parent.name}/" + lent["release"]))
    return own


def is_sound(root: Path) -> bool:
    """Whether a release's log vouches for the files that hold its verdicts, cards apart."""
    folder = Folder(root)
    if not is_as_logged(folder, PINS):
        return False
    log = read_log(folder)
    tables = [name for name in log.files() if name.startswith(("batches/", "returns/"))]
    needed = [name for name in tables if name.count("/") == 2 and not name.endswith(CARDS_FILE)]
    return is_as_logged(folder, f"{log.state.frame_name}/{FRAME}", *needed)


def record_roles(pins: Pins) -> list[str]:
    """The inputs that hold a release's records: the record files, or else the linker's."""
    return sorted({"left", "right"} & set(pins.inputs) or set(pins.inputs) - {"labels", "known"})


def _record_inputs(folder: Folder) -> str:
    pins = read_pins(folder)
    return digest_bytes("".join(pins.inputs[role].sha256 for role in record_roles(pins)).encode())


def read_seen(study: Study, folder: Folder, ledger: Ledger, fields: Sequence[str]) -> pd.Series:
    """The digests behind each of a release's units, which are "" where nothing is known."""
    seen = dict.fromkeys(ledger.units["unit"], "")
    for batch in read_log(folder).state.batches:
        name = batch_name(batch.batch)
        if (folder / name / SEEN_FILE).exists():
            seen |= dict(pd.read_parquet(folder / name / SEEN_FILE).to_numpy().tolist())
        elif not batch.simulated and is_as_logged(folder, f"{name}/{CARDS_FILE}"):
            seen |= _seen_on_cards(study, read_cards(folder, batch.batch), ledger, fields)
    return ledger.units["unit"].map(seen).astype("str")


def _seen_on_cards(
    study: Study, cards: pd.DataFrame, ledger: Ledger, fields: Sequence[str]
) -> dict[str, str]:
    """Version 0.1.0 kept cards and no digests, and showed fields that are now withheld."""
    first = ledger.reviews.loc[ledger.reviews["attempt"] == 1, ["review_id", *OF_THE_UNIT]]
    cards, alike = cards.merge(first, on="review_id"), shown_alike(cards, fields)
    if any(is_named_by_a_linker(study, name) for name in field_names(cards) if name not in alike):
        # A clerk who could see the linker's opinion may have followed it.
        return dict.fromkeys(cards["unit"], "unblinded")
    return {unit: view.seen for unit, view in views(cards, alike).items()}


def _settled(study: Study, folder: Folder, fields: Sequence[str]) -> pd.DataFrame:
    log = read_log(folder)
    ledger = read_ledger(folder, log)
    units = judged_units(ledger, log.state.study.review)
    by_truth = ledger.reviews.loc[ledger.reviews["simulated"], "unit"]
    own = units.assign(
        verdict=verdicts_of(units),
        partners=[encode_partners(found or ()) for found in units["partners"]],
        seen=read_seen(study, folder, ledger, fields),
        inputs=_record_inputs(folder),
        release=folder.root.name,
        time=_last_verdict_at(log),
        rotation=read_frame(folder / log.state.frame_name).rotation,
        simulated=units["unit"].isin(by_truth),
    )
    own = own[(own["verdict"] != "") & ~own["unit"].isin(ledger.reused["unit"]) & ~is_decided(own)]
    return pd.concat([own, ledger.reused], join="inner")


def verdicts_of(units: pd.DataFrame) -> list[str]:
    """The verdict that each judged unit's reviews come to, or "" while they are not settled."""
    outcome, is_search = units["outcome"], units["kind"] == "record"
    cases = {
        "": ~outcome.isin(_SETTLED) | units["unsettled"],
        UNSURE: outcome == Outcome.UNSURE,
        FOUND: is_search & units["partners"].astype(bool),
        NONE: is_search,
        MATCH: (units["side"] == "link") == (outcome == Outcome.CORRECT),
    }
    return list(np.select([case.to_numpy(bool) for case in cases.values()], [*cases], NON_MATCH))


def _last_verdict_at(log: Log) -> str:
    return max((entry.time for entry in log.entries if entry.step == "collect"), default="")


def _unchanged(
    units: pd.DataFrame,
    now: Mapping[str, View],
    standing: pd.DataFrame,
    frame: Frame,
    *,
    inputs: str,
) -> pd.DataFrame:
    """The standing verdicts on these units. One with no digests needs the very same `inputs`."""
    earlier = _with_searched(standing.drop(columns=["unit", "linked"])).drop(columns="side")
    found = earlier.merge(_with_searched(units[[*OF_THE_UNIT, *IDENTITY, "linked"]]), on=_ABOUT)
    known = frame.known_partners()

    def still_stands(unit: str, seen: str, partners: str, linked: str, then: str) -> bool:
        claimed = [*decode_partners(linked), *known.get(unit, ())]
        if not seen:
            return then == inputs
        return now[unit].is_unchanged(seen, decode_partners(partners), claimed)

    rows = found[["unit", "seen", "partners", "linked", "inputs"]].to_numpy().tolist()
    stands = [still_stands(*row) for row in rows]
    return found[np.array(stands, bool)].astype({"reviews": int, "simulated": bool})


def _searches_to_repeat(found: pd.DataFrame) -> pd.Series:
    """The earlier searches whose answer would be repeated, were it given for the present links."""
    rows = found[["verdict", "partners", "linked"]].to_numpy().tolist()
    unsettled = [
        verdict in (FOUND, NONE)
        and settle([decode_partners(partners)], decode_partners(linked)).unsettled
        for verdict, partners, linked in rows
    ]
    return pd.Series(unsettled, found.index, dtype=bool)


def _with_searched(units: pd.DataFrame) -> pd.DataFrame:
    """A pair's verdict holds whichever way it is now decided. A search's is for one file."""
    searched = units["side"].where(units["kind"] == "record", "")
    return units.assign(searched=searched).astype(dict.fromkeys(_ABOUT, "str"))
