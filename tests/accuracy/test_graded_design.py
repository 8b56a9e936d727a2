"""Designs on graded tests, against a list of every design there is."""

from functools import cache
from itertools import combinations, pairwise, product

import numpy as np
import pytest

from decidelang.accuracy.costs import Costs
from decidelang.accuracy.design import listing
from decidelang.accuracy.design.find import find
from decidelang.accuracy.design.frontier import every_step
from decidelang.accuracy.design.goal import Goal
from decidelang.accuracy.design.lattice import from_rows, runs_of, totals
from decidelang.accuracy.design.problem import Problem
from decidelang.accuracy.design.targets import cheapest
from decidelang.accuracy.joint import Joint
from decidelang.engine.grades import Grades
from tests.accuracy.test_design import losses, scored, shortfalls

SIZES = [(3,), (5,), (3, 2), (2, 4), (3, 3), (2, 3, 2)]


def graded(seed, sizes, cases=None):
    """Correlated tests whose higher grades mostly speak for the target; with `cases`, a study of that many a group."""
    rng, patterns = np.random.default_rng(seed), np.array(list(product(*map(range, sizes))), dtype=np.int8)
    lean = (patterns / (np.array(sizes) - 1)) @ rng.uniform(0.8, 2, len(sizes))
    groups = np.exp([lean, -lean]) * rng.gamma(4, size=(2, len(patterns)))
    groups /= groups.sum(1, keepdims=True)
    groups = np.array([rng.multinomial(cases, group) / cases for group in groups]) if cases else groups
    tests = tuple("ABC"[: len(sizes)])
    grades = {test: Grades.of_numbers(list(map(float, range(size)))) for test, size in zip(tests, sizes) if size > 2}
    counted = np.full((1, 2), cases) if cases else None
    joint = Joint(tests, patterns, groups[:1], groups[1:], rng.uniform(0.2, 0.6, 1), counted, grades=grades)
    errors = [rng.uniform(*limits, 1) for limits in ((100, 900), (100, 900), (20, 100))]
    return joint, Costs(*errors, rng.integers(1, 20, (1, len(sizes))) * 1.0)


def every_design(joint, costs, abstains, fewest=0):
    """Rows: tp, fn, undecided with the target, fp, tn, undecided without, cost, tests, and the manual's hurdles."""
    cases = joint.pattern_cases[0] if fewest else np.ones((2, len(joint.patterns)))
    amounts, prices = np.array([joint.with_target[0], joint.without_target[0]]), [costs.miss[0], costs.false_alarm[0]]

    def error(rows):
        return np.sqrt(((amounts @ rows * prices) ** 2 / np.maximum(cases @ rows, 1)).sum())

    def ways(size):
        counts = range(1, size) if fewest else [size - 1]
        return [pairwise((0, *cuts, size)) for count in counts for cuts in combinations(range(1, size), count)]

    @cache
    def designs(rows, given):
        ill, well = amounts @ rows
        found = [(np.eye(9)[:3] * ill + np.eye(9)[3:6] * well)[: 2 + abstains]]
        for test in set(range(len(joint.tests))) - given:
            for way in ways(joint.sizes[test]):
                parts = [rows & np.isin(joint.patterns[:, test], range(*run)) for run in way]
                if min(cases.sum(0) @ part for part in parts) < fewest - 0.5:
                    continue
                hurdle = sum(sorted(map(error, parts))[:-1]) / 2 if fewest else 0
                sums = np.array([[0] * 6 + [costs.tests[0, test] * (ill + well), ill + well, hurdle]])
                for part in parts:
                    sums = (sums[:, None] + designs(tuple(part), given | {test})).reshape(-1, 9)
                found.append(sums)
        found = np.concatenate(found).round(13)
        found = found[np.argsort(found[:, 6], kind="stable")]
        alike = found[:, [0, 1, 3, 4, 8]] @ np.sqrt([2, 3, 5, 7, 11])
        return found[np.unique(alike.round(11), return_index=True)[1]]

    return designs((True,) * len(joint.patterns), frozenset()).T


@pytest.mark.parametrize(("seed", "sizes"), list(product(range(2), SIZES)))
def test_the_least_loss_plus_cost_and_the_frontier(seed, sizes):
    joint, costs = graded(seed, sizes)
    abstains = len(sizes) < 3
    designs, goal = every_design(joint, costs, abstains), Goal(inconclusive=None if abstains else 0)
    got, loss = scored(find(joint, costs, goal), joint, costs), losses(designs, costs)
    assert got["loss"] + got["cost"] == pytest.approx((loss + designs[6]).min())
    steps = every_step(Problem(joint, costs, goal)).figures(joint.base_rate, costs)
    for budget in np.linspace(0, costs.tests.sum(), 20) + 1e-6:
        assert steps["loss"][steps["cost"] <= budget].min() == pytest.approx(loss[designs[6] <= budget].min())


@pytest.mark.parametrize(("seed", "sizes"), list(product(range(3), SIZES[:-1])))
def test_on_data_neighbouring_grades_share_a_branch(seed, sizes):
    joint, costs = graded(seed, sizes, cases=60)
    designs = every_design(joint, costs, False, fewest=10)
    best = designs[:, np.argmin(losses(designs, costs) + designs[6] + designs[8])]
    got = scored(find(joint, costs, Goal(inconclusive=0)), joint, costs)
    assert [got["loss"], got["cost"]] == pytest.approx([losses(best, costs)[0], best[6]])


@pytest.mark.parametrize(("seed", "sizes"), list(enumerate(SIZES)))
@pytest.mark.parametrize("search", ["on data", "listing", "sifting", "program"])
def test_the_cheapest_that_meets_targets_or_comes_nearest(seed, sizes, search, monkeypatch):
    monkeypatch.setattr(listing, "MOST_DESIGNS", 0 if search == "program" else listing.MOST_DESIGNS)
    joint, costs = graded(seed, sizes, cases=60 if search == "on data" else None)
    goal = Goal((("sens", 0.8), ("spec", 0.7)), 0.1 if seed % 3 == 1 else None)
    designs = every_design(joint, costs, bool(goal.inconclusive), fewest=10 * (search == "on data"))
    designs = designs[:, designs[2] + designs[5] <= (goal.inconclusive or 0) + 1e-9]
    short = shortfalls(designs, goal.targets)
    plan = cheapest(Problem(joint, costs, goal)) if search in ("sifting", "program") else find(joint, costs, goal)
    got = scored(plan, joint, costs)
    assert max(0, 0.8 - got["sens"], 0.7 - got["spec"]) == pytest.approx(short.min(), abs=1e-9)
    assert got["cost"] == pytest.approx(designs[6, short <= short.min() + 1e-9].min())


def test_both_ways_of_adding_up_states_agree_with_grades_and_gaps():
    rng, sizes = np.random.default_rng(0), (3, 2, 4)
    patterns, amounts = rng.integers(-1, sizes, (300, 3)).astype(np.int8), rng.random((2, 1, 300))
    tests = [runs_of(size, True) for size in sizes]
    shows = np.vstack([test.holding(results) for test, results in zip(tests, patterns.T)])
    for cube, by_rows in zip(totals(patterns, amounts, tests, 3)[1:], from_rows(shows, amounts[0, 0], tests, 3)[1:]):
        assert cube[0, :-1, 0] == pytest.approx(by_rows)


@pytest.mark.parametrize(("seed", "sizes"), list(product(range(3), [(3, 2), (2, 4)])))
def test_on_data_a_cap_keeps_the_hurdles(seed, sizes):
    joint, costs = graded(seed, sizes, cases=60)
    designs = every_design(joint, costs, True, fewest=10)
    designs = designs[:, designs[2] + designs[5] <= 0.2]
    best = designs[:, np.argmin(losses(designs, costs) + designs[6] + designs[8])]
    got = scored(find(joint, costs, Goal(inconclusive=0.2)), joint, costs)
    assert [got["loss"], got["cost"]] == pytest.approx([losses(best, costs)[0], best[6]])
