import numpy as np
import pytest
from scipy import stats

from tests.support import error_of, noted, rows, run

MOCA = "base_rate .5; test moca mean c(21, 27) sd c(4, 2)"
TWO = MOCA + "; test trails mean c(120, 70) sd 30; correlate moca trails scores (-.5)\n"
ILL, WELL = stats.norm(21, 4), stats.norm(27, 2)


def odds(result):
    return result.table["posterior"][-1] / (1 - result.table["posterior"][-1])


def test_a_score_has_an_area_a_density_and_a_cut():
    # From scipy.
    assert run(MOCA + "; roc").table["auc"][0] == pytest.approx(0.910144, abs=5e-7)
    assert odds(run(MOCA + "; posterior moca = 24")) == pytest.approx(1.162535, abs=5e-7)
    row = rows(run(MOCA + " cut 25.5; combine any"))["moca"]
    assert [row["sens"], row["spec"]] == pytest.approx([0.869705, 0.773373], abs=5e-7)


@pytest.mark.parametrize(("costs", "weight"), [("", 1), ("costs miss 4", 4), ("costs false_alarm 9", 1 / 9)])
def test_the_best_cut_is_that_of_a_search(costs, weight):
    cuts = np.linspace(10, 32, 22001)
    best = cuts[np.argmax(weight * ILL.cdf(cuts) - WELL.cdf(cuts))]
    assert run(f"{MOCA}\n{costs}\nroc").table["cutoff"][0] == pytest.approx(best, abs=1e-3)
    assert rows(run(f"{MOCA}\n{costs}\ncombine any"))["moca"]["sens"] == pytest.approx(ILL.cdf(best), abs=1e-3)


def test_correlated_scores_use_their_joint_density():
    ill = stats.multivariate_normal([21, 120], [[16, -60], [-60, 900]])
    well = stats.multivariate_normal([27, 70], [[4, -30], [-30, 900]])
    assert odds(run(TWO + "posterior moca = 24 trails = 100")) == pytest.approx(
        ill.pdf([24, 100]) / well.pdf([24, 100])
    )


@pytest.mark.parametrize("asked", ["moca = 24 trails+", "trails+ moca = 24"])
def test_a_result_is_read_given_a_correlated_score(asked):
    def likelihood(group, mean):
        return group.pdf(24) * stats.norm(mean - 15 * (24 - group.mean()) / group.std(), 30 * 0.75**0.5).sf(95)

    assert odds(run(TWO + f"posterior {asked}")) == pytest.approx(likelihood(ILL, 120) / likelihood(WELL, 70))


def test_scores_that_run_opposite_ways_agree_when_r_is_negative():
    both = run(TWO + "test moca mean c(21, 27) sd c(4, 2) cut 21; test trails mean c(120, 70) sd 30 cut 120; patterns")
    assert both.table["present"][0] == pytest.approx(1 / 3)  # Sheppard's 1/4 + asin(.5) / 2 pi.


def test_means_and_cuts_follow_a_sweep():
    table = run("sweep d in c(1, 2); test x mean c(d, 0) sd 1 cut (d / 4); roc").table
    assert table["auc"] == pytest.approx(stats.norm.cdf(np.array([1, 2]) / 2**0.5))
    assert table["spec"] == pytest.approx(stats.norm.cdf([0.25, 0.5]))


def test_a_score_that_would_point_the_wrong_way_is_refused():
    # 35 is the healthiest of scores, but its densities favour the condition.
    assert stats.norm.pdf(35, 21, 4) > stats.norm.pdf(35, 27, 2)
    assert "`posterior moca-`" in error_of(MOCA + "; posterior moca = 35").remedy
    assert stats.norm.pdf(15, 6, 3) < stats.norm.pdf(15, 0, 6)
    assert "`posterior x+`" in error_of("base_rate .2; test x mean c(6, 0) sd c(3, 6); posterior x = 15").remedy


def test_a_score_in_the_far_tails_is_doubted():
    assert "tail" in noted(run(MOCA + "; posterior moca = 33"))
    assert "tail" not in noted(run(MOCA + "; posterior moca = 12"))
    assert "sds from" in error_of(MOCA + "; posterior moca = 240").message


@pytest.mark.parametrize("form", ["mean 3 sd 1", "mean c(1, 2) sd 0", "mean c(1, NA) sd 1", "mean c(1, 2)"])
def test_bad_means_and_sds_are_refused(form):
    assert error_of(f"test x {form}").remedy


@pytest.mark.parametrize("rule", ["moca < 23", "moca < .5", "moca == 24", "moca + trails > 50"])
def test_a_rule_does_not_take_a_result_for_the_score(rule):
    assert "not the score itself" in error_of(f"{TWO}rule low = {rule}").message


def test_a_rule_may_count_scores_that_are_cut():
    assert rows(run(f"{TWO}rule both = moca + trails >= 2; combine both"))["both"]["sens"] == pytest.approx(
        rows(run(f"{TWO}combine all"))["all"]["sens"]
    )


def test_a_sweep_is_limited_for_a_score_beside_a_correlated_result():
    script = TWO + "test trails mean c(120, 70) sd 30 cut 90; sweep p in seq(.2, .8, .00001); base_rate p; "
    assert "past the limit of 50,000" in error_of(script + "posterior moca = 24 trails+").message
