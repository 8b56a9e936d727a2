"""Files as studies record them. All are simulated; the expected figures were computed apart, with numpy and scipy."""

import re

import pytest

from tests.support import ROOT, Script, error_of, rows

FAULTS = ROOT / "tests" / "faults"


def results_of(name, option=""):
    load, rest = (FAULTS / f"{name}.dcs").read_text(encoding="utf-8").split("\n", 1)
    script = Script(FAULTS)
    script.run(f"{load} {option}\n{rest}")
    return script.results


def remedies(name):
    error = error_of((FAULTS / f"{name}.dcs").read_text(encoding="utf-8"), folder=FAULTS)
    return re.findall("`(.*?)`", error.remedy)


def counts(result):
    return [result.table.rows()[0][name] for name in ("tp", "fn", "fp", "tn")]


@pytest.mark.parametrize(
    ("name", "option", "expected"),
    [
        ("spss_labels", "", [32, 8, 6, 54]),
        ("no_result", "", [38, 4, 4, 62]),
        ("ct_undetermined", 'above "Undetermined"', [34, 11, 3, 72]),
        ("censored", "", [35, 5, 20, 70]),
        ("graded", "", [40, 10, 12, 58]),
        ("graded_titre", "", [29, 11, 10, 50]),
        ("footer", "", [9, 6, 5, 20]),
        ("footer_mean", "", [13, 2, 12, 13]),
        ("qualtrics", "", [18, 6, 7, 29]),
        ("r_table", "", [16, 4, 6, 24]),
        ("dates", "", [19, 2, 3, 41]),
        ("dates_dmy", "", [19, 2, 3, 41]),
        ("utf8_marks", "", [16, 4, 5, 25]),
        ("cp1251", 'encoding "cp1251"', [18, 6, 4, 32]),
    ],
)
def test_the_counts_are_right_as_loaded_or_with_the_remedy_offered(name, option, expected):
    assert not option or option in remedies(name)
    assert counts(results_of(name, option)[0]) == expected


@pytest.mark.parametrize(
    ("name", "option", "auc", "n"),
    [
        ("sentinel", "missing c(999, -99)", 0.8582, 112),
        ("sentinel_refused", "", 0.7796, 92),
        ("graded", "", 0.8697, 120),
        ("graded_titre", "", 0.8288, 100),
        ("footer", "", 0.8307, 40),
        ("footer_mean", "", 0.7613, 40),
    ],
)
def test_the_area_is_right_as_loaded_or_with_the_remedy_offered(name, option, auc, n):
    assert not option or option in remedies(name)
    (row,) = results_of(name, option)[-1].table.rows()
    assert (row["auc"], row["n"]) == (pytest.approx(auc, abs=5e-5), n)


def test_a_laboratory_s_words_are_yes_and_no():
    found = rows(results_of("yes_words")[0])
    figures = [found[test][figure] for test in ("pcr", "serology", "symptom") for figure in ("sens", "spec")]
    assert figures == pytest.approx([0.85, 0.9, 0.7, 50 / 60, 0.625, 0.8])


def test_prices_in_euros_are_numbers():
    assert results_of("utf8_euro")[-1].table["value"][0] == 14.9375


def test_an_outcome_of_ones_and_blanks_has_a_remedy():
    script = f'load "one_or_blank.csv"; {remedies("one_or_blank")[0]}; test rapid; combine any'
    assert counts(Script(FAULTS).run(script)) == [24, 6, 10, 60]
