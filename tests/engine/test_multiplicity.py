import numpy as np
from pytest import approx
from scipy.stats import norm

from decidelang.engine.estimate import Estimate, Family


def family_of(draws):
    return Family([Estimate.drawn(0.0, column) for column in draws.T], 0.95)


def test_comparisons_with_one_control_need_dunnetts_critical_value():
    groups = np.random.default_rng(1).normal(size=(100_000, 6))
    # Dunnett (1964), two-sided 5%, five treatments, infinite degrees of freedom.
    assert norm.ppf((1 + family_of(groups[:, 1:] - groups[:, :1]).each_level) / 2) == approx(2.51, abs=0.015)


def test_copies_and_constants_are_not_further_comparisons():
    draws = np.random.default_rng(1).normal(size=2000)
    assert family_of(np.column_stack([draws, 3 * draws + 1, -draws, 0 * draws])).size == 1


def test_unrelated_comparisons_have_bonferronis_interval_and_p_value():
    claim, margin = Family(4, 0.95).claim("loss", "a", Estimate.with_error(3, 1)), norm.isf(0.05 / 8)
    assert (claim.low, claim.high, claim.p_value) == approx((3 - margin, 3 + margin, 8 * norm.sf(3)))
    assert claim.clear and not Family(4, 0.95).claim("loss", "a", Estimate.with_error(2.2, 1)).clear
