"""`compare judges`."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from decidelang.core.errors import DecideError
from decidelang.judges.validity import Criterion, Ratings
from tests.judges import loops
from tests.judges.loops import CUES, ask, random_panel
from tests.support import Script, noted, rows, run

ROWS = ["judges", "best judge", "composite", "model of composite", "formula", "formula + composite"]


def area(scores, truth):
    scores, truth = np.asarray(scores), np.asarray(truth, bool)
    return stats.mannwhitneyu(scores[truth], scores[~truth]).statistic / truth.sum() / (~truth).sum()


@pytest.mark.parametrize("kept", [1, 0.6])
@pytest.mark.parametrize("validity", [loops.cor, area])
def test_the_judges_and_the_composite_agree_with_a_loop(tmp_path, kept, validity):
    frame = random_panel(1, cases=60, kept=kept)
    frame = frame.assign(rating=frame.rating.round(), truth=frame.truth > 0 if validity is area else frame.truth)
    result, judges = ask(tmp_path, frame, "compare judges"), loops.judges_of(frame).values()
    found, each, cases = rows(result), [validity(own.rating, own.truth) for own in judges], loops.composite_of(frame)
    assert list(found) == ROWS
    assert result.extra["each"]["validity"] == pytest.approx(each)
    assert found["judges"]["validity"] == pytest.approx(np.mean(each))
    assert found["composite"]["validity"] == pytest.approx(validity(cases.rating.round(9), cases.truth))
    on_own_cases = np.mean([validity(own.composite.round(9), own.truth) for own in judges])
    assert found["composite"]["validity_diff"] == pytest.approx(on_own_cases - np.mean(each))
    assert len(result.verdict) == 2


def test_the_composites_lead_has_the_variances_of_two_jackknives(tmp_path):
    frame = random_panel(1, cases=300)
    ratings = frame.pivot(index="case", columns="judge", values="rating").to_numpy()
    truth = frame.truth[:300].to_numpy()

    def lead(ratings, truth):
        return loops.cor(ratings.mean(1), truth) - np.mean([loops.cor(own, truth) for own in ratings.T])

    by_case = 299 * np.var([lead(np.delete(ratings, at, 0), np.delete(truth, at)) for at in range(300)])
    by_judge = 4 * np.var([lead(np.delete(ratings, at, 1), truth) for at in range(5)])
    df = (by_case + by_judge) ** 2 / (by_case**2 / 299 + by_judge**2 / 4)
    found = rows(ask(tmp_path, frame, "set repeats 1; compare judges"))["composite"]
    margin = stats.t.ppf(0.975, df) * np.sqrt(by_case + by_judge)
    assert found["validity_diff_high"] - found["validity_diff"] == pytest.approx(margin, rel=0.03)


def test_with_a_fold_a_case_the_formulas_are_those_of_leave_one_out(tmp_path):
    frame = random_panel(2, cases=30)
    found, cases = rows(ask(tmp_path, frame, "set folds 30 repeats 1; compare judges")), loops.composite_of(frame)

    def left_out(columns, aim):
        fits = [
            (loops.predicted(cases[columns], cases[aim].to_numpy(), rest), rest) for rest in ~np.eye(30, dtype=bool)
        ]
        among = slice(None) if aim == "truth" else None
        return loops.cor(
            [(fit[~rest][0] - fit[among or rest].mean()) / fit[among or rest].std() for fit, rest in fits], cases.truth
        )

    assert found["formula"]["validity"] == pytest.approx(left_out(CUES, "truth"))
    assert found["model of composite"]["validity"] == pytest.approx(left_out(CUES, "rating"))
    assert found["formula + composite"]["validity"] == pytest.approx(left_out([*CUES, "rating"], "truth"), abs=0.01)


@pytest.mark.parametrize("validity", [loops.cor, area])
def test_the_best_judge_is_picked_on_the_training_cases_alone(validity):
    rng = np.random.default_rng(3)
    truth, train = rng.normal(size=40), rng.random((3, 40)) < 0.8
    truth, (judge, case) = (truth > 0) * 1.0 if validity is area else truth, np.nonzero(rng.random((4, 40)) < 0.7)
    scores = rng.integers(0, 5, len(case)) * 1.0
    masks = [[(judge == j) & fold[case] for j in range(4)] for fold in train]
    ranks = pd.Series(scores).groupby(judge).rank().to_numpy() if validity is area else scores
    expected = [[loops.cor(ranks[own], truth[case[own]]) for own in fold] for fold in masks]
    assert Criterion.of(truth).in_training(Ratings(4, judge, case, scores), train) == pytest.approx(np.array(expected))


@pytest.mark.parametrize("yes_no", [False, True])
def test_in_noise_no_rival_scores_above_chance_or_below_it(tmp_path, yes_no):
    rng, found = np.random.default_rng(4), []
    for seed in range(40):
        frame, truth = random_panel(seed, cases=80), rng.normal(size=80)
        frame = frame.assign(truth=(truth > 0 if yes_no else truth)[pd.factorize(frame.case)[0]])
        each = rows(ask(tmp_path, frame, "set repeats 1; compare judges"))
        found.append([each[name]["validity"] for name in ("best judge", "formula", "formula + composite")])
    assert np.mean(found, axis=0) == pytest.approx([0.5 * yes_no] * 3, abs=0.07 - 0.03 * yes_no)


def test_the_verdict_names_the_better_side_and_what_the_judges_add(tmp_path):
    frame, noise = random_panel(5, cases=200), np.random.default_rng(55).normal(size=1000)
    poor = ask(tmp_path, frame.assign(rating=frame.a + 3 * noise), "compare judges").verdict
    assert poor[0].startswith("The formula does better") and "do not clearly add" in poor[1]
    good = ask(tmp_path, frame.assign(rating=frame.truth + noise / 3), "compare judges").verdict
    assert good[0].startswith("The average judge does better") and "judges add to" in good[1]
    assert "Ratings fall" in ask(tmp_path, frame.assign(rating=noise - frame.truth), "compare judges").verdict[0]


def test_choosing_cases_by_their_ratings_does_not_hand_the_formula_a_win(tmp_path):
    frame = random_panel(6, judges=3, cases=1500)
    whole, rated = rows(ask(tmp_path, frame, "compare judges")), frame.groupby("case").rating.transform("mean")
    result = ask(tmp_path, frame.assign(truth=frame.truth.where(rated > rated.median())), "compare judges")
    assert rows(result)["composite"]["validity"] < whole["composite"]["validity"] - 0.08
    for rule in ("judges", "composite", "formula"):
        assert rows(result)[rule]["validity_corrected"] == pytest.approx(whole[rule]["validity"], abs=0.07)
    assert result.verdict[0].startswith("Corrected for range")


def test_one_judge_a_constant_judge_and_no_overlap_get_answers(tmp_path):
    frame = random_panel(7, cases=100)
    alone = ask(tmp_path, frame, "compare judges where (judge == 1)")
    assert "one_judge" in noted(alone) and list(alone.table["validity_diff"][:3]) == [0, 0, 0]
    constant = ask(tmp_path, pd.concat([frame, frame[frame.judge == 1].assign(judge=9, rating=4)]), "compare judges")
    assert "(9)" in noted(constant)["no_validity"]
    assert constant.table["validity"] == pytest.approx(ask(tmp_path, frame, "compare judges").table["validity"])
    apart = ask(tmp_path, frame[frame.judge == frame.case % 5 + 1], "compare judges")
    assert "no_overlap" in noted(apart) and rows(apart)["composite"]["validity_diff"] == 0


@pytest.mark.parametrize("question", ["compare judges", "fit linear", "policy", "lens", "variance"])
@pytest.mark.parametrize("rating", [1, "yes", "mild"])
def test_a_single_category_gets_a_message(tmp_path, question, rating):
    with pytest.raises(DecideError, match=r"vary|are words"):
        ask(tmp_path, random_panel(8).assign(rating=rating, truth=lambda frame: frame.truth > 0), question)


@pytest.mark.parametrize("question", ["compare judges", "lens"])
def test_a_criterion_made_of_the_ratings_gets_no_verdict(tmp_path, question):
    wide = random_panel(9).pivot(index=["case", *CUES], columns="judge", values="rating").add_prefix("J").reset_index()
    result = ask(
        tmp_path, wide, question, "judges J1 to J5; cues a b c; derive all = J1 + J2 + J3 > 0; criterion all\n"
    )
    assert "incorporation" in noted(result) and not result.verdict


def test_ratings_in_words_are_declared_and_once_ordered_are_steps(tmp_path):
    frame = random_panel(10)
    steps = np.digitize(frame.rating, [-1, 1])
    worded = frame.assign(rating=np.array(["mild", "fair", "grave"])[steps])
    with pytest.raises(DecideError, match="are words"):
        ask(tmp_path, worded, "compare judges")
    ordered = ask(tmp_path, worded, 'derive rating = ordered(rating, c("mild", "fair", "grave")); compare judges')
    assert ordered.table["validity"] == pytest.approx(
        ask(tmp_path, frame.assign(rating=steps), "compare judges").table["validity"]
    )


def test_a_formula_that_was_made_is_scored_on_its_own_predictors(tmp_path):
    frame = random_panel(11, cases=80)
    frame["kind"], frame["d"] = np.array([*"pqr"])[frame.case % 3], frame.b.where(frame.case > 4)
    made = rows(ask(tmp_path, frame, "formula regression d kind as own; compare judges own equal"))
    as_cues = rows(ask(tmp_path, frame, "cues d kind; compare judges"))
    assert made["own"]["n"] == 76
    assert made["own"]["validity"] == pytest.approx(as_cues["formula"]["validity"], abs=0.03)
    assert made["judges"]["validity"] == pytest.approx(as_cues["judges"]["validity"])


NEAREST = """
import numpy as np
from decidelang import hookimpl, method

@method
def nearest(train):
    unit = train.values.std(0)
    return lambda values: train.aim[(((values[:, None] - train.values) / unit) ** 2).sum(-1).argmin(1)]

@hookimpl
def decidelang_methods():
    return [nearest]
"""


def test_a_method_that_fits_its_own_cases_exactly_still_gains_from_good_judges(tmp_path):
    (plugin := tmp_path / "near.py").write_text(NEAREST)
    frame = random_panel(12, cases=150)
    frame["rating"] = frame.truth + np.random.default_rng(0).normal(size=len(frame))
    result = ask(tmp_path, frame, "set repeats 1; compare judges nearest", plugins=[plugin])
    assert result.extra["added"]["validity_diff_low"][0] > 0


def test_on_the_faces_a_formula_tells_sex_better_than_the_raters_liking_does(real_file):
    script = Script(real_file("data"))
    cues = "eye_open nose_width lip_height jaw_width face_length"
    script.run('load "faces_ratings.csv"; join "faces_cases.csv" by case; judges judgment by judge of case')
    result = script.run(f"cues {cues}; criterion female; set repeats 2; compare judges")
    # pROC's roc.test of glm's leave-one-out predictions against the mean rating: .8956 and .7591, p = .0074.
    assert result.table["validity"][[4, 2]] == pytest.approx([0.8956, 0.7591], abs=0.015)
    assert result.extra["pooled"]["p_value"][0] > 0.0074, "that test leaves out the learning"
    assert result.verdict[0].startswith("The formula does better")


@pytest.mark.parametrize("judges", [1, 3])
def test_the_best_judge_is_set_against_the_others_only_on_cases_that_both_saw(saved, judges):
    # Two wards with their own judges. The first ward's cases are far easier, and there the first judge is the best.
    rng = np.random.default_rng(0)
    truth, cue = rng.normal(size=(2, 200))
    noise = np.where(np.arange(200) < 100, 0.3 + 0.5 * np.arange(judges)[:, None], 3)
    ratings = truth + noise * rng.normal(size=(judges, 200))
    judge, case = np.indices(ratings.shape).reshape(2, -1)
    file = saved(judge=judge + 10 * (case >= 100), case=case, rating=ratings.ravel(), cue=cue[case], truth=truth[case])
    result = run(f"load {file}; judges rating by judge of case; cues cue; criterion truth; compare judges")
    r = np.corrcoef(truth[:100], ratings[:, :100])[0, 1:]
    expected = r[0] - r.mean() if judges > 1 else None
    assert rows(result)["best judge"]["validity_diff"] == pytest.approx(expected)
