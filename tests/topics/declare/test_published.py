import math

import pytest

from tests.support import error_of, noted, rows, run

RATE = "base_rate .1\n"


def alone(declared, before=""):
    return run(f"{RATE}{before}\ntest A {declared}\ncombine all A").table.rows()[-1]


def ends(row, name):
    return row[f"{name}_low"], row[f"{name}_high"]


@pytest.mark.parametrize("seed", [1, 7])
def test_a_studys_size_gives_wilsons_interval(seed):
    row = alone("sens .9 spec .8 cases 120 controls 400", f"set seed {seed}")
    # R: prop.test(108, 120, correct = FALSE) and prop.test(320, 400, correct = FALSE)
    assert ends(row, "sens") == pytest.approx((0.83332, 0.94187), abs=1e-4)
    assert ends(row, "spec") == pytest.approx((0.75803, 0.83626), abs=1e-4)


def test_a_perfect_figure_is_still_uncertain():
    row = alone("sens 1 spec .8 cases 10 controls 400")
    assert ends(row, "sens") == pytest.approx((0.72247, 1), abs=1e-4)  # R: prop.test(10, 10, correct = FALSE)


def test_a_published_interval_comes_back():
    row = alone("sens .85 sens_ci c(.78, .91) spec .7 spec_ci c(66%, 74%)")
    assert (*ends(row, "sens"), *ends(row, "spec")) == pytest.approx((0.78, 0.91, 0.66, 0.74), abs=1e-4)


def test_an_end_rounded_to_one_is_not_certainty():
    low, high = ends(alone("sens .98 sens_ci c(.9, 1) spec .7 controls 100"), "sens")
    assert low == pytest.approx(0.9, abs=1e-4) and 0.99 < high < 1


def test_the_uncertainty_reaches_a_posterior():
    tests = "test A B sens .8 spec .7 cases 2000 controls 3000\n"
    last = run(f"{RATE}{tests}posterior A+ B+").table.rows()[-1]
    # The delta method on the log odds: each log likelihood ratio has variance .2 / 1600 + .7 / 900.
    odds, reach = (0.8 / 0.3) ** 2 / 9, math.exp(1.96 * math.sqrt(2 * (0.2 / 1600 + 0.7 / 900)))
    assert ends(last, "posterior") == pytest.approx([o / (1 + o) for o in (odds / reach, odds * reach)], abs=2e-3)


def test_one_side_may_be_exact_and_is_said_to_be():
    result = run(f"{RATE}test A sens .9 spec .8 cases 50\ncombine all A")
    assert "half_exact:A" in noted(result)
    assert ends(rows(result)["all"], "spec") == pytest.approx((0.8, 0.8))


def test_likelihood_ratios_give_sens_and_spec():
    row = alone("lr_pos 4.5 lr_neg .125")
    assert (row["sens"], row["spec"]) == pytest.approx((0.9, 0.8))


@pytest.mark.parametrize(
    "declared, values",
    [("lr_pos x lr_neg .2 cases 40 controls 90", (0.5, 3)), ("sens .9 spec .8 cases x controls 90", (0, 40))],
)
def test_a_sweeps_point_is_the_plain_run_and_an_impossible_one_is_na(declared, values):
    table = run(f"{RATE}sweep x in c{values}\ntest A {declared}\ncombine all A").table
    impossible, swept = (row for row in table.rows() if row["rule"] == "all")
    assert impossible["sens"] is None
    assert ends(swept, "ppv") == pytest.approx(ends(alone(declared.replace("x", str(values[1]))), "ppv"))


@pytest.mark.parametrize("ratios", ["lr_pos 4 lr_neg 2", "lr_pos .5 lr_neg .2", "lr_pos 3 lr_neg 1"])
def test_impossible_ratios_are_refused(ratios):
    assert "impossible" in str(error_of(f"test A {ratios}"))
