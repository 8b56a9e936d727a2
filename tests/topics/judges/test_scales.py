"""A judge who uses the scale backwards, or another range, must not distort the panel's figures."""

import numpy as np
import pytest

from decidelang.core.errors import DecideError
from tests.judges import loops
from tests.judges.loops import ask, figures, random_panel
from tests.support import noted, run

CHANGES = {
    "backwards": (lambda rating: 8 - rating, "backwards"),
    "times twenty": (lambda rating: 20 * rating, "other_range"),
    "two and a half times": (lambda rating: 2.5 * rating, "other_range"),
    "a tenth": (lambda rating: rating / 10, "other_range"),
    "a hundred up": (lambda rating: rating + 100, "other_range"),
    "both": (lambda rating: 100 - 10 * rating, "backwards"),
}
ODD = {"backwards", "other_range", "opposed"}


def changed(frame, judges, change):
    return frame.assign(rating=frame.rating.where(~frame.judge.isin(judges), change(frame.rating)))


@pytest.mark.parametrize(("judges", "odd", "kept"), [(3, [2], 1), (5, [2, 5], 1), (8, [1], 0.5)])
@pytest.mark.parametrize("change", CHANGES)
def test_variance_and_the_composite_are_as_if_the_judge_had_used_the_others_scale(tmp_path, change, judges, odd, kept):
    frame = random_panel(1, judges=judges, cases=150, kept=kept)
    frame["rating"] -= frame.groupby("judge").rating.transform("mean")
    wrong = changed(frame, odd, CHANGES[change][0])
    clean, found = (ask(tmp_path, rows, "variance") for rows in (frame, wrong))
    assert not ODD & noted(clean).keys()
    assert f"({' and '.join(map(str, odd))})" in noted(found)[CHANGES[change][1]]
    assert found.table["share"] == pytest.approx(clean.table["share"], abs=0.05)
    expected = loops.lens_of(loops.composite_of(frame))["achievement"]
    assert figures(ask(tmp_path, wrong, "lens"), "achievement")["composite"] == pytest.approx(expected, abs=0.04)


def test_the_judges_own_row_is_as_that_judge_rated(tmp_path):
    wrong = changed(random_panel(2, cases=100), [2], CHANGES["both"][0])
    own = loops.judges_of(wrong)["2"]
    assert figures(ask(tmp_path, wrong, "lens"), "achievement")["2"] == pytest.approx(loops.cor(own.rating, own.truth))
    weights = np.linalg.lstsq(np.column_stack([own[loops.CUES], np.ones(len(own))]), own.rating)[0]
    assert figures(ask(tmp_path, wrong, "policy"), "raw_weight", cue="a")["2"] == pytest.approx(weights[0])


def test_the_ratings_can_be_had_as_they_are(tmp_path):
    wrong = changed(random_panel(3, cases=100), [2], CHANGES["backwards"][0])
    remedy = noted(ask(tmp_path, wrong, "lens"))["backwards"].split("`")[1]
    found = figures(ask(tmp_path, wrong, f"{remedy}; lens"), "achievement")["composite"]
    assert found == pytest.approx(loops.lens_of(loops.composite_of(wrong))["achievement"])


@pytest.mark.parametrize("judges", [2, 6])
@pytest.mark.parametrize("wide", [False, True])
def test_an_even_split_is_refused_with_remedies_that_work(tmp_path, judges, wide):
    frame = random_panel(4, judges=judges, cases=100)
    wrong, declared = changed(frame, range(2, judges + 1, 2), CHANGES["backwards"][0]), loops.DECLARED
    if wide:
        wrong = (
            wrong.pivot(index=["case", *loops.CUES], columns="judge", values="rating").add_prefix("J ").reset_index()
        )
        declared = f"judges `J 1` to `J {judges}`; cues a b c\n"
    with pytest.raises(DecideError, match="cannot be pooled") as caught:
        ask(tmp_path, wrong, "variance", declared)
    turn, keep = (part.split(": `", 1)[1].rstrip(". ")[:-1] for part in caught.value.remedy.split("If ")[1:])
    communal = ask(tmp_path, frame, "variance").table["variance"][2]
    assert ask(tmp_path, wrong, f"{turn}; variance", declared).table["variance"][2] == pytest.approx(communal)
    assert ask(tmp_path, wrong, f"{keep}; variance", declared).table["variance"][2] == 0
    policy = ask(tmp_path, wrong, "policy", declared)
    assert figures(policy, "weight", cue="a")["composite"] is None


def test_a_judge_who_is_only_noisy_or_cautious_is_left_alone(tmp_path):
    frame = random_panel(5, cases=100)
    noisy = changed(frame, [1], lambda rating: rating + np.random.default_rng(5).normal(0, 4, len(rating)))
    cautious = changed(frame, [1], lambda rating: rating.mean() + 0.4 * (rating - rating.mean()))
    assert not any(ODD & noted(ask(tmp_path, rows, "variance")).keys() for rows in (noisy, cautious))


def test_real_panels_are_left_alone(real_file):
    faces = f'load "{real_file("data/faces_ratings.csv")}"; join "{real_file("data/faces_cases.csv")}" by case'
    for load, cues in ((faces, "age to face_length"), (f'load "{real_file("data/multicue.csv")}"', "f1 f2 f3")):
        assert not ODD & noted(run(f"{load}; judges judgment by judge of case; cues {cues}; variance")).keys()
