"""A score of small whole numbers, to add up at a bedside."""

import math
from itertools import pairwise

import numpy as np

from decidelang.accuracy.formulas.examples import Band, Derived, Examples, Score, Term, weighted_sum
from decidelang.builtin.methods import CLINIC, needs_spare_cases
from decidelang.core.errors import DecideError, NotApplicable
from decidelang.core.vector import Array
from decidelang.core.words import counted
from decidelang.plugin.method import method
from decidelang.stats.least_squares import least_squares
from decidelang.stats.subsets import best_sum, best_terms

_MOST_POINTS, _MOST_BANDS, _MULTIPLIERS = 100, 10, 20


@method(counts=True, example=CLINIC + "formula points marker score sex")
def points(train: Examples, most: int = 5, bands: int = 4, items: int | None = None) -> Score:
    """Small whole-number points for bands of each predictor, to add up, with the risk at each total.

    A number is cut at round values into `bands` of about equal size. Each band stands for its mean in a regression,
    so points rise or fall steadily. The strongest predictor gets from 0 to `most` points, and the rest in proportion.
    With `items`, only so many of the predictors are kept: those that do best together.
    """
    for name, value, least, limit in (("most", most, 1, _MOST_POINTS), ("bands", bands, 2, _MOST_BANDS)):
        if type(value) is not int or not least <= value <= limit:
            problem = f"`{name}` must be a whole number from {least} to {limit}."
            raise DecideError(problem, "Write it as `points(most = 5, bands = 4)`.")
    _check_items(train, items, "points")
    edges = [_edges(column, train.weight, bands) for column in train.values.T]
    band = [np.searchsorted(own, column, side="right") for own, column in zip(edges, train.values.T)]
    means = [np.bincount(at, train.weight * x) / np.bincount(at, train.weight) for at, x in zip(band, train.values.T)]
    banded = np.column_stack([mean[at] for mean, at in zip(means, band)])
    if items is None:
        needs_spare_cases(train, "points")
        informative = least_squares(train.values, train.aim, train.weight)[1][1:]
    else:
        informative = best_terms(banded, train.aim, train.weight, train.yes_no, [*train.predictors.values()], items)
    banded, slopes = banded[:, informative], np.zeros(len(informative))
    slopes[informative] = train.regression(banded)[0][1:]
    effects = {
        source: np.concatenate([[0.0], *(slopes[term] * (means[term][1:] - means[term][0]) for term in own)])
        for source, own in train.predictors.items()
    }
    unit = max(np.ptp(effect) for effect in effects.values()) / most
    if not unit > 1e-12 * train.aim.std():
        return _score(train, edges, {source: 0 * effect for source, effect in effects.items()})
    if items is not None:
        return _score(train, edges, _best_rounding(train, band, effects, unit, most))
    return _score(train, edges, {source: np.round((x - x.min()) / unit + 1e-9) for source, x in effects.items()})


def _best_rounding(
    train: Examples, band: list[Array], effects: dict[str, Array], unit: float, most: int
) -> dict[str, Array]:
    """Of several multipliers, the one whose whole numbers stay nearest to the weights. No chosen item rounds to 0."""
    chosen = {source: effect - effect.min() for source, effect in effects.items() if np.ptp(effect) > 1e-9 * unit}
    units, exact, totals, rounded = unit * most / np.linspace(most + 0.49, (most + 1) / 2, _MULTIPLIERS), 0.0, 0.0, {}
    for source, effect in chosen.items():
        rounded[source] = np.maximum(np.round(effect / units[:, None]), effect == effect.max())
        own = train.predictors[source]
        starts = np.cumsum([0, *(band[term].max() for term in own)])
        place = sum((band[term] + start) * (band[term] > 0) for term, start in zip(own, starts))
        exact, totals = exact + effect[place], totals + rounded[source][:, place]
    covariance = np.cov(exact, totals, aweights=train.weight, ddof=0)
    best = np.argmax((covariance[0, 1:] / np.sqrt(np.diagonal(covariance)[1:].clip(1e-300))).round(9))
    return {source: rounded[source][best] if source in chosen else 0 * effect for source, effect in effects.items()}


@method(counts=True, example=CLINIC + "formula short(items = 1) marker score")
def short(train: Examples, items: int | None = None) -> Score:
    """The sum of a questionnaire's items as they are: of all, or of so many `items` as do best together."""
    _check_items(train, items, "short")
    if text := next((term.source for term in train.terms if term.name != term.source), None):
        problem = f"`{text}` holds categories, which cannot be added up."
        raise NotApplicable(problem, "Give them an order with `ordered`.")
    used = best_sum(train.values, train.aim, train.weight, items or len(train.terms))
    return weighted_sum(np.append(0.0, used), used=used, is_total=True)


def _check_items(train: Examples, items: int | None, name: str) -> None:
    if items is not None and (type(items) is not int or items < 1):
        raise DecideError("`items` must be a whole number, 1 or more.", f"Write it as `{name}(items = 4)`.")
    if items is not None and items > len(train.predictors):
        problem = f"`{name}` cannot choose {items:,} items from {counted(len(train.predictors), 'predictor')}."
        raise DecideError(problem, "Ask for fewer, or name more predictors.")


def _score(train: Examples, edges: list[Array], awarded: dict[str, Array]) -> Score:
    """`awarded` has the points of each predictor's lowest band or first category, and then those from each edge."""
    steps: list[tuple[int, float, float]] = []
    table: list[Band] = []
    for source, own in train.predictors.items():
        given, cuts = awarded[source], [(term, float(edge)) for term in own for edge in edges[term]]
        rises = np.diff(given) if len(own) == 1 else given[1:] - given[0]
        steps += [(term, edge, rise) for (term, edge), rise in zip(cuts, rises) if rise]
        if len(own) > 1 and rises.any():
            words = [train.terms[own[0]].word(0), *(train.terms[term].word(1) for term, _ in cuts)]
            table += [Band(source, word, int(each)) for word, each in zip(words, given)]
        elif rises.any():
            words = _bands_in_words(train.terms[own[0]], train.values[:, own[0]], edges[own[0]][rises != 0].tolist())
            table += [Band(source, word, int(each)) for word, each in zip(words, given[np.append(True, rises != 0)])]
    read, from_edge = [term for term, _, _ in steps], np.array([edge for _, edge, _ in steps])
    terms = tuple(_step(train.terms[term], edge) for term, edge, _ in steps)
    weights = np.array([sum(given[0] for given in awarded.values()), *(rise for _, _, rise in steps)])
    used = np.array([awarded[term.source].any() for term in train.terms])
    return weighted_sum(weights, Derived(terms, lambda values: values[:, read] >= from_edge), used=used, bands=table)


def _step(term: Term, edge: float) -> Term:
    two_words = bool(term.words) and not term.operand
    return Term(term.name if two_words else f"{term.name} >= {term.word(edge)}", term.source, term.at_least(edge))


def _bands_in_words(term: Term, values: Array, edges: list[float]) -> list[str]:
    if term.words and not term.operand:
        return [word for _, word in term.words]
    if not term.words and np.isin(values, (0, 1)).all():
        return ["0", "1"]
    words = [term.word(edge) for edge in edges]
    closed = [f"under {words[0]}", *(f"{low} to under {high}" for low, high in pairwise(words))]
    grades = [[word for at, word in term.words if low <= at < high] for low, high in pairwise([-np.inf, *edges])]
    return [*(own[0] if len(own) == 1 else span for own, span in zip(grades, closed)), f"{words[-1]} or more"]


def _edges(values: Array, weight: Array, bands: int) -> Array:
    """Where each band but the lowest starts. Every band has some of the cases."""
    distinct, place = np.unique(values, return_inverse=True)
    if len(distinct) <= bands + 1:
        windows = list(pairwise(distinct))
    else:
        through = np.bincount(place, weight).cumsum() / weight.sum()
        wanted = np.arange(1, bands)[:, None] / bands + np.array([-0.2, 0.2]) / bands
        low, high = np.searchsorted(through, wanted - 1e-9).T
        low = low.clip(max=len(distinct) - 2)
        windows = list(zip(distinct[low], distinct[np.maximum(high, low + 1)]))
    edges = np.array([_roundest(float(low), float(high)) for low, high in windows])
    return edges[np.unique(np.searchsorted(distinct, edges), return_index=True)[1]]


def _roundest(low: float, high: float) -> float:
    """The roundest number above `low` and no higher than `high`; a whole one if both are."""
    for digits in range(-math.floor(math.log10(max(abs(low), abs(high)))) - 1, 320):
        for step in (10.0**-digits, 10.0**-digits / 2):
            middle = round((low / 2 + high / 2) / step)
            for multiple in (middle, middle + 1, middle - 1):
                if low < (candidate := round(multiple * step, digits + 1)) <= high:
                    return candidate + 0.0
    return high
