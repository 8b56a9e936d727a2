"""`pool by` and `pool over`. Unless noted, expected values are from lme4's glmer, with likelihood ratios by `anova`."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from scipy.stats import linregress, ttest_rel

from tests.support import ROOT, error_of, noted, rows, run

FAULTS = ROOT / "tests" / "faults"


def figures(table, *names):
    return [row[name] for name in names for row in table.rows()]


def large_studies(saved, logits, **columns):
    """So large that each study's logit of sens is known, and the normal linear model is exact."""
    tp = np.round(1e6 * expit(logits))
    return saved(tp=tp, fn=1e6 - tp, tn=[80] * len(tp), fp=[20] * len(tp), **columns)


def test_a_test_that_wins_in_every_study_differs():
    result = run(f'load "{FAULTS}/paired_review.csv"; pool by index')
    groups = result.extra["groups"]
    assert figures(groups, "logit_diff", "se") == pytest.approx([-0.97249, 0.09418, 0.09478, 0.10501], abs=5e-4)
    assert groups["lr_p_value"] == pytest.approx([9.403e-26, 0.371], rel=0.01, abs=0)
    assert figures(groups, "evidence") == ["direct"] * 2 and figures(result.claims, "clear") == [True, False]
    assert groups["difference"] == pytest.approx(groups["second"] - groups["first"])


def test_ct_against_mri_directly_and_in_all_studies(real_file):
    load = f'load "{real_file("data/pool_ct_mri.csv")}"\n'
    result = run(f"{load}pool by Test")
    groups = result.extra["groups"]
    assert figures(result.table, "sens", "spec") == pytest.approx([0.9723, 0.8773, 0.8734, 0.6986], abs=2e-4)
    assert figures(groups, "evidence", "studies") == ["direct"] * 2 + ["all studies"] * 2 + [5, 5, 103, 103]
    assert groups["logit_diff"] == pytest.approx([-1.0151, -0.9381, -1.3034, -1.0415], abs=2e-3)
    assert groups["se"] == pytest.approx([0.4209, 0.2941, 0.2625, 0.2154], abs=2e-3)
    assert groups["lr_p_value"][:2] == pytest.approx([0.01206, 0.00112], rel=0.01)
    assert "difference_may_vary" in noted(result)
    slopes = run(f'{load}pool over year where (Test == "CT")').extra["slopes"]
    assert figures(slopes, "slope", "se") == pytest.approx([0.1122, 0.1372, 0.1227, 0.0960], abs=1e-3)


def test_separate_groups_and_a_covariate():
    groups = run('load "data/dimer_studies.csv"; pool by setting').extra["groups"]
    assert figures(groups, "logit_diff", "lr_p_value") == pytest.approx([-0.3085, 0.1747, 0.5195, 0.5397], abs=5e-3)
    slopes = run('load "data/dimer_studies.csv"; pool over study').extra["slopes"]
    assert figures(slopes, "slope", "se") == pytest.approx([0.07504, -0.05242, 0.06089, 0.03249], abs=1e-3)


def test_many_groups_are_tested_at_once():
    result = run(f'load "{FAULTS}/pool_many_groups.csv"; pool by assay')
    overall = {row["figure"]: row for row in result.extra["groups"].rows() if row["group"] == "all"}
    assert overall["spec"]["p_value"] < 1e-5 and overall["sens"]["p_value"] > 0.05
    assert figures(result.claims, "clear") == [False, True] and len(result.extra["groups"]) == 2 + 2 * 45


def test_a_difference_that_varies_gets_the_paired_t_test(saved):
    first, change = np.array([0.2, 1.0, 1.9, 0.7, 1.4, 2.3]), np.array([0.9, -0.4, 0.6, 0.1, -0.2, 0.8])
    path = large_studies(saved, np.r_[first, first + change], study=[*"abcdef"] * 2, test=[*"AAAAAABBBBBB"])
    row = rows(run(f"load {path}; pool by test").extra["groups"], "figure")["sens"]
    expected = ttest_rel(first + change, first)
    assert row["lr_p_value"] < 1e-10 and row["p_value"] == pytest.approx(expected.pvalue, abs=2e-3)
    assert [row["logit_diff_low"], row["logit_diff_high"]] == pytest.approx(expected.confidence_interval(), abs=2e-3)
    assert row["difference_low"] < 0 < row["difference_high"]


def test_a_slope_in_few_studies_gets_students_test(saved):
    logits, year = np.array([0.2, 1.0, 0.6, 1.9, 1.1, 2.3]), np.array([2001, 2004, 2005, 2010, 2014, 2015])
    row = rows(run(f"load {large_studies(saved, logits, year=year)}; pool over year").extra["slopes"], "figure")["sens"]
    line = linregress(year, logits)
    assert [row["slope"], row["p_value"]] == pytest.approx([line.slope, line.pvalue], abs=1e-3)
    assert row["slope_high"] == pytest.approx(line.slope + 2.7764 * line.stderr, abs=1e-3)


def test_three_tests_in_the_same_studies_are_compared_pair_by_pair(saved):
    two = pd.read_csv(FAULTS / "paired_review.csv")
    three = pd.concat([two, two[two["index"] == "A"].assign(index="C", tp=lambda d: d.tp - 1, fn=lambda d: d.fn + 1)])
    result = run(f"load {saved(**three.reset_index(drop=True))}; pool by index")
    pairs = {(row["against"], row["group"]): row for row in result.extra["groups"].rows() if row["figure"] == "sens"}
    assert pairs["index = A", "index = B"]["logit_diff"] == pytest.approx(-0.97249, abs=5e-4)
    assert pairs[None, "all"]["p_value"] < 0.05 < pairs["index = A", "index = C"]["p_value"]


def test_a_group_with_no_errors_is_still_compared(saved):
    counts = {"tp": [50, 40, 60, 45, 35, 30, 41, 33], "fn": [0, 0, 0, 0, 15, 10, 19, 12], "tn": [80] * 8, "fp": [0] * 8}
    found = rows(run(f"load {saved(**counts, kit=[*'aaaabbbb'])}; pool by kit").extra["groups"], "figure")
    assert found["sens"]["difference_low"] < 139 / 195 - 1 < found["sens"]["difference_high"] < 0
    assert (found["spec"]["difference"], found["spec"]["p_value"]) == (0, 1)


@pytest.mark.parametrize(
    "asked, problem", [("over setting", "holds words"), ("over study where (study < 4)", "4 or more")]
)
def test_a_covariate_that_cannot_give_a_slope(asked, problem):
    assert problem in error_of(f'load "data/dimer_studies.csv"; pool {asked}').message


def test_findings_are_whole_people_at_each_base_rate():
    result = run('load "data/ultrasound_studies.csv"; sweep p in c(.1, .25); base_rate p; pool')
    (pooled,), found = result.table.rows(), result.extra["findings"]
    assert list(found["tp"] + found["fn"]) == [100, 250] and list(found["tn_low"] + found["fp_high"]) == [900, 750]
    assert list(found["tp_low"]) == [round(n * pooled["sens_low"]) for n in (100, 250)]
    sheet = pd.read_csv(ROOT / "scripts/data/ultrasound_studies.csv")
    people = sheet[["tp", "fp", "fn", "tn"]].sum(axis=1)
    assert list(found["people"]) == [people.sum()] * 2
    unstated = run('load "data/ultrasound_studies.csv"; pool').extra["findings"]
    assert unstated["base_rate"][1] == pytest.approx(((sheet.tp + sheet.fn) / people).median(), abs=5e-4)


def test_three_groups_in_shared_studies_get_simes_test_of_their_pairs(saved):
    first = np.array([0.2, 1.0, 1.9, 0.7, 1.4, 2.3])
    logits = first + np.array([[0] * 6, [0.9, -0.1, 0.6, 0.3, 0.2, 0.8], [0.5, 0.9, -0.1, 0.8, 0.1, 0.6]])
    path = large_studies(saved, np.concatenate(logits), study=[*"abcdef"] * 3, test=np.repeat([*"ABC"], 6))
    overall = run(f"load {path}; pool by test").extra["groups"].rows()[0]
    pairs = np.sort([ttest_rel(*pair).pvalue for pair in combinations(logits, 2)])
    assert overall["p_value"] == pytest.approx((3 * pairs / [1, 2, 3]).min(), abs=2e-3)


def test_an_adjusted_interval_holds_the_plain_one(saved):
    counts = {"tp": [2, 21, 2, 44], "fp": [0, 8, 5, 50], "fn": [9, 40, 6, 12], "tn": [32, 184, 23, 135]}
    result = run(f"load {saved(study=[*'abab'], test=[*'AABB'], **counts)}; set level .99; pool by test")
    for claim, row in zip(result.claims.rows(), result.extra["groups"].rows()):
        assert claim["low"] <= row["difference_low"] < row["difference_high"] <= claim["high"]
        assert row["odds_ratio_high"] == pytest.approx(np.exp(row["logit_diff_high"]))


def test_a_direct_comparison_of_a_figure_has_only_the_studies_with_that_figure_for_both(saved):
    studies = pd.DataFrame({"study": np.repeat([*"ABCDE"], 2), "t": ["x", "y"] * 5})
    studies["tp"], studies["fn"] = [40, 42, 30, 33, 20, 21, 25, 26, 35, 36], [10, 8, 12, 9, 4, 3, 5, 4, 9, 8]
    studies["fp"] = np.array([10, 11, 5, 6, 14, 13, 60, np.nan, 70, np.nan])
    studies["tn"] = 100 - studies["fp"]

    def of_spec(table):
        groups = run(f"load {saved(**table)}; pool by t").extra["groups"]
        return rows(groups.take(groups["figure"] == "spec"), "evidence")

    found, (alone,) = of_spec(studies), of_spec(studies[:6]).values()
    assert {name: row["studies"] for name, row in found.items()} == {"direct": 3, "all studies": 5}
    for name in ("difference", "difference_low", "difference_high"):
        assert found["direct"][name] == pytest.approx(alone[name], abs=2e-3)


def test_a_group_with_no_average_is_not_compared(saved):
    fp = np.array([0, 0, 0, 14, 0, 0, 0, *range(3, 17)])
    file = saved(t=np.repeat([*"xyz"], 7), tp=np.arange(30, 51), fn=8, fp=fp, tn=110 + 800 * (fp == 0))
    result = run(f"load {file}; pool by t")
    groups = result.extra["groups"]
    assert {*groups["group"], *groups["against"]} == {"t = y", "t = z"} and "group_not_tested" in noted(result)
