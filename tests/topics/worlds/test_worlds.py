from collections import Counter
from itertools import product

import numpy as np
import pytest
from scipy import stats

from decidelang.accuracy.worlds import WorldLimits, every_world, sampled_worlds
from decidelang.core import progress
from tests.support import Script, error_of, run, said

THREE = ("ppv", "npv", "accuracy")
SMALL = "simulate worlds step .25 base_rate c(.1, .5)\n"


def summary(result):
    return {(row["rule"], row["statistic"]): row for row in result.table.rows()}


def test_the_whole_grid():
    # Three separate enumerations of McGrath's criteria agree on these.
    script = Script()
    assert script.run("simulate worlds").table["worlds"].tolist() == [26_841, 226_735, 392_302, 683_950]
    result = script.run("compare ttb vote")
    found, worlds = summary(result), result.details()
    means = {
        "ttb": (0.5993, 0.8157, 0.7377),
        "vote if independent": (0.6153, 0.8267, 0.7538),
        "vote": (0.5677, 0.7981, 0.7073),
    }
    for rule, expected in means.items():
        assert [found[rule, name]["mean"] for name in THREE] == pytest.approx(expected, abs=5e-5)
    shares = {
        ("vote", "ppv"): (0.5770, 0.1166, 0.3064),
        ("vote", "npv"): (0.5307, 0.1161, 0.3532),
        ("vote", "accuracy"): (0.5463, 0.1769, 0.2768),
        ("vote if independent", "accuracy"): (0.3284, 0.0263, 0.6452),
    }
    for key, expected in shares.items():
        assert [found[key][name] for name in ("worse", "same", "better")] == pytest.approx(expected, abs=5e-5)
    assert (worlds["r2_base"].mean(), worlds["r2_full"].mean()) == pytest.approx((0.206, 0.275), abs=5e-4)
    with_rate = [np.corrcoef(worlds["base_rate"], worlds[f"ttb.{name}"])[0, 1] for name in THREE]
    assert with_rate == pytest.approx((0.86, -0.82, -0.26), abs=5e-3)
    safe = (worlds["vote.sens_diff"] >= 0) & (worlds["vote.spec_diff"] >= 0)
    assert safe.sum() == 415_184
    assert all(worlds[f"vote.{name}_diff"][safe].min() >= 0 for name in THREE)


def test_every_option_against_a_plain_loop():
    options = "tests 2 step .125 base_rate .25 sens c(.4, .8) spec c(.6, 1) validity c(.2, .6) correlation c(-.1, .4)"
    tables = [np.array(t) / 8 for t in product(range(7), repeat=4) if sum(t) == 8]
    columns = np.array([[1, 1, 0, 0] * 2, [1, 0, 1, 0] * 2, [1] * 4 + [0] * 4])
    kept = []
    for present, absent in product(tables, tables):
        sens, spec = columns[:2, :4] @ present, 1 - columns[:2, :4] @ absent
        if sens.min() >= 0.4 and sens.max() <= 0.8 and spec.min() >= 0.6:
            covariance = np.cov(columns, aweights=[*present * 0.25, *absent * 0.75])
            r = (covariance / np.sqrt(np.outer(covariance.diagonal(), covariance.diagonal()))).round(10)
            if 0.2 <= r[1, 2] <= r[0, 2] <= 0.6 and -0.1 <= r[0, 1] <= 0.4:
                kept.append((r[0, 2], r[0, 1], present[0]))
    worlds = run(f"simulate worlds {options}; r <- combine all; details(r)").table
    found = np.column_stack([worlds[name] for name in ("A.validity", "A_B.phi", "all.sens")]).round(10)
    assert np.array(sorted(found.tolist())) == pytest.approx(np.array(sorted(kept)))


@pytest.mark.parametrize(("tests", "steps"), [(2, 5), (3, 4), (4, 3), (5, 3)])
def test_draws_are_uniform_over_the_enumerated_worlds(tests, steps):
    def keys(worlds):
        tables = [group.tables[rows] for group, rows in zip(worlds.groups, (worlds.present, worlds.absent))]
        return [row.tobytes() for row in np.column_stack([worlds.rate.astype(np.uint8), *tables])]

    limits = WorldLimits(tests, steps, (0.3, 0.5), (0.3, 0.9), (0.5, 1), correlation=(0.1, 1))
    everyone, drawn = keys(every_world(limits)), Counter(keys(sampled_worlds(limits, 20_000, seed=1)))
    assert drawn.keys() <= set(everyone)
    counts = [part.sum() for part in np.array_split(np.array([drawn[key] for key in everyone]), 10)]
    sizes = np.array([len(part) for part in np.array_split(np.arange(len(everyone)), 10)])
    # These coarse grids are full of ties, whose draws share a pairing and so vary more than independent ones would.
    assert stats.chisquare(counts, sizes / sizes.sum() * 20_000).statistic < 100


def test_draws_agree_with_enumeration():
    script = Script()
    mix = script.run("simulate worlds draws 4e4").table["share"]
    found = summary(script.run("compare ttb vote"))
    # The whole grid's figures, as above; a share from 40,000 draws has a standard error of .0025.
    assert mix == pytest.approx(np.array([26_841, 226_735, 392_302, 683_950]) / 1_329_828, abs=0.008)
    assert [found["vote", "accuracy"][name] for name in ("mean", "worse", "same")] == pytest.approx(
        (0.7073, 0.5463, 0.1769), abs=0.008
    )


def test_the_seed_fixes_the_draws():
    first, again, other = (run(f"set seed {seed}; simulate worlds draws 500").table.rows() for seed in (1, 1, 2))
    assert first == again != other


def test_two_tests_voting_equal_the_best_one_in_every_world():
    assert summary(run("simulate worlds tests 2; compare ttb vote"))["vote", "accuracy"]["same"] == 1


def test_the_summary_is_that_of_the_details():
    result = run("simulate worlds tests 2; costs miss 4; compare ttb bayes")
    found, worlds = summary(result), result.details()
    ppv, change = worlds["bayes.ppv"], worlds["bayes.loss_diff"]
    assert 0 < np.isnan(ppv).sum() == found["bayes", "ppv"]["undefined"]
    assert [found["bayes", "ppv"][name] for name in ("worlds", "mean", "sd")] == pytest.approx(
        (np.isfinite(ppv).sum(), np.nanmean(ppv), np.nanstd(ppv, ddof=1))
    )
    assert [found["bayes", "loss"][name] for name in ("diff_mean", "diff_sd", "better")] == pytest.approx(
        (change.mean(), change.std(ddof=1), (change < 0).mean())
    )
    rate = worlds["base_rate"]
    assert worlds["ttb.loss"] == pytest.approx(4 * rate * (1 - worlds["A.sens"]) + (1 - rate) * (1 - worlds["A.spec"]))


def test_if_independent_keeps_only_the_margins():
    worlds = run(SMALL + "r <- combine all C A; details(r)").table
    assert worlds["all_if_independent.sens"] == pytest.approx(worlds["A.sens"] * worlds["C.sens"])


def test_a_plugin_and_a_rule_of_ones_own(tmp_path):
    plugin = tmp_path / "second_best.py"
    plugin.write_text(
        "from decidelang.plugin.hooks import hookimpl\nfrom decidelang.plugin.rule import rule\n"
        "@rule\ndef keenest(train, costs):\n"
        '    """Follow the most sensitive test."""\n'
        "    return lambda patterns: patterns[:, train.sens.argmax()]\n"
        "@hookimpl\ndef decidelang_rules():\n    return [keenest]\n"
    )
    script = SMALL + "rule two = A + B + C >= 2; r <- compare vote two keenest; details(r)"
    worlds = run(script, plugins=[plugin]).table
    assert not worlds["two.loss_diff"].any()
    assert worlds["keenest.sens"] == pytest.approx(np.max([worlds[f"{test}.sens"] for test in "ABC"], axis=0))


def test_a_sweep_equals_its_points_run_singly():
    question = "costs miss m; compare ttb at_least(m)"
    swept = run(f"{SMALL}sweep m in c(1, 3); {question}").table
    for m in (1, 3):
        single = run(f"{SMALL}m <- {m}; {question}").table
        assert swept.take(swept["m"] == m).select(single.columns).rows() == single.rows()


def test_increment():
    result = run(SMALL + "sweep m in 1:2; costs miss m; increment C over B")
    worlds = result.details()
    b, c, r = (worlds[name] for name in ("B.validity", "C.validity", "B_C.phi"))
    assert summary(result)["C over B", "r2_full"]["mean"] == pytest.approx(
        ((b**2 + c**2 - 2 * b * c * r) / (1 - r**2)).mean()
    )


@pytest.mark.parametrize("statement", ["simulate worlds", "compare ttb optimal"])
def test_an_interrupt_leaves_the_session_as_it_was(statement):
    def interrupt(doing, done, total):
        if done:
            raise KeyboardInterrupt

    script = Script()
    script.run("simulate worlds draws 2e4")
    before, token = script.session.state, progress.listener.set(interrupt)
    try:
        with pytest.raises(KeyboardInterrupt):
            script.run(statement)
    finally:
        progress.listener.reset(token)
    assert script.session.state is before


def test_a_declaration_ends_the_worlds():
    script = Script()
    result = script.run(SMALL + "r <- combine vote; base_rate .1; test A sens .7 spec .7; combine vote A B C")
    assert "This ends the simulated worlds" in script.remarks
    assert "of 1,000 people" in said(result)
    assert len(script.run("details(r)").table) == script.results[0].table["worlds"].sum()


@pytest.mark.parametrize("question", ["patterns", "posterior A+", "bounds A+", "design", "correlate A B within .2"])
def test_questions_about_one_world_are_refused(question):
    assert "simulated world" in error_of(SMALL + question).message


def test_combine_gives_each_test_its_own_figures():
    worlds = run("simulate worlds tests 2; r <- combine any; details(r)").table
    rate = worlds["base_rate"]
    assert worlds["B.accuracy"] == pytest.approx(rate * worlds["B.sens"] + (1 - rate) * worlds["B.spec"])
    assert worlds["B.sens_diff"] == pytest.approx(worlds["B.sens"] - worlds["A.sens"])
    assert (worlds["any.sens"] >= worlds["B.sens"] - 1e-9).all()


def test_figures_among_the_decided_are_not_set_against_those_of_everyone():
    rule = "rule both = if (A) (if (B) positive else inconclusive) else if (B) inconclusive else negative"
    result = run(f"simulate worlds tests 2; {rule}; combine both")
    found, worlds = summary(result), result.details()
    assert (worlds["both.inconclusive"] > 0).all()
    for name in ("sens", "spec", "accuracy"):
        assert found["both", name]["better"] is None
        assert np.isnan(worlds[f"both.{name}_diff"]).all()
    assert found["both", "ppv"]["diff_mean"] == pytest.approx(np.nanmean(worlds["both.ppv"] - worlds["A.ppv"]))
