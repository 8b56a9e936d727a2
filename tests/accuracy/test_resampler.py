import numpy as np
import pytest

from decidelang.accuracy.folds import make_folds
from decidelang.accuracy.resampler import Resampler
from decidelang.accuracy.sample import Sample, aligned
from decidelang.core.vector import Vector


def rows(size, seed=1):
    rng = np.random.default_rng(seed)
    ill = (rng.random(size) < 0.4).astype(np.int8)
    return ill, ill + rng.normal(size=size), rng.integers(0, size // 4, size)


def mean_draws(sample, values):
    sums, mass = Resampler(sample, 4000, 1).totals([values, np.ones(len(values))]).T
    return sums / mass


@pytest.mark.parametrize("size", [400, 20_000])
def test_draws_of_a_mean_have_its_standard_error(size):
    ill, x, _ = rows(size)
    sample = Sample.of({"x": Vector.of(x)}, ill)
    drawn = mean_draws(sample, sample.markers["x"].levels[sample.codes["x"]])
    assert drawn.std() == pytest.approx(x.std() / np.sqrt(size), rel=0.07)


@pytest.mark.parametrize("size", [800, 20_000])
def test_draws_keep_clusters_whole(size):
    ill, x, person = rows(size)
    x = x + np.sin(person) * 3
    sample = Sample.of({"x": Vector.of(x)}, ill, cluster=Vector.of(person))
    sandwich = np.linalg.norm(np.bincount(person, x - x.mean())) / size
    assert mean_draws(sample, sample.markers["x"].levels[sample.codes["x"]]).std() == pytest.approx(sandwich, rel=0.08)


def test_aligned_samples_weigh_the_same_people_alike():
    ill, x, _ = rows(300)
    samples = aligned([Sample.of({"A": Vector.of(x > cut)}, ill) for cut in (0.4, 0.6)])
    low, high = (mean_draws(sample, sample.codes["A"]) for sample in samples)
    assert np.corrcoef(low, high)[0, 1] == pytest.approx(np.corrcoef(x > 0.4, x > 0.6)[0, 1], abs=0.02)
    assert (low >= high).all()


def test_a_part_of_a_sample_keeps_its_rows_and_its_draws():
    ill, x, _ = rows(300)
    sample = Sample.of({"A": Vector.of(x > 0.5)}, ill)
    part = sample.take(sample.outcome == 1)
    assert ((part.cell_of_row >= 0) == (ill == 1)).all()
    assert (part.codes["A"][part.cell_of_row] == (x > 0.5))[ill == 1].all()
    whole = Resampler(sample, 200, 1).tables(sample.outcome * 2 + sample.codes["A"], 4)
    assert Resampler(part, 200, 1).tables(part.codes["A"], 2) == pytest.approx(whole[:, 2:])


def test_folds_hold_out_each_cluster_whole_once_a_repeat():
    ill, x, person = rows(200)
    sample = Sample.of({"x": Vector.of(x)}, ill, cluster=Vector.of(person))
    folds = make_folds(sample, folds=10, repeats=3, seed=1)
    held = np.zeros((30, sample.clusters))
    np.add.at(held, (folds.fold, sample.cluster[folds.cell]), folds.cases)
    assert (np.count_nonzero(held.reshape(3, 10, -1), axis=1) == 1).all()
    assert (held.sum(0) == 3 * np.unique(person, return_counts=True)[1]).all()
