import numpy as np
import pytest

from tests.support import Script, error_of, noted, rows, run


def benefit(treated, ill, threshold, weight=None):
    return np.average(treated * np.where(ill, 1, -threshold / (1 - threshold)), weights=weight)


@pytest.fixture
def risks(study):
    return study.assign(p=(study["crp"] / 12).clip(0, 1).round(1), q=(study["age"] / 130).round(2))


@pytest.fixture
def asked(risks, saved):
    def ask(question, table=risks, options=""):
        return run(f"load {saved(**table)} {options}; outcome ill; {question}")

    return ask


def test_pima(real_file):
    """R 4.2: glm and dcurves, fitted on the first file and scored on the second."""
    train, test = (real_file(f"data/model_pima_{part}.csv") for part in ("train", "test"))
    script = Script()
    script.run(f'load "{train}"; outcome diabetes; validate "{test}"; formula logistic npreg to age as f')
    row = script.run("calibrate f").table.rows()[0]
    figures = [row[name] for name in ("brier", "observed_expected", "calibration_intercept", "calibration_slope")]
    assert figures == pytest.approx([0.139311, 0.973453, -0.064608, 0.953382], abs=1e-6)
    assert row["calibration_slope_high"] == pytest.approx(0.953382 + 1.959964 * 0.110089, abs=1e-5)
    table = script.run("decision_curve f thresholds c(.1, .2, .3, .5)").table
    expected = {"f": [0.279786, 0.241717, 0.192341, 0.129518], "everyone": [0.253681, 0.160392, 0.040448, -0.343373]}
    for name, values in (expected | {"no one": [0] * 4}).items():
        assert table["net_benefit"][table["rule"] == name] == pytest.approx(values, abs=1e-6)


def test_net_benefit_of_columns_and_tests_equals_a_count(asked, risks):
    result = asked("test rapid; decision_curve p rapid thresholds c(0, .1, .3, .7, 1)")
    for row in result.table.rows():
        at = row["threshold"]
        if at == 1:
            assert row["net_benefit"] is None
            continue
        treated = {"p": risks["p"] >= at, "rapid": risks["rapid"] == "pos", "everyone": True, "no one": False}
        own, first = (benefit(treated[name], risks["ill"], at) for name in (row["rule"], "p"))
        assert (row["net_benefit"], row["net_benefit_diff"]) == pytest.approx((own, own - first))
        assert row["net_benefit_low"] <= own + 1e-12 and own - 1e-12 <= row["net_benefit_high"]
    assert "threshold_of_one" in noted(result)


def test_at_a_threshold_of_zero_the_interval_is_wilsons_for_the_base_rate(saved):
    row = run(f"load {saved(ill=[1] * 30 + [0] * 70, p=0.0)}; outcome ill; decision_curve p thresholds 0").table.rows()[
        0
    ]
    # R: prop.test(30, 100, correct = FALSE)
    assert (row["net_benefit"], row["net_benefit_low"], row["net_benefit_high"]) == pytest.approx(
        (0.3, 0.2189489, 0.3958485)
    )


def test_a_stated_base_rate_and_sampling_weights_reweigh_the_cases(asked, risks):
    weight = np.where(risks["ill"], 0.1 / risks["ill"].mean(), 0.9 / (1 - risks["ill"].mean()))
    for before, options in (("base_rate .1;", ""), ("", "sampling w")):
        found = rows(asked(f"{before} decision_curve q thresholds .4", risks.assign(w=weight), options))["q"]
        assert found["net_benefit"] == pytest.approx(benefit(risks["q"] >= 0.4, risks["ill"], 0.4, weight))
        found = rows(asked(f"{before} calibrate q", risks.assign(w=weight), options))["q"]
        assert found["observed_expected"] == pytest.approx(0.1 / np.average(risks["q"], weights=weight))


def test_declared_tests_have_exact_curves():
    result = run("base_rate .1; test A B sens .8 spec .9; combine all; decision_curve A all thresholds .2")
    expected = [0.08 - 0.09 / 4, 0.064 - 0.009 / 4, 0.1 - 0.9 / 4, 0]
    assert result.table["net_benefit"] == pytest.approx(expected)
    assert "net_benefit_low" not in result.table


def test_risks_of_exactly_0_and_1_are_kept(asked, risks):
    result = asked("calibrate p")
    row = result.table.rows()[0]
    assert (risks["p"] == 1).any() and (risks["p"] == 0).any() and row["n"] == len(risks)
    assert row["brier"] == pytest.approx(((risks["p"] - risks["ill"]) ** 2).mean())
    moved = asked("calibrate p", risks.assign(p=risks["p"].clip(0.005, 0.995))).table
    assert row["calibration_slope"] == pytest.approx(moved["calibration_slope"][0])
    assert "certain_risks" in noted(result)


def test_the_smooth_curve_follows_a_bent_truth(saved):
    rng = np.random.default_rng(1)
    p = rng.uniform(0.05, 0.95, 20_000).round(3)
    curve = run(f"load {saved(p=p, ill=rng.random(len(p)) < p**2)}; outcome ill; calibrate p").extra["curve"]
    assert curve["observed"] == pytest.approx(curve["predicted"] ** 2, abs=0.03)


@pytest.mark.parametrize("verb", ["calibrate", "decision_curve"])
def test_percentages_are_refused_with_the_remedy_that_works(verb, asked, risks, saved):
    table = risks.assign(q=100 * risks["q"])
    assert "(q / 100)" in error_of(f"load {saved(**table)}; outcome ill; {verb} q").remedy
    figure = "brier" if verb == "calibrate" else "net_benefit"
    assert asked(f"{verb} (q / 100)", table).table[figure] == pytest.approx(asked(f"{verb} q").table[figure])


def test_a_formula_is_judged_on_unseen_cases(loaded):
    script = Script()
    own = script.run(f"{loaded}formula logistic crp age site as f").table.rows()[0]
    row = script.run("calibrate").table.rows()[0]
    assert (row["scored"], row["brier"]) == ("cross-validated", own["brier"])
    at_a_half = script.run("decision_curve f thresholds .5").table["net_benefit"][0]
    assert at_a_half == pytest.approx((own["tp"] - own["fp"]) / own["n"])


@pytest.mark.parametrize("question", ["calibrate p q", "decision_curve p q thresholds c(.2, .5)"])
def test_invariants(question, asked, risks):
    def figures(result):
        table = getattr(result, "table", result)
        return np.array([table[name] for name in table.columns if name.startswith(("net", "obs", "cal", "brier"))])

    plain, twice = figures(asked(question)), risks.loc[risks.index.repeat(2)]
    assert figures(asked(question, risks[::-1])) == pytest.approx(plain)
    assert figures(asked(question, risks.assign(n=2), "weights n")) == pytest.approx(figures(asked(question, twice)))
    copied = figures(asked(question, twice.assign(who=twice.index), "cluster who"))
    assert (copied[2::3] - copied[1::3] >= plain[2::3] - plain[1::3] - 1e-9).all()
    grouped = asked(f"{question} by site").table
    assert figures(grouped.take(grouped["site"] == "east")) == pytest.approx(
        figures(asked(f'{question} where (site == "east")'))
    )
    swept = asked(f"sweep b in c(.1, .2); base_rate b; {question}").table
    assert figures(swept.take(swept["b"] == 0.2)) == pytest.approx(figures(asked(f"base_rate .2; {question}")))
    gappy = asked(question, risks.assign(p=risks["p"].mask(risks.index % 7 == 0)))
    assert figures(gappy) == pytest.approx(figures(asked(question, risks[risks.index % 7 != 0])))
    assert "incomplete" in noted(gappy)


def test_a_decision_curve_gives_the_cut_off_that_it_acts_on(asked):
    assert "cutoffs" in noted(asked("test grade cut each; decision_curve grade thresholds .3"))
    assert "cutoffs" not in noted(asked("decision_curve p thresholds .3"))


def test_risks_of_being_well_are_said_to_run_backwards(asked):
    assert "backwards" in asked("calibrate (1 - q)").verdict[0]


def test_gaps_mainly_in_the_ill_do_not_move_the_risks(asked, risks):
    gappy = risks.assign(age=risks["age"].mask((risks["ill"] == 1) & (risks.index % 2 == 0)))
    learn = "set repeats 1; base_rate .35; formula logistic age as f; predict f on data.frame(age = 50)"
    assert asked(learn, gappy).table["probability"] == pytest.approx(asked(learn).table["probability"], abs=0.02)


@pytest.mark.parametrize("question", ["calibrate", "decision_curve thresholds .2"])
def test_a_sweep_that_would_refit_a_formula_for_minutes_is_refused(saved, question):
    rng = np.random.default_rng(0)
    file = saved(ill=rng.random(5000) < 0.4, x=rng.normal(size=5000))
    script = f"load {file}; outcome ill; formula logistic x; base_rate seq(.1, .9, length.out = 1000); {question}"
    assert "1,000 sweep points" in error_of(script).message
