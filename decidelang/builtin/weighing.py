"""Rules that weigh the evidence against the costs of errors."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

import numpy as np

from decidelang.accuracy.bayes import chained
from decidelang.accuracy.costs import Costs
from decidelang.accuracy.joint import Joint
from decidelang.accuracy.linear import least_loss_cut, logistic_weights, regression_weights, scores_of, separated
from decidelang.accuracy.patterns import find_patterns
from decidelang.accuracy.strategy import INCONCLUSIVE, Decisions, Fitted
from decidelang.builtin.counting import agreed
from decidelang.core.errors import DecideError, NotApplicable
from decidelang.core.vector import MISSING, TOLERANCE, Array
from decidelang.core.words import as_code, figure
from decidelang.plugin.rule import rule
from decidelang.stats.arithmetic import ratio
from decidelang.stats.logistic import probability

_Chained = tuple[Callable[[Array], Array], Callable[[], Iterator[str]]]
"""What gives the patterns' posteriors, and the likelihood ratios in words."""


def _threshold(costs: Costs, stated: float | None) -> Array:
    if stated is None:
        return costs.threshold[..., None]
    if isinstance(stated, bool) or not isinstance(stated, int | float) or not 0 <= stated <= 1:
        remedy = "Write it as `threshold = .2` or `threshold = 20%`."
        raise DecideError("A threshold is a probability, from 0 to 1.", remedy)
    return np.full((*costs.miss.shape, 1), float(stated))


def _complete(train: Joint, name: str) -> Joint:
    table = train.complete()
    if not (table.present.any() and table.absent.any()):
        problem = f"`{name}` learns from rows with no missing result, and one of the two groups has none."
        raise NotApplicable(problem, "Leave out the tests that are mostly missing.")
    return table


def _by_score(weights: Array, sizes: Sequence[int], passes: Callable[[Array], Array]) -> Callable[[Array], Array]:
    """Decide by an intercept and a weight for each of the `steps`, where missing results could not change the call."""

    def decide(patterns: Array) -> Array:
        slopes, gaps = weights[..., 1:], (patterns == MISSING).T
        known = scores_of(weights, patterns, sizes)
        if not gaps.any():
            return passes(known)
        by_test = [own.cumsum(-1) for own in np.split(slopes, np.subtract(sizes, 1).cumsum()[:-1], axis=-1)]
        least, most = (np.stack([end(own, axis=-1, initial=0) for own in by_test], -1) for end in (np.min, np.max))
        return agreed(passes(known + least @ gaps), passes(known + most @ gaps))

    return decide


def _formula(weights: Array, table: Joint) -> str:
    names = []
    for test in table.tests:
        name, grades = as_code(test), table.grades.get(test)
        names += [f"({name} {grades.at_least(grade)})" for grade in range(1, len(grades))] if grades else [name]
    terms = [f"{'-' if w < 0 else '+'} {figure(abs(w), 4)} * {name}" for w, name in zip(weights[1:].round(9), names)]
    return " ".join([figure(round(weights[0], 9), 4), *terms])


def _whatever(positive: bool) -> str:
    return f"{'positive' if positive else 'negative'} whatever the results"


@rule(batched=True, handles_missing=True, graded=True, example="combine bayes(threshold = .2) A B C")
def bayes(train: Joint, costs: Costs, threshold: float | None = None) -> Fitted:
    """Positive when chained Bayes, which treats the tests as independent, passes the threshold.

    The threshold is false_alarm / (false_alarm + miss) unless given. A missing result is skipped. On data, a rate of
    0 or 1 is moved in by half a case, so that no single test can overrule all the others. Each grade has its own ratio.
    """
    limit, (posterior, ratios) = _threshold(costs, threshold), (_by_grade if train.grades else _by_result)(train)

    def decide(patterns: Array) -> Array:
        return np.where((patterns == MISSING).all(1), np.int8(INCONCLUSIVE), posterior(patterns) > limit + TOLERANCE)

    def describe() -> str:
        odds = figure(float(train.base_rate / (1 - train.base_rate)), 4)
        how = f"multiply the odds {odds} by each result's likelihood ratio ({', '.join(ratios())})"
        return f"{how}; positive when odds / (1 + odds) is above {figure(limit.item(), 4)}"

    return Fitted(decide, describe)


def _by_result(train: Joint) -> _Chained:
    sens, spec = train.sens, train.spec
    if train.cases is not None:
        margin = 0.5 / (train.pattern_cases @ (train.patterns != MISSING) + 1)
        sens = np.where((sens == 0) | (sens == 1), np.abs(sens - margin[..., 0, :]), sens)
        spec = np.where((spec == 0) | (spec == 1), np.abs(spec - margin[..., 1, :]), spec)
    useless = np.isnan(sens + spec)
    sens, spec = np.where(useless, 0.5, sens), np.where(useless, 0.5, spec)

    def ratios() -> Iterator[str]:
        both = np.nan_to_num([ratio(sens, 1 - spec), ratio(1 - sens, spec)], nan=1, posinf=np.inf)
        for test, up, down in zip(map(as_code, train.tests), *both):
            yield f"{test}+ {figure(up)}, {test}- {figure(down)}"

    return partial(chained, train.base_rate, sens, spec), ratios


def _by_grade(train: Joint) -> _Chained:
    chances = [_chances(train, test) for test in train.tests]

    def ratios() -> Iterator[str]:
        for test, (present, absent) in zip(train.tests, chances):
            grades, values = train.grades.get(test), np.where(absent > 0, ratio(present, absent), np.inf)
            results = [f" {grades.span(grade, grade)}" for grade in range(len(grades))] if grades else "-+"
            yield from (f"{as_code(test)}{result}: {figure(value)}" for result, value in zip(results, values))

    return partial(train.chained, chances), ratios


def _chances(train: Joint, test: str) -> Array:
    """Each result's chance in each group. A result that nobody had tells nothing."""
    seen = train.by_result(test)
    chances = ratio(seen, seen.sum(-1, keepdims=True))
    if train.cases is not None:
        cases = np.moveaxis(train.pattern_cases @ train.shows(test).any(1), -1, 0)[..., None]
        halves = ((chances == 0) & seen.any(0)) * 0.5 / (cases + 1)
        chances = chances * (1 - halves.sum(-1, keepdims=True)) + halves
    return np.where(seen.any(0) & ~np.isnan(chances).any(0), chances, 1.0)


@rule(batched=True, handles_missing=True, example="combine tally A B C")
def tally(train: Joint, costs: Costs) -> Fitted:
    """Positive when the count of positive tests reaches the cut with the least expected loss."""
    table, tests = _complete(train, "tally"), len(train.tests)
    below, cut = least_loss_cut(table.patterns.sum(1), table, costs)
    cut = np.where(np.isneginf(below), 0, cut)

    def describe() -> str:
        return f"positive when at least {cut:.0f} of the {tests} tests are" if 0 < cut <= tests else _whatever(not cut)

    decide = _by_score(np.minimum(np.arange(tests + 1.0), 1), table.sizes, lambda count: count >= cut[..., None])
    return Fitted(decide, describe, from_complete_cases=True)


@rule(batched=True, handles_missing=True, example="combine regression A B C")
def regression(train: Joint, costs: Costs) -> Fitted:
    """Positive when the least-squares score reaches the cut with the least expected loss."""
    table = _complete(train, "regression")
    weights = regression_weights(table)
    below, above = least_loss_cut(scores_of(weights, table.patterns, table.sizes), table, costs)
    cut = np.where(np.isposinf(above), 0, below) / 2 + above / 2

    def describe() -> str:
        if not np.isfinite(cut):
            return _whatever(bool(cut < 0))
        return f"positive when {_formula(weights, train)} >= {figure(float(cut), 4)} (a positive test counts 1)"

    decide = _by_score(weights, table.sizes, lambda score: score >= cut[..., None])
    return Fitted(decide, describe, from_complete_cases=True)


@rule(batched=True, handles_missing=True, graded=True, example="combine logistic A B C")
def logistic(train: Joint, costs: Costs, threshold: float | None = None) -> Fitted:
    """Positive when the logistic model's probability passes the threshold.

    The threshold is false_alarm / (false_alarm + miss) unless given. A tiny fixed ridge keeps the weights finite.
    Each grade has its own weight.
    """
    limit, table = _threshold(costs, threshold), _complete(train, "logistic")
    weights, notes = logistic_weights(table), []
    if weights.ndim == 1 and separated(table, weights):
        met = "`logistic` met separation: some results occur in one group only"
        notes.append(f'{met}, so its weights for them mean only "very large". Its decisions still stand.')

    def describe() -> str:
        score = f"score = {_formula(weights, train)} (a positive test counts 1)"
        return f"{score}; positive when 1 / (1 + exp(-score)) is above {figure(limit.item(), 4)}"

    decide = _by_score(weights, table.sizes, lambda score: probability(score) > limit + TOLERANCE)
    return Fitted(decide, describe, notes, from_complete_cases=True)


@rule(batched=True, graded=True, example="combine optimal A B C")
def optimal(train: Joint, costs: Costs, threshold: float | None = None) -> Fitted:
    """Positive when the pattern's own posterior passes the threshold: with exact figures, no yes/no rule does better.

    On a pattern that it has never seen it follows `logistic`.
    """
    limit, seen = _threshold(costs, threshold), _complete(train, "optimal").posterior

    def decide(patterns: Array) -> Array:
        place = find_patterns(patterns, train.patterns)
        posterior = np.where(place < 0, np.nan, seen[..., place])
        unseen = np.isnan(posterior)
        if unseen.any():
            scores = scores_of(logistic_weights(train), patterns, train.sizes)
            posterior = np.where(unseen, probability(scores), posterior)
        return posterior > limit + TOLERANCE

    return Fitted(decide)


@rule(batched=True, handles_missing=True, example="combine modal")
def modal(train: Joint, costs: Costs) -> Fitted:
    """Bet the base rate: give no test, and call everyone positive or everyone negative, whichever costs less."""
    positive = train.base_rate > costs.threshold + TOLERANCE

    def decide(patterns: Array) -> Decisions:
        return Decisions(np.repeat(positive[..., None], len(patterns), -1), np.zeros(patterns.shape, dtype=bool))

    return Fitted(decide, lambda: f"{_whatever(bool(positive))}, so no test is given")
