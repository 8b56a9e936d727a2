"""Rules of one's own, against Python's value of the same expression on every pattern."""

from itertools import product

import numpy as np
import pytest

from tests.support import error_of, run

DECLARED = """
base_rate .3; test A sens .9 spec .6; test B sens .7 spec .8; k <- 3
test G levels c(0, 2, 5) present c(.1, .3, .6) absent c(.5, .4, .1); rule both = A & G >= 2
"""
WITH_THE_CONDITION = {1: 0.9, 0: 0.1}, {1: 0.7, 0: 0.3}, {0: 0.1, 2: 0.3, 5: 0.6}


@pytest.mark.parametrize(
    ("written", "holds"),
    [
        ("2 * A + B + G / 2 >= k", lambda a, b, g: 2 * a + b + g / 2 >= 3),
        ("-A + (B > 0) == 0", lambda a, b, g: a == b),
        ("(G)^2 - A != 4", lambda a, b, g: g**2 - a != 4),
        ("both | B & G < 5", lambda a, b, g: (a and g >= 2) or (b and g < 5)),
        ("if (both) !B else TRUE", lambda a, b, g: not (b and a and g >= 2)),
    ],
)
def test_sensitivity_is_the_chance_of_the_patterns_where_it_holds(written, holds):
    patterns = product(*(test.items() for test in WITH_THE_CONDITION))
    expected = sum(np.prod([chance for _, chance in each]) for each in patterns if holds(*(x for x, _ in each)))
    assert run(f"{DECLARED}rule own = {written}; combine own").table["sens"][-1] == pytest.approx(expected)


def test_a_sum_stops_once_the_rest_cannot_change_it():
    used = run(f"{DECLARED}rule own = A + B >= 1; combine own").table["tests_used"][-1]
    assert used == pytest.approx(1 + 0.3 * 0.1 + 0.7 * 0.6)


@pytest.mark.parametrize(
    ("script", "problem"),
    [
        ("rule own = A + B", "This is a number"),
        ("rule own = TRUE", "reads no test"),
        ("rule own = both & G", "both by its grades and as yes or no"),
        ("rule own = G >= c(0, 2)", "one grade at a time"),
        ("test G sens .8 spec .8; combine both", "no longer has grades"),
    ],
)
def test_what_cannot_be_read_is_refused(script, problem):
    assert problem in error_of(DECLARED + script).message
