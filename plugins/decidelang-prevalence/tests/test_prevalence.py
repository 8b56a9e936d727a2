import runpy
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from decidelang import DecideError, Session
from decidelang.testing import check_plugin

PLUGIN = Path(__file__).parents[1] / "decidelang_prevalence.py"


def run(script):
    return Session(plugins=[PLUGIN], installed_plugins=False).run(script)


def ends(row):
    return [row.prevalence, row.prevalence_low, row.prevalence_high]


def test_it_keeps_the_contract():
    check_plugin(SimpleNamespace(decidelang_statements=runpy.run_path(str(PLUGIN))["decidelang_statements"]))


def test_an_exact_test_maps_wilsons_interval():
    row = run("test A sens .9 spec .8; prevalence A positives 150 of 500").table.iloc[0]
    apparent = [0.3, *stats.binomtest(150, 500).proportion_ci(method="wilson")]
    assert ends(row) == pytest.approx([(each - 0.2) / 0.7 for each in apparent], abs=0.001)


def test_an_unsure_test_widens_it_as_the_delta_method_says():
    row = run("test A tp 360 fn 40 fp 80 tn 320; prevalence A positives 500 of 1000").table.iloc[0]
    true = 0.3 / 0.7
    error = np.sqrt(0.25 / 1000 + true**2 * 0.09 / 400 + (1 - true) ** 2 * 0.16 / 400) / 0.7
    assert ends(row) == pytest.approx([true, true - 1.96 * error, true + 1.96 * error], abs=0.006)


@pytest.mark.parametrize(("true", "sens", "spec"), [(0.01, 0.83, 0.995), (0.3, 0.7, 0.85)])
def test_the_interval_covers(true, sens, spec):
    rng, session, covered = np.random.default_rng(1), Session(plugins=[PLUGIN], installed_plugins=False), 0
    for _ in range(200):
        tp, tn, found = rng.binomial([100, 300, 1000], [sens, spec, true * sens + (1 - true) * (1 - spec)])
        script = f"test A tp {tp} fn {100 - tp} fp {300 - tn} tn {tn}; prevalence A positives {found} of 1000"
        _, low, high = ends(session.run(script).table.iloc[0])
        covered += low <= true <= high
    assert covered >= 186


def test_a_survey_is_read_by_its_weights_and_groups(tmp_path):
    rows = {"site": ["a"] * 4 + ["b"] * 2, "found": [1, 0, 0, 0, 1, 0], "w": [3, 1, 1, 1, 1, 3]}
    pd.concat([pd.DataFrame(rows)] * 20).to_csv(tmp_path / "survey.csv", index=False)
    script = f'load "{tmp_path / "survey.csv"}" sampling w; test A sens .9 spec .8; prevalence A results found by site'
    assert list(run(script).table.prevalence) == pytest.approx([0.3 / 0.7, 0.05 / 0.7])


def test_the_people_counted_must_be_other_than_those_studied(tmp_path):
    studied = pd.DataFrame({"ill": [1] * 50 + [0] * 50, "A": [1] * 45 + [0] * 45 + [1] * 10})
    pd.concat([studied, pd.DataFrame({"found": [1] * 30 + [0] * 70})]).to_csv(tmp_path / "both.csv", index=False)
    script = f'load "{tmp_path / "both.csv"}"; outcome ill; test A; prevalence A results '
    assert run(script + "found").table.prevalence[0] == pytest.approx((0.3 + 0.8 - 1) / (0.9 + 0.8 - 1))
    with pytest.raises(DecideError, match="same rows"):
        run(script + "A")


def test_a_count_can_be_swept():
    answer = run("test A sens .9 spec .8; sweep k in c(10, 55, 95); prevalence A positives k of 100")
    assert list(answer.table.prevalence) == pytest.approx([0, 0.5, 1])
    assert not any("axis" in note for note in answer.notes)


@pytest.mark.parametrize(
    ("script", "cause"),
    [
        ("test A sens .5 spec .5; prevalence A positives 1 of 9", "not clearly better than chance"),
        ("test A tp 3 fn 2 fp 2 tn 3; prevalence A positives 1 of 9", "not clearly better than chance"),
        ("test A sens .9 spec .9; prevalence A positives 11 of 9", "not a count"),
        ("test A sens .9 spec .9; prevalence A positives 1", "both counts"),
        ("prevalence A positives 1 of 9", "`A`"),
    ],
)
def test_what_cannot_be_answered_is_refused(script, cause):
    with pytest.raises(DecideError, match=cause):
        run(script)
