"""Inputs on which a plain method misleads. Each is followed by a second case of its kind."""

import numpy as np
import pandas as pd
import pytest

from decidelang.core.errors import DecideError
from tests.judges import loops
from tests.judges.loops import CUES, ask, figures, random_panel
from tests.support import ROOT, Script, noted, rows, run

FAULTS = ROOT / "tests" / "faults"


def results_of(name):
    script = Script(FAULTS)
    script.run((FAULTS / f"{name}.dcs").read_text())
    return script.results


def test_an_odd_even_split_that_a_cue_alternates_with_is_refused_and_the_remedy_works():
    script = Script(FAULTS)
    *declarations, question = (FAULTS / "odd_even.dcs").read_text().splitlines()
    script.run("\n".join(declarations))
    with pytest.raises(DecideError, match="`urgent` alternates") as caught:
        script.run(question)
    # The mean of 500 random splits, with numpy.
    remedy = caught.value.remedy.split("`")[1]
    assert figures(script.run(f"{remedy}; {question}"))["average"] == pytest.approx(0.859, abs=0.01)


@pytest.mark.parametrize("cue", ["cycle", "noisy"])
def test_so_is_one_that_a_text_cue_cycles_with_or_a_number_nearly_alternates_with(tmp_path, cue):
    frame = random_panel(1, cases=80)
    frame["cycle"], frame["noisy"] = np.array([*"pqrs"])[frame.case % 4], frame.case % 2 + frame.a / 3
    with pytest.raises(DecideError, match=f"`{cue}` alternates"):
        ask(tmp_path, frame, f'cues b {cue}; set split "odd-even"; fit linear')


def test_a_cue_that_two_odd_cases_happen_to_have_is_no_alternation(tmp_path):
    result = ask(
        tmp_path, random_panel(1), 'derive rare = case %in% c(3, 9); cues a rare; set split "odd-even"; fit linear'
    )
    assert figures(result)["average"] > 0


def test_a_source_is_given_the_cues():
    (row,) = results_of("explain_sources")[0].table.rows()
    # The ordinary t test on 116 degrees of freedom, with scipy.
    assert row["partial_r"] == pytest.approx(0.9303, abs=5e-5)
    assert row["p_value"] == pytest.approx(2.3e-52, rel=0.03, abs=0)


def test_adding_cues_to_a_source_changes_nothing(tmp_path):
    frame = random_panel(2, kept=0.8)
    plain, masked = (
        ask(tmp_path, frame, f"derive s = truth{more}; explain s scatter") for more in ("", " + 9 * a - b")
    )
    for name in ("beta", "partial_r", "p_value", "r2"):
        assert masked.table[name] == pytest.approx(plain.table[name])
    with pytest.raises(DecideError, match="The cues already fix this"):
        ask(tmp_path, frame, "derive s = a + b; explain s")


def test_a_models_score_does_not_depend_on_the_other_models():
    alone, together = (figures(result, model="linear") for result in results_of("split_changes"))
    assert alone == together


def test_nor_on_one_that_is_too_large_for_halves_or_for_some_judge(tmp_path, monkeypatch):
    monkeypatch.setattr("decidelang.judges.crossval._MOST_REFITTED", 0)
    frame = random_panel(3, cases=80)
    for number, noise in enumerate(np.random.default_rng(3).normal(size=(4, 81))):
        frame[f"n{number}"] = noise[frame.case]
    frame, cues = frame[(frame.judge > 1) | (frame.case < 21)], "cues a b c n0 to n3;"
    alone, together = (ask(tmp_path, frame, f"{cues} fit {models}") for models in ("linear", "linear interactions"))
    assert figures(alone) == figures(together, model="linear")
    assert figures(together, model="interactions")["1"] is None
    assert "two_methods" in noted(together)
    by_one_method = ask(tmp_path, frame, f'{cues} set split "leave-one-out"; fit linear interactions')
    assert together.extra["gain"]["gain"] == pytest.approx(by_one_method.extra["gain"]["gain"], abs=0.002)


def lawley(frame, chosen_on):
    """The covariance matrix of `chosen_on` and, last, the criterion, by Lawley's formula."""
    every, chosen = frame[chosen_on].cov().to_numpy(), frame.dropna()[[*chosen_on, "truth"]].cov().to_numpy()
    slopes = np.linalg.solve(chosen[:-1, :-1], chosen[:-1, -1])
    variance = chosen[-1, -1] - slopes @ chosen[:-1, -1] + slopes @ every @ slopes
    return np.block([[every, (every @ slopes)[:, None]], [every @ slopes, variance]])


def test_a_criterion_known_for_the_cases_rated_high_is_corrected_for_range():
    (result,) = results_of("lens_range")
    frame = pd.read_csv(FAULTS / "lens_range.csv").rename(columns={"success": "truth"})
    judges = ["J1", "J2", "J3", "J4"]
    frame["mean"] = frame[judges].mean(axis=1)
    matrices = [
        lawley(frame[[j, "x1", "x2", "mean", "truth"]].dropna(subset=j), [j, "x1", "x2", "mean"]) for j in judges
    ]
    average = rows(result, "judge")["average"]
    assert average["achievement"] == pytest.approx(0.439, abs=5e-4)
    assert average["achievement_corrected"] == pytest.approx(
        np.mean([m[0, -1] / np.sqrt(m[0, 0] * m[-1, -1]) for m in matrices])
    )
    # In all the simulated cases it is .737.
    assert average["achievement_corrected_low"] < 0.737 < average["achievement_corrected_high"]
    assert "restricted_range" in noted(result)
    assert f"{average['achievement_corrected']:.3f}" in result.verdict[0]


@pytest.mark.parametrize("side", [1, -1])
def test_the_correction_recovers_every_figure_whichever_end_was_chosen(tmp_path, side):
    frame = random_panel(4, judges=3, cases=1500)
    whole = rows(ask(tmp_path, frame, "lens"), "judge")
    rated = side * frame.groupby("case").rating.transform("mean")
    found = rows(ask(tmp_path, frame.assign(truth=frame.truth.where(rated > rated.median())), "lens"), "judge")
    for row in ("average", "composite"):
        for name in ("achievement", "linear_accuracy", "residual_accuracy", "re"):
            assert found[row][f"{name}_corrected"] == pytest.approx(whole[row][name], abs=0.07)


LEARNERS = """
import numpy as np
from decidelang import hookimpl, model

@model
def nearest(train):
    "The mean rating of the most similar training cases."
    scale = train.cues.std(0)
    def features(cases):
        apart = (((cases.cues[:, None] - train.cues) / scale) ** 2).sum(-1)
        return np.column_stack([cases.cues, train.composite[np.argsort(apart)[:, :3]].mean(1)])
    return features

@model
def luckiest(train):
    "Whichever of many waves fits the ratings best."
    waves = lambda cases: np.sin(np.outer(cases.cues[:, 0], np.arange(20, 80)))
    design = np.column_stack([train.cues, np.ones(len(train))])
    best = np.argmax(np.abs((train.composite - design @ np.linalg.lstsq(design, train.composite)[0]) @ waves(train)))
    return lambda cases: np.column_stack([cases.cues, waves(cases)[:, best]])

@hookimpl
def decidelang_models():
    return [nearest, luckiest]
"""


@pytest.mark.parametrize("learner", ["nearest", "luckiest"])
def test_a_model_that_learns_from_the_ratings_finds_no_source_in_noise(tmp_path, learner):
    (plugin := tmp_path / "learners.py").write_text(LEARNERS)
    script, panel = (
        Script(tmp_path, [plugin]),
        "simulate judges judges 4 cases 80 cues 2 communal 0 residual_validity 0",
    )
    results = [script.run(f"set seed {seed}; {panel}; explain {learner}") for seed in range(40)]
    # qbinom(.99, 40, .05) in R is 6.
    assert sum(result.table["p_value"][0] < 0.05 for result in results) <= 6
    assert "learned_apart" in noted(results[0])


def test_it_still_finds_a_real_one_and_scatter_keeps_every_case(tmp_path):
    (plugin := tmp_path / "learners.py").write_text(LEARNERS)
    frame = random_panel(5, cases=200)
    frame["rating"] += 3 * frame.a**2
    assert ask(tmp_path, frame, "explain nearest", plugins=[plugin]).table["p_value"][0] < 1e-4
    assert ask(tmp_path, frame, "explain scatter").extra["overall"]["n"][0] == 200


def test_luck_that_the_judges_share_is_not_a_gain(tmp_path):
    rng, over_judges, claimed = np.random.default_rng(6), 0, 0
    for _ in range(30):
        frame = random_panel(0, judges=20, cases=40)
        frame["rating"] = frame.a + rng.normal(size=41)[frame.case] + rng.normal(0, 0.3, len(frame))
        result = ask(tmp_path, frame, "fit linear scatter")
        over_judges += result.extra["gain"]["gain"][1] > 0 and result.extra["gain"]["p_value"][1] < 0.05
        claimed += "better:" in result.verdict[1] and "does better" in result.verdict[1]
    # A one-sided test at 2.5% may claim 2 of 30: qbinom(.95, 30, .025) in R.
    assert claimed <= 2 < over_judges


def test_a_reference_group_gives_the_residual_even_to_judges_outside_it(tmp_path):
    frame = random_panel(7, judges=6, kept=0.8)
    question = 'set split "odd-even"; fit linear communal(reference = judge <= 3)'
    found = figures(ask(tmp_path, frame, question), model="communal(reference)")
    judges = loops.judges_of(frame)
    for judge, own in judges.items():
        experts = pd.concat([judges[expert] for expert in "123" if expert != judge]).groupby("case").residual.mean()
        expected = loops.cross_validated("communal", own.assign(others=own.case.map(experts).fillna(0)), "odd-even")
        assert found[judge] == pytest.approx(expected)
    novices = figures(ask(tmp_path, frame, f"{question} where (judge > 3)"), model="communal(reference)")
    assert [novices[judge] for judge in "456"] == pytest.approx([found[judge] for judge in "456"])
    wide = frame.pivot(index=["case", *CUES], columns="judge", values="rating").add_prefix("J").reset_index()
    columns = ask(tmp_path, wide, question.replace("judge <= 3", "c(J1, J2, J3)"), "judges J1 to J6; cues a b c\n")
    assert list(figures(columns, model="communal(reference)").values()) == pytest.approx(list(found.values()))


def test_groups_of_judges_are_tested_against_each_other(tmp_path):
    frame = random_panel(8, judges=16, cases=120)
    frame["role"] = np.where(frame.judge <= 8, "expert", "novice")
    alike = ask(tmp_path, frame, "fit linear quadratic by role")
    frame["rating"] += 2 * frame.a**2 * (frame.role == "expert")
    unlike = ask(tmp_path, frame, "fit linear quadratic by role")
    gains = unlike.extra["gain"]["gain"]
    found = rows(unlike.extra["groups"], "model")["quadratic"]
    assert found["difference"] == pytest.approx(gains[3] - gains[1])
    assert found["difference_high"] < 0
    assert "gain is lower for role = novice" in unlike.verdict[-1]
    assert (alike.extra["groups"]["p_value"] > 0.05).all()


def test_groups_are_not_said_to_differ_in_a_communal_gain_for_their_size_alone(tmp_path):
    frame = random_panel(1, judges=14, cases=600)
    frame["role"] = np.where(frame.judge <= 2, "few", "many")

    def mean_gain(group):
        judges = loops.judges_of(group.drop(columns="role")).values()
        scores = [[loops.cross_validated(model, own, "odd-even") for model in ("linear", "communal")] for own in judges]
        return np.diff(scores).mean()

    # One process makes every judge, and yet by a loop over them the larger group gains far more.
    few, many = (mean_gain(group) for _, group in frame.groupby("role"))
    assert many > 1.5 * few
    result = ask(tmp_path, frame, 'set split "odd-even"; fit linear communal by role')
    assert result.extra["gain"]["gain"][1::2] == pytest.approx([few, many])
    found = rows(result.extra["groups"], "model")
    assert found["communal"]["difference"] is None
    assert found["linear"]["difference"] is not None
    assert "unequal_groups" in noted(result)
    assert "communal" not in result.verdict[-1]

    one_source = ask(tmp_path, frame, 'fit linear communal(reference = role == "many") by role')
    assert (one_source.extra["groups"]["p_adjusted"] > 0.05).all()
    assert "unequal_groups" not in noted(one_source)


def test_groups_with_ample_judges_are_compared_whatever_their_sizes():
    result = run("simulate judges judges 600 cases 30 cues 2; fit linear communal by (judge > 200)")
    assert np.isfinite(result.extra["groups"]["difference"]).all()
