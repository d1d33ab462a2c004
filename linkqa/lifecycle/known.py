"""A release's accuracy with and without a trusted id, and the clerks' checks of those ids."""

import numpy as np

from linkqa.core.arrays import Mask
from linkqa.core.pairs import Outcome
from linkqa.estimation.gate import OVERALL
from linkqa.estimation.measures import measures
from linkqa.estimation.records import Match
from linkqa.estimation.totals import NO_ERRORS, add_totals
from linkqa.lifecycle.evidence import Evidence
from linkqa.results.estimates import EstimatedMeasure, MeasureName
from linkqa.results.known import Check, Claim, Known, Part


def summarise_known(evidence: Evidence) -> Known | None:
    """None unless the study has `columns.true_id` or `inputs.known`."""
    if (inputs := evidence.frame.known) is None:
        return None
    study, sample = evidence.study, evidence.accuracy.sample
    is_link, confirmed, contradicted = sample.is_link, sample.confirmed, sample.contradicted
    claims: dict[Claim, Mask] = {
        "true_links": is_link & confirmed,
        "false_links": is_link & contradicted,
        "missed_matches": ~is_link & contradicted,
        "non_matches": ~is_link & confirmed,
    }
    checks = []
    for claim, strata in claims.items():
        outcomes = sample.pairs.outcome[strata[sample.pairs.stratum]]
        errors, correct = (int((outcomes == one).sum()) for one in (Outcome.ERROR, Outcome.CORRECT))
        pairs, disagreed = int(sample.population[strata].sum()), errors
        if (strata & contradicted).any():
            disagreed = correct
        checks.append(
            Check(claim=claim, pairs=pairs, checked=errors + correct, disagreed=disagreed)
        )
    asked, agreed = _searched_for(evidence)
    if inputs.lost is not None:
        counts = {"checked": len(asked), "disagreed": len(asked - agreed)}
        checks.append(Check(claim="lost_matches", pairs=inputs.lost, **counts))
    has_ids, has_verdicts = study.columns.true_id, study.inputs.known
    return Known(
        by="ids and verdicts" if has_ids and has_verdicts else "ids" if has_ids else "verdicts",
        placeholders=inputs.placeholders,
        checks=checks,
        parts=[part for settled in (True, False) if (part := _part(evidence, agreed, settled))],
        distrusted=bool((confirmed & ~sample.trusted).any()),
    )


def _searched_for(evidence: Evidence) -> tuple[set[Match], set[Match]]:
    """The known lost matches of the searched records, and those of them that the clerks named."""
    if evidence.lost is None:
        return set(), set()
    records, partners = evidence.lost.records, evidence.frame.known_partners()
    decided = (answer for answer in records.answers if answer.partners is not None)
    asked = {records.match(a, partner) for a in decided for partner in partners.get(a.unit, ())}
    return asked, asked & records.matches


def _part(evidence: Evidence, known_lost: set[Match], settled: bool) -> Part | None:
    accuracy, sample, lost = evidence.accuracy, evidence.accuracy.sample, evidence.lost
    strata = (sample.confirmed | sample.contradicted) == settled
    if not (links := int(np.sum(sample.population[strata & sample.is_link]))):
        return None
    false_links = accuracy.estimator.total(sample, strata & sample.is_link)
    missed = accuracy.estimator.total(sample, strata & ~sample.is_link)
    within = measures(links, false_links, missed if sample.has_non_links else None)
    estimates: dict[MeasureName, EstimatedMeasure] = evidence.as_far_as_seen(
        {name: found.as_measure() for name, found in within.items()}
    )
    if lost:
        matches = {one for one in lost.records.lost_matches if (one in known_lost) == settled}
        missed = add_totals(missed or NO_ERRORS, lost.among(matches, false_links))
        overall = measures(links, false_links, missed)
        estimates |= {name: overall[measure].as_measure() for measure, name in OVERALL.items()}
    return Part(settled=settled, links=links, estimates=estimates)
