import itertools

import numpy as np
import pytest
from pytest import approx
from scipy import stats

from decidelang.render.pictures import picture_of
from tests.support import error_of, noted, rows, run

TWO = "base_rate .1; test A sens .9 spec .85; test B sens .8 spec .85\n"
CLINIC = 'load "data/clinic.csv"; outcome ill; test rapid scan\n'


def half_width(share, size, z=1.959964):
    return z * np.sqrt(share * (1 - share) * size + z * z / 4) / (size + z * z)


def test_sizes_for_a_margin():
    row = rows(run(TWO + "recruit A margin .05"))["A"]
    assert (row["cases"], row["controls"], row["n"]) == (141, 196, 1410)  # R's prop.test, size by size


@pytest.mark.parametrize(("sens", "margin"), [(0.5, 0.02), (0.99, 0.05), (1, 0.1), (0.7, 0.3)])
def test_no_fewer_cases_would_do(sens, margin):
    (cases,) = run(f"base_rate .3; test A sens {sens} spec .8; recruit A margin {margin}").table["cases"]
    assert half_width(sens, cases) <= margin < half_width(sens, cases - 1)


def test_nine_studies_in_ten_meet_the_margin_at_the_surer_size():
    size, rng = int(run(TWO + "recruit A margin .05").table["n_sure"][0]), np.random.default_rng(1)
    cases = rng.binomial(size, 0.1, 4000)
    widths = [half_width(rng.binomial(n, share) / n, n) for n, share in ((cases, 0.9), (size - cases, 0.85))]
    assert np.mean(np.max(widths, axis=0) <= 0.05) == approx(0.9, abs=0.025)


def test_sizes_for_a_power():
    sens, spec = run(TWO + "recruit A B power .8").table.rows()
    assert (sens["figure"], sens["needed"], sens["n"]) == ("sens", 202, 2020)  # MESS::power_mcnemar_test
    assert spec["needed"] == np.inf
    linked = run(TWO + "correlate A B within .25; recruit A B power .8").table.rows()[0]
    assert (linked["discordant"], linked["needed"]) == (approx(0.2), 155)
    assert linked["n_worst"] == sens["n_worst"] > sens["n"]


def test_the_exact_test_has_its_power_at_its_size():
    cases = int(run(TWO + "recruit A B power .8").table["n_exact"][0] / 10)
    differ = np.arange(cases + 1)
    most_lost = stats.binom.ppf(0.025, differ, 0.5) - 1
    power = stats.binom.pmf(differ, cases, 0.26) @ stats.binom.cdf(most_lost, differ, 0.08 / 0.26)
    assert power == approx(0.8, abs=0.015)


def test_a_vote_against_the_best_test():
    sens = run(TWO + "test C sens .75 spec .7; recruit vote ttb power .8").table.rows()[0]
    patterns = np.array(list(itertools.product([1, 0], repeat=3)))
    chance = np.where(patterns, [0.9, 0.8, 0.75], [0.1, 0.2, 0.25]).prod(1)
    vote = patterns.sum(1) >= 2
    assert [sens["first"], sens["discordant"]] == approx([chance @ vote, chance @ (vote != patterns[:, 0])])


def test_a_pilot_study_allows_for_cases_with_no_result():
    result = run(CLINIC + "recruit scan margin .05")
    row = rows(result)["scan"]
    assert row["n"] == np.ceil(row["cases"] / (122 / 400))
    assert "plan_from_estimates" in noted(result)
    paired = run(CLINIC + "recruit rapid scan power .8")
    assert paired.table["second"] == approx([98 / 122, 221 / 256])
    assert picture_of(paired).panels[0].guides[0].at == 0.8


def test_a_sweeps_point_is_the_plain_run():
    swept = run(TWO + "sweep s in c(.7, .8); test B sens s spec .85; recruit A B power .8").table
    plain = run(TWO + "recruit A B power .8").table
    assert swept.take(slice(2, None)).select(plain.columns).rows() == plain.rows()


@pytest.mark.parametrize("rest", ["A", "A power .8", "A B power .8 margin .05", "A margin 5", "A B power .2"])
def test_plans_that_make_no_sense(rest):
    assert error_of(f"{TWO}recruit {rest}").remedy
