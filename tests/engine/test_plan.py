import numpy as np
import pytest

from decidelang.core.vector import Vector
from decidelang.engine.cases import Cases, Sampling


def rows(size, seed=1):
    rng = np.random.default_rng(seed)
    ill = rng.random(size) < 0.4
    return ill, ill + rng.normal(size=size), rng.integers(0, size // 4, size)


def cases_of(x, ill, **sampling):
    return Cases.of({"x": Vector.of(x)}, Vector.of(ill), Sampling(**sampling))[0]


def errors_of_the_mean(cases):
    """By linearisation, by the shared normal draws, and by the bootstrap."""
    plan, values = cases.plan, cases.columns["x"].numbers
    scores = (values - np.average(values, weights=plan.mass)) / plan.mass.sum()
    replicated = (plan.bootstrap_weights - 1) @ (scores * plan.mass)
    return plan.standard_errors(scores)[-1][0], np.linalg.norm(plan.sketched(scores)), replicated.std()


@pytest.mark.parametrize("size", [400, 20_000])
def test_a_mean_has_its_standard_error(size):
    ill, x, _ = rows(size)
    *close, rough = errors_of_the_mean(cases_of(x, ill))
    assert close == pytest.approx([x.std() / np.sqrt(size)] * 2, rel=0.08)
    assert rough == pytest.approx(x.std() / np.sqrt(size), rel=0.5)


@pytest.mark.parametrize("size", [800, 20_000])
def test_clusters_are_kept_whole(size):
    ill, x, person = rows(size)
    x = x + np.sin(person) * 3
    sandwich = np.linalg.norm(np.bincount(person, x - x.mean())) / size
    *close, rough = errors_of_the_mean(cases_of(x, ill, cluster=Vector.of(person)))
    assert close == pytest.approx([sandwich] * 2, rel=0.08)
    assert rough == pytest.approx(sandwich, rel=0.5)


def test_a_part_of_the_cases_keeps_its_replicates():
    ill, x, _ = rows(300)
    cases = cases_of(x, ill)
    part = cases.take(cases.present)
    assert sorted(part.columns["x"].numbers) == sorted(x[ill])
    assert np.array_equal(part.plan.bootstrap_weights, cases.plan.bootstrap_weights[:, cases.present])


def held_out(cases, key):
    """(repeats, folds, keys): the cases of each key in each fold."""
    folds, held = cases.plan.folds(10, 3, np.ones(len(cases), bool), cases.plan.group), np.zeros((30, key.max() + 1))
    np.add.at(held, (folds.fit, key[folds.cell]), folds.counts)
    return held.reshape(3, 10, -1)


@pytest.mark.parametrize("scale", [1, 1000])
def test_folds_hold_out_each_case_once_a_repeat_and_share_out_both_groups(scale):
    cases = cases_of([True, False] * 2, [True, True, False, False], counts=np.array([2, 1, 13, 40 * scale]))
    held = held_out(cases, np.arange(4))
    assert (held.sum(1) == cases.plan.counts).all()
    assert held[..., cases.present].sum(2).max() == 1
    assert np.ptp(held.sum(2)) <= 1


def test_folds_hold_out_each_cluster_whole_once_a_repeat():
    ill, x, person = rows(200)
    cases = cases_of(x, ill, cluster=Vector.of(person))
    held = held_out(cases, cases.plan.people)
    assert (np.count_nonzero(held, axis=1) == 1).all()
    assert (held.sum(1) == np.unique(person, return_counts=True)[1]).all()
