from itertools import combinations, product

import numpy as np
import pytest
from scipy import stats
from scipy.optimize import linprog

from tests.support import THREE_TESTS, error_of, rows, run, said

RESULTS = np.array(list(product([1.0, 0.0], repeat=3)))
RULES = {
    "combine vote": (RESULTS.sum(1) >= 2) * 1,
    "combine all A B": RESULTS[:, 0] * RESULTS[:, 1],
    "rule who = if (!A) negative else if (B & C) positive else inconclusive; combine who": np.where(
        RESULTS[:, 0] == 0, 0, np.where(RESULTS.all(1), 1, -1)
    ),
}


def ranges(script):
    return {name: (row["low"], row["assumed"], row["high"]) for name, row in rows(run(script), "statistic").items()}


def test_the_vote_with_nothing_known():
    # By enumeration of the vertices.
    result = run(THREE_TESTS + "combine vote; bounds")
    found = ranges(THREE_TESTS + "combine vote; bounds")
    assert list(found) == ["sens", "spec", "ppv", "npv", "accuracy", "accuracy_diff"]
    assert found["sens"] == pytest.approx((0.55, 0.784, 1))
    assert found["ppv"] == pytest.approx((0.119565, 0.287390, 1), abs=5e-7)
    assert found["accuracy_diff"] == pytest.approx((-0.15, 0.084, 0.3))
    assert "at most 15 points worse and at most 30 points better" in said(result)


def test_a_pattern_with_nothing_known():
    # Frechet: at least .1 of those with the target show +++, and at most .3 of the rest.
    assert ranges(THREE_TESTS + "bounds A+ B+ C+")["posterior"] == pytest.approx((0.035714, 0.585324, 1), abs=5e-7)


def declarations(rng, kind):
    """A script, a table (present then absent) that fits it, and the rows of the linear constraints that it states."""
    present, absent = rng.dirichlet(np.full(8, 3.0), 2)
    lines = [f"test {n} sens {present @ RESULTS[:, t]} spec {1 - absent @ RESULTS[:, t]}" for t, n in enumerate("ABC")]
    constraints = [np.kron(group, column) for group in np.eye(2) for column in (np.ones(8), *RESULTS.T)]

    def phi(table, a, b):
        covariance = np.cov(RESULTS[:, [a, b]].T, aweights=table, ddof=0)
        return covariance[0, 1] / np.sqrt(covariance[0, 0] * covariance[1, 1])

    for a, b in list(combinations(range(3), 2))[1:] if kind else ():
        pair, both = f"correlate {'ABC'[a]} {'ABC'[b]}", RESULTS[:, a] * RESULTS[:, b]
        if kind == "overall":
            lines.append(f"{pair} overall {phi(0.4 * present + 0.6 * absent, a, b)} at .4")
            constraints.append(np.kron([0.4, 0.6], both))
        else:
            lines.append(f"{pair} present {phi(present, a, b)} absent {phi(absent, a, b)}")
            constraints += [np.kron(group, both) for group in np.eye(2)]
    return "\n".join(["base_rate .2", *lines, ""]), np.concatenate([present, absent]), np.array(constraints)


@pytest.mark.parametrize("kind", ["", "within", "overall"])
@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize("seed", range(3))
def test_no_table_falls_outside_and_each_end_is_attained(seed, rule, kind):
    rng = np.random.default_rng(seed)
    script, table, constraints = declarations(rng, kind)
    found, calls = ranges(f"{script}{rule}; bounds"), RULES[rule]
    tp, fn = (np.kron([0.2, 0], calls == call) for call in (1, 0))
    fp, tn = (np.kron([0, 0.8], calls == call) for call in (1, 0))
    ratios = {
        "sens": (tp, tp + fn),
        "spec": (tn, tn + fp),
        "ppv": (tp, tp + fp),
        "npv": (tn, tn + fn),
        "accuracy": (tp + tn, tp + tn + fp + fn),
    }
    totals = constraints @ table
    corners = np.array([linprog(rng.normal(size=16), A_eq=constraints, b_eq=totals).x for _ in range(12)])
    tables = np.vstack([table, rng.dirichlet(np.full(12, 0.2), 200) @ corners * 0.999 + 0.001 * table])
    for name, (top, bottom) in ratios.items():
        low, assumed, high = found[name]
        figures = [assumed, *(tables @ top / (tables @ bottom))]
        assert low - 1e-9 <= min(figures) <= max(figures) <= high + 1e-9
        for sign, end in ((1, low), (-1, high)):
            # A table that attains the end, by the Charnes-Cooper transformation.
            scaled = np.vstack([np.column_stack([constraints, -totals]), [*bottom, 0]])
            best = linprog([*sign * top, 0], A_eq=scaled, b_eq=[*np.zeros(len(totals)), 1]).x[:-1]
            assert best @ top / (best @ bottom) == pytest.approx(end, abs=1e-8)


def test_overall_drops_the_equal_phi_assumption():
    script = "base_rate .1; test A B sens .7 spec .7; correlate A B {}; combine all; bounds"
    within, overall = (ranges(script.format(kind))["sens"] for kind in ("within .3", "overall .4 at .3"))
    assert within == pytest.approx([0.49 + 0.3 * 0.21] * 3)
    assert overall[0] < overall[1] - 0.1 < overall[1] + 0.1 < overall[2]


def test_many_tests():
    # At least 7 of 13 are positive; the rest can have 6, so 13 * .7 = 13 p + 6 (1 - p) gives the least p.
    found = ranges("base_rate .1; test A B C D E F G H I J K L M sens .7 spec .52; combine vote; bounds")
    assert found["sens"][::2] == pytest.approx((3.1 / 7, 1))
    assert found["spec"][::2] == pytest.approx((0.76 / 7, 6.76 / 7))


def test_a_rare_target_keeps_its_precision():
    low, _, high = ranges("base_rate 1e-6; test A B sens .9 spec .4; bounds A+ B+")["posterior"]
    # Frechet: ++ has .8 to .9 with the target, and .2 to .6 without.
    assert (low, high) == pytest.approx((0.8e-6 / 0.6, 0.9e-6 / 0.2), rel=1e-4)


def test_a_pattern_that_cannot_occur():
    assert ranges(THREE_TESTS + "correlate A B within 1; bounds A+ B-")["posterior"] == (None, None, None)


def test_a_figure_that_only_some_tables_define():
    found = ranges("base_rate .1; test A sens 1 spec .5; test B sens .5 spec .5; bounds A- B+")
    assert found["posterior"] == (0, 0, 0)


def test_a_stated_table_leaves_only_sampling_error():
    # Weiner et al. 1979: 473 of the 608 with disease were positive on both.
    found = ranges("joint A B present c(473, 29, 81, 25) absent c(22, 46, 44, 151); combine all; bounds")
    low, high = stats.beta.ppf([0.025, 0.975], 473.5, 135.5)
    assert found["sens"] == pytest.approx([low, 473 / 608, high], abs=0.005)


def test_on_data_the_margins_stay_and_the_dependence_is_free():
    script = 'load "data/weiner.csv" weights n; outcome disease; test exercise pain; combine all; bounds'
    # Frechet, with 502 and 554 of the 608 positive.
    least, most = (502 + 554 - 608) / 608, 502 / 608
    errors = np.sqrt([(473 + 25) / 608 - least**2, most * (1 - most)]) / np.sqrt(608)
    expected = least - 1.96 * errors[0], 473 / 608, most + 1.96 * errors[1]
    assert ranges(script)["sens"] == pytest.approx(expected, abs=0.007)


def test_a_design_is_bounded_like_the_rule_that_it_is():
    script = "base_rate .1; test A B sens .9 spec .8 cost 1; costs miss 100 false_alarm 100; "
    # Only ++ makes the target likelier than not, so the design is `all`.
    assert ranges(script + "design; bounds") == ranges(script + "combine all; bounds")


def _noise(saved, seed):
    rng = np.random.default_rng(seed)
    return f"load {saved(ill=np.arange(60) % 2, **dict(zip('abcde', rng.normal(size=(5, 60)))))}; outcome ill; "


@pytest.mark.parametrize("rule", ["ttb", "optimal"])
def test_on_data_what_was_learned_from_noise_is_not_flattered(saved, rule):
    # Any rule on noise is right in half of all cases. On its own cases ttb is right in about 65%, and optimal in 80%.
    script = f"set repeats 2; test a b c d e cut best; combine {rule}; bounds"
    found = [rows(run(_noise(saved, seed) + script), "statistic")["accuracy"] for seed in range(15)]
    assert np.mean([row["assumed"] for row in found]) == pytest.approx(0.5, abs=0.05)
    assert all(row["low"] <= row["assumed"] <= row["high"] for row in found)


def test_on_data_assumed_is_what_combine_gives():
    script = 'load "data/clinic.csv"; outcome ill; test marker score cut best; combine optimal'
    combined, bounded = rows(run(script))["optimal"], rows(run(script + "; bounds"), "statistic")
    for name in ("sens", "spec", "ppv", "npv", "accuracy"):
        assert bounded[name]["assumed"] == pytest.approx(combined[name])


def test_a_posterior_at_learned_cut_offs_is_not_flattered(saved):
    found = [run(_noise(saved, seed) + "test a b cut best; bounds a+ b+").table["assumed"][0] for seed in range(25)]
    assert np.nanmean(found) == pytest.approx(0.5, abs=0.08)


def test_a_fixed_rule_that_was_made_by_group_has_bounds_for_everyone():
    script = 'set repeats 1; load "data/clinic.csv"; outcome ill; test rapid scan; combine any{}; bounds any'
    assert run(script.format(" by sex")).table.rows() == run(script.format("")).table.rows()


def test_a_sweep_of_programmes_that_would_take_too_long_is_refused():
    script = "sweep s in seq(.01, .5, by = .0001); base_rate s; test A B C D E F G H I J sens .7 spec .7\n"
    assert "4,901 sweep points" in error_of(script + "bounds A+ B+ C+ D+ E+ F+ G+ H+ I+ J+").message


def test_the_lead_of_a_rule_that_abstains_is_on_the_cases_that_it_decides():
    script = "base_rate .3; test A sens .9 spec .9; test B C sens .7 spec .8\nrule own = {}; combine own; bounds"
    lead = rows(run(script.format("if (A == B) A else inconclusive")), "statistic")["accuracy_diff"]
    assert [lead["low"], lead["assumed"], lead["high"]] == [0, 0, 0]  # its calls there are A's own
    lead = rows(run(script.format("if (B == C) B else if (A) inconclusive else negative")), "statistic")
    a, b, c = RESULTS.T
    calls, chances = np.where(b == c, b, np.where(a, -1, 0)), np.array([[0.9, 0.7, 0.7], [0.1, 0.2, 0.2]])
    ill, well = np.where(RESULTS, chances[:, None], 1 - chances[:, None]).prod(2) * [[0.3], [0.7]] * (calls >= 0)
    decided, (right, a_is_right) = (ill + well).sum(), (ill @ (each == 1) + well @ (each == 0) for each in (calls, a))
    assert lead["accuracy_diff"]["assumed"] == pytest.approx((right - a_is_right) / decided)


def test_on_data_too_a_rule_gains_no_lead_by_abstaining():
    script = 'set repeats 1; load "data/clinic.csv"; outcome ill; test rapid scan\n'
    result = run(script + "rule own = if (rapid == scan) scan else inconclusive; combine own; bounds")
    assert rows(result, "statistic")["accuracy_diff"]["assumed"] == 0
