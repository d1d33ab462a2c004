"""The change from one version of a linker to another, over simulated reviews."""

import numpy as np

from linkqa.estimation.comparison import Base, Changes, difference
from linkqa.estimation.domains import DomainErrors
from linkqa.estimation.totals import estimate_total


def test_intervals_cover_the_change_in_random_linkages():
    rng, covered = np.random.default_rng(0), []

    def sampled(size, errors, most):
        seen = min(size, most)
        found = int(rng.hypergeometric(errors, size - errors, seen))
        return DomainErrors(size, seen, found, estimate_total(size, seen, found))

    for _ in range(200):
        sizes = rng.integers(1, 400, 3).tolist()
        dropped, added, beyond = false = rng.binomial(sizes, rng.random(3)).tolist()
        links, others = 3000, 3000 - sizes[0] + sizes[1] + sizes[2]
        false_links, missed = dropped + rng.integers(100), sizes[1] - added + rng.integers(300)
        true = links - false_links
        other_true = others - (false_links - dropped + added + beyond)
        matches = true + missed + sizes[2] - beyond
        audit = sampled(links, false_links, 30).total, sampled(20_000, missed, 30).total
        changes = Changes(*(sampled(size, n, 100) for size, n in zip(sizes, false, strict=True)))
        base = Base(links, *(total.as_interval() for total in audit))
        found = difference(base, changes, base_is_new=False)
        turned = difference(base, changes, base_is_new=True)
        assert (turned.f.low, turned.f.high) == (-found.f.high, -found.f.low)
        assert all(one.low <= one.estimate <= one.high for _, one in found)
        truth = {
            "missed_matches": true - other_true,
            "precision": other_true / others - true / links,
            "recall": (other_true - true) / matches,
            "f": 2 * other_true / (others + matches) - 2 * true / (links + matches),
        }
        limits = {name: getattr(found, name) for name in truth}
        covered.append([limits[name].low <= truth[name] <= limits[name].high for name in truth])
    assert np.mean(covered, axis=0).min() >= 0.94
