"""About how much more review would decide a gate that is inconclusive."""

import math
from statistics import NormalDist
from typing import NamedTuple

from linkqa.core.wording import counted, listed
from linkqa.results.estimates import JudgedMeasure
from linkqa.results.release import Results

_FROM_PAIRS = ("precision", "recall", "f", "recall_overall", "f_overall")
_FROM_PAIRS_ALONE = _FROM_PAIRS[:3]


class MoreReview(NamedTuple):
    """Further pairs to review, and further records to search."""

    pairs: int
    searches: int

    def __str__(self) -> str:
        pairs = counted(self.pairs, "more review")
        searches = counted(self.searches, "more record search", "more record searches")
        return listed([words for words, n in zip((pairs, searches), self, strict=True) if n])


def more_review(results: Results) -> MoreReview | None:
    """Forecast the review that would decide the gate, if the estimates stay as they are.

    Args:
        results: A release whose gate is inconclusive.

    Returns:
        The most that any undecided requirement needs, to two digits. None if no review of this
        release can decide one of them.
    """
    gate, needs = results.gate, []
    for judged in gate.measures.values() if gate else ():
        if judged.result != "inconclusive":
            continue
        name, growth = judged.judged_on, _growth(results, judged)
        searched = results.search.searched if results.search else 0
        if growth is None or (results.pairs_cut and name != "precision" and not searched):
            return None
        strata = [row for row in results.strata if name != "precision" or row.side == "link"]
        pairs = _more(growth, sum(r.reviewed for r in strata), sum(r.population for r in strata))
        searches = _more(growth, searched, sum(results.records.values()))
        needs.append((pairs * (name in _FROM_PAIRS), searches * (name not in _FROM_PAIRS_ALONE)))
    most = MoreReview(*map(max, zip((0, 0), *needs, strict=True)))
    return most if any(most) else None


def _growth(results: Results, judged: JudgedMeasure) -> float | None:
    """The factor by which the sample must grow for the interval to clear the requirement.

    The part of the interval that the standard error explains shrinks as the root of the sample.
    The rest allows for unseen errors, and shrinks as the sample itself. The next look is stricter.
    """
    gate, value, low, high = results.gate, judged.estimate, judged.low, judged.high
    if gate is None or value is None or low is None or high is None:
        return None
    room = abs(value - judged.required)
    distance = value - low if value >= judged.required else high - value
    tail = (1 - gate.confidence) / 2
    next_tail = tail * (gate.look / (gate.look + 1)) ** 3
    z, next_z = (-NormalDist().inv_cdf(one) for one in (tail, next_tail))
    measure = results.estimates.get(judged.judged_on)
    se = min(measure.se or 0, distance / z) if measure else distance / z
    by_root, by_size = next_z * se, (distance - z * se) * math.log(next_tail) / math.log(tail)
    if not room:
        return math.inf
    return ((by_root + math.sqrt(by_root**2 + 4 * by_size * room)) / (2 * room)) ** 2


def _more(growth: float, done: int, most: int) -> int:
    left = max(most - done, 0)
    more = math.ceil(min((growth - 1) * done, left)) if done else 0
    step = 10 ** max(len(str(more)) - 2, 0)
    return min(math.ceil(more / step) * step, left)
