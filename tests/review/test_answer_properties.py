"""Whatever a clerk types is read as it was meant or is reported, and never stops a run."""

import random

from linkqa.review.answers import parse_verdict
from linkqa.review.ledger import decode_partners
from linkqa.review.review_ids import new_review_ids, parse_row_id, row_id
from tests.support.mutations import mutate


def test_a_verdict_survives_case_and_padding_and_no_slip_reverses_a_word():
    rng = random.Random(0)
    words = {"match": "match", "yes": "match", "different": "non-match", "unsure": "unsure"}
    for _ in range(3000):
        word, verdict = rng.choice(list(words.items()))
        cased = "".join(rng.choice([letter, letter.upper()]) for letter in word)
        assert parse_verdict(rng.choice(" \t'\u00a0") + cased + rng.choice(" .\n")) == verdict
        slipped = mutate(word, rng)
        if sum(map(str.isalpha, slipped)) > 1:
            assert parse_verdict(slipped) in (verdict, None)
        else:
            assert parse_verdict(slipped) in ("match", "non-match", "unsure", "", None)


def test_a_mistyped_review_id_is_never_another_reviews():
    rng = random.Random(0)
    issued = new_review_ids("key", [(str(n), 1) for n in range(2000)], [])
    known = set(issued)
    for review_id in issued:
        proposal = rng.randrange(12)
        assert parse_row_id(row_id(review_id, proposal).lower()) == (review_id, proposal)
        parsed = parse_row_id(mutate(row_id(review_id, proposal), rng))
        assert parsed is None or parsed[0] == review_id or parsed[0] not in known


def test_a_mistyped_partner_is_a_record_that_was_typed_or_is_reported(office):
    rng = random.Random(0)
    records = {record for pair in office.true_pairs for record in pair}
    searched = [row for row in office.filled("search") if row["record"].startswith("find")]
    typed = {row["review_id"]: "" for row in searched}
    for _ in range(4):
        rows = []
        for row in searched:
            other_id = mutate(office.partners(row["id"])[0], rng, ["; ", " "])
            typed[row["review_id"]] += other_id
            rows.append(row | {"verdict": "", "other_id": other_id})
        office.hand_in(rows)
        assert all(problem.startswith("returned.csv") for problem in office.collect().problems)
    verdicts = office.ledger.verdicts
    assert len(verdicts) > 0
    for review_id, partners in zip(verdicts["review_id"], verdicts["partners"], strict=True):
        [(_, partner)] = decode_partners(partners)
        assert partner in records
        assert partner in typed[review_id]
