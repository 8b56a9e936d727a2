"""Readers, follow-up, imputations, paired groups and margins."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import stats
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

from tests.support import ROOT, error_of, noted, rows, run, said

FAULTS = ROOT / "tests" / "faults"


def ask(text):
    return run(text, folder=FAULTS)


def frame(name):
    return pd.read_csv(FAULTS / f"{name}.csv")


def obuchowski_rockette(study, figure):
    """By leaving out each case: the mean over readers, its standard error, and Hillis' degrees of freedom."""

    def each(part):
        return np.array([figure(own) for _, own in part.groupby("reader")])

    whole, cases = each(study), study.case.unique()
    covariances = np.cov([each(study[study.case != case]) for case in cases], rowvar=False, ddof=0) * (len(cases) - 1)
    readers, between = len(whole), whole.var(ddof=1)
    total = between + readers * max(covariances[np.triu_indices(readers, 1)].mean(), 0)
    return whole.mean(), np.sqrt(total / readers), (total / between) ** 2 * (readers - 1)


def area_gain(own):
    ranks = [stats.rankdata(own[name])[own.truth == 1].mean() for name in ("ai", "unaided")]
    return (ranks[0] - ranks[1]) / (own.truth == 0).sum()


def test_readers_are_compared_by_obuchowski_and_rockette(saved):
    study = frame("readers_fixed").query("case % 4 == 0")
    start = f"load {saved(**study)}; outcome truth; test a = unaided > .5; test b = ai > .5"
    sens_gain = lambda own: ((own.ai > 0.5) * 1 - (own.unaided > 0.5))[own.truth == 1].mean()  # noqa: E731
    for question, name, figure in (("roc unaided ai", "auc_diff", area_gain), ("compare a b", "sens_diff", sens_gain)):
        (value, error, df), found = obuchowski_rockette(study, figure), run(f"{start}; {question}").table.rows()[1]
        assert (found[name], found[f"{name}_low"]) == approx((value, value - stats.t.ppf(0.975, df) * error), abs=2e-4)


@pytest.mark.parametrize(
    ("name", "expected"),
    [("vandyke", (0.043800, -0.000359, 0.087960, 0.0517)), ("franken", (-0.010855, -0.026799, 0.005090, 0.1188))],
)
def test_reader_studies_agree_with_r(real_file, name, expected):
    found = run(f'load "{real_file(f"data/readers_{name}.csv")}"; outcome truth; roc rating by treatment').extra[
        "groups"
    ]
    assert [found[f"difference{end}"][0] for end in ("", "_low", "_high")] == approx(expected[:3], abs=2e-6)
    assert found["p_value"][0] == approx(expected[3], abs=1e-4)


def test_readers_who_saw_fewer_cases_count_equally(saved):
    study = frame("readers_fixed").query("case % reader == 0")
    start, each = f"load {saved(**study)} cluster case readers reader; outcome truth", study.groupby("reader")
    areas = [roc_auc_score(own.truth, own.ai) for _, own in each]
    found = run(f"{start}; roc ai")
    assert (found.table["auc"][0], *found.extra["readers"]["auc"]) == approx([np.mean(areas), *areas])
    sens = np.mean([(own.ai[own.truth == 1] > 0.5).mean() for _, own in each])
    assert run(f"{start}; test b = ai > .5; evaluate b").table["sens"] == approx([sens])


def test_a_reader_study_of_the_planned_size_has_the_power(saved):
    study = frame("readers_fixed").query("case % 4 == 0")
    plan = rows(run(f"load {saved(**study)}; outcome truth; recruit unaided ai power .8 difference .15"), "readers")
    each = lambda part: np.array([area_gain(own) for _, own in part.groupby("reader")])  # noqa: E731
    covariances = np.cov([each(study[study.case != case]) for case in study.case.unique()], rowvar=False, ddof=0) * 49
    own, shared = np.diag(covariances).mean(), max(covariances[np.triu_indices(5, 1)].mean(), 0)
    between = max(each(study).var(ddof=1) - own + shared, 0)

    def power(cases):
        total, unshared = between + 50 / cases * (own + 9 * shared), between + 50 / cases * (own - shared)
        df = 9 * (total / unshared) ** 2
        return stats.ncf.sf(stats.f.ppf(0.95, 1, df), 1, df, 0.15**2 * 10 / total)

    assert power(plan[10]["n"] + 1) > 0.8 > power(plan[10]["n"] - 2)


def kaplan_meier(people, at):
    ended = stats.CensoredData.right_censored(people.years, people.event == 0)
    return stats.ecdf(ended).cdf.evaluate(at)


def test_follow_up_gives_the_kaplan_meier_risk_in_each_group(saved):
    people = frame("censored_outcome").assign(odd=lambda rows: rows.index % 2)
    early = (people.odd == 1) & (people.index % 3 == 0) & (people.years > 1)
    people.loc[early, ["years", "event"]] = 1, 0
    start = f"load {saved(**people)}; outcome event time years at 5"
    found = run(f"{start}; calibrate risk5 by odd").table
    assert found["observed_expected"] == approx(
        [kaplan_meier(own, 5) / own.risk5.mean() for _, own in people.groupby("odd")]
    )
    for question in ("test high = risk5 > .3; evaluate high", "test risk5 cut best; evaluate risk5"):
        row = run(f"{start}; {question} where (odd == 1)").table.rows()[0]
        rate = (row["accuracy"] - row["spec"]) / (row["sens"] - row["spec"])
        assert rate == approx(kaplan_meier(people[people.odd == 1], 5))


def test_follow_up_agrees_with_r(real_file):
    start = f'load "{real_file("data/follow_up_gbsg.csv")}"; outcome status time rfstime at 1826'
    row = run(f"{start}; calibrate risk5").table.rows()[0]
    assert [row[name] for name in ("observed_expected", "auc", "brier")] == approx([1.018, 0.681, 0.224], abs=5e-4)
    assert run(f"{start}; decision_curve risk5 thresholds .5").table["net_benefit"][0] == approx(0.147, abs=5e-4)


def test_follow_up_that_ends_at_the_time_counts_as_complete(saved):
    file = saved(years=[5, 5, 5, 2, 3, 5.01], died=[0, 0, 0, 1, 1, 0], t=[0, 0, 1, 1, 0, 0])
    row = run(f"load {file}; outcome died time years at 5; test t; evaluate").table.rows()[0]
    assert (row["n"], row["spec"]) == (6, 0.75)


@pytest.mark.parametrize(
    ("rest", "message"),
    [
        ("time years at 500", "Nobody in censored_outcome.csv was followed to 500"),
        ("time years", "go together"),
        ("time (years - 1) at 3", "below 0"),
        ("time years at 5 checked_after risk5", "cannot both"),
        ("time years at 5; roc risk5 where (years < 4)", "Nobody in these rows was followed"),
    ],
)
def test_impossible_follow_up_is_refused(rest, message):
    assert message in error_of(f'load "censored_outcome.csv"; outcome event {rest}', folder=FAULTS).message


def test_stacked_imputations_follow_rubins_rules():
    copies = [own for number, own in frame("stacked_imputations").groupby("Imputation_") if number]
    weights, within = [], []
    for own in copies:
        terms = np.column_stack([np.ones(len(own)), own.age, own.crp])
        fit = LogisticRegression(C=1e12, fit_intercept=False, solver="newton-cholesky").fit(terms, own.sepsis)
        weights.append(fit.coef_[0])
        within.append(np.diag(np.linalg.inv(terms.T * fit.predict_proba(terms).prod(1) @ terms)))
    variance = np.mean(within, 0) + 1.2 * np.var(weights, 0, ddof=1)
    found = ask('load "stacked_imputations.csv"; outcome sepsis; formula logistic age crp')
    assert found.table["n"][0] == 100
    assert found.extra["weights"]["se"] == approx(np.sqrt(variance), rel=0.05)
    area = ask('load "stacked_imputations.csv" imputations Imputation_; outcome sepsis; roc crp').table["auc"]
    assert area == approx([np.mean([roc_auc_score(own.sepsis, own.crp) for own in copies])])


def test_groups_of_the_same_people_have_mcnemars_test():
    calls = frame("by_paired_groups").query("truth == 1").pivot(index="patient_id", columns="modality", values="call")
    gained, lost = (calls.MRI > calls.CT).sum(), (calls.MRI < calls.CT).sum()
    found = ask('load "by_paired_groups.csv"; outcome truth; test call; evaluate by modality').extra["groups"]
    assert found["p_value"][0] == approx(stats.binomtest(gained, gained + lost).pvalue)


def test_areas_in_paired_groups_are_those_of_paired_columns(saved):
    wide = frame("readers_fixed").query("reader == 1").drop(columns="reader")
    long = wide.melt(["case", "truth"], var_name="way")
    paired = run(f"load {saved(**long)}; outcome truth; roc value by way").extra["groups"].rows()[0]
    columns = run(f"load {saved(**wide)}; outcome truth; roc ai unaided").table.rows()[1]
    assert (paired["difference"], paired["difference_low"]) == approx(
        (columns["auc_diff"], columns["auc_diff_low"]), abs=1e-3
    )


def test_a_margin_has_tangos_interval(saved):
    """16 gained and 25 lost of 150: -.14509 to .02439 in R."""
    file = saved(ill=[1, 1, 1, 1, 0, 0], old=[0, 1, 1, 0, 0, 1], new=[1, 0, 1, 0, 0, 1], n=[16, 25, 104, 5, 400, 20])
    start = f"load {file} weights n; outcome ill; test old new; compare old new margin"
    new = rows(found := run(f"{start} .14"))["new"]
    assert (new["sens_diff_low"], new["sens_diff_high"]) == approx((-0.14509, 0.02439), abs=1e-5)
    assert (new["sens_noninferior"], new["spec_noninferior"]) == (False, True)
    assert "not shown to be non-inferior in sensitivity" in said(found)
    assert rows(run(f"{start} .15"))["new"]["sens_noninferior"]


def test_not_done_is_no_indeterminate_result():
    found = ask('load "flow.csv"; outcome ill; test rapid; evaluate')
    steps = {step: row["n"] for step, row in rows(found.extra["flow"], "step").items()}
    assert (steps["left out: not done"], steps["tested"], steps["no result"]) == (5, 68, 6)
    assert (found.extra["worst_case"]["sens"][0], found.extra["worst_case"]["spec"][0]) == approx((20 / 24, 30 / 39))
    eyes = ask('load "flow_eyes.csv"; outcome ill; test rapid; evaluate')
    assert rows(eyes.extra["flow"], "step")["tested"]["people"] == 28 and "clusters" in noted(eyes)


def test_a_model_under_follow_up_is_the_same_however_it_is_asked(saved):
    people = frame("censored_outcome").head(600).assign(odd=lambda rows: rows.index % 2)
    people.loc[(people.odd == 1) & (people.index % 3 == 0) & (people.years > 1), ["years", "event"]] = 1, 0
    start = f"load {saved(**people)}; outcome event time years at 5; f <- formula logistic risk5 by odd as m"
    printed = run(f"{start}; f").extra["weights"]["weight"][-2:]
    predicted = run(f"{start}; predict m on data").table["probability"][people.odd == 1]
    assert predicted == approx(expit(printed[0] + printed[1] * people.risk5[people.odd == 1].to_numpy()))


def test_a_predictor_that_goes_with_censoring_is_refused(saved):
    people = frame("censored_outcome").assign(entered=lambda rows: rows.index % 6)
    ended = people.years > 7.5 - people.entered
    people.loc[ended, "event"], people.loc[ended, "years"] = 0, (7.5 - people.entered)[ended]
    start = f"load {saved(**people)}; outcome event time years at"
    assert "goes with `entered`" in error_of(f"{start} 5; roc entered").message
    assert run(f"{start} 2; roc entered").table["auc"][0] == approx(0.5, abs=0.04)
    assert run(f"{start} 5; roc risk5").table["auc"][0] > 0.5


def test_a_modest_but_clear_link_with_censoring_is_refused(saved):
    people = frame("censored_outcome")
    known = (people.event == 1) | (people.years > 5)
    people["moved"] = (np.random.default_rng(1).random(len(people)) < np.where(known, 0.4, 0.55)).astype(int)
    # Among the known it is unrelated to their weights, so the unweighted standardised difference is near the weighted.
    assert 0.13 < (people.moved.mean() - people.moved[known].mean()) / people.moved.std() < 0.22
    start = f"load {saved(**people)}; outcome event time years at 5"
    assert "goes with `moved`" in error_of(f"{start}; test moved; evaluate").message


def test_spells_and_visits_are_not_people_followed(saved):
    people = frame("censored_outcome").head(200).assign(patient_id=range(200), start=0.0)
    first = people.assign(years=people.years / 2, event=0)
    spells = pd.concat([first, people.assign(start=first.years)])
    visits = people.loc[people.index.repeat(np.ceil(people.years).astype(int))]
    question = "outcome event time years at 3; roc risk5"
    assert "is a spell from `start`" in error_of(f"load {saved(**spells)}; {question}").message
    assert "survivors would count most" in error_of(f"load {saved(**visits)}; {question}").message
    eyes = people.assign(patient_id=people.index // 2)
    assert run(f"load {saved(**eyes)}; {question}").table["auc"] == approx(
        run(f"load {saved(**people)}; {question}").table["auc"]
    )
