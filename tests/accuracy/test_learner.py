import numpy as np
import pytest

from decidelang.accuracy.costs import Costs
from decidelang.accuracy.cutter import Cutter
from decidelang.accuracy.rule_learner import RuleLearner
from decidelang.builtin.counting import ttb, vote
from decidelang.core.vector import Vector
from decidelang.engine.cases import Cases, Sampling
from decidelang.engine.learner import Training, cross_validated


def learner(rule, miss=1):
    costs = Costs(np.array([float(miss)]), np.ones(1), np.ones(1), np.zeros((1, 3)))
    return RuleLearner(rule.strategy(rule.name, "abc"), Cutter(costs), costs)


def study(people, weighted=False):
    rng = np.random.default_rng(people)
    ill = rng.random(people) < 0.3
    markers = {"a": rng.normal(ill), "b": -rng.normal(0.5 * ill).round(3), "c": rng.normal(size=people)}
    markers["c"][::9] = np.nan
    sampling = Sampling(weight=rng.lognormal(size=people) if weighted else None)
    return Cases.of({name: Vector.of(values) for name, values in markers.items()}, Vector.of(ill), sampling)[0]


def held_out(rule, cases, repeats=1):
    return cross_validated(rule, cases, np.ones(len(cases), bool), 10, repeats)


@pytest.mark.parametrize("weighted", [False, True])
def test_each_fold_is_a_fit_on_the_other_cases(weighted):
    cases, rule, differing = study(200, weighted), learner(ttb, 2), 0
    made = held_out(rule, cases)
    for fold in range(10):
        entries = made.folds.fold[0] == fold
        rest = cases.take(~np.isin(np.arange(200), made.folds.cell[entries]))
        alone = rule.fit(Training.whole(rest)).predict(cases).call[made.folds.cell[entries]]
        differing += np.count_nonzero(alone != made.call[0, entries])
    # A printed cut-off is a round number in the gap between two cases, where a fold's is the middle of it.
    assert differing <= 2


def test_a_fit_holds_its_cut_offs():
    fit = learner(vote).fit(Training.whole(study(200)))
    new = {"a": [9.0, 9.0, -9.0], "b": [-9.0, 9.0, 9.0], "c": [np.nan] * 3}
    cases, cell = Cases.of({name: Vector.of(values) for name, values in new.items()})
    assert fit.predict(cases).call[cell].tolist() == [1, -1, 0]


@pytest.mark.parametrize("weighted", [False, True])
def test_a_long_sweep_learns_what_each_point_would_alone(weighted):
    shared = study(6000, weighted)
    swept = {miss: held_out(learner(vote, miss), shared, 10).call for miss in (1, 2, 3, 4, 0.01, 0.7, 9, 500)}
    for miss in (0.01, 0.7, 9, 500):
        assert np.array_equal(swept[miss], held_out(learner(vote, miss), study(6000, weighted), 10).call)
