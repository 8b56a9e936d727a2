from statistics import NormalDist

import pytest

from tests.support import THREE_TESTS, rows, run

TWO = (
    "base_rate .5; test A sens .8 spec .8 cases 1000 controls 1000; test B sens .79 spec .79 cases 1000 controls 1000\n"
)
# A's lead in accuracy is .01, and its variance a quarter of the four binomial ones.
A_IS_BETTER = NormalDist().cdf(0.01 / ((2 * 0.8 * 0.2 + 2 * 0.79 * 0.21) / 4000) ** 0.5)


def test_compare_gives_the_share_of_draws_in_which_each_rule_is_best():
    found = rows(run(f"{TWO}compare A B"))
    assert [found[name]["share_best"] for name in "AB"] == pytest.approx([A_IS_BETTER, 1 - A_IS_BETTER], abs=0.025)


def test_a_sweeps_point_has_the_plain_share():
    swept = run(f"{TWO}base_rate c(.2, .5); compare A B").table["share_best"]
    assert list(swept[2:]) == list(run(f"{TWO}compare A B").table["share_best"])


def test_exact_figures_have_no_share():
    assert "share_best" not in run(f"{THREE_TESTS}compare").table


def test_design_gives_the_share_of_draws_in_which_it_is_best_and_on_target():
    row = run(f"{TWO}design depth 1").table.rows()[0]
    assert row["share_best"] == pytest.approx(A_IS_BETTER, abs=0.04)
    # The target is the lower end of Wilson's interval for 800 of 1,000 (R: prop.test), so 97.5% of draws reach it.
    row = run(f"{TWO}set resamples 400; design A sens .77408 spec .5").table.rows()[0]
    assert row["share_on_target"] == pytest.approx(0.975, abs=0.003)
