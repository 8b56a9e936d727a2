from itertools import product

import numpy as np
import pytest

from tests.brute_force import World
from tests.support import THREE_TESTS, error_of, rows, run, said

RULES = ["vote", "ttb", "any", "all", "bayes", "tally", "regression", "logistic", "optimal", "modal"]


def random_battery(seed):
    """A script and the same world for the reference. Odd seeds give an arbitrary joint table."""
    rng = np.random.default_rng(seed)
    k, rate = int(rng.integers(2, 6)), float(rng.uniform(0.05, 0.7))
    names, prices = "ABCDE"[:k], rng.uniform(0, 9, k).tolist()
    costs = {"miss": float(rng.uniform(1, 9)), "false_alarm": float(rng.uniform(1, 4)), "prices": prices}
    script = f"base_rate {rate}; costs miss {costs['miss']} false_alarm {costs['false_alarm']}\n"
    if seed % 2:
        present, absent = rng.dirichlet(np.ones(2**k), 2).tolist()
        script += f"joint {' '.join(names)} present c{tuple(present)} absent c{tuple(absent)}\n"
        patterns = list(product((1, 0), repeat=k))
        world = World(rate, dict(zip(patterns, present)), dict(zip(patterns, absent)), **costs)
    else:
        sens, spec = rng.uniform(0.4, 0.98, (2, k)).tolist()
        script += "".join(f"test {name} sens {a} spec {b}\n" for name, a, b in zip(names, sens, spec))
        world = World.independent(rate, sens, spec, **costs)
    return script + "".join(f"test {name} cost {price}\n" for name, price in zip(names, prices)), world


@pytest.mark.parametrize("seed", range(40))
def test_every_rule_agrees_with_enumeration(seed):
    script, world = random_battery(seed)
    expected = {name: getattr(world, name)() for name in RULES + ["tiebreak"] * (world.k == 3)}
    expected["at_least(2)"] = world.at_least(2)
    found = rows(run(script + "compare " + " ".join(expected)))
    for name, decide in expected.items():
        figures = world.figures(decide)
        assert {column: found[name][column] for column in figures} == pytest.approx(figures, abs=1e-9), name


@pytest.mark.parametrize("seed", range(6))
def test_a_batch_of_base_rates_equals_its_points_run_singly(seed):
    script, _ = random_battery(seed)
    swept = run(script + "base_rate c(.02, .3, .8); compare").table.rows()
    singly = [
        {"base_rate": b, **row}
        for b in (0.02, 0.3, 0.8)
        for row in run(script + f"base_rate {b}; compare").table.rows()
    ]
    assert swept == [pytest.approx(row, abs=1e-12) for row in singly]


# Each by enumeration of the eight patterns of three tests with sens = spec = .7, at a base rate of .1.
@pytest.mark.parametrize(
    ("rule", "expected"),
    [
        ("ttb", {"ppv": 0.205882, "npv": 0.954545, "accuracy": 0.7, "tests_used": 1}),
        ("vote", {"sens": 0.784, "spec": 0.784, "accuracy": 0.784, "ppv": 0.287390, "npv": 0.970297}),
        *[
            (rule, {"sens": 0.343, "spec": 0.973, "accuracy": 0.91, "ppv": 0.585324})
            for rule in ("bayes", "optimal", "tally", "regression", "logistic", "all")
        ],
    ],
)
def test_three_equal_tests(rule, expected):
    row = rows(run(THREE_TESTS + f"combine {rule}"))[rule]
    assert {name: row[name] for name in expected} == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("seed", range(0, 20))
def test_two_tests_voting_are_the_better_test(seed):
    found = rows(run(random_battery(seed)[0] + "combine vote A B; compare ttb"))
    assert [found["vote"][f"{name}_diff"] for name in ("sens", "spec", "loss")] == [0, 0, 0]


@pytest.mark.parametrize(
    ("tie", "sens", "inconclusive"), [("positive", 0.91, 0), ("negative", 0.49, 0), ("inconclusive", 0.49 / 0.58, 0.42)]
)
def test_ties(tie, sens, inconclusive):
    row = run(THREE_TESTS + f'combine vote(tie = "{tie}") A B').table.rows()[-1]
    assert (row["sens"], row["inconclusive"]) == pytest.approx((sens, inconclusive))


def test_validity_can_be_measured_in_three_ways():
    script = "base_rate .1; test A sens .95 spec .8; test B sens .1 spec .99; test C sens .7 spec .95\n"
    found = rows(run(script + 'compare ttb ttb(by = "accuracy") ttb(by = "youden")'))
    assert [row["sens"] for row in found.values()] == pytest.approx([0.7, 0.7, 0.95])
    assert rows(run(script + 'combine ttb(by = "accuracy") A B as r'))["r"]["sens"] == pytest.approx(0.1)


def test_equal_validities_go_to_the_first_named():
    script = "base_rate .5; test A sens .9 spec .6; test B sens .6 spec .9\n"
    assert [rows(run(script + f"combine ttb {order}"))["ttb"]["sens"] for order in ("A B", "B A")] == [0.9, 0.6]


@pytest.mark.parametrize("rule", ["bayes", "optimal", "logistic", "tally", "regression"])
def test_a_posterior_exactly_on_the_threshold_is_negative(rule):
    # After ++ the odds are (1/10) * (.6/.3) * (.5/.1) = 1.
    script = f"base_rate (1/11); test A sens .6 spec .7; test B sens .5 spec .9; combine {rule}"
    assert rows(run(script))[rule]["sens"] == 0


def test_a_stated_threshold_overrides_the_costs():
    assert run(THREE_TESTS + "combine bayes(threshold = .2)").table["sens"][-1] == pytest.approx(0.784)


def test_perfect_and_useless_tests_break_no_rule():
    result = run("base_rate .2; test A sens 1 spec 1; test B sens 1 spec 0; test C sens .5 spec .5; compare")
    found = rows(result)
    assert [found[rule]["accuracy"] for rule in ("ttb", "bayes", "optimal", "logistic", "regression")] == [1] * 5
    assert found["ttb"]["lr_pos"] == float("inf")
    assert found["modal"]["ppv"] is None
    assert "separation" in said(result)


def test_twenty_tests_vote_as_the_binomial_says():
    from scipy.stats import binom

    names = " ".join(f"T{n}" for n in range(20))
    row = run(f"base_rate .1; test {names} sens .7 spec .6; combine vote").table.rows()[-1]
    assert row["sens"] == pytest.approx(binom.sf(10, 20, 0.7) + binom.pmf(10, 20, 0.7) / 2)
    assert "limit of 20" in error_of(f"base_rate .1; test {names} U sens .7 spec .6; combine vote").message


@pytest.mark.parametrize("beside", ["", "test G cut each;"])
def test_a_result_that_nobody_had_tells_bayes_nothing(saved, beside):
    """`B` is negative in everyone, so its ratios are 1 whatever the sizes of the groups and the other tests."""
    file = saved(A=[1, 0, 1, 0], B=[0] * 4, G=[1, 2, 3, 2], y=[1, 1, 0, 0], n=[8, 2, 90, 900])
    result = run(f"load {file} weights n; outcome y; test A B; {beside} combine bayes")
    assert "B+ 1, B- 1" in result.extra["fitted"]["how"][0]
