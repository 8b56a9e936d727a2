"""Many logistic regressions at once, by Newton's method. `yes` and `no` hold each case's weight in the two groups."""

from collections.abc import Iterator
from functools import reduce
from typing import NamedTuple

import numpy as np

from decidelang.core.vector import Array
from decidelang.stats.least_squares import Basis, quotient
from decidelang.stats.terms import Terms, covariances

_MOST_STEPS = 200
_MOST_HALVINGS = 40
_SETTLED_LOG_ODDS, _SETTLED_IN_THE_FARTHEST = 1e-6, 1e-5
"""Bounds on the error in any case. Among many the farthest is well out, and most are a hundred times nearer."""
_STALE_INFORMATION = 0.5
"""A step leaves an error of at most its own size times how far the log odds have moved since the information was
found. With many cases that is not found again until they have moved so far."""
_MANY_CASES, _MANY_A_TERM, _THINNING, _RIDGE_OF_A_START = 5000, 400, 16, 0.1
_ALWAYS_DOWNHILL = 1.0
_STILL_RUNNING = 0.1
_NEAR_ENOUGH_FOR_A_PROFILE = 1e-5
_OUTLYING_LOG_ODDS = 60
_BY_CASE = "yes", "no", "weight", "offset"


def probability(log_odds: Array | float) -> Array:
    with np.errstate(over="ignore"):
        return 1 / (1 + np.exp(np.negative(log_odds)))


def logit(share: Array | float) -> Array:
    with np.errstate(divide="ignore"):
        return np.log(share) - np.log1p(-np.asarray(share))


def deviance(log_odds: Array, yes: Array, no: Array) -> Array:
    misfits = (yes + no) * np.log1p(np.exp(-np.abs(log_odds))) + np.where(log_odds > 0, no, -yes) * log_odds
    return 2 * np.einsum("...i->...", misfits)


class Logistic(NamedTuple):
    """`weights` has the intercept first, and 0 for a term that is not `kept` because earlier ones determine it.

    The cases are `separated` where some weighted sum of the terms tells the groups apart, so that no maximum exists.
    """

    weights: Array
    kept: Array
    separated: Array


def logistic(
    columns: Array,
    yes: Array,
    no: Array,
    offset: Array | float = 0.0,
    firth: bool = True,
    near: Array | None = None,
    weight: Array | float = 1.0,
) -> Logistic:
    """Maximum likelihood; where the cases separate, Firth's fit or, without `firth`, one far along the way to infinity.

    `columns` is (cases, terms), with no intercept. It, `yes`, `no` and a `weight` that multiplies those two may have
    one batch axis in front. Weights that are `near` the answer save steps.
    """
    (terms, back), batch = Terms.standardised(columns), np.broadcast_shapes(yes.shape, np.shape(weight))[:-1]
    problem, runs_off = _Problem.of(terms, yes, no, weight, offset), False
    if near is not None:
        near = quotient(np.atleast_2d(near), np.diagonal(back, 0, -2, -1), 0.0)
        near[:, 0] -= np.vecdot(back[..., 0, 1:], near[:, 1:])
    elif len(problem.kept) > 2 and terms.shared:
        near, _, (runs_off,) = problem.pooled().maximum(steps=1 if problem.is_large else _MOST_STEPS)
    if runs_off and firth:
        weights, kept, separated = problem.null(), problem.independent(), np.ones(len(problem.kept), dtype=bool)
    else:
        weights, kept, separated = problem.maximum(None if runs_off else near)
    if firth and separated.any():
        penalised = problem._replace(kept=kept, firth=True).of_fits(np.flatnonzero(separated))
        weights[separated] = penalised.solved(penalised.null())[0]
    weights = (back @ weights[..., None])[..., 0]
    return Logistic(weights.reshape(*batch, -1), kept.reshape(*batch, -1), separated.reshape(batch))


def ridged(columns: Array, yes: Array, no: Array, ridge: float) -> Array:
    """(batch, 1 + terms): weights held finite, and shared among terms that copy each other, by a ridge."""
    odds = np.log(np.maximum(yes.sum(1), ridge) / np.maximum(no.sum(1), ridge))[:, None]
    problem = _Problem.of(Terms(columns), yes, no, 1.0, odds)._replace(ridge=ridge)
    weights = problem.solved(np.zeros(problem.kept.shape))[0]
    weights[:, :1] += odds
    return weights


class FirthProfile:
    """The penalised likelihood along one of Firth's `weights`, with the others at their best (Heinze and Schemper
    2002). The penalty stays that of all the terms."""

    def __init__(self, columns: Array, yes: Array, no: Array, offset: Array, weights: Array, place: int) -> None:
        terms, back = Terms.standardised(columns)
        if not place:
            back = np.diag(np.diagonal(back))
            terms = Terms(columns, scale=np.diagonal(back)[1:])
        self._problem = _Problem.of(terms, yes, no, 1.0, offset)._replace(firth=True, held=place)
        self._place, self._unit, self._value = place, float(back[place, place]), float(weights[place])
        self._best = self._last = np.linalg.solve(back, weights)[None]
        self._least = self._misfit(self._best)

    def _misfit(self, weights: Array) -> float:
        return float(self._problem.misfit(weights)[0])

    def deviate(self, value: float) -> float:
        """The root of the likelihood-ratio statistic at this value."""
        best, moved = self._best, self._last - self._best
        along = best + moved * (value - self._value) / (moved[0, self._place] * self._unit or 1)
        starts = [best.copy(), along, best * value / (self._value or 1), best * 0]
        for each in starts:
            each[0, self._place] = value / self._unit
        self._last = self._problem.solved(min(starts, key=self._misfit))[0]
        return max(self._misfit(self._last) - self._least, 0) ** 0.5

    def reaching(self, deviate: float, error: float) -> float:
        """The value that has this signed deviate, by secants within a bracket. `error` is about how far off 1 is."""
        side, wanted = np.sign(deviate), abs(deviate)
        low, high, before, at = 0.0, np.inf, (0.0, 0.0), wanted * error / 2
        for _ in range(_MOST_HALVINGS):
            found = self.deviate(self._value + side * at)
            if abs(found - wanted) < _NEAR_ENOUGH_FOR_A_PROFILE:
                break
            low, high = (at, high) if found < wanted else (low, at)
            step = (wanted - found) * (at - before[0]) / ((found - before[1]) or np.nan)
            before = at, found
            at = at + step if low < at + step < min(high, 3 * at) else min((low + high) / 2, 3 * at)
        return float(self._value + side * at)


def _independent(products: Array) -> Array:
    return np.insert(Basis(covariances(products)[1]).kept, 0, True, axis=1)


class _Problem(NamedTuple):
    """`kept` is (fits, terms). The other arrays are (fits, cases), or have one row that holds for every fit."""

    terms: Terms
    yes: Array
    no: Array
    weight: Array
    offset: Array
    kept: Array
    ridge: float = 0.0
    firth: bool = False
    held: int | None = None
    """The place of a weight that stays where it starts."""

    @staticmethod
    def of(terms: Terms, *by_case: Array | float) -> "_Problem":
        yes, no, weight, offset = (np.broadcast_to(x, (len(x), terms.cases)) for x in map(np.atleast_2d, by_case))
        return _Problem(terms, yes, no, weight, offset, np.ones((max(len(yes), len(weight)), terms.width), dtype=bool))

    def of_fits(self, fits: Array) -> "_Problem":
        if len(fits) == len(self.kept):
            return self
        arrays = {name: each[fits] for name in (*_BY_CASE, "kept") if len(each := getattr(self, name)) > 1}
        return self._replace(terms=self.terms.of_fits(fits), **arrays)

    def of_cases(self, cases: slice, terms: Terms) -> "_Problem":
        if terms is self.terms:
            return self
        return self._replace(terms=terms, **{name: getattr(self, name)[:, cases] for name in _BY_CASE})

    def pooled(self) -> "_Problem":
        """One fit, to the cases of them all."""
        arrays = (getattr(self, name) for name in _BY_CASE)
        return _Problem.of(self.terms, *(each.mean(0) if len(each) > 1 else each for each in arrays))

    def blocks(self) -> "Iterator[_Problem]":
        return (self.of_cases(*each) for each in self.terms.blocks(len(self.kept)))

    @property
    def is_large(self) -> bool:
        return self.terms.cases > max(_MANY_CASES, _MANY_A_TERM * self.terms.width)

    def thinned(self) -> "_Problem":
        """With enough of its cases for a rough answer."""
        cases = slice(None, None, _THINNING)
        return self.of_cases(cases, self.terms.of_cases(cases)) if self.is_large else self

    @property
    def mass(self) -> Array:
        return (self.yes + self.no) * self.weight

    def independent(self) -> Array:
        """Marks the terms that earlier ones do not determine."""
        return _independent(reduce(np.add, (each.terms.products(each.mass) for each in self.blocks())))

    def null(self) -> Array:
        """About the best intercept, with no other weight."""
        some, weights = self.thinned(), np.zeros(self.kept.shape)
        share = ((some.yes * some.weight).sum(1) + 0.5) / (some.mass.sum(1) + 1)
        weights[:, 0] = logit(share) - logit(np.mean(probability(some.offset)).clip(1e-9, 1 - 1e-9))
        return weights

    def maximum(self, near: Array | None = None, steps: int = _MOST_STEPS) -> tuple[Array, Array, Array]:
        """The weights, which of them are kept, and whether they ran off."""
        if near is None and self.is_large:
            some = self.thinned()
            near = some._replace(ridge=_RIDGE_OF_A_START * float(some.mass.mean())).solved(self.null())[0]
        start = self.null() if near is None else near
        first = self._derivatives(start)
        if not (kept := _independent(first[1])).all():
            kept = self.independent()
            start = np.where((kept | (start == 0)).all(1, keepdims=True), start, self.null())
            first = self._derivatives(start)
        weights, running = self._replace(kept=kept).solved(start, first, steps)
        return weights, kept, running

    def solved(
        self, start: Array, derivatives: tuple[Array, Array] | None = None, steps: int = _MOST_STEPS
    ) -> tuple[Array, Array]:
        """The weights, and whether they were still running off when the fit had stopped improving."""
        weights, fits, left = start * self.kept, np.arange(len(self.kept)), self
        running, drift, flat = np.zeros(len(fits), dtype=bool), np.zeros(len(fits)), self._least_gain()
        reuses = self.is_large and not self.firth
        settled = _SETTLED_IN_THE_FARTHEST if reuses else _SETTLED_LOG_ODDS
        gradient, information = derivatives or self._derivatives(weights)
        for taken in range(1, steps + 1):
            step, gain = left._step(weights[fits], gradient, information)
            # Standardised terms are at most 1, so this bounds the change without a pass over the cases.
            change = np.abs(step).sum(1)
            if not (reuses and not self.ridge and (change * (drift + change) <= settled).all()):
                change = left._largest_change(step)
            if len(far := np.flatnonzero((change > _ALWAYS_DOWNHILL) | self.firth)):
                step[far] *= left.of_fits(far)._downhill(weights[fits[far]], step[far])
            weights[fits] += step
            drift += change
            going = (change * (1 if self.firth else drift) > settled) & (gain > flat[fits])
            if len(moved := np.flatnonzero(~going & (change > _STILL_RUNNING))):
                seen = left.of_fits(moved)._largest_change(step[moved], weights[fits[moved]])
                running[fits[moved]] = seen > _STILL_RUNNING
            if not going.any() or taken == steps:
                break
            fits, drift, left = fits[going], drift[going], left.of_fits(np.flatnonzero(going))
            if reuses and drift.max() < _STALE_INFORMATION:
                gradient, information = left._derivatives(weights[fits], information[going])
            else:
                (gradient, information), drift = left._derivatives(weights[fits]), 0 * drift
        return weights, running

    def _least_gain(self) -> Array:
        """What a step must take off the deviance for the fit to go on."""
        if self.ridge or self.firth:
            return np.full(len(self.kept), 1e-16 + _NEAR_ENOUGH_FOR_A_PROFILE * (self.held is not None))
        some = self.thinned()
        return np.maximum(1e-9, 1e-12 * some.mass.sum(1) * self.terms.cases / some.terms.cases)

    def _risks(self, weights: Array) -> tuple[Array, Array]:
        """Each case's probability, and the odds against."""
        against = self.terms.scores(-weights) - self.offset
        np.exp(np.minimum(against, 500, out=against), out=against)
        return 1 / (1 + against), against

    def _derivatives(self, weights: Array, known: Array | None = None) -> tuple[Array, Array]:
        """The gradient of the log likelihood, and the information unless it is `known`."""
        gradients, products = [], np.zeros((1, 1, 1))
        inverse = np.linalg.inv(self._information(weights)) * self._both_kept if self.firth else None
        for block in self.blocks():
            p, against = block._risks(weights)
            residuals = (block.yes * against - block.no) * p * block.weight
            if known is None:
                binomial = p * p * against
                variances = (block.yes + block.no) * binomial * block.weight
                if inverse is not None:
                    leverage = variances * block.terms.quadratic(inverse)
                    residuals, variances = residuals + leverage * (0.5 - p), variances + leverage * binomial
                products = products + block.terms.products(variances)
            gradients.append(block.terms.sums(residuals))
        return reduce(np.add, gradients), products if known is None else known

    def _information(self, weights: Array) -> Array:
        return self._invertible(self._replace(firth=False)._derivatives(weights)[1])

    def _invertible(self, information: Array) -> Array:
        information = information * self._both_kept
        diagonal = np.einsum("...ii->...i", information)
        diagonal += ~self.kept + self.ridge + 1e-15 * diagonal + 1e-100
        return information

    @property
    def _both_kept(self) -> Array:
        return self.kept[:, None] & self.kept[..., None]

    def _step(self, weights: Array, gradient: Array, information: Array) -> tuple[Array, Array]:
        """Newton's step, and about how much it takes off the deviance."""
        gradient, information = (gradient - self.ridge * weights) * self.kept, self._invertible(information)
        if self.held is not None:
            gradient[:, self.held] = information[:, self.held] = information[..., self.held] = 0
            information[:, self.held, self.held] = 1
        step = np.linalg.solve(information, gradient[..., None])[..., 0]
        return step, np.vecdot(step, gradient)

    def _largest_change(self, step: Array, weights: Array | None = None) -> Array:
        """In any case's log odds. Given the `weights`, only in the cases that count and are no outliers."""
        largest = np.zeros(len(step))
        for block in self.blocks():
            change = block.terms.scores(step)
            if weights is not None:
                change *= (block.mass > 0) & (np.abs(block.terms.scores(weights) + block.offset) < _OUTLYING_LOG_ODDS)
            # numpy is slow along many short rows.
            largest = np.maximum(largest, np.abs(change, order="F" if len(step) > block.terms.cases else "C").max(1))
        return largest

    def misfit(self, weights: Array) -> Array:
        """The deviance, with any penalty."""
        misfit = self.ridge * (weights**2).sum(1)
        for each in self.blocks():
            misfit += deviance(each.terms.scores(weights) + each.offset, each.yes * each.weight, each.no * each.weight)
        return misfit - np.linalg.slogdet(self._information(weights))[1] if self.firth else misfit

    def _downhill(self, weights: Array, step: Array) -> Array:
        """(fits, 1): how much of each step can be taken without making the fit worse."""
        before, share = self.misfit(weights), np.ones((len(step), 1))
        for _ in range(_MOST_HALVINGS):
            worse = self.misfit(weights + share * step) > before + 1e-12 * (1 + abs(before))
            if not worse.any():
                break
            share[worse] /= 2
        return share
