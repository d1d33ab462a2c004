"""The cut-off: non-links that the study takes to be right, and never samples."""

import numpy as np

from linkqa.core.errors import InputError
from linkqa.frame.engine.disk_columns import DiskMask
from linkqa.frame.inputs.attributes import settle_readings, with_record_fields
from linkqa.frame.inputs.decision import probability_limit, weight_limit
from linkqa.frame.inputs.session import Session
from linkqa.frame.strata.domains import described, public_columns, side_traits
from linkqa.frame.strata.own_scale import own_bins, read_own_scale
from linkqa.results.inputs import CutOffSize

_FEWEST_COMPARED = 10


def cut_off(session: Session) -> CutOffSize:
    """Set the cut-off apart, and count it. A missing score or value never puts a pair in it.

    The view `frame.placed_pairs` then has every listed pair: its identity, scores, domains and
    covariates, and its `place`, which is "link", "non_link" or "cut_off".
    """
    if session.ingested.has_own_scale:
        session.own_scale = read_own_scale(session)
        session.score_bins = own_bins(session, session.own_scale)
    settle_readings(session)
    _refuse_fields_written_differently(session)
    rules = cut_off_rules(session)
    placed = [f"SELECT {public_columns(session)}, 'link' AS place FROM frame.link_side"]
    session.define("link_side", described(session, "FROM frame.links", "link"))
    if session.decision.non_links is not None:
        is_cut = f"coalesce({' OR '.join(rules.values()) or 'false'}, false)"
        non_links = described(session, "FROM frame.non_links", "non_link")
        session.define("non_link_side", f"SELECT *, {is_cut} AS is_cut FROM ({non_links})")
        placed.append(
            f"SELECT {public_columns(session)}, if(is_cut, 'cut_off', 'non_link') "
            "FROM frame.non_link_side"
        )
        _mark_non_links(session, {"is_cut": is_cut} if rules else {})
    links = session.decision.hashed["link"]
    session.sampled["link"] = links.new_mask(
        session.workers, lambda part: np.ones(links.count(part), bool)
    )
    session.define("placed_pairs", " UNION ALL ".join(placed))
    return CutOffSize(size=session.cut_off, rules=list(rules))


def _mark_non_links(session: Session, rule: dict[str, str]) -> None:
    """Note which of the hashed non-links are sampled, and count the others."""
    pairs, linked = session.decision.hashed["non_link"], session.decision.linked
    traits = side_traits(session, "non_link", rule, session.study.cut_off.differ)
    is_cut = np.array(traits.table["is_cut"].to_pylist() if rule else [False], bool)
    sampled = session.sampled["non_link"] = DiskMask(session.scratch)

    def mark(part: int) -> int:
        non_links = ~linked[part]
        cut = non_links & is_cut.take(traits[part]) if rule else np.zeros_like(non_links)
        sampled[part] = non_links & ~cut
        return int(np.count_nonzero(cut))

    session.cut_off = sum(session.workers.map(mark, pairs.parts))


def cut_off_rules(session: Session) -> dict[str, str]:
    """Each rule in words, and as a condition."""
    settings = session.study.cut_off
    rules = {}
    if (probability := settings.below_probability) is not None:
        rules[f"probability below {probability:g}"] = (
            f"probability < {probability_limit(session, probability)}"
        )
    if (weight := settings.below_weight) is not None:
        rules[f"weight below {weight:g}"] = f"weight < {weight_limit(session, weight)}"
    if (score := settings.below_score) is not None:
        rules[f"score below {score:g}"] = f"weight < {weight_limit(session, score)}"
    for name in settings.differ:
        rules[f"{name} differs"] = session.ingested.attributes[name].differs()
    return rules


def _refuse_fields_written_differently(session: Session) -> None:
    """If one file has F and M and the other 1 and 2, every missed match would be cut off."""
    if session.draw_version == 2:
        return
    for name in session.study.cut_off.differ:
        attribute = session.ingested.attributes[name]
        links = with_record_fields(session, "FROM frame.links", [name])
        ((differing, compared),) = session.rows(
            f"SELECT count(*) FILTER (differs), count(differs) "
            f"FROM (SELECT {attribute.differs()} AS differs FROM ({links}))"
        )
        if compared >= _FEWEST_COMPARED and differing > compared / 2:
            raise InputError(
                f"cut_off.differ takes a pair whose {name} differs to be no match, but {name} "
                f"differs in {differing:,} of the {compared:,} links that have it. Write {name} "
                "with the same codes or date format for both records, or remove it from "
                "cut_off.differ in the study file."
            )
