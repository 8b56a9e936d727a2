import numpy as np
import pyreadstat
import pytest

from tests.support import Script, error_of, noted, run

DECLARED = "base_rate .1; test A sens .9 spec .7 cost 1; test B sens .8 spec .95 cost 20\n"


def test_pima_probabilities_and_intervals_are_those_of_glm(real_file):
    train, test = (real_file(f"data/model_pima_{part}.csv") for part in ("train", "test"))
    table = run(f'load "{train}"; outcome diabetes; formula logistic npreg to age; predict logistic on "{test}"').table
    # R 4.2: predict(glm(diabetes ~ ., binomial, train), test[1:2, ], se.fit = TRUE), through plogis.
    assert table["probability"][:2] == pytest.approx([0.7684039, 0.0403050], abs=1e-6)
    assert table["probability_low"][:2] == pytest.approx([0.5968781, 0.0151519], abs=1e-5)
    assert table["probability_high"][:2] == pytest.approx([0.8814432, 0.1028534], abs=1e-5)


@pytest.mark.parametrize("method", ["logistic", "regression", "equal", "best", "points", "logistic crp form spline"])
def test_the_printed_lines_give_the_same_probabilities(method, loaded, new, saved):
    file, predictors = saved(**new.drop(columns="ill")), "" if "form" in method else "crp age site rapid dip seen"
    script = Script()
    lines = script.run(f"{loaded}base_rate .1; formula {method} {predictors} as f").extra["derive"]["line"]
    predicted = script.run(f"predict f on {file}").table["probability"]
    assert run("\n".join([f"load {file}", *lines, "f_risk"])).table["value"] == pytest.approx(predicted, abs=2e-5)


def test_a_table_of_points_added_up_by_hand_gives_the_same_probabilities(loaded, new, saved):
    script = Script()
    extra = script.run(f"{loaded}formula points crp age site rapid").extra
    risks = {row["total_points"]: row["probability"] for row in extra["totals"].rows()}

    def holds(band, value):
        match band.split():
            case ["under", high]:
                return value < float(high)
            case [low, "or", "more"]:
                return value >= float(low)
            case [low, "to", "under", high]:
                return float(low) <= value < float(high)
        return band in (value, {"pos": "yes", "neg": "no"}.get(value))

    def total(case):
        return sum(row["points"] for row in extra["points"].rows() if holds(row["band"], case[row["predictor"]]))

    by_hand = [risks[total(case)] for case in new.to_dict("records")]
    assert script.run(f"predict points on {saved(**new)}").table["probability"] == pytest.approx(by_hand)


def test_a_stated_base_rate_shifts_the_odds(loaded, study):
    plain, shifted = (
        run(f"{loaded}{rate}formula logistic crp age; predict logistic on data").table["probability"]
        for rate in ("", "base_rate .05;")
    )
    own = study["ill"].mean()
    assert shifted / (1 - shifted) == pytest.approx(plain / (1 - plain) * (0.05 / 0.95) / (own / (1 - own)))


def test_a_file_of_one_patient_is_read_as_the_study_was(loaded, new, saved):
    script = Script()
    script.run(f'{loaded}derive crp = log(crp / median(crp)); test west = site == "west"')
    script.run("formula logistic crp west rapid dip seen as f")
    together = script.run(f"predict f on {saved(**new)}").table["probability"]
    alone = [script.run(f"predict f on {saved(**new[row : row + 1])}").table["probability"][0] for row in range(6)]
    assert alone == pytest.approx(together[:6])


def test_rows_taken_from_the_loaded_table_are_not_derived_twice(loaded, study, saved):
    script = Script()
    script.run(
        f"{loaded}derive old = age > 50; derive age = age / 7; formula logistic age old as f; some <- head(data, 5)"
    )
    from_file = script.run(f"predict f on {saved(**study)}").table["probability"]
    assert script.run("predict f on data").table["probability"] == pytest.approx(from_file)
    assert script.run("predict f on some").table["probability"] == pytest.approx(from_file[:5])


def test_gaps_unseen_categories_and_strange_numbers_are_said(loaded, saved):
    file = saved(crp=[None, 3, 3, 900], site=["east", "south", "EAST", "east"], call=list("abcd"))
    result = run(f"{loaded}formula logistic crp site; predict logistic on {file}")
    assert np.isnan(result.table["probability"]).tolist() == [True, True, False, False]
    assert result.table["call"].tolist() == ["inconclusive", "inconclusive", "negative", "positive"]
    assert result.table["call_value"].tolist() == list("abcd")
    assert {"no_value", "unseen_category", "out_of_range"} <= noted(result).keys()


@pytest.mark.parametrize(
    ("columns", "words"),
    [
        ({"crp": [3]}, "no column `rapid`"),
        ({"crp": ["high"], "rapid": ["pos"]}, "holds numbers"),
        ({"crp": [3, 3], "rapid": [1, 2]}, "holds yes or no"),
    ],
)
def test_columns_that_are_absent_or_coded_otherwise_are_refused(columns, words, loaded, saved):
    assert words in error_of(f"{loaded}formula logistic crp rapid; predict logistic on {saved(**columns)}").message


def test_a_declared_combination_gives_bayes_theorem(saved):
    table = run(f"{DECLARED}combine any; predict any on {saved(A=[1, 0, 1, 0], B=[0, 0, None, None])}").table
    odds = np.array([0.9 / 0.3 * 0.2 / 0.95, 0.1 / 0.7 * 0.2 / 0.95, 0.9 / 0.3, 0.1 / 0.7]) / 9
    assert table["probability"] == pytest.approx(odds / (1 + odds))
    assert table["call"].tolist() == ["positive", "negative", "positive", "inconclusive"]


def test_a_design_reads_only_the_tests_on_its_way_and_names_the_next(saved):
    file = saved(A=[0, 1, 1], B=[1, None, 1])
    table = run(f"{DECLARED}costs miss 300 false_alarm 200; design; predict design on {file}").table
    odds = np.array([0.1 / 0.7, 0.9 / 0.3, 0.9 / 0.3 * 0.8 / 0.05]) / 9
    assert table["probability"] == pytest.approx(odds / (1 + odds))
    assert table["call"].tolist() == ["negative", "inconclusive", "positive"]
    assert table.columns["next_test"].cells() == [None, "B", None]


def test_a_published_table_of_grades_gives_each_grades_posterior(saved):
    declared = 'base_rate .2; test wells levels c("low", "mid", "high") present c(12, 55, 83) absent c(480, 310, 60)'
    table = run(f"{declared}; predict wells on {saved(wells=['High', 'low'])}").table
    odds = np.array([83 / 60, 12 / 480]) * 850 / 150 / 4
    assert table["probability"] == pytest.approx(odds / (1 + odds))


def test_a_combination_on_data_gives_the_share_of_cases_with_those_results(loaded, study):
    result = run(f"{loaded}test rapid; test old = age > 50; combine all; predict all on data")
    shares = study.groupby(["rapid", study["age"] > 50])["ill"].transform("mean")
    assert result.table["probability"] == pytest.approx(shares.to_numpy())
    assert (result.table["probability_low"] < shares).all() and (shares < result.table["probability_high"]).all()


def test_results_that_few_cases_had_get_no_certainty(loaded, study):
    result = run(f"{loaded}test rapid; test old = age > 60; test high = crp > 12; combine vote; predict vote on data")
    assert "few_cases" in noted(result)
    few = study.groupby(["rapid", study["age"] > 60, study["crp"] > 12])["ill"].transform("size") < 10
    assert few.any() and (result.table["probability"][few] % 1 > 0).all()


def test_a_learned_design_gives_the_posteriors_of_its_flowchart(loaded):
    script = Script()
    exits = script.run(f"{loaded}test rapid; test crp age cut best; design").extra["exits"]
    predicted = script.run("predict design on data").table["probability"]
    assert np.unique(predicted) == pytest.approx(np.unique(exits["posterior"]))


def test_a_group_equals_its_where_and_weights_equal_rows(loaded, study, new, saved):
    ask = f"formula logistic crp age; predict logistic on {saved(**new)}"
    grouped = run(f"{loaded}{ask} by site").table
    alone = run(f'{loaded}{ask} where (site == "north")').table
    assert len(alone) == (new["site"] == "north").sum()
    assert grouped["probability"][grouped["site"] == "north"] == pytest.approx(alone["probability"])
    counted = run(f"load {saved(**study, n=2)} weights n; outcome ill; {ask}").table
    repeated = run(f"load {saved(**study.loc[study.index.repeat(2)])}; outcome ill; {ask}").table
    assert counted["probability_low"] == pytest.approx(repeated["probability_low"])


def test_a_numeric_criterion_gets_expected_values(study, new, saved):
    table = run(
        f"load {saved(**study)}; criterion age; formula regression crp; predict regression on {saved(**new)}"
    ).table
    assert table["expected"] == pytest.approx(np.polyval(np.polyfit(study["crp"], study["age"], 1), new["crp"]))


def test_tests_that_the_study_ran_in_sequence_are_asked_for_in_sequence(study, saved):
    file = saved(**study.assign(second=(study["crp"] > 4).where(study["rapid"] == "pos")))
    cases = saved(rapid=["neg", "pos"], second=None)
    table = run(f"load {file}; outcome ill; test second rapid; combine all; predict all on {cases}").table
    assert table["call"].tolist() == ["negative", "inconclusive"]
    assert table.columns["next_test"].cells() == [None, "second"]


def test_published_counts_give_the_interval_of_the_posterior(saved):
    declared = "base_rate .1; test A tp 45 fp 20 fn 5 tn 130; test B tp 80 fp 20 fn 20 tn 180; combine all\n"
    predicted, posterior = (
        run(declared + ask).table for ask in (f"predict all on {saved(A=[1], B=0)}", "posterior A+ B-")
    )
    for end in ("", "_low", "_high"):
        assert predicted[f"probability{end}"][0] == pytest.approx(posterior[f"posterior{end}"][-1], abs=0.01)


def test_value_labels_are_matched_by_code_or_by_word(study, saved, tmp_path):
    coded = study[["ill"]].assign(rapid=2 - (study["rapid"] == "pos"), site=1 + (study["site"] == "west"))
    labels = {"rapid": {1: "Positive", 2: "Negative"}, "site": {1: "Town", 2: "Country"}}
    pyreadstat.write_sav(coded, tmp_path / "study.sav", variable_value_labels=labels)
    script = Script(tmp_path)
    script.run('load "study.sav"; outcome ill; test far = site == 2; formula logistic rapid far as f')
    by_code = script.run(f"predict f on {saved(rapid=[1, 2], site=[2, 1])}").table["probability"]
    by_word = script.run(f"predict f on {saved(rapid=['pos', 'neg'], site=['country', 'Town'])}").table["probability"]
    assert by_code[0] > by_code[1] and by_word == pytest.approx(by_code)


def test_a_graded_test_gives_the_share_of_its_grade(loaded, study):
    result = run(f"{loaded}test grade cut each; predict grade on data.frame(grade = 1:4)")
    assert result.table["probability"] == pytest.approx(study.groupby("grade")["ill"].mean().to_numpy())
    assert result.table.columns["call"].cells() == ["negative", "negative", "positive", "positive"]
    assert "conditions" in noted(result)


def test_a_change_of_outcome_ends_a_formula_and_never_refits_it(loaded):
    script = Script()
    script.run(f"{loaded}formula logistic age as f; outcome rapid")
    assert "f no longer stands" in script.remarks
    assert not script.session.state.models


TITRES = ["<1:20", "1:20", "1:40", "1:80", "1:160"]
NEW_TITRES = ["<1:10", "1:10", "<1:20", "<=1:20", "1:20", "<1:40", "1:40", ">1:40", "1:80", ">=1:160", ">1:160"]


def titres_loaded(saved):
    rng = np.random.default_rng(2)
    ill = (rng.random(300) < 0.4) * 1
    return f"load {saved(ill=ill, titre=np.array(TITRES)[rng.binomial(4, 0.25 + 0.4 * ill)])}; outcome ill; "


def predicted_for(script, name, values):
    typed = ", ".join(f'"{value}"' for value in values)
    return script.run(f"predict f on data.frame({name} = c({typed}))")


@pytest.mark.parametrize(
    "made",
    ["formula logistic titre as f", "test titre cut best; combine any as f", "test titre cut each; combine bayes as f"],
)
def test_a_case_gets_the_same_answer_whatever_limits_the_other_cases_have(made, saved):
    script = Script()
    script.run(f"{titres_loaded(saved)}set repeats 1; {made}")
    together = predicted_for(script, "titre", NEW_TITRES).table["probability"]
    alone = [predicted_for(script, "titre", [value]).table["probability"][0] for value in NEW_TITRES]
    assert together == pytest.approx(alone, nan_ok=True)


def test_a_formula_counts_a_new_limit_only_past_the_grades_that_it_learned(saved):
    script = Script()
    intercept, slope = script.run(f"{titres_loaded(saved)}formula logistic titre as f").extra["weights"]["weight"]
    result = predicted_for(script, "titre", NEW_TITRES)
    risks, doublings = result.table["probability"], np.array([0, 0, 0, np.nan, 1, np.nan, 2, np.nan, 3, 4, 5])
    assert np.log(risks / (1 - risks)) == pytest.approx(intercept + slope * doublings, nan_ok=True)
    assert '"<=1:20", "<1:40" and ">1:40"' in " ".join(map(str, result.notes))


def test_a_new_limit_across_a_learned_cut_off_takes_no_other_result_with_it(saved):
    script, crp = Script(), ["<2", "3", "4", "5", "6", "12", "13", "14", "15", "16"] * 5
    script.run(f"load {saved(ill=([0] * 5 + [1] * 5) * 5, crp=crp)}; outcome ill; test crp cut best; combine any as f")
    result = predicted_for(script, "crp", ["<20", "13", "4", "<5", ">15"])
    assert list(result.table["call"]) == ["inconclusive", "positive", "negative", "negative", "positive"]
    assert "No result for crp in 1 row" in " ".join(map(str, result.notes))


@pytest.mark.parametrize(("option", "call"), [("missing 999", "inconclusive"), ("real 999", "positive")])
def test_one_new_patient_with_a_code_for_missing_is_not_scored_unasked(option, call, saved):
    ages = [30 + n % 30 + 15 * (n % 2) for n in range(120)]
    asked = f"load {saved(ill=[0, 1] * 60, age=ages)}; outcome ill; formula logistic age as f; predict f on "
    asked += saved(id=[1], age=[999])
    assert f"`{option}`" in error_of(asked).remedy
    assert list(run(f"{asked} {option}").table["call"]) == [call]


def test_a_remedy_for_the_new_file_goes_on_predict(saved):
    asked = f"load {saved(ill=[0, 1] * 60, dose=[n % 7 + n % 2 for n in range(120)])}; outcome ill; "
    asked += f"formula logistic dose as f; predict f on {saved(id=[1], dose=['1,250'])}"
    assert '`decimal ","` to `predict`' in error_of(asked).remedy
    assert run(f'{asked} decimal ","').table["dose"] == pytest.approx([1.25])


def test_a_code_added_for_the_new_file_keeps_those_of_load(saved):
    ages = [30 + n % 30 + 15 * (n % 2) for n in range(120)]
    asked = f"load {saved(ill=[0, 1] * 60, age=ages)} missing c(age = 0); outcome ill; formula logistic age as f; "
    asked += f"predict f on {saved(id=[1, 2, 3], age=[999, 0, 70])}"
    assert list(run(f"{asked} missing 999").table["call"]) == ["inconclusive", "inconclusive", "positive"]


def test_the_screen_names_the_predictors_that_it_has_no_room_for(saved):
    rng = np.random.default_rng(1)
    columns = {f"a_long_measurement_{n}": rng.normal(size=80).round(2) for n in range(4)}
    path = saved(**columns, ill=np.arange(80) % 2)
    (view,) = run(f"load {path}; outcome ill; formula logistic {' '.join(columns)}; predict logistic on {path}").views
    assert 0 < len(hidden := set(columns) - set(view.table.columns)) < 4
    assert all(name in view.title for name in hidden)


def test_with_missing_results_a_design_predicts_what_its_flowchart_says(saved):
    rng = np.random.default_rng(1)
    ill = rng.random(300) < 0.4
    tests = {name: np.where(rng.random(300) < 0.04, np.nan, ill ^ (rng.random(300) < 0.2)) for name in "ABC"}
    session = Script()
    exits = session.run(f"set repeats 1; load {saved(ill=ill, **tests)}; outcome ill; test A B C; design").extra[
        "exits"
    ]
    predicted = session.run("predict design on data.frame(A = 1:0, B = 1:0, C = 1:0)").table["probability"]
    decided = exits.take(exits["decision"] != "no result")
    assert decided["posterior"][0] < decided["posterior_fitted"][0]
    assert predicted == pytest.approx(decided["posterior"][[0, -1]])


def test_too_many_kinds_of_gap_to_learn_cut_offs_for_are_refused(saved):
    rng, names = np.random.default_rng(0), [f"x{n}" for n in range(10)]
    file = saved(ill=rng.random(5000) < 0.4, **{name: rng.normal(size=5000).round(1) for name in names})
    new = saved(**{name: np.where(rng.random(3000) < 0.5, np.nan, 0.1) for name in names})
    script = f"set repeats 1; load {file}; outcome ill; test {' '.join(names)} cut best; combine vote"
    assert "past the limit of 600" in error_of(f"{script}; predict vote on {new}").message
