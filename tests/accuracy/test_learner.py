from functools import cache, partial

import numpy as np
import pytest

from decidelang.accuracy.costs import Costs
from decidelang.accuracy.folds import make_folds
from decidelang.accuracy.sample import Sample
from decidelang.accuracy.study import Study
from decidelang.builtin.counting import ttb, vote
from decidelang.core.vector import Vector


def costs(miss):
    return Costs(np.array([float(miss)]), np.ones(1), np.ones(1), np.zeros((1, 3)))


def study(people, miss=1, weighted=False):
    rng = np.random.default_rng(people)
    ill = rng.random(people) < 0.3
    markers = {"a": rng.normal(ill), "b": -rng.normal(0.5 * ill).round(3), "c": rng.normal(size=people)}
    markers["c"][::9] = np.nan
    weight = rng.lognormal(size=people) if weighted else None
    sample = Sample.of({name: Vector.of(values) for name, values in markers.items()}, ill.astype(np.int8), None, weight)
    return Study(sample, costs(miss), cache(partial(make_folds, sample, 10, 10 if people > 1000 else 1, 1)), None, True)


@pytest.mark.parametrize("weighted", [False, True])
def test_each_fold_is_a_fit_on_the_other_cases(weighted):
    whole, strategy = study(200, 2, weighted), ttb.strategy("ttb", "abc")
    calls, folds, differing = whole.score(strategy)[0], whole.folds(), 0
    for fold in range(10):
        held = folds.cell[folds.fold == fold]
        rest = whole.sample.take(np.setdiff1d(np.arange(200), held))
        alone = Study(rest, whole.costs, whole.folds, None, True, whole.sample.take(held)).score(strategy)[0]
        differing += np.count_nonzero(alone.call != calls.call[folds.fold == fold])
    # A printed cut-off is a round number in the gap between two cases, where a fold's is the middle of it.
    assert differing <= 2


def test_a_predictor_holds_its_cut_offs():
    predictor = study(200).score(vote.strategy("vote", "abc"))[1]
    new = {"a": [9.0, 9.0, -9.0], "b": [-9.0, 9.0, 9.0], "c": [np.nan] * 3}
    cases = Sample.of({name: Vector.of(values) for name, values in new.items()}, np.full(3, -1, dtype=np.int8))
    assert predictor.predict(cases).call[cases.cell_of_row].tolist() == [1, -1, 0]


@pytest.mark.parametrize("weighted", [False, True])
def test_a_long_sweep_learns_what_each_point_would_alone_and_keeps_nothing_more(weighted):
    shared, strategy, kept = study(6000, weighted=weighted), vote.strategy("vote", "abc"), []
    for miss in (1, 2, 3, 4, 0.01, 0.7, 9, 500):
        swept = shared.at(costs(miss), None).score(strategy)[0]
        kept.append(len(shared.kept))
        if len(kept) > 4:
            assert np.array_equal(swept.call, study(6000, miss, weighted).score(strategy)[0].call)
    assert kept[-1] == kept[3]
