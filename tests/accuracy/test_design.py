"""The searches against a list of every design, made here without the engine."""

from dataclasses import replace
from functools import cache
from itertools import product

import numpy as np
import pytest

from decidelang.accuracy.costs import Costs
from decidelang.accuracy.design import listing, solver
from decidelang.accuracy.design.find import find
from decidelang.accuracy.design.frontier import corners, every_step
from decidelang.accuracy.design.goal import Goal
from decidelang.accuracy.design.lattice import from_rows, runs_of, totals
from decidelang.accuracy.design.problem import Problem
from decidelang.accuracy.design.targets import cheapest, cheapest_of_all, highest
from decidelang.accuracy.design.tree import decide
from decidelang.accuracy.joint import Joint, all_patterns
from decidelang.accuracy.score import score

PARTS = {"sens": (0, 1), "spec": (4, 3), "ppv": (0, 3), "npv": (4, 1)}


def figured(seed, tests):
    """Odd seeds have correlated tests; every third has tests that are alike and free."""
    rng, patterns = np.random.default_rng(seed), all_patterns(tests)
    alike = seed % 3 == 0
    sens, spec = np.broadcast_to(rng.uniform(0.6, 0.95, (2, 1 if alike else tests)), (2, tests))
    groups = np.array([np.where(patterns, sens, 1 - sens).prod(1), np.where(patterns, 1 - spec, spec).prod(1)])
    groups *= rng.gamma(2, size=groups.shape) if seed % 2 else 1
    present, absent = (groups / groups.sum(1, keepdims=True))[:, None]
    joint = Joint(tuple("ABCDEF"[:tests]), patterns, present, absent, rng.uniform(0.05, 0.6, 1))
    errors = [rng.uniform(*limits, 1) for limits in ((100, 900), (100, 900), (10, 100))]
    return joint, Costs(*errors, rng.integers(1, 20, (1, tests)) * float(not alike))


def every_design(joint, costs, abstains, depth=9):
    """Rows: tp, fn, undecided with the target, fp, tn, undecided without, cost, tests.

    Of designs that make the same calls, only the cheapest is kept.
    """

    @cache
    def designs(known):
        rows = np.all([joint.patterns[:, test] == result for test, result in known], axis=0) if known else slice(None)
        ill, well = joint.with_target[0, rows].sum(), joint.without_target[0, rows].sum()
        found = [(np.eye(8)[:3] * ill + np.eye(8)[3:6] * well)[: 2 + abstains]]
        for test in set(range(len(joint.tests))) - {test for test, _ in known} if len(known) < depth else ():
            one, other = (designs(known | {(test, result)}) for result in (1, 0))
            own = np.array([0] * 6 + [costs.tests[0, test], 1]) * (ill + well)
            found.append((one[:, None] + other + own).reshape(-1, 8))
        found = np.concatenate(found)
        found = found[np.lexsort(found[:, [7, 6]].T.round(10))]
        return found[np.unique((found[:, :6] @ np.sqrt([2, 3, 5, 7, 11, 13])).round(13), return_index=True)[1]]

    return designs(frozenset()).T


def losses(designs, costs):
    return designs[1] * costs.miss + designs[3] * costs.false_alarm + (designs[2] + designs[5]) * costs.inconclusive


def shortfalls(designs, targets):
    with np.errstate(invalid="ignore"):
        each = [least - designs[PARTS[name][0]] / designs[list(PARTS[name])].sum(0) for name, least in targets]
    return np.nan_to_num(np.max(each, axis=0), nan=np.inf).clip(0)


def scored(plan, joint, costs):
    return {name: values[0] for name, values in score(joint, decide(plan.first, joint.patterns), costs).items()}


@pytest.mark.parametrize(("seed", "tests"), [*product(range(12), (1, 2, 3)), *product(range(6), [4])])
def test_least_loss_plus_cost_with_ties_to_fewer_tests(seed, tests):
    joint, costs = figured(seed, tests)
    depth = 2 if seed % 5 == 4 else None
    designs = every_design(joint, costs, tests < 4, depth or 9)
    total = losses(designs, costs) + designs[6]
    got = scored(find(joint, costs, Goal(inconclusive=None if tests < 4 else 0, depth=depth)), joint, costs)
    assert got["loss"] + got["cost"] == pytest.approx(total.min(), abs=1e-9)
    assert got["tests_used"] == pytest.approx(designs[7, total <= total.min() + 1e-9].min())


@pytest.mark.parametrize("search", ["listing", "sifting", "program"])
@pytest.mark.parametrize(("seed", "tests"), [*product(range(12), (2, 3)), *product((0, 1, 2, 4, 5), [4])])
def test_cheapest_that_meets_targets_or_comes_nearest(seed, tests, search, monkeypatch):
    monkeypatch.setattr(listing, "MOST_DESIGNS", 0 if search == "program" else listing.MOST_DESIGNS)
    (joint, costs), rng = figured(seed, tests), np.random.default_rng(seed + 100)
    targets = tuple((str(name), rng.uniform(0.7, 0.95)) for name in rng.choice(list(PARTS), 2, replace=False))
    cap = 0.15 if seed % 4 == 3 else None
    designs = every_design(joint, costs, bool(cap))
    designs = designs[:, designs[2] + designs[5] <= (cap or 0)]
    short, problem = shortfalls(designs, targets), Problem(joint, costs, Goal(targets, cap))
    plan = (cheapest_of_all if search == "listing" else cheapest)(problem)
    (proof,) = plan.proofs
    got, best = scored(plan, joint, costs), designs[:, short <= short.min() + 1e-9]
    best = best[:, best[6] <= best[6].min() + 1e-9]
    best = best[:, best[7] <= best[7].min() + 1e-9]
    assert proof.proven
    assert proof.shortfall == pytest.approx(short.min(), abs=1e-9)
    assert [got["cost"], got["tests_used"], got["loss"]] == pytest.approx([*best[6:, 0], losses(best, costs).min()])
    most = 1 - shortfalls(designs[:, shortfalls(designs, targets[1:]) == 0], [(targets[0][0], 1)]).min(initial=np.inf)
    assert highest(problem, targets[0][0]) == pytest.approx(most if most >= 0 else np.nan, nan_ok=True)


@pytest.mark.parametrize("search", ["listing", "sifting", "program"])
@pytest.mark.parametrize("seed", range(6))
def test_a_cap_on_inconclusive_results_without_targets(seed, search, monkeypatch):
    monkeypatch.setattr(listing, "MOST_DESIGNS", 0 if search == "program" else listing.MOST_DESIGNS)
    (joint, costs), goal = figured(seed, 3), Goal(inconclusive=0.1)
    designs = every_design(joint, costs, True)
    least = (losses(designs, costs) + designs[6])[designs[2] + designs[5] <= 0.1].min()
    plan = find(joint, costs, goal) if search == "listing" else cheapest(Problem(joint, costs, goal))
    got = scored(plan, joint, costs)
    assert got["loss"] + got["cost"] == pytest.approx(least)


@pytest.mark.parametrize("seed", [1, 2, 4, 5])
def test_the_frontier_has_the_least_loss_at_every_cost(seed):
    joint, costs = figured(seed, 3)
    designs, problem = every_design(joint, costs, True), Problem(joint, costs, Goal())
    loss, steps = losses(designs, costs), every_step(problem).figures(joint.base_rate, costs)
    for budget in np.linspace(0, costs.tests.sum(), 60) + 1e-6:
        assert steps["loss"][steps["cost"] <= budget].min() == pytest.approx(loss[designs[6] <= budget].min())
    found = corners(problem, 100)
    for thrift in (0, 0.1, 0.5, 2, 10, 1000):
        assert min(one.loss + thrift * one.effort for one in found) == pytest.approx((loss + thrift * designs[6]).min())


def test_both_ways_of_adding_up_states_agree_with_missing_results():
    rng = np.random.default_rng(0)
    patterns, amounts = rng.integers(-1, 2, (200, 4), dtype=np.int8), rng.random((2, 1, 200))
    tests = [runs_of(2, True)] * 4
    shows = np.vstack([results == sign for results in patterns.T for sign in (1, 0)])
    both = totals(patterns, amounts, tests, 3), from_rows(shows, amounts[0, 0], tests, 3)
    for from_cube, by_rows in zip(*both, strict=True):
        assert from_cube[0, :-1, 0] == pytest.approx(by_rows)


def test_a_search_that_is_cut_short_says_so_and_prints_nothing(monkeypatch, capfd):
    problem = Problem(*figured(2, 4), Goal((("sens", 0.85), ("spec", 0.85))))
    least = scored(cheapest(problem), problem.joint, problem.costs)["cost"]
    monkeypatch.setattr(listing, "MOST_DESIGNS", 0)
    solved = solver.solved
    monkeypatch.setattr(solver, "solved", lambda *given: solved(*given)._replace(proven=False, bound=0))
    (proof,) = cheapest(problem).proofs
    assert not proof.proven
    assert not proof.bound > least
    assert capfd.readouterr() == ("", "")


def test_six_tests_cost_what_the_integer_program_proves():
    sens, spec = np.array([[0.73, 0.89, 0.82, 0.86, 0.72, 0.81], [0.91, 0.76, 0.81, 0.9, 0.71, 0.89]])
    patterns, costs = all_patterns(6), Costs(*np.ones((3, 1)), np.array([[17.0, 32, 14, 28, 2, 15]]))
    present, absent = (np.where(patterns, chance, 1 - chance).prod(1)[None] for chance in (sens, 1 - spec))
    joint = Joint(tuple("ABCDEF"), patterns, present, absent, np.array([0.1]))
    plan = find(joint, costs, Goal((("sens", 0.95), ("spec", 0.95))))
    (proof,) = plan.proofs
    assert proof.proven
    assert scored(plan, joint, costs)["cost"] == pytest.approx(39.7399437)  # by HiGHS alone, with no designs listed


def test_a_batch_of_points_gets_the_designs_that_each_gets_alone():
    (joint, costs), goal = figured(1, 4), Goal((("sens", 0.85), ("ppv", 0.7)))
    rates, same = np.linspace(0.1, 0.6, 7), np.zeros(7, dtype=int)
    joint, costs = replace(joint[same], base_rate=rates), replace(costs[same], tests=costs.tests ** rates[:, None])
    plan = find(joint, costs, goal)
    for point in range(7):
        alone = cheapest(Problem(joint, costs, goal)[point : point + 1])
        assert plan.calls[:, point] == pytest.approx(alone.calls[:, 0])
        assert plan.given[point] == pytest.approx(alone.given[0])


def test_the_nearest_design_of_six_tests_is_the_best_any_calls_can_do():
    joint, costs = figured(2, 6)
    plan = cheapest(Problem(joint, costs, Goal((("ppv", 1.0),))))
    (proof,) = plan.proofs
    got = scored(plan, joint, costs)
    assert proof.proven
    assert got["ppv"] == pytest.approx(joint.posterior.max())  # no set of patterns beats the most telling one
    assert got["tests_used"] < 3
