"""The cut-off: non-links that the study takes to be right, and never samples."""

from linkqa.frame.attributes import with_record_fields
from linkqa.frame.decision import probability_limit, weight_limit
from linkqa.frame.domains import described, public_columns
from linkqa.frame.own_scale import own_bins, read_own_scale
from linkqa.frame.session import Session
from linkqa.json_object import Json


def cut_off(session: Session) -> Json:
    """Set the cut-off apart, and count it. A missing score or value never puts a pair in it."""
    if session.ingested.has_own_scale:
        session.own_scale = read_own_scale(session)
        session.score_bins = own_bins(session, session.own_scale)
    rules = cut_off_rules(session)
    session.cut_off = 0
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
        if rules:
            pairs = with_record_fields(
                session, "FROM frame.non_links", session.study.cut_off.differ
            )
            session.cut_off = session.count(f"SELECT count(*) FROM ({pairs}) WHERE {is_cut}")
    session.define("placed_pairs", " UNION ALL ".join(placed))
    return {"size": session.cut_off, "rules": list(rules)}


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
        left, right = session.ingested.attributes[name].values().values()
        rules[f"{name} differs"] = f"lower({left}) <> lower({right})"
    return rules
