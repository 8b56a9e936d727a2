import numpy as np
import pandas as pd
import pytest
from pytest import approx

from tests.support import ROOT, Script, error_of, noted, rows, run

CLINIC = 'load "data/clinic.csv"; outcome ill\n'


@pytest.fixture
def asah(real_file):
    return f'load "{real_file("data/graded_asah.csv")}"; outcome poor_outcome\n'


def test_the_cut_off_is_that_of_proc_and_is_scored_on_unseen_cases(asah):
    result = run(asah + "test s100b cut best spec .9; evaluate")
    assert result.extra["cutoffs"]["cutoff"].tolist() == [0.44]  # pROC: sens .390244 at spec .902778
    assert rows(result)["s100b"]["scored"] == "cross-validated"
    assert rows(result)["s100b"]["spec"] < 0.902778
    assert "target_not_reached" not in noted(result)


def test_a_target_that_no_cut_off_reaches(asah):
    result = run(asah + "test wfns cut best spec .95; evaluate")
    assert "target_not_reached" in noted(result)
    assert result.extra["cutoffs"]["cutoff"].tolist() == [5]


@pytest.mark.parametrize(("side", "sign"), [("sens", 1), ("spec", 1), ("spec", -1)])
def test_against_every_cut_off_along_a_sweep_whatever_the_costs(side, sign):
    data = pd.read_csv(ROOT / "scripts/data/clinic.csv")
    ill, values = data["ill"] == "yes", data["marker"]

    def figures(positive):
        return {"sens": positive[ill].mean(), "spec": 1 - positive[~ill].mean()}

    other, every = "spec" if side == "sens" else "sens", [figures(values >= cut) for cut in values.unique()]
    script = f"costs miss 9 false_alarm 1; sweep t in c(.8, .95); test m = {sign} * marker cut best {side} t; evaluate"
    for row in run(CLINIC + script).extra["cutoffs"].rows():
        found = figures(values >= sign * row["cutoff"])
        assert found[side] >= row["t"]
        assert found[other] == max(each[other] for each in every if each[side] >= row["t"])


def test_a_design_keeps_the_cut_off():
    script = Script()
    cut = script.run(CLINIC + "test rapid; test marker cut best spec .95; evaluate").extra["cutoffs"]["cutoff"]
    assert script.run("design sens .6 spec .7").extra["cutoffs"]["cutoff"] == approx(cut)


@pytest.mark.parametrize("rest", ["marker cut each spec .9", "marker cut best sens .9 spec .9", "sex cut best sens .9"])
def test_what_cannot_have_a_target(rest):
    assert error_of(f"{CLINIC}test {rest}").remedy


def test_the_points_of_a_curve(asah):
    points = run(asah + "roc s100b").extra["points"]
    assert len(points) == 51  # pROC::coords
    at = rows(points, "cutoff")[0.44]
    assert (at["marker"], at["sens"], at["spec"]) == ("s100b", approx(0.3902439), approx(0.90277778))


def test_points_enclose_the_area_in_either_direction():
    result = run(CLINIC + "derive low = -marker; roc score low")
    for name, row in rows(result, "test").items():
        points = result.extra["points"].take(result.extra["points"]["marker"] == name)
        assert np.diff(points["spec"]) @ (points["sens"][1:] + points["sens"][:-1]) / 2 == approx(row["auc"])
