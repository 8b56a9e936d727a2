import numpy as np
import pytest
from pytest import approx
from scipy.stats import norm

from decidelang.stats.multiplicity import CorrelatedLooks, Estimate, adjusted


def looks_in(draws):
    looks = CorrelatedLooks()
    for column in draws.T:
        looks.add(column)
    return looks.independent(0.95)


def test_comparisons_with_one_control_need_dunnetts_critical_value():
    groups = np.random.default_rng(1).normal(size=(100_000, 6))
    looks = looks_in(groups[:, 1:] - groups[:, :1])
    # Dunnett (1964), two-sided 5%, five treatments, infinite degrees of freedom.
    assert norm.isf((1 - 0.95 ** (1 / looks)) / 2) == approx(2.51, abs=0.015)


def test_copies_and_constants_are_not_further_looks():
    draws = np.random.default_rng(1).normal(size=2000)
    assert looks_in(np.column_stack([draws, 3 * draws + 1, -draws, 0 * draws])) == 1


def test_a_normal_interval_becomes_sidaks():
    found, p_value = adjusted(Estimate(3, 3 - 1.959964, 3 + 1.959964), 2 * norm.sf(3), 4, 0.95)
    reach = norm.isf((1 - 0.95**0.25) / 2)
    assert (found.low, found.high, p_value) == approx((3 - reach, 3 + reach, 1 - (1 - 2 * norm.sf(3)) ** 4))


@pytest.mark.parametrize("looks", [1, 3.5])
@pytest.mark.parametrize("p_value", [1e-9, 0.02, 0.06, 1])
@pytest.mark.parametrize(
    "found", [Estimate(2, 0.1, 5), Estimate(-2, -3, -1.5), Estimate(1, -0.1, 2), Estimate(0, 0, 0)]
)
def test_the_interval_and_the_p_value_never_disagree(found, p_value, looks):
    (value, low, high), together = adjusted(found, p_value, looks, 0.95)
    assert low <= value <= high and together >= p_value
    assert (low * high > 0) == (together < 1 - 0.95)
