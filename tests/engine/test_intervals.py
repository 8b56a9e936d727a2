import math

import numpy as np
import pytest
from scipy import optimize, stats

from decidelang.engine.estimate import Estimate
from decidelang.engine.intervals import (
    CLOPPER_PEARSON,
    LOGIT,
    Fieller,
    Koopman,
    McNemar,
    Newcombe,
    Percentiles,
    Student,
    Wilson,
    p_value_of,
)
from tests.support import run


@pytest.mark.parametrize(("events", "cases"), [(0, 10), (3, 10), (10, 10), (670, 744)])
@pytest.mark.parametrize("level", [0.9, 0.95])
def test_wilson_agrees_with_scipy(events, cases, level):
    expected = stats.binomtest(events, cases).proportion_ci(level, "wilson")
    assert Wilson(events / cases, cases).limits(level) == pytest.approx(tuple(expected))


@pytest.mark.parametrize(("gained", "lost"), [(36, 11), (0, 5), (4, 4), (0, 0), (5, 6), (501_000, 499_000)])
def test_mcnemar_agrees_with_scipy(gained, lost):
    expected = stats.binomtest(gained, gained + lost).pvalue if gained + lost else 1
    assert McNemar(gained, lost, gained + lost + 3).p_value(0) == pytest.approx(expected, rel=1e-6)


@pytest.mark.parametrize(
    ("x1", "n1", "x0", "n0"), [(36, 40, 16, 80), (670, 744, 202, 842), (9, 10, 0, 30), (0, 12, 5, 9)]
)
def test_ratio_limits_are_where_pearsons_statistic_is_critical(x1, n1, x0, n0):
    def pearson(ratio):
        def misfit(p0):
            return -stats.binom.logpmf([x1, x0], [n1, n0], [ratio * p0, p0]).sum()

        p0 = optimize.minimize_scalar(misfit, bounds=(0, min(1, 1 / ratio)), options={"xatol": 1e-12}).x
        return sum((x - n * p) ** 2 / (n * p * (1 - p)) for x, n, p in ((x1, n1, ratio * p0), (x0, n0, p0)))

    limits = [limit for limit in Koopman(Wilson(x1 / n1, n1), Wilson(x0 / n0, n0)).limits(0.95) if 0 < limit < np.inf]
    assert [pearson(limit) for limit in limits] == pytest.approx([3.841459] * (1 + (x1 * x0 > 0)), rel=1e-4)


def test_newcombes_own_example():
    # Newcombe (1998), Statistics in Medicine 17, 873-890, table II: 56/70 - 48/80 by method 10.
    assert Newcombe(Wilson(0.8, 70), Wilson(0.6, 80)).limits(0.95) == pytest.approx((0.0524, 0.3339), abs=5e-5)


@pytest.mark.parametrize(("gained", "lost", "cases"), [(9, 2, 25), (30, 28, 200), (0, 6, 10)])
def test_the_melded_interval_is_a_quantile_of_its_two_betas(gained, lost, cases):
    rng, discordant = np.random.default_rng(1), gained + lost
    positive = gained > lost and stats.binomtest(gained, discordant).pvalue < 0.05
    share = rng.beta(discordant + (not positive), cases - discordant + positive, 400_000)
    gains = rng.beta(gained, lost + 1, 400_000) if gained else 0
    expected = np.quantile(share * (2 * gains - 1), 0.025)
    assert McNemar(gained, lost, cases).limits(0.95)[0] == pytest.approx(expected, abs=0.003)


def test_fiellers_limits_are_where_the_contrast_is_critical():
    for ratio in Fieller(3, 2, (0.2, 0.1), 0.05, 30).limits(0.95):
        assert abs(3 - 2 * ratio) / np.sqrt(0.2 - 0.1 * ratio + 0.1 * ratio**2) == pytest.approx(stats.t.ppf(0.975, 30))


@pytest.mark.parametrize("level", [0.8, 0.95, 0.999])
@pytest.mark.parametrize("null", [0, 0.15, 0.3])
@pytest.mark.parametrize(
    "interval",
    [
        Student(0.4, 0.1, 12),
        Wilson(0.45, 40),
        Koopman(Wilson(0.2, 50), Wilson(0.5, 60)),
        McNemar(20, 4, 50),
        Newcombe(Wilson(0.8, 30), Wilson(0.4, 30)),
        Percentiles(np.random.default_rng(1).normal(0.4, 0.1, 400)),
    ],
    ids=lambda interval: type(interval).__name__,
)
def test_an_interval_and_its_p_value_agree(interval, null, level):
    low, high = interval.limits(level)
    assert (p_value_of(interval, null) < 1 - level) == (not low <= null <= high)


@pytest.mark.parametrize(("hits", "cases"), [(0, 12), (1, 12), (100, 105), (399, 420), (420, 420)])
def test_clopper_and_pearsons_interval_is_scipys(hits, cases):
    exact = stats.binomtest(hits, cases).proportion_ci()
    assert Wilson(hits / cases, cases, method=CLOPPER_PEARSON).limits(0.95) == pytest.approx(tuple(exact), abs=2e-4)


def test_unequal_sampling_weights_give_korn_and_graubards_interval(saved):
    rng = np.random.default_rng(5)
    ill, positive, weight = np.arange(120) < 60, rng.random(120) < 0.7, rng.lognormal(size=120).round(2)
    path = saved(ill=ill, A=positive, w=weight)
    row = run(f"load {path} sampling w; outcome ill; test A; evaluate A").table.rows()[0]
    own, hit = weight[ill] / weight[ill].sum(), positive[ill]
    share = own @ hit
    size = share * (1 - share) / (own**2 @ (hit - share) ** 2)
    hits, misses = size * share, size * (1 - share)
    expected = stats.beta.ppf(0.025, hits, misses + 1), stats.beta.ppf(0.975, hits + 1, misses)
    assert (row["sens_low"], row["sens_high"]) == pytest.approx(expected, abs=5e-4)


def test_under_clusters_youdens_interval_holds_newcombes(saved):
    rng = np.random.default_rng(6)
    who = np.repeat(np.arange(14), 5)
    ill = who < 7
    positive = rng.normal(size=14)[who] + rng.normal(size=70) + 2 * ill > 1
    path = saved(ill=ill, A=positive, who=who)
    row = run(f"load {path} cluster who; outcome ill; test A; evaluate A").table.rows()[0]
    below = math.hypot(row["sens"] - row["sens_low"], row["spec"] - row["spec_low"])
    assert row["youden_low"] == pytest.approx(row["youden"] - below)


def test_a_refit_that_misses_one_by_rounding_error_is_at_one():
    def limits(top):
        refits = np.array([0.9, 0.93, 0.95, 0.97, top])
        return Estimate(0.95, (Wilson(0.95, 100),), LOGIT, refits=refits).limits(0.95)

    assert limits(1 - 4e-15) == pytest.approx(limits(1.0))
    assert limits(1.0)[0] == pytest.approx(0.95 - stats.t.ppf(0.975, 4) * np.std([0.9, 0.93, 0.95, 0.97, 1], ddof=1))
