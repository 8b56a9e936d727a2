"""How a judge's cases are held out, and how well a model predicts the ratings of those."""

from collections.abc import Callable
from dataclasses import replace
from itertools import compress
from operator import itemgetter
from statistics import median_low
from typing import NamedTuple

import numpy as np

from decidelang.core.errors import DecideError, check_limit
from decidelang.core.notes import Method
from decidelang.core.progress import tracked
from decidelang.core.vector import Array
from decidelang.core.words import code_listing
from decidelang.engine.folds import orders
from decidelang.judges.panel import BLOCK_SIZE, GANZACH, JudgesAlike, Panel, batches
from decidelang.judges.profiles import Form, Profiles, Specification
from decidelang.judges.validity import correlation_influence
from decidelang.stats.arithmetic import shares
from decidelang.stats.least_squares import (
    Basis,
    Design,
    centred,
    correlation,
    defined_mean,
    products,
    quotient,
    transposed,
    unfitted,
)

MAX_TERMS = 500
MAX_TERM_CELLS = 50_000_000
MAX_REFITTED_CELLS = 1_000_000_000
LEAVE_ONE_OUT, FOLDS = "leave-one-out", "folds"
_AMPLE_A_PARAMETER, _FEW_A_PARAMETER, _MOST_REFITTED = 20, 5, 100_000_000
_PREDICTIONS_A_JUDGE = 100
_FEWEST_SCORED, _SUMS_AT_ONCE = 3, 1_000_000
_NOTHING, _NO_FIT = 1e-11, 1e-12
MODELS_OF_JUDGES = Method(
    "Models of judges",
    "Each model was fitted to each judge by least squares. The cross-validated R correlates its predictions with"
    " ratings that were held out. The communal model adds the other judges' mean residual as a cue. The composite is"
    " the mean rating of each case. Under leave-one-out, predictions were standardised within their own fits, which"
    " removes its bias, for the gains and by default for R. The interval of a mean gain allows for new cases, by the"
    " delta method, and for new judges.",
    (GANZACH,),
)


class Splitting(NamedTuple):
    """Once `settled`, the `method` is "random", "odd-even", "leave-one-out" or, for yes/no answers, "folds".

    Leave-one-out is `unbiased` if each prediction is first made a standard score.
    """

    method: str
    repeats: int = 1
    seed: int = 1
    folds: int = 2
    unbiased: bool = False

    def settled(self, panel: Panel, parameters: int) -> "Splitting":
        """A fit to half the cases predicts worse than the whole policy does, so "auto" takes halves only with ample
        cases, or a panel too large to refit for each case. Only a model too large for halves is treated apart."""
        if self.method == "odd-even":
            _refuse_alternating(panel)
        if self.method != "auto":
            return self
        half, linear = median_size(panel) // 2, int(Design(panel.cases.cues).parameters)
        needed = _AMPLE_A_PARAMETER if _refitted_cells(panel.blocks, linear) < _MOST_REFITTED else _FEW_A_PARAMETER
        method = LEAVE_ONE_OUT if half < max(needed * linear, 1.5 * parameters) else "random"
        return self._replace(method=FOLDS if panel.yes_no else method, unbiased=True)

    def orders(self, cases: int) -> Array:
        """A row for each repeat; its first half is set against the rest."""
        if self.method == "odd-even":
            return np.r_[0:cases:2, 1:cases:2][None]
        return orders(cases, self.repeats, np.random.default_rng([self.seed, cases]))

    def dealt(self, answers: Array) -> tuple[Array, int]:
        """(judges, rounds, cases): the fold of each of these answers, with yes and no dealt evenly; and how many."""
        judges, cases = answers.shape
        folds = {FOLDS: min(self.folds, cases), LEAVE_ONE_OUT: cases}.get(self.method, 2)
        if self.method in ("odd-even", LEAVE_ONE_OUT):
            return np.broadcast_to(np.arange(cases) % folds, (judges, 1, cases)), folds
        orders = self.orders(cases)[: -(-_PREDICTIONS_A_JUDGE // cases) if self.method == FOLDS else None]
        return np.argsort(np.argsort(answers[:, None] + orders / cases * 1e-6)) % folds, folds

    def fewest_cases(self, parameters: int) -> int:
        if self.method in (LEAVE_ONE_OUT, FOLDS):
            return max(parameters + 1, _FEWEST_SCORED)
        return 2 * max(parameters, _FEWEST_SCORED)


def _refitted_cells(blocks: list[JudgesAlike], terms: int) -> int:
    return sum(groups * n * n * (judges + terms) for groups, n, judges in (block.cells.shape for block in blocks))


def check_refits(values: int, model: str, remedy: str) -> None:
    check_limit(values, MAX_REFITTED_CELLS, "values", remedy, f"for leave-one-out, which fits `{model}` anew each time")


def median_size(panel: Panel) -> int:
    return median_low(panel.sizes[panel.sizes > 0].tolist())


def _refuse_alternating(panel: Panel) -> None:
    """Cues that set the odd cases apart from the even ones, far past chance, for a fifth of the judges or more."""
    judges = np.zeros(len(panel.cases.names))
    for block in panel.blocks:
        cases = block.cases.shape[1]
        squared = np.nan_to_num(correlation(panel.cases.cues[block.cases], np.arange(cases)[:, None] % 2.0)) ** 2
        if cases >= 2 * _FEWEST_SCORED:
            judges += ((squared > 0.1) & (squared * (cases - 2) > 16 * (1 - squared))).sum(0) * block.judges.shape[1]
    marked = 5 * judges >= np.count_nonzero(panel.sizes)
    if cues := dict.fromkeys(compress(panel.cases.sources, marked)):
        problem = f"{code_listing(cues)} {'alternates' if len(cues) == 1 else 'alternate'} with the order of the cases"
        remedy = 'Split them at random: `set split "random"`.'
        raise DecideError(f"{problem}, so the odd cases are unlike the even ones.", remedy)


class Correlations:
    """A figure for each judge, NaN where there is none, and the `influence` of each rating on its judge's figure.

    Under plain leave-one-out, `cv_r` is biased downwards, and most for the smallest model. `fair_r` is free of that,
    and models are compared by it. With halves the two are the same.
    """

    def __init__(self, panel: Panel, parameters: int = 1, start: float = np.nan) -> None:
        self.r, self.cv_r, self.fair_r = np.full((3, panel.judges), start)
        self.influence, self.parameters = np.zeros(len(panel.rating)), parameters


class _Rated(NamedTuple):
    """Some of a block: case numbers (batch, n), and ratings and others' residuals (batch, n, judges)."""

    cases: Array
    ratings: Array
    others: Array | None

    def mapped(self, change: Callable[[Array], Array]) -> "_Rated":
        return _Rated._make(None if each is None else change(each) for each in self)

    def folds(self, positions: Array) -> "_Rated":
        """Each row of positions in each group, along one batch axis."""
        return self.mapped(lambda values: values.take(positions, 1).reshape(-1, positions.shape[1], *values.shape[2:]))


class Candidate:
    """A model set up on a panel's cases. `terms` is its features for all of them.

    A communal model takes the other judges' mean residual or, for each of the panel's cells, the `reference` given.
    """

    def __init__(self, specification: Specification, cases: Profiles, reference: Array | None = None) -> None:
        self.specification, self.cases, self.reference = specification, cases, reference
        self.name, self.communal = specification.name, specification.communal
        self.form = specification.form(cases if specification.learns else replace(cases, composite=None))
        width = self.form.features(cases.take(slice(2))).shape[-1]
        check_limit(width, MAX_TERMS, f"terms of `{self.name}`", "Declare fewer cues.")
        check_limit(width * len(cases), MAX_TERM_CELLS, f"terms of `{self.name}` times cases", "Declare fewer cues.")
        self.terms = self.form.features(cases.take(slice(None)))
        self.names = list(self.form.names) or [f"{specification.name}[{term + 1}]" for term in range(width)]
        self.parameters = int(Design(self.terms).parameters) + specification.communal
        self._refits = specification.learns or self.form.rescale is not None

    def others(self, panel: Panel) -> Array | None:
        """The further term that each cell has in a communal model."""
        return panel.others_residual if self.communal and self.reference is None else self.reference

    def terms_learned(self, train: Array, cases: Array) -> Array:
        """Of some cases, under the form that is learned from those in `train`."""
        return self.specification.form(self.cases.take(train, with_composite=True)).features(self.cases.take(cases))

    def holds(self, other: object) -> bool:
        """Whether this model is the other with further terms."""
        if not isinstance(other, Candidate) or other.communal or other.form.rescale or self.form.rescale:
            return False
        return self.parameters > other.parameters and not Design(self.terms).residuals(other.terms).any()

    def scores(self, panel: Panel, splitting: Splitting) -> Correlations:
        scores, others = Correlations(panel, self.parameters), self.others(panel)
        blocks = [block for block in panel.blocks if block.cases.shape[1] >= splitting.fewest_cases(self.parameters)]
        singly = splitting.method == LEAVE_ONE_OUT
        if singly and self._refits:
            check_refits(_refitted_cells(blocks, self.terms.shape[1]), self.name, 'Use halves: `set split "random"`.')
        for block in tracked(blocks, f"Fitting {self.name}"):
            rated = _Rated(block.cases, panel.rating[block.cells], None if others is None else others[block.cells])
            fitted, free = self._predict(rated, rated), unfitted(Design(self.terms[block.cases]).leverage)
            scores.r[block.judges] = correlation(fitted, rated.ratings)
            held_out = rated.ratings - (rated.ratings - fitted) * quotient(1.0, free, 1.0)
            scores.influence[block.cells] = correlation_influence(held_out, rated.ratings)
            cross_validated = self._left_out if singly else self._by_halves
            scores.cv_r[block.judges], scores.fair_r[block.judges] = cross_validated(rated, splitting)
        return scores

    def _by_halves(self, rated: _Rated, splitting: Splitting) -> tuple[Array, Array]:
        (groups, cases, judges), width, by_repeat = rated.ratings.shape, self.terms.shape[1], []
        cells = groups * (cases * (judges + width) if self._refits else (cases + judges) * max(width, 1))
        for dealt in batches(splitting.orders(cases), (BLOCK_SIZE if self._refits else _SUMS_AT_ONCE) // cells):
            if self._refits:
                halves = list(map(rated.folds, np.split(dealt, [(cases + 1) // 2], axis=1)))
                both = [correlation(self._predict(train, test), test.ratings) for train, test in (halves, halves[::-1])]
            else:
                first = np.zeros(dealt.shape)
                np.put_along_axis(first, dealt[:, : (cases + 1) // 2], 1, 1)
                both = list(_across_halves(self.terms[rated.cases], rated.ratings, rated.others, first))
            by_repeat.append(np.mean(both, 0).reshape(groups, -1, judges))
        return (mean := defined_mean(np.concatenate(by_repeat, axis=1), axis=1)), mean

    def _left_out(self, rated: _Rated, splitting: Splitting) -> tuple[Array, Array]:
        """Of each case's prediction from the rest, as it is and as a standard score among that fit's own values."""
        groups, cases, judges = rated.ratings.shape
        if self._refits:
            fits = np.full((3, groups, cases, judges), np.nan)
        else:
            fits = _left_out_fits(Design(self.terms[rated.cases]), rated.ratings, rated.others)
        rest, cells = np.arange(cases - 1), rated.cases.size * (judges + self.terms.shape[1])
        for out in batches(np.flatnonzero(np.isnan(fits[0]).any((0, 2))), BLOCK_SIZE // cells):
            train = rest + (rest >= out[:, None])
            values = self._predict(rated.folds(train), rated.folds(np.column_stack([out, train])))
            _, mean, squares = centred(values[:, 1:])
            fits[:, :, out] = np.reshape([values[:, 0], mean[:, 0], squares], (3, groups, -1, judges))
        plain = correlation(fits[0], rated.ratings)
        fair = np.nan_to_num(correlation(_standard_scores(fits, rated.ratings), rated.ratings))
        # Both err downwards: the plain one where the cues predict little, the other where they predict all.
        return (higher := np.maximum(plain, fair), higher) if splitting.unbiased else (plain, fair)

    def _predict(self, train: _Rated, test: _Rated) -> Array:
        if not self.specification.learns:
            return _regress(self.form, train, test, self.terms.take(train.cases, 0), self.terms.take(test.cases, 0))
        if train.cases.ndim > 1 and not self.specification.batched:
            folds = map(itemgetter, range(len(train.cases)))
            return np.stack([self._predict(train.mapped(fold), test.mapped(fold)) for fold in folds])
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
    columns = (*train.ratings.shape[:-2], train.ratings.shape[-1])

    def flat(values: Array) -> Array:
        return np.moveaxis(values, -2, 0).reshape(values.shape[-2], -1)

    def batched(values: Array) -> Array:
        return np.moveaxis(values.reshape(len(values), *columns), 0, -2)

    rescaled, back = form.rescale(flat(train.ratings))
    return batched(back(flat(design.predict(batched(rescaled), test_terms, own))))


def _across_halves(terms: Array, ratings: Array, own: Array | None, first: Array) -> Array:
    """(2, groups, repeats, judges): each judge's fit on one half against the ratings of the other, from sums alone.

    `terms` is (groups, cases, terms). `ratings` and `own`, a further term for each judge, are (groups, cases, judges).
    `first` (repeats, cases) marks one half. Sums have the halves on their first axis, so `[::-1]` is the other half's.
    """
    (groups, cases, judges), halves = ratings.shape, np.stack([first, 1 - first])[:, None]
    size = halves.sum(-1, keepdims=True)
    mean = (halves @ terms / size)[..., None]
    deviations = np.subtract(transposed(terms)[:, None], mean, order="C")
    deviations *= halves[..., None, :]
    gram = deviations @ transposed(deviations)
    varies = gram.diagonal(0, -2, -1)[..., None] > 1e-24 * cases * mean**2
    to_basis = transposed(Basis(gram * varies * transposed(varies)).to_basis)
    gram = to_basis @ gram[::-1] @ transposed(to_basis)

    def parts(values: Array) -> tuple[Array, Array, Array, Array]:
        """Deviations, each half's total, and the products with its basis in that half and in the other."""
        values = centred(values)[0]
        along = (deviations.reshape(2, groups, -1, cases) @ values).reshape(2, groups, len(first), -1, judges)
        return values, halves @ values, to_basis @ along, to_basis @ along[::-1]

    y, y_total, weights, y_test = parts(ratings)
    squares = halves @ (y * y) - y_total**2 / size
    least, (shared, fitted_squares) = _NOTHING * squares.sum(0), np.zeros((2, *squares.shape))
    if own is not None:
        x, x_total, x_train, x_test = parts(own)
        x_squares, both = halves @ (x * x) - x_total**2 / size, halves @ (x * y) - x_total * y_total / size
        added = x_squares - products(x_train, x_train)
        slope = quotient(both - products(x_train, weights), added * (added > 10 * _NOTHING * x_squares.sum(0)), 0.0)
        weights -= slope[..., None, :] * x_train
        shared, fitted_squares = slope * both[::-1], slope * (slope * x_squares[::-1] + 2 * products(weights, x_test))
    shared, fitted_squares = shared + products(weights, y_test), fitted_squares + products(weights, gram @ weights)
    varies = (squares > least).all(0) & (fitted_squares > least)
    return np.clip(quotient(shared, np.sqrt(np.where(varies, fitted_squares * squares[::-1], 0))), -1, 1)


def left_out_scores(design: Design, targets: Array) -> Array:
    """Each case's prediction from the other cases, as a standard score."""
    return _standard_scores(_left_out_fits(design, targets), targets)


def _left_out_fits(design: Design, targets: Array, own: Array | None = None) -> Array:
    """Without each case in turn: its prediction (NaN if that needs a refit), and the fitted values' mean and sum of
    squares. `own` is a further term for each target."""
    cases = targets.shape[-2]
    residuals, leverage = design.residuals(targets), design.leverage
    if own is not None:
        left, inverse = design.residuals(own), design.own_term(own)[-1]
        residuals = residuals - left * products(left, residuals)[..., None, :] * inverse
        leverage = leverage + left**2 * inverse
    errors = quotient(residuals, unfitted(leverage))
    deviations, mean, squares = centred(targets)
    explained = (squares - products(residuals, residuals))[..., None, :]
    lost = deviations**2 * cases / (cases - 1) - residuals * errors
    return np.stack([targets - errors, mean - deviations / (cases - 1), explained - lost])


def _standard_scores(fits: Array, targets: Array) -> Array:
    """Each prediction from `_left_out_fits` as a standard score among its own fit's values.

    As they are, the predictions correlate negatively with targets that nothing predicts, since a high case leaves a
    low fit behind it. The standard scores do not.
    """
    predictions, mean, squares = fits
    varies = squares > _NO_FIT * centred(targets)[2][..., None, :]
    return quotient(predictions - mean, np.sqrt(np.where(varies, squares, 0)), 0.0)


def within_training(scores: Array, weights: Array, least: float = 0.0) -> tuple[Array, Array]:
    """Each fit's scores as standard scores among the cases that it `weights`, and the factor that this took. A fit
    whose variance is not above the `least` scores every case 0."""
    means = (scores * (weights := shares(weights))).sum(-1, keepdims=True)
    variances = ((scores - means) ** 2 * weights).sum(-1, keepdims=True)
    factor = quotient(1.0, np.sqrt(variances * (variances > least + 1e-20 * means**2)), 0.0)
    return (scores - means) * factor, factor
