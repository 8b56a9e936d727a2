import itertools

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import minimize
from scipy.special import expit

from tests.support import ROOT, Script, error_of, noted, rows, run

FAST = "set resamples 200\n"
VILLAGES = f'{FAST}load "data/villages.csv" weights n\n'
THREE = "latent smear antigen pcr"
DENTISTS = [f"dentist{n}" for n in range(1, 6)]
# poLCA, and randomLCA with one probit loading: base rate, sens, spec, log-likelihood, G2, df and BIC
DENTISTRY = {
    "independent": (
        0.19607,
        [0.4033, 0.7129, 0.5981, 0.4888, 0.9155],
        [0.9894, 0.8980, 0.9864, 0.9684, 0.6947],
        [-7465.3847, 129.845, 20, 15021.638],
    ),
    "correlated": (
        0.17900,
        [0.4017, 0.6463, 0.6243, 0.4178, 0.8561],
        [0.9808, 0.8706, 0.9802, 0.9442, 0.6690],
        [-7422.7817, 44.639, 19, 14944.692],
    ),
}


def simulated(people, tests, seed=1, apart=1.1):
    rng = np.random.default_rng(seed)
    readings = np.where(rng.random(people) < 0.3, apart, -apart)[:, None] + rng.normal(size=(people, tests))
    return pd.DataFrame(1.0 * (readings > 0), columns=list("ABCDE"[:tests]))


@pytest.mark.parametrize("model, option, seed", [("correlated", "", 1), ("independent", "model independent", 5)])
def test_the_dentists(real_file, model, option, seed):
    path, named = real_file("data/latent_dentistry.csv"), " ".join(DENTISTS[:: 1 if seed == 1 else -1])
    result = run(f'{FAST}set seed {seed}; load "{path}" weights n; latent {named} {option}')
    rate, sens, spec, fit = DENTISTRY[model]
    found, fitted = rows(result, "test"), rows(result.extra["fit"], "model")[model]
    assert [found[name][side] for side in ("sens", "spec") for name in DENTISTS] == pytest.approx(sens + spec, abs=6e-5)
    assert result.extra["base_rates"]["base_rate"][0] == pytest.approx(rate, abs=6e-6)
    assert [fitted[name] for name in ("loglik", "g2", "df", "bic")] == pytest.approx(fit, abs=6e-4)
    assert fitted["chosen"] and "poor_fit" in noted(result)
    assert ("independence_rejected" in noted(result)) == bool(option)


def test_hui_and_walter(real_file):
    script, path = Script(), real_file("data/latent_hui_walter.csv")
    result = script.run(f'{FAST}load "{path}" weights n; latent mantoux tine across population')
    # poLCA
    rates = [0.026840, 0.716792]
    assert list(result.extra["base_rates"]["base_rate"]) == pytest.approx(rates, abs=1e-6)
    expected = [0.966124, 0.968828, 0.993319, 0.984136]
    assert [*result.table["sens"], *result.table["spec"]] == pytest.approx(expected, abs=1e-6)
    assert "independence_assumed" in noted(result)
    hits, alarms = np.array(rates) * 0.966124, (1 - np.array(rates)) * (1 - 0.993319)
    found = script.run("posterior mantoux+ by population").table["posterior"]
    assert list(found) == pytest.approx(hits / (hits + alarms), abs=1e-4)


def test_missing_results_against_a_direct_maximum(saved):
    table = simulated(400, 4).mask(np.random.default_rng(2).random((400, 4)) < 0.2)

    def deviance(logits):
        positive, rate = expit(logits[:8]).reshape(2, 1, 4), expit(logits[8])
        chances = np.where(table == 1, positive, np.where(table == 0, 1 - positive, 1)).prod(2)
        return -np.log(rate * chances[0] + (1 - rate) * chances[1]).sum()

    best = minimize(deviance, [1] * 4 + [-1] * 5)
    result = run(f"{FAST}load {saved(**table)}; latent A B C D model independent")
    assert list(result.table["sens"]) == pytest.approx(expit(best.x[:4]), abs=1e-4)
    assert result.extra["fit"]["loglik"][0] == pytest.approx(-best.fun)
    assert result.extra["fit"]["p_value"][0] > 0.05


def test_rows_weights_order_and_groups_change_nothing(saved):
    counts = pd.read_csv(ROOT / "scripts/data/villages.csv")
    people = counts.loc[counts.index.repeat(counts.n)].sample(frac=1, random_state=1)
    by_rows = run(f"{FAST}load {saved(**people)}; latent pcr smear antigen")
    assert rows(by_rows, "test") == rows(run(VILLAGES + THREE), "test")
    lake = run(f'{VILLAGES}{THREE} where (village == "lake")').table.rows()
    assert run(f"{VILLAGES}{THREE} by village").table.rows()[3:] == [{"village": "lake", **row} for row in lake]


def test_copies_within_a_cluster_add_nothing(saved):
    table = simulated(200, 4).assign(patient_id=range(200))
    once, thrice = (run(f"{FAST}load {saved(**pd.concat([table] * n))}; latent A to D") for n in (1, 3))
    assert list(thrice.extra["fit"]["bic"]) == pytest.approx(once.extra["fit"]["bic"])
    width = [np.mean(each.table["sens_high"] - each.table["sens_low"]) for each in (once, thrice)]
    assert width[1] == pytest.approx(width[0], rel=0.15)


def test_the_fitted_table_stands_in_for_an_outcome():
    script = Script()
    fitted = script.run(VILLAGES + THREE)
    (sens, spec), rate = (fitted.table[side] for side in ("sens", "spec")), fitted.extra["base_rates"]["base_rate"][0]
    found = rows(script.run("combine vote"))
    majorities = [signs for signs in itertools.product((0, 1), repeat=3) if sum(signs) > 1]
    assert found["vote"]["sens"] == pytest.approx(sum(np.where(signs, sens, 1 - sens).prod() for signs in majorities))
    assert found["smear"]["sens_low"] == pytest.approx(fitted.table["sens_low"][0])
    for stated, before in (("", rate), ("base_rate .02", 0.02)):
        after = script.run(f"{stated}\nposterior smear+").table.rows()[0]
        odds = before / (1 - before) * sens[0] / (1 - spec[0])
        assert after["posterior_low"] < after["posterior"] == pytest.approx(odds / (1 + odds))
    for question in ("compare", "design"):
        result = script.run(question)
        assert "independence_assumed" in noted(result) and 0 < result.table["share_best"].max() <= 1


def test_the_correlated_table_keeps_its_dependence():
    found = rows(run(f"{VILLAGES}{THREE} serology; combine all smear pcr"))
    assert 1 - found["all"]["spec"] > 2 * (1 - found["smear"]["spec"]) * (1 - found["pcr"]["spec"])


def test_an_outcome_outranks_the_classes_and_a_load_ends_them():
    assert rows(run(f"{VILLAGES}{THREE}; outcome serology; combine vote"))["vote"]["scored"] == "observed"
    assert "No outcome" in error_of(f"{VILLAGES}{THREE}\n{VILLAGES}test smear pcr; combine all").message


def test_what_is_not_identified_is_refused(saved):
    good = simulated(600, 3)
    tables = {
        "A B": good,
        "A B C": good.assign(C=good.C.where(good.A + good.B > 0)),
        "A to D": simulated(600, 4, apart=0),
        "A B across half": pd.concat([good.assign(half=1), good.assign(half=2)]),
        "A B C model correlated": good,
    }
    for asked, table in tables.items():
        assert "not identified" in error_of(f"load {saved(**table)}; latent {asked}").message


def test_a_test_that_is_computed_from_another_is_refused():
    either = 'derive either = smear == "pos" | pcr == "pos"; latent smear antigen pcr either'
    assert "`either`" in error_of(VILLAGES + either).message


def test_a_copied_test_and_a_file_of_positives_get_warnings(saved):
    table = pd.read_csv(ROOT / "scripts/data/villages.csv")
    load = FAST + "load {} weights n; "
    assert not {"never_disagree", "no_negatives", "poor_fit"} & noted(run(VILLAGES + THREE)).keys()
    assert "never_disagree" in noted(run(load.format(saved(**table, copy=table["pcr"])) + THREE + " copy"))
    positives = table[(table[["smear", "antigen", "pcr"]] == "pos").any(axis=1)]
    assert {"no_negatives", "poor_fit"} <= noted(run(load.format(saved(**positives)) + THREE)).keys()


def test_tests_that_err_together_past_the_models_limit_get_no_figures(saved):
    rng = np.random.default_rng(1)
    # A probit loading of 4, twice the greatest that is fitted.
    readings = (
        np.where(rng.random((3000, 1)) < 0.3, 2, -4) + 4 * rng.normal(size=(3000, 1)) + rng.normal(size=(3000, 5))
    )
    asked = f"{FAST}load {saved(**dict(zip('ABCDE', readings.T > 0)))}; latent A to E"
    assert "err together" in error_of(asked).message
    assert "%" not in noted(run(asked + " model independent"))["independence_rejected"]
