"""How well a model predicts each judge's ratings, on the cases it was fitted to and on cases held out."""

from collections.abc import Iterator
from dataclasses import replace
from statistics import median_low
from typing import NamedTuple

import numpy as np

from decidelang.core.errors import DecideError
from decidelang.core.progress import tracked
from decidelang.core.vector import Array
from decidelang.judges.cases import Cases, Form, Rescaling, Specification
from decidelang.judges.panel import BLOCK_SIZE, JudgesAlike, Panel
from decidelang.stats.least_squares import Design, centred, correlation, defined_mean, products, quotient, unfitted

LEAVE_ONE_OUT = "leave-one-out"
CASES_A_PARAMETER = 5
MAX_TERMS = 500
MAX_TERM_CELLS = 50_000_000
MAX_REFITTED_CELLS = 1_000_000_000
_FEWEST_SCORED = 3
_NO_FIT = 1e-12


class Splitting(NamedTuple):
    """`method` is "random", "odd-even" or "leave-one-out". A judge's splits depend only on how many cases there are."""

    method: str
    repeats: int = 1
    seed: int = 1

    def orders(self, cases: int) -> Array:
        """A row for each repeat; its first half is set against the rest."""
        if self.method == "odd-even":
            return np.r_[0:cases:2, 1:cases:2][None]
        return np.random.default_rng([self.seed, cases]).permuted(np.tile(np.arange(cases), (self.repeats, 1)), axis=1)

    def fewest_cases(self, parameters: int) -> int:
        if self.method == LEAVE_ONE_OUT:
            return max(parameters + 1, _FEWEST_SCORED)
        return 2 * max(parameters, _FEWEST_SCORED)


def automatic_method(panel: Panel, parameters: int) -> str:
    """Halves, unless they would leave the median judge too few training cases for the largest model."""
    return LEAVE_ONE_OUT if median_size(panel) // 2 < CASES_A_PARAMETER * parameters else "random"


def median_size(panel: Panel) -> int:
    return median_low(panel.sizes[panel.sizes > 0].tolist())


class Scores(NamedTuple):
    """A figure for each judge, NaN where there is none.

    Under leave-one-out, `cv_r` is biased downwards, and most for the smallest model. `fair_r` is free of that: it
    takes each prediction as a standard score among its own fit's values. With halves the two are the same.
    """

    r: Array
    cv_r: Array
    fair_r: Array

    @staticmethod
    def missing(judges: int) -> "Scores":
        return Scores(*np.full((3, judges), np.nan))


class _Rated(NamedTuple):
    """Some of a block: case numbers (batch, n), and ratings and others' residuals (batch, n, judges)."""

    cases: Array
    ratings: Array
    others: Array | None

    def folds(self, positions: Array) -> "_Rated":
        """Each row of positions in each group, along one batch axis."""

        def taken(values: Array) -> Array:
            return values.take(positions, 1).reshape(-1, positions.shape[1], *values.shape[2:])

        return _Rated(taken(self.cases), taken(self.ratings), None if self.others is None else taken(self.others))

    def one(self, fold: int) -> "_Rated":
        return _Rated(self.cases[fold], self.ratings[fold], None if self.others is None else self.others[fold])


class Candidate:
    """A model set up on a panel's cases. `terms` is its features for all of them."""

    def __init__(self, specification: Specification, cases: Cases) -> None:
        self.specification, self.cases = specification, cases
        self.form = specification.form(cases if specification.learns else replace(cases, composite=None))
        width = self.form.features(cases.take(slice(2))).shape[-1]
        if width > MAX_TERMS or width * len(cases) > MAX_TERM_CELLS:
            raise DecideError(
                f"`{specification.name}` has {width:,} terms for {len(cases):,} cases; the limits are {MAX_TERMS} terms"
                f" and {MAX_TERM_CELLS:,} terms times cases.",
                "Declare fewer cues.",
            )
        self.terms = self.form.features(cases.take(slice(None)))
        self.names = list(self.form.names) or [f"{specification.name}[{term + 1}]" for term in range(width)]
        self.parameters = int(Design(self.terms).parameters) + specification.communal

    @property
    def _refits(self) -> bool:
        return self.specification.learns or self.form.rescale is not None

    def scores(self, panel: Panel, splitting: Splitting) -> Scores:
        scores = Scores.missing(panel.judges)
        blocks = [block for block in panel.blocks if block.cases.shape[1] >= splitting.fewest_cases(self.parameters)]
        if splitting.method == LEAVE_ONE_OUT and self._refits:
            self._check_refits(blocks)
        for block in tracked(blocks, f"Fitting {self.specification.name}"):
            others = panel.others_residual[block.cells] if self.specification.communal else None
            rated = _Rated(block.cases, panel.rating[block.cells], others)
            every = rated.folds(np.arange(block.cases.shape[1])[None])
            scores.r[block.judges] = correlation(self._predict(every, every), rated.ratings)
            if splitting.method == LEAVE_ONE_OUT:
                predictions, standard = self._left_out(rated)
                scores.cv_r[block.judges] = correlation(predictions, rated.ratings)
                scores.fair_r[block.judges] = np.nan_to_num(correlation(standard, rated.ratings))
            else:
                scores.cv_r[block.judges] = scores.fair_r[block.judges] = self._by_halves(rated, splitting)
        return scores

    def _check_refits(self, blocks: list[JudgesAlike]) -> None:
        width = self.terms.shape[1]
        work = sum(groups * n * n * (judges + width) for groups, n, judges in (block.cells.shape for block in blocks))
        if work > MAX_REFITTED_CELLS:
            raise DecideError(
                f"Leave-one-out would fit `{self.specification.name}` anew for every case, which is past the limit of"
                f" {MAX_REFITTED_CELLS:,} values.",
                'Use halves: `set split "random"`.',
            )

    def _by_halves(self, rated: _Rated, splitting: Splitting) -> Array:
        groups, cases, judges = rated.ratings.shape
        by_repeat = []
        for orders in self._chunks(rated, splitting.orders(cases)):
            first, second = map(rated.folds, np.split(orders, [(cases + 1) // 2], axis=1))
            forward = correlation(self._predict(first, second), second.ratings)
            backward = correlation(self._predict(second, first), first.ratings)
            by_repeat.append(((forward + backward) / 2).reshape(groups, -1, judges))
        return defined_mean(np.concatenate(by_repeat, axis=1), axis=1)

    def _left_out(self, rated: _Rated) -> tuple[Array, Array]:
        """Each case's prediction from the rest, as it is and as a standard score among that fit's own values."""
        groups, cases, judges = rated.ratings.shape
        found = np.full((3, groups, cases, judges), np.nan) if self._refits else self._from_leverage(rated)
        rest = np.arange(cases - 1)
        for out in self._chunks(rated, np.flatnonzero(np.isnan(found[0]).any((0, 2)))):
            train = rest + (rest >= out[:, None])
            values = self._predict(rated.folds(train), rated.folds(np.column_stack([out, train])))
            _, mean, squares = centred(values[:, 1:])
            found[:, :, out] = np.reshape([values[:, 0], mean[:, 0], squares], (3, groups, -1, judges))
        predictions, mean, squares = found
        varies = squares > _NO_FIT * centred(rated.ratings)[2][:, None]
        return predictions, quotient(predictions - mean, np.sqrt(np.where(varies, squares, 0)), 0.0)

    def _from_leverage(self, rated: _Rated) -> Array:
        """Without each case in turn: its prediction (NaN if that needs a refit), and the fitted values' mean and sum
        of squares."""
        design, cases = Design(self.terms[rated.cases]), rated.cases.shape[1]
        residuals, leverage = design.residuals(rated.ratings), design.leverage
        if rated.others is not None:
            left, inverse = design.residuals(rated.others), design.own_term(rated.others)[-1]
            residuals = residuals - left * products(left, residuals)[..., None, :] * inverse
            leverage = leverage + left**2 * inverse
        errors = quotient(residuals, unfitted(leverage))
        deviations, mean, squares = centred(rated.ratings)
        explained = (squares - products(residuals, residuals))[:, None]
        lost = deviations**2 * cases / (cases - 1) - residuals * errors
        return np.stack([rated.ratings - errors, mean - deviations / (cases - 1), explained - lost])

    def _chunks(self, rated: _Rated, folds: Array) -> Iterator[Array]:
        most = max(BLOCK_SIZE // (rated.ratings.size + rated.cases.size * self.terms.shape[1]), 1)
        return (folds[first : first + most] for first in range(0, len(folds), most))

    def _predict(self, train: _Rated, test: _Rated) -> Array:
        if not self.specification.learns:
            return _regress(self.form, train, test, self.terms.take(train.cases, 0), self.terms.take(test.cases, 0))
        if self.specification.batched:
            return self._learn(train, test)
        return np.stack([self._learn(train.one(fold), test.one(fold)) for fold in range(len(train.cases))])

    def _learn(self, train: _Rated, test: _Rated) -> Array:
        known = self.cases.take(train.cases, with_composite=True)
        form = self.specification.form(known)
        terms = form.features(replace(known, composite=None)), form.features(self.cases.take(test.cases))
        return _regress(form, train, test, *terms)


def _regress(form: Form, train: _Rated, test: _Rated, train_terms: Array, test_terms: Array) -> Array:
    """Predictions for the test cases, whose ratings are not read."""
    design = Design(train_terms)
    own = None if train.others is None or test.others is None else (train.others, test.others)
    if form.rescale is None:
        return design.predict(train.ratings, test_terms, own)
    return _on_another_scale(form.rescale, design, train.ratings, test_terms, own)


def _on_another_scale(
    rescale: Rescaling, design: Design, ratings: Array, terms: Array, own: tuple[Array, Array] | None
) -> Array:
    columns = (*ratings.shape[:-2], ratings.shape[-1])

    def flat(values: Array) -> Array:
        return np.moveaxis(values, -2, 0).reshape(values.shape[-2], -1)

    def batched(values: Array) -> Array:
        return np.moveaxis(values.reshape(len(values), *columns), 0, -2)

    rescaled, back = rescale(flat(ratings))
    return batched(back(flat(design.predict(batched(rescaled), terms, own))))
