import numpy as np
import pytest
from scipy import optimize, stats

from decidelang.accuracy.folds import make_folds
from decidelang.accuracy.sample import Sample
from decidelang.core.vector import Vector
from decidelang.stats.intervals import mcnemar, ratio_interval, wilson
from decidelang.stats.multiplicity import holm


@pytest.mark.parametrize(("events", "cases"), [(0, 10), (3, 10), (10, 10), (670, 744)])
@pytest.mark.parametrize("level", [0.9, 0.95])
def test_wilson_agrees_with_scipy(events, cases, level):
    expected = stats.binomtest(events, cases).proportion_ci(level, "wilson")
    assert wilson(events / cases, cases, level) == pytest.approx(tuple(expected))


@pytest.mark.parametrize(("gained", "lost"), [(36, 11), (0, 5), (4, 4), (0, 0), (5, 6), (501_000, 499_000)])
def test_mcnemar_agrees_with_scipy(gained, lost):
    expected = stats.binomtest(gained, gained + lost).pvalue if gained + lost else 1
    assert mcnemar(gained, lost) == pytest.approx(expected, rel=1e-6)


@pytest.mark.parametrize(
    ("x1", "n1", "x0", "n0"), [(36, 40, 16, 80), (670, 744, 202, 842), (9, 10, 0, 30), (0, 12, 5, 9)]
)
def test_ratio_limits_are_where_pearsons_statistic_is_critical(x1, n1, x0, n0):
    def pearson(ratio):
        def misfit(p0):
            return -stats.binom.logpmf([x1, x0], [n1, n0], [ratio * p0, p0]).sum()

        p0 = optimize.minimize_scalar(misfit, bounds=(0, min(1, 1 / ratio)), options={"xatol": 1e-12}).x
        return sum((x - n * p) ** 2 / (n * p * (1 - p)) for x, n, p in ((x1, n1, ratio * p0), (x0, n0, p0)))

    limits = [limit for limit in ratio_interval(x1 / n1, n1, x0 / n0, n0, 0.95) if 0 < limit < np.inf]
    assert [pearson(limit) for limit in limits] == pytest.approx([3.841459] * (1 + (x1 * x0 > 0)), rel=1e-4)


def test_holm():
    # p.adjust(c(.01, .04, NA, .03, .005), "holm") in R.
    assert list(holm([0.01, 0.04, np.nan, 0.03, 0.005])) == pytest.approx([0.03, 0.06, np.nan, 0.06, 0.02], nan_ok=True)


@pytest.mark.parametrize("scale", [1, 1000])
def test_folds_hold_out_each_case_once_a_repeat_and_spread_both_groups(scale):
    outcome = np.array([1, 1, 0, 0], dtype=np.int8)
    sample = Sample.of({"A": Vector.of([True, False] * 2)}, outcome, np.array([2, 1, 13, 40 * scale]))
    folds = make_folds(sample, folds=10, repeats=3, seed=1)
    held = np.zeros((30, 4))
    np.add.at(held, (folds.fold, folds.cell), folds.cases)
    assert (held.reshape(3, 10, 4).sum(1) == sample.counts).all()
    assert held[:, sample.outcome == 1].sum(1).max() == 1
    assert np.ptp(held.sum(1)) <= 1
