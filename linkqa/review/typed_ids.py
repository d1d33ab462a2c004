"""Ids that a clerk typed in as partners, checked against the record file."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

from linkqa.estimation.records import partner_file
from linkqa.frame.model import read_frame
from linkqa.frame.records import RecordValues, find_records
from linkqa.release.session import Release
from linkqa.review.answers import Answer, Problems
from linkqa.review.ledger import FOUND, Ledger, Partner, decode_partners, encode_partners


class UnknownPartnerError(Exception):
    """A typed id names no one record. The message says how to mend it, and does not quote it."""


def one_partner(candidates: Sequence[RecordValues], *, itself: Partner | None) -> RecordValues:
    """The record that a typed id names. `itself` is the searched record, in a dedupe."""
    others = [record for record in candidates if identity(record) != itself]
    if not candidates:
        raise UnknownPartnerError(
            "the partner's id is not in the record file. Check it, leading zeros included, and "
            "put a semicolon between several."
        )
    if not others:
        raise UnknownPartnerError("the partner's id is the record's own. Give its partner's.")
    if len(others) > 1:
        raise UnknownPartnerError("several sources have the partner's id. Write it as source:id.")
    return others[0]


def identity(record: RecordValues) -> Partner:
    """A record's source and id."""
    return record["source"], record["id"]


def as_typed(partner: Partner) -> str:
    source, record_id = partner
    return f"{source}:{record_id}" if source else record_id


def identify_partners(
    release: Release,
    ledger: Ledger,
    proposals: Mapping[str, Sequence[Partner]],
    answers: Sequence[Answer],
    problems: Problems,
) -> list[Answer]:
    """The answers with each typed id's source filled in, less those that name no record."""
    study, reviews = release.given, ledger.reviews
    searches = reviews[reviews["kind"] == "record"].set_index("review_id").to_dict("index")
    known = {
        key: {*proposals.get(str(key), ()), *decode_partners(search["partners"])}
        for key, search in searches.items()
    }
    wanted = defaultdict(set)
    for answer in answers:
        for partner in set(decode_partners(answer.partners)) - known.get(answer.review_id, set()):
            side = partner_file(study.linkage, searches[answer.review_id]["side"])
            wanted[side].add(as_typed(partner))
    scratch, frame = release.folder.scratch, read_frame(release.folder / release.state.frame_name)
    records = {side: find_records(study, side, ids, frame, scratch) for side, ids in wanted.items()}

    def identify(partner: Partner, review_id: str) -> Partner:
        if partner in known[review_id]:
            return partner
        search = searches[review_id]
        itself = (search["source_l"], search["id_l"]) if study.linkage.one_file else None
        candidates = records[partner_file(study.linkage, search["side"])][as_typed(partner)]
        return identity(one_partner(candidates, itself=itself))

    identified = [answer for answer in answers if answer.verdict != FOUND]
    for answer in (answer for answer in answers if answer.verdict == FOUND):
        try:
            partners = [identify(one, answer.review_id) for one in decode_partners(answer.partners)]
        except UnknownPartnerError as fault:
            problems.add(answer.file, str(fault), answer.row)
        else:
            identified.append(replace(answer, partners=encode_partners(partners)))
    return identified
