"""Figures from R 4.2: epiR 2.0.57, pROC 1.18.0 and binom.test."""

import pytest

from tests.support import rows, run

CUES = 'outcome diagnosis; test thal = thal %in% c("rd", "fd"); test cp = cp == "a"; test ca = ca > 0\n'


def interval(row, name):
    return row[name], row[f"{name}_low"], row[f"{name}_high"]


def counts(row):
    return [row[name] for name in ("tp", "fp", "fn", "tn")]


@pytest.fixture
def heart(real_file):
    return f'load "{real_file("data/heartdisease.csv")}"; {CUES}'


@pytest.mark.parametrize("others", ["", "base_rate (744 / 1586); test E sens .8 spec .8;"])
def test_a_studys_counts(others):
    row = rows(run(f"{others} test D tp 670 fp 202 fn 74 tn 640; combine all"))["D"]
    assert interval(row, "sens") == pytest.approx((0.900538, 0.876932, 0.920028), abs=1e-6)
    assert interval(row, "spec") == pytest.approx((0.760095, 0.730112, 0.787716), abs=1e-6)
    assert (row["ppv"], row["lr_pos"]) == pytest.approx((0.768349, 3.753726), abs=1e-6)
    if not others:
        assert interval(row, "ppv") == pytest.approx((0.768349, 0.739207, 0.795137), abs=1e-6)


def test_heart_vote(heart):
    found = rows(run(heart + "combine vote"))
    assert {name: counts(row) for name, row in found.items()} == {
        "thal": [101, 34, 38, 130],
        "cp": [105, 39, 34, 125],
        "ca": [93, 34, 46, 130],
        "vote": [110, 18, 29, 146],
    }
    assert interval(found["vote"], "sens")[1:] == pytest.approx((0.716437, 0.850625), abs=1e-6)
    assert found["vote"]["scored"] == "observed"


def test_heart_vote_beats_the_best_test(heart):
    result = run(heart + "combine vote; compare ttb")
    assert result.verdict[0].startswith("vote wins")
    assert rows(result)["ttb"]["scored"] == "cross-validated"


def test_heart_vote_against_thal(heart):
    row = rows(run(heart + "combine vote; compare thal"))["vote"]
    assert (row["gained"], row["lost"], row["p_value"]) == (36, 11, pytest.approx(0.000346, abs=1e-6))


def test_heart_vote_on_the_test_half(real_file):
    script = f'load "{real_file("data/heart_train.csv")}"; {CUES} validate "{real_file("data/heart_test.csv")}"'
    row = rows(run(script + "; combine vote"))["vote"]
    assert (round(row["accuracy"], 3), row["scored"], row["n"]) == (0.850, "validation", 153)


def test_laparotomy_areas(real_file):
    script = f'load "{real_file("data/laparotomy.csv")}"; outcome group == "needed"; roc ddimer log_leukocyte'
    found = rows(run(script), "test")
    assert interval(found["ddimer"], "auc") == pytest.approx((0.815178, 0.761235, 0.869121), abs=1e-6)
    assert interval(found["log_leukocyte"], "auc") == pytest.approx((0.770791, 0.704591, 0.836991), abs=1e-6)
    assert found["log_leukocyte"]["p_value"] == pytest.approx(0.291538, abs=1e-6)


def test_three_dozen_cases_run_every_rule(real_file):
    result = run(f'load "{real_file("data/nodal.csv")}"; outcome r; test aged stage grade xray acid; compare')
    assert set(result.table["n"]) == {53}
    assert "clearly" in result.verdict[0]


def test_weiners_counts():
    # Weiner et al. 1979.
    found = rows(run("joint E P present c(473, 29, 81, 25) absent c(22, 46, 44, 151); combine all"))
    assert [round(found[test][name], 3) for test in "EP" for name in ("sens", "spec")] == [0.826, 0.741, 0.911, 0.749]
