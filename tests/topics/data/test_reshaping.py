import re

import numpy as np
import pandas as pd
import pyreadstat
import pytest

from decidelang.core.errors import DecideError
from tests.support import ROOT, Script, rows

LAB = """patient,assay,result,taken,ill
1,PCR,Detected,a,yes
1,crp,<5,b,
1,dip,++,c,
2,crp,12.5,a,no
2,pcr,Not detected,b,no
3,dip,neg,a,yes
3,crp,40,b,
3,pcr,Detected,c,
"""
WIDER = "pivot_wider result names assay by patient"


@pytest.fixture
def study(tmp_path):
    def loaded(text, options=""):
        (tmp_path / "study.csv").write_text(text if "\n" in text else text.replace(" ", "\n"))
        script = Script(tmp_path)
        script.run(f'load "study.csv" {options}')
        return script

    return loaded


def data(script, text=""):
    return {name: column.cells() for name, column in script.run(f"{text}; data").table.columns.items()}


def refusal(script, text):
    with pytest.raises(DecideError) as caught:
        script.run(text)
    return caught.value


def offered(error):
    return re.search(r"`((?:pivot_|collapse)[^`]*)`", error.remedy)[1]


def counts(result, rule):
    return [rows(result)[rule][cell] for cell in ("tp", "fn", "fp", "tn")]


def test_events_on_separate_rows_get_a_remedy_that_works():
    script = Script(ROOT / "tests/faults")
    error = refusal(script, 'load "redcap_events.csv"; outcome disease; test rapid; combine any')
    assert counts(script.run(f"{offered(error)}; combine any"), "rapid") == [17, 3, 8, 32]  # As simulated.


def test_so_does_a_marker_in_a_small_file_of_visits(study):
    script = study("who,visit,crp,ill a,1,9, a,2,,1 b,1,2, b,2,,0 c,1,7, c,2,,1")
    assert script.run(f"{offered(refusal(script, 'outcome ill; roc crp'))}; roc crp").table["auc"][0] == 1


@pytest.mark.parametrize("way", ["mean", "max", "min", "first", "last"])
def test_collapse_agrees_with_pandas(study, way):
    rng = np.random.default_rng(2)
    frame = pd.DataFrame({"a": rng.choice(list("qp"), 80), "b": rng.integers(1, 9, 80), "x": rng.integers(1, 30, 80)})
    frame["x"] = frame.x.where(rng.random(80) < 0.7)
    found = pd.DataFrame(data(study(frame.to_csv(index=False)), f"collapse by a b with {way}"))
    expected = frame.groupby(["a", "b"], sort=False).x.agg(way).reset_index()
    pd.testing.assert_frame_equal(found, expected, check_dtype=False)


def test_different_values_are_refused_but_gaps_and_synonyms_are_not(study):
    assert data(study("id,t 1,pos 1,Positive 2,invalid 2,neg ,pos"), "collapse by id") == {
        "id": [1, 2],
        "t": ["pos", "neg"],
    }
    error = refusal(study("id,t 1,pos 1,neg 2,neg 2,pos"), "collapse by id")
    assert "id 1, `t` is pos in row 2 and neg in row 3" in error.message


def test_the_largest_goes_by_meaning_and_not_by_spelling_or_code(study, tmp_path):
    script = study("id,t,dip,note 1,Reactive,trace,b 1,Non-reactive,+,a 2,Non-reactive,neg,c 2,Non-reactive,++,c")
    assert data(script, "collapse by id with max") == {
        "id": [1, 2],
        "t": ["Reactive", "Non-reactive"],
        "dip": ["+", "++"],
    }
    frame = pd.DataFrame({"id": [1, 1, 2], "t": [0, 1, 1]})
    pyreadstat.write_sav(frame, tmp_path / "a.sav", variable_value_labels={"t": {0: "yes", 1: "no"}})
    assert data(script, 'load "a.sav"; collapse by id with max')["t"] == [0, 1]


@pytest.mark.parametrize("option", ["weights", "sampling", "cluster"])
def test_weights_and_clusters_are_kept_but_never_merged(study, option):
    script = study("id,x,w 1,1,2 1,3,2 2,5,4 2,5,4", f"{option} w")
    assert data(script, "collapse by id with mean") == {"id": [1, 2], "x": [2, 5], "w": [2, 4]}
    assert getattr(script.session.state.data.fitting, option) == "w"
    assert "`w`" in refusal(study("id,x,w 1,1,2 1,3,3 2,5,4", f"{option} w"), "collapse by id with mean").message


def test_each_assay_gets_a_column_of_its_own_kind(study):
    script = study(LAB)
    assert WIDER in script.remarks
    assert offered(refusal(script, "test pcr")) == WIDER
    assert data(script, f'{WIDER}; derive high = crp > 10; derive strong = dip >= "+"') == {
        "patient": [1, 2, 3],
        "ill": ["yes", "no", "yes"],
        "PCR": ["Detected", "Not detected", "Detected"],
        "crp": ["<5", "12.5", "40"],
        "dip": ["++", None, "neg"],
        "high": [False, True, True],
        "strong": [True, None, False],
    }


def test_a_repeated_assay_needs_with(study):
    script = study(f"{LAB}3,crp,100,d,\n")
    assert "row 8 and 100 in row 10" in refusal(script, WIDER).message
    assert data(script, f"{WIDER} with max")["crp"][2] == "100"


def test_a_validation_file_is_reshaped_too_unless_it_has_the_shape_already(study, tmp_path):
    (tmp_path / "long.csv").write_text(
        "patient,assay,result,ill\n7,crp,9,yes\n7,pcr,pos,\n8,pcr,pos,no\n9,pcr,pos,yes\n"
    )
    (tmp_path / "wide.csv").write_text("ill,pcr\nyes,neg\nno,neg\n")
    for name, expected in (("long", [2, 0, 1, 0]), ("wide", [0, 1, 0, 1])):
        script = study(LAB)
        result = script.run(f'{WIDER}; outcome ill; test pcr; validate "{name}.csv"; combine any')
        assert counts(result, "pcr") == expected
        assert "cannot follow" in refusal(script, "collapse by patient").message


def test_longer_agrees_with_pandas_and_wider_undoes_it(study):
    wide = pd.DataFrame(np.random.default_rng(1).integers(1, 8, (4, 6)), columns=[f"Q{n}" for n in range(1, 7)])
    wide.insert(0, "respondent", list("abcd"))
    script = study(wide.to_csv(index=False))
    for mistake in ("judges Q1 to Q6", "judges rating by respondent of case"):
        assert offered(refusal(script, mistake)) == "pivot_longer Q1 to Q6 names case values rating"
    expected = wide.melt("respondent", var_name="case", value_name="rating").sort_values(["respondent", "case"])
    assert data(script, "pivot_longer Q1 to Q6 names case values rating") == expected.to_dict("list")
    assert data(script, "pivot_wider rating names case by respondent") == wide.to_dict("list")


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("ill,a,b" + " 1,1,1" * 15 + " 1,0,0" * 5 + " 0,0,0" * 20, ""),
        ("ill,a,b,n 1,1,1,15 1,0,0,5 0,0,0,20", "weights n"),
    ],
)
def test_stacking_copies_of_a_test_adds_no_evidence(study, text, options):
    script = study(text, options)
    once = rows(script.run("outcome ill; test a; combine any"))["a"]
    twice = rows(script.run("pivot_longer a b; test value; combine any"))["value"]
    assert (twice["clusters"], twice["sens"], list(script.session.state.tests)) == (40, 0.75, ["value"])
    assert twice["sens_low"] <= once["sens_low"] + 1e-9


def test_stacked_columns_keep_their_own_codes_for_yes(tmp_path):
    labels = {"a": {0: "yes", 1: "no"}, "b": {1: "yes", 2: "no"}}
    pyreadstat.write_sav(pd.DataFrame({"a": [0, 1], "b": [1, 2]}), tmp_path / "a.sav", variable_value_labels=labels)
    assert data(Script(tmp_path), 'load "a.sav"; pivot_longer a b')["value"] == [True, True, False, False]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("collapse", "needs `by`"),
        ("collapse by patient with sum", "no way to merge"),
        ("pivot_wider result names assay", "needs `names` and `by`"),
        ("pivot_wider result names assay by assay", "named twice"),
        ("pivot_longer result taken names ill", "two columns called `ill`"),
    ],
)
def test_mistakes_are_named(study, text, words):
    assert words in refusal(study(LAB), text).message


def test_a_test_in_two_units_is_not_taken_for_one(study):
    script = study("id,assay,result,unit 1,crp,30,mg/L 1,hb,12,g/dL 2,crp,3,mg/dL 2,hb,14,g/dL")
    assert list(data(script, "pivot_wider result names assay by id; mean(hb)")) == ["id", "crp", "hb"]
    assert "several units" in refusal(script, "test crp = crp > 10").message


def test_the_decimal_mark_given_to_load_holds_for_the_new_columns(study):
    script = study("id;assay;result 1;crp;1,234 1;pcr;pos 2;crp;2,500 2;pcr;neg", 'decimal ","')
    assert data(script, "pivot_wider result names assay by id")["crp"] == [1.234, 2.5]


def test_a_column_of_results_called_test_is_not_taken_for_names(study):
    assert "pivot_wider" not in study("id,test,ill 1,pos,1 1,neg,0 2,neg,0 2,pos,1").remarks


@pytest.mark.parametrize("column", ["rapid", "data$rapid"])
def test_a_test_goes_with_the_column_that_it_reads(column):
    script = Script()
    script.run(f'load "data/clinic.csv"\ntest quick = !is.na({column})\npivot_longer rapid scan')
    assert "quick" not in script.session.state.tests
