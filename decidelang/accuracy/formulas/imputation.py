"""Filling gaps by chained equations: in all the cases, or in a fold without looking at what it learned from."""

from collections.abc import Collection, Hashable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from decidelang.core.errors import NotApplicable, check_limit
from decidelang.core.notes import paragraph
from decidelang.core.progress import tracked
from decidelang.core.vector import MISSING, Array
from decidelang.core.words import counted
from decidelang.engine.cases import Cases, Column
from decidelang.engine.folds import Folds
from decidelang.stats.arithmetic import shares
from decidelang.stats.logistic import logit, ridged

IMPUTATION = paragraph(
    "Missing predictors",
    "Gaps in predictors were taken to be missing at random, and were multiply imputed by chained equations from the"
    " outcome, the other predictors, and other columns that correlate .1 or more with a predictor or its gaps. Numbers"
    " were drawn by linear regression with a matched donor's residual, and categories by logistic regression, each"
    " fitted to a Bayesian bootstrap sample. Weights were pooled by Rubin's rules, with Barnard and Rubin's degrees of"
    " freedom; a method that selects or rounds was fitted once to the stacked imputations. In each fold and bootstrap"
    " replicate every gap was drawn again, by regressions fitted without the held-out cases. A held-out case took its"
    " residual from a held-out donor with the same outcome, so that it did not inherit the training cases'"
    " association. With clusters, the weights' standard errors are those of imputing within each bootstrap replicate,"
    " where those are larger.",
    "van Buuren S, Groothuis-Oudshoorn K (2011). mice: multivariate imputation by chained equations in R. Journal"
    " of Statistical Software 45(3), 1-67.",
    "Morris TP, White IR, Royston P (2014). Tuning multiple imputation by predictive mean matching and local"
    " residual draws. BMC Medical Research Methodology 14, 75.",
    "Barnard J, Rubin DB (1999). Small-sample degrees of freedom with multiple imputation. Biometrika 86, 948-955.",
)
MAX_FILLED = 2_000_000
_LEAST_MEASURED, _LEAST_MEASURED_TO_HELP = 0.1, 0.5
_LEAST_CORRELATION, _LEAST_USABLE, _MOST_FURTHER_TERMS, _CASES_A_TERM = 0.1, 0.25, 40, 5
_BURN_IN, _SWEEPS_BETWEEN = 10, 3
_SKEWED, _RIDGE = 1.0, 0.25
_STEPS = 10**9


class _Variable(NamedTuple):
    """`codes` are each cell's place among the `levels` that occur, which are the column's own codes. `terms` is
    (terms, levels), standardised: how it enters the others' regressions."""

    key: Hashable
    codes: Array
    levels: Array
    terms: Array
    is_number: bool

    @staticmethod
    def of(key: Hashable, column: Column, counts: Array) -> "_Variable":
        known, codes = column.codes != MISSING, np.full(len(counts), MISSING)
        levels, codes[known] = np.unique(column.codes[known], return_inverse=True)
        share, is_number = shares(np.bincount(codes[known], counts[known])), column.numeric and len(levels) > 2
        if not is_number:
            return _Variable(key, codes, levels, _standard(np.eye(len(levels))[int(len(levels) == 2) :], share), False)
        terms = _standard(column.levels[levels][None], share)
        if abs(terms[0] ** 3 @ share) > _SKEWED:
            terms = _standard(logit(share.cumsum() - share / 2)[None], share)
        return _Variable(key, codes, levels, terms, True)

    @property
    def gaps(self) -> Array:
        return self.codes == MISSING

    @property
    def values(self) -> Array:
        """(terms, cells), with 0 for a gap."""
        return self.terms[:, self.codes] * ~self.gaps


def _standard(terms: Array, share: Array) -> Array:
    deviations = terms - (terms @ share)[:, None]
    return deviations / np.sqrt(deviations**2 @ share).clip(1e-150)[:, None]


def too_few_measured(column: Column, cases: Cases, least: float = _LEAST_MEASURED) -> str:
    """Why its gaps cannot be imputed, or nothing."""
    counts = cases.plan.counts * (column.codes != MISSING)
    if counts.sum() == cases.size:
        return ""
    if counts.sum() <= least * cases.size:
        return f"has a value in only {counts.sum():,} of {counted(cases.size, 'case')}"
    for who, cells in (("with", cases.present), ("without", ~cases.present)):
        if (measured := counts @ cells) < min(2, cases.plan.counts @ cells):
            return f"has a value in {counted(measured, 'case')} {who} the outcome"
    return ""


class Imputer:
    """Of the `predictors` among the columns of some cases; any other column may help.

    It works on entries, as `Folds` has them, with those of the cells marked `gaps` written out as single cases.
    """

    def __init__(self, cases: Cases, predictors: Sequence[str], imputations: int) -> None:
        self.cases, self.imputations, self.gaps = cases, imputations, ~cases.complete(predictors)
        counts, instead = cases.plan.counts, "`impute 0` takes the complete cases."
        for name in predictors:
            if cases.plan.imputations > 1 and not cases.complete([name]).all():
                problem = f"These data were imputed elsewhere, and `{name}` still has gaps."
                raise NotApplicable(problem, f"Impute it there too, or load the original alone; or {instead}")
            if why := too_few_measured(cases.columns[name], cases):
                raise NotApplicable(f"`{name}` {why}, too few to impute the rest.", f"Leave it out; or {instead}")
        check_limit(int(counts @ self.gaps), MAX_FILLED, "cases with gaps", instead, "to impute", NotApplicable)
        own = [_Variable.of(name, cases.columns[name], counts) for name in sorted(predictors)]
        self._variables = sorted([*own, *_helping(cases, own, predictors)], key=lambda each: counts @ each.gaps)
        self.whole, self._predictors = Folds.none(counts, cases.plan.mass).written_out(self.gaps), predictors
        _, self._first_entry, self._entries = np.unique(self.whole.cell, return_index=True, return_counts=True)
        self._outcome = _Variable.of("", cases.outcome, counts).values
        self._ends = len(self._outcome) + 1 + np.cumsum([len(each.terms) for each in self._variables])
        self._regressors = {place: self._told_by(place) for place, v in enumerate(self._variables) if v.gaps.any()}

    def _told_by(self, place: int) -> Array:
        """The rows of the design for a variable. One that comes later, and has a gap wherever this has, tells nothing
        of it: leaving it out keeps a sum and its parts from only repeating each other."""
        gaps = self._variables[place].gaps
        used = [n < place or not other.gaps[gaps].all() for n, other in enumerate(self._variables)]
        return np.flatnonzero(np.repeat([True, *used], np.diff([0, len(self._outcome) + 1, *self._ends])))

    @cached_property
    def _chain(self) -> list[list[Array]]:
        """Each imputation's codes of each variable, in the entries of the `whole`."""
        plan, cell, found = self.cases.plan, self.whole.cell, []
        rng = np.random.default_rng([plan.seed, 5])
        codes = [each.codes[cell] for each in self._variables]
        for own in codes:
            own[own == MISSING] = rng.choice(own[own != MISSING], np.count_nonzero(own == MISSING))
        for number in tracked(range(self.imputations), "Imputing"):
            for _ in range(1 if len(self._regressors) == 1 else _SWEEPS_BETWEEN if number else _BURN_IN):
                codes = self._swept(codes, cell, self.resampled(rng), np.zeros(len(cell), dtype=bool), rng)
            found.append([own.astype(np.int32) for own in codes])
        return found

    def resampled(self, rng: np.random.Generator) -> Array:
        """The weights of the `whole` in a Bayesian bootstrap sample."""
        (counts,), (weight,), people = self.whole.counts, self.whole.weight, self.cases.plan.people
        if people is None:
            return weight * (rng.standard_gamma(counts) / counts)
        return weight * rng.standard_exponential(people.max() + 1)[people[self.whole.cell]]

    def imputed(self) -> Iterator[dict[str, Column]]:
        """The predictors in the entries of the `whole`, in each imputation."""
        return map(self._as_columns, self._chain)

    def redrawn(self, cell: Array, weight: Array, held: Array, rng: np.random.Generator) -> dict[str, Column]:
        """The same in any entries. Starting from one imputation, each gap is drawn anew, from regressions that leave
        out the entries marked `held`."""
        entry = self._first_entry[cell] + np.arange(len(cell)) % self._entries[cell]
        start = [own[entry] for own in self._chain[rng.integers(self.imputations)]]
        return self._as_columns(self._swept(start, cell, weight, held, rng))

    def in_replicates(self, folds: Folds) -> list[dict[str, Column]]:
        """Drawn anew under each round's weights, with nothing held out."""
        rng, none = np.random.default_rng(self.cases.plan.seed), np.zeros(len(folds.cell), dtype=bool)
        return [self.redrawn(folds.cell, weight, none, rng) for weight in folds.weight]

    def _as_columns(self, codes: list[Array]) -> dict[str, Column]:
        found = {each.key: (each.levels, own) for each, own in zip(self._variables, codes)}
        return {name: replace(self.cases.columns[name], codes=np.take(*found[name])) for name in self._predictors}

    def _swept(
        self, codes: list[Array], cell: Array, weight: Array, held: Array, rng: np.random.Generator
    ) -> list[Array]:
        codes, outcome = list(codes), self._outcome.take(cell, 1)
        terms = (variable.terms.take(own, 1) for variable, own in zip(self._variables, codes))
        design = np.vstack([np.ones(len(cell)), outcome, *terms])
        weight, yes_no = weight * self.cases.size / weight.sum(), self.cases.outcome.yes_no
        pool = self.cases.plan.group[cell] + 2 * held
        for place, rows in self._regressors.items():
            variable, own = self._variables[place], codes[place]
            measured = ~variable.gaps[cell]
            gaps, donors, learned = np.flatnonzero(~measured), np.flatnonzero(measured & (weight > 0)), measured & ~held
            fit = _linear if variable.is_number else _logistic
            fitted = fit(variable, own, design, rows, weight * (learned if weight @ learned else measured))
            donor = _donors(fitted[0] if yes_no else outcome[0], pool, weight, donors, gaps, rng)
            codes[place] = own = own.copy()
            if variable.is_number:
                points = variable.terms[0]
                drawn = fitted[0, gaps] + points[own[donor]] - fitted[0, donor]
                own[gaps] = np.searchsorted((points[1:] + points[:-1]) / 2, drawn)
            else:
                # The donor's quantile in its own distribution takes the place of a residual.
                below = np.vstack([np.zeros(len(cell)), fitted])
                quantile = rng.uniform(below[own[donor], donor], below[own[donor] + 1, donor])
                own[gaps] = (quantile > fitted[:-1, gaps]).sum(0)
            design[self._ends[place] - len(variable.terms) : self._ends[place], gaps] = variable.terms[:, own[gaps]]
        return codes


def _ridge(terms: int, weight: Array) -> float:
    """Too slight to matter, unless there are nearly as many terms as cases."""
    return max(_RIDGE, terms**2 / float(weight.sum()))


def _linear(variable: _Variable, codes: Array, design: Array, rows: Array, weight: Array) -> Array:
    """(1, entries): the expected value, from some `rows` of the design."""
    weighted, slopes = design * weight, np.zeros((1, len(design)))
    products = (weighted @ design.T)[rows][:, rows] + np.diag(_ridge(len(rows), weight) * (rows > 0))
    slopes[0, rows] = np.linalg.solve(products, (weighted @ variable.terms[0].take(codes))[rows])
    return slopes @ design


def _logistic(variable: _Variable, codes: Array, design: Array, rows: Array, weight: Array) -> Array:
    """(levels, entries): the chance of each level or an earlier one. Each is set against the commonest, which
    estimates the multinomial model (Begg and Gray 1984)."""
    if len(variable.levels) == 1:
        return np.ones((1, len(codes)))
    cases, design = weight > 0, design[rows]
    having = (codes[cases] == np.arange(len(variable.levels))[:, None]) * weight[cases]
    others = np.delete(having, commonest := int(having.sum(1).argmax()), 0)
    against = np.broadcast_to(having[commonest], others.shape)
    slopes = ridged(design[1:, cases].T, others, against, _ridge(len(design), weight))
    odds = np.exp(np.insert(slopes @ design, commonest, 0, 0).clip(-30, 30)).cumsum(0)
    return odds / odds[-1]


def _donors(by: Array, pool: Array, weight: Array, donors: Array, gaps: Array, rng: np.random.Generator) -> Array:
    """For each gap, one of the donors of its `pool` that are nearest `by` some value, in proportion to its weight.

    A pool is the outcome, plus 2 if held out. One that has no donor takes another: with the same outcome, if it can.
    """
    sizes = np.bincount(pool[donors], minlength=4)
    wanted = np.array([next(own ^ step for step in (0, 2, 1, 3) if sizes[own ^ step]) for own in range(4)])[pool[gaps]]
    # Ties keep the donors' order: numpy's quick sort leaves it to the processor, and its stable one is slow.
    by = np.rint((by - by.min()) / (np.ptp(by) + 1e-6) * _STEPS).astype(np.int64)
    keys = (by[donors] + 2 * _STEPS * pool[donors].astype(np.int64)) * len(donors) + np.arange(len(donors))
    (keys, order), sought = np.divmod(np.sort(keys), len(donors)), by[gaps] + 2 * _STEPS * wanted
    ends, reach = sizes.cumsum(), np.ceil(np.sqrt(sizes)).astype(int)[wanted]
    low = np.maximum(np.searchsorted(keys, sought) - reach, (ends - sizes)[wanted])
    high = np.minimum(np.searchsorted(keys, sought, "right") + reach, ends[wanted])
    total = np.append(0, weight[donors[order]].cumsum())
    return donors[order[(np.searchsorted(total, rng.uniform(total[low], total[high])) - 1).clip(low, high - 1)]]


def _helping(cases: Cases, own: Sequence[_Variable], predictors: Collection[Hashable]) -> list[_Variable]:
    """The other columns that go most with a predictor or with its gaps, as mice's `quickpred` chooses them."""
    counts, found = cases.plan.counts, []
    lacking = [each for each in own if each.gaps.any()]
    sought = [(each, each.values, _standard(each.gaps[None] * 1.0, shares(counts))) for each in lacking]
    for key, column in cases.columns.items():
        too_many = not column.numeric and len(column.levels) > _MOST_FURTHER_TERMS
        if key in predictors or too_many or too_few_measured(column, cases, _LEAST_MEASURED_TO_HELP):
            continue
        other = _Variable.of(key, column, counts)
        if any(np.array_equal(other.codes, each.codes) for each in own):
            continue
        known, weighted, merit = counts * ~other.gaps, other.values * counts, 0.0
        for each, values, gaps in sought:
            if known @ each.gaps >= _LEAST_USABLE * (counts @ each.gaps):
                with_values = np.abs(weighted @ values.T).max() / max(known @ ~each.gaps, 1)
                merit = max(merit, with_values, np.abs(weighted @ gaps.T).max() / known.sum())
        found += [(round(merit, 9), other)] if merit >= _LEAST_CORRELATION else []
    room, chosen = min(_MOST_FURTHER_TERMS, min(counts @ ~each.gaps for each in lacking) // _CASES_A_TERM), []
    for _, other in sorted(found, key=lambda each: -each[0]):
        if len(other.terms) <= room:
            chosen.append(other)
            room -= len(other.terms)
    return chosen
