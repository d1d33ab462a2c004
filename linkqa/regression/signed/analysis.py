"""Fits on signed rows: as linked, and corrected for false links and missed matches.

With A the derivative of the weighted sum of scores, B its variance under the model, and V the
audit's variance of the errors' terms, the covariance is A^-1 (B + V) A^-T.
"""

from dataclasses import dataclass, replace
from functools import cache, cached_property

import numpy as np
from scipy import sparse, stats

from linkqa.core.arrays import Floats
from linkqa.core.errors import InputError
from linkqa.regression.clusters import Clusters
from linkqa.regression.equations.cox import Cox, Ties
from linkqa.regression.equations.families import COX, GAUSSIAN, RATE, TOTAL, Family
from linkqa.regression.equations.solving import (
    Fit,
    cross,
    group_sums,
    positive_part,
    sandwich,
    solve,
    wald_test,
)
from linkqa.regression.equations.weighted import Root, solve_glm
from linkqa.regression.formulas.design import Design
from linkqa.regression.signed.cells import solve_cells
from linkqa.regression.signed.rows import SignedRows, Sums

_SIGNIFICANCE = 0.05


@dataclass(frozen=True)
class Analysis:
    """A design whose rows have signed weights."""

    design: Design
    rows: SignedRows
    family: Family
    clusters: Clusters | None = None
    ties: Ties = "breslow"

    def naive(self) -> Fit:
        """The fit that takes the linker's links for the true ones."""
        root, weights = self._as_linked, self.rows.as_linked
        fit = self._fit(root, sandwich(root.information, self._meat(root, weights)))
        return replace(fit, df=fit.rows - len(fit.params)) if self.family is GAUSSIAN else fit

    def corrected(self) -> Fit:
        """The fit that the true links would give, as far as the audit shows them."""
        rows, root = self.rows, self.corrected_root
        known = root if np.array_equal(rows.known, rows.weights) else self._mended(rows.known)
        covariance = sandwich(root.information, self._meat(root, rows.known))
        return self._with_audit(self._fit(root, covariance), root, known.params)

    @cached_property
    def corrected_root(self) -> Root:
        """The root under the signed weights, with none of the correction held back."""
        root = self._mended(self.rows.weights)
        return replace(root, scores=cache(root.scores))

    def score_variance(self) -> Floats:
        """B + V at the corrected root, with no allowance for unseen errors."""
        root, rows = self.corrected_root, self.rows
        audit = cross(_dense(rows.doubts @ root.scores()), rows.variances)
        return self._meat(root, rows.known) + audit

    def with_missed_matches(self, fit: Fit, right: Floats) -> Fit:
        """Extend a fit that corrects false links to the matches that were missed.

        The right links enter by their fitted means, and each match found enters for the others
        that it stands for.

        Args:
            fit: The fit to the right links, with each match found among them once.
            right: Each row's chance of being a right link.
        """
        x, y, family = self.design.x, self.design.y, self.family
        unfound, means = self.rows.weights - self.rows.known, family.mean(x @ fit.params)
        weights = right + unfound
        blend = np.divide(right * means + unfound * y, weights, out=means.copy(), where=weights > 0)
        root = solve_glm(x, blend, None, family, weights, fit.params)
        scores = x * (y - family.mean(x @ root.params))[:, None]
        base = cross(x, right * family.variance(means))
        meat = base @ fit.covariance @ base + cross(scores, np.maximum(unfound, 0))
        whole = replace(fit, params=root.params, covariance=sandwich(root.information, meat))
        return self._with_audit(whole, replace(root, scores=lambda: scores), fit.params)

    def solve(self, weights: Floats, start: Floats) -> Root:
        """The root of the family's equations under any weights."""
        design = self.design
        if self.family.tabulates:
            return solve_cells(design, self.family, weights)
        if self.family is COX:
            return self._cox.solve(weights, start)
        return solve_glm(design.x, design.y, design.offset, self.family, weights, start)

    def _mended(self, weights: Floats) -> Root:
        start = self._as_linked.params
        try:
            return self.solve(weights, start)
        except InputError:
            raise InputError(
                "The corrected equations have no solution: the errors in some group stand for "
                "more records than it has. Group its categories, or review more."
            ) from None

    @cached_property
    def _cox(self) -> Cox:
        design = self.design
        assert design.survival is not None
        return Cox(self._x, design.survival, design.y == 1, design.offset, self.ties)

    @property
    def _x(self) -> Floats:
        """A Cox model's baseline hazard takes the place of the intercept."""
        return self.design.x[:, 1:] if self.family is COX else self.design.x

    @cached_property
    def _as_linked(self) -> Root:
        design, weights = self.design, self.rows.as_linked
        start = np.zeros(self._x.shape[1])
        if self.family is not COX and not self.family.tabulates:
            level = self.family.link(np.asarray(np.average(design.y, weights=weights)))
            level = level - (0 if design.offset is None else design.offset.mean())
            start = weights @ design.x / weights.sum() * level
        return self.solve(weights, start)

    def _fit(self, root: Root, covariance: Floats) -> Fit:
        rows = int(self.rows.as_linked.sum())
        return Fit(root.params, covariance, rows, root.variance, notes=root.notes)

    def _meat(self, root: Root, weights: Floats) -> Floats:
        """B. The versions of one record that given rates call for make up one observation."""
        owner = None if weights is self.rows.as_linked else self.rows.owner
        if self.family is TOTAL or (self.clusters is None and owner is None):
            return root.meat
        own = _dense(root.scores())
        meat, scores, used = root.meat, own * weights[:, None], weights != 0
        if owner is not None:
            first = np.unique(owner, return_index=True)[1]
            used, independent = np.isin(np.arange(len(owner)), first), cross(own, weights)
            scores[first] = group_sums(scores, 1.0, owner, 0)[owner[first]]
            meat = meat + positive_part(scores[used].T @ scores[used] - independent)
        if self.clusters is None:
            return meat
        return self.clusters.take(used).widen(meat, scores[used], self._x[used])

    def _with_audit(self, fit: Fit, root: Root, known: Floats) -> Fit:
        """Add V and the allowance for unseen errors, and hold back what may be noise alone."""
        scores = root.scores()

        def influence(sums: Sums) -> Floats:
            return solve(root.information, _dense(sums @ scores).T).T

        audit = cross(influence(self.rows.doubts), self.rows.variances)
        covariance, reach = fit.covariance + audit, [np.zeros(len(known))]
        for unseen in self.rows.unseen:
            moves = influence(unseen.examples) * unseen.count
            mean = unseen.chances @ moves
            # The errors that it stands for are many, so only the doubt in their mean term counts.
            spread = cross(moves - mean, unseen.chances) / (unseen.found + 1)
            covariance = covariance + np.outer(mean, mean) + spread
            reach.append(mean)
        centres = fit.params + np.array(reach)
        if self.rows.overlooked is not None:
            centres = np.vstack([centres, centres + influence(self.rows.overlooked)])
        params = known + self._shown_by_audit(fit.params - known, audit)
        return replace(fit, params=params, covariance=covariance, centres=centres)

    def _shown_by_audit(self, change: Floats, audit: Floats) -> Floats:
        """The part of a correction that stands clear of the audit's noise, term by term.

        Where errors are harmless, their correction is noise. So a term keeps 1 - (c / T)^2 of its
        correction, or none: T is its Wald statistic, and c is what T exceeds by chance one time
        in twenty. Errors are never harmless to a count, so totals, rates and a cohort's overall
        level keep all of theirs.
        """
        coding, design = self.design.coding, self.design
        if self.family in (TOTAL, RATE) or (self.family.tabulates and self.rows.every_record):
            return change
        contrasts, terms = coding.basis.copy(), list(coding.factors)
        if self.family is COX:
            contrasts, terms = contrasts[1:, 1:], terms[1:]
        elif frozenset() in terms:
            contrasts[terms.index(frozenset())] = design.x.mean(axis=0)
        moves, noise = contrasts @ change, contrasts @ audit @ contrasts.T
        for term in set(terms) - ({frozenset[str]()} if self.rows.every_record else set()):
            own = np.array([one == term for one in terms])
            test = wald_test(moves[own], noise[np.ix_(own, own)])
            if test["statistic"]:
                by_chance = float(stats.chi2.isf(_SIGNIFICANCE, test["df"]))
                moves[own] *= 1 - min(by_chance / test["statistic"], 1) ** 2
        return np.linalg.solve(contrasts, moves).astype(np.float64)


def _dense(values: object) -> Floats:
    return np.asarray(values.toarray() if isinstance(values, sparse.csr_array) else values)
