import numpy as np
import pytest
from scipy import stats

from tests.support import THREE_TESTS, error_of, noted, rows, run

# McGrath, Table 1: rYA rYB rYC rAB rAC rBC, then R2 AB, R2 ABC, delta R2 B, delta R2 BC, f2 B, f2 BC.
TABLE_1 = [
    ((0.114, 0.138, 0.104, 0.116, 0.110, 0.385), (0.029, 0.031, 0.016, 0.018, 0.016, 0.019), "negligible"),
    ((0.314, 0.524, 0.436, 0.099, 0.252, 0.663), (0.344, 0.347, 0.245, 0.248, 0.374, 0.380), "large"),
    ((0.280, 0.184, 0.393, 0.361, 0.005, 0.012), (0.086, 0.239, 0.008, 0.161, 0.009, 0.211), "medium"),
    ((0.503, 0.302, 0.524, 0.616, 0.032, 0.390), (0.253, 0.591, 0.000, 0.338, 0.000, 0.826), "large"),
]
BY_VALIDITY = "test A validity {}; test B validity {}; test C validity {}\n"
ALL_PAIRS = "correlate A B overall {}; correlate A C overall {}; correlate B C overall {}\n"


def row(script, **options):
    (only,) = run(script, **options).table.rows()
    return only


@pytest.mark.parametrize(("correlations", "expected", "label"), TABLE_1)
def test_table_1(correlations, expected, label):
    script = (BY_VALIDITY + ALL_PAIRS).format(*correlations)
    two, three = row(script + "increment B over A"), row(script + "increment B C over A")
    found = [added[name] for name in ("r2_full", "delta_r2", "f2") for added in (two, three)]
    assert found == pytest.approx(expected, abs=5e-4)
    assert three["label"] == label


def test_declared_tests():
    # Exchangeable tests with validity v and correlation r: R2 = 3 v^2 / (1 + 2 r).
    v2, r = 0.09 * 0.16 / 0.2244, (0.4 * 0.21 + 0.09 * 0.16) / 0.2244
    found = row(THREE_TESTS + "correlate A B C within .4; increment B C over A")
    assert (found["r2_base"], found["r2_full"]) == pytest.approx((v2, 3 * v2 / (1 + 2 * r)))


def test_a_copy_adds_nothing():
    assert row(THREE_TESTS + "correlate A B within 1; increment B over A")["delta_r2"] == 0


def test_an_unstated_correlation_is_independence_given_the_outcome():
    validity = (0.09 * 0.16 / 0.2244) ** 0.5
    by_figures = row(THREE_TESTS + "increment B C over A")
    alone = run(BY_VALIDITY.format(*[validity] * 3) + "increment B C over A")
    assert alone.table.rows() == [pytest.approx(by_figures)]
    assert "unstated_correlation" in noted(alone)
    assert row(f"{THREE_TESTS}test C validity {validity}; increment B C over A") == pytest.approx(by_figures)


def test_a_chain_of_correlations_is_completed_by_maximum_entropy():
    # A and C are then unrelated given B and the outcome.
    given = np.array([[1, 0.4], [0.4, 1]])
    filled = np.array([0.5, 0.3]) @ np.linalg.solve(given, [0.6, 0.2])
    script = BY_VALIDITY.format(0.3, 0.4, 0.2)
    chain = row(script + "correlate A B overall .5; correlate B C overall .6; increment B C over A")
    assert chain == pytest.approx(row(script + ALL_PAIRS.format(0.5, filled, 0.6) + "increment B C over A"))


@pytest.mark.parametrize("stated", [ALL_PAIRS.format(0.9, 0.9, -0.9), "correlate A B overall -.95\n"])
def test_a_matrix_that_is_not_positive_definite(stated):
    assert (
        "not positive definite" in error_of(BY_VALIDITY.format(0.3, 0.3, 0.3) + stated + "increment B C over A").message
    )


def test_impossible_points_of_a_sweep_are_na():
    result = run("sweep r in c(-.9, 0); test A B validity .5; correlate A B overall r; increment B over A")
    assert result.table.columns["r2_full"].cells() == [None, pytest.approx(0.5)]
    assert "impossible_points" in noted(result)


def test_heart_disease(real_file):
    # R 4.2: anova(lm(diagnosis ~ thal), lm(diagnosis ~ thal + cp + ca)).
    tests = 'test thal = thal %in% c("rd", "fd"); test cp = cp == "a"; test ca = ca > 0'
    found = row(f'load "{real_file("data/heartdisease.csv")}"; outcome diagnosis; {tests}; increment cp ca over thal')
    assert (found["r2_base"], found["r2_full"]) == pytest.approx((0.2710535, 0.483115), abs=5e-7)
    assert (found["f"], found["df1"], found["df2"]) == pytest.approx((61.335, 2, 299), abs=5e-4)


@pytest.fixture
def cases(tmp_path):
    """Simulated: a number far from 0 with three gaps, a text column, a count, and two sites."""
    rng = np.random.default_rng(1)
    x, kind, n = rng.normal(size=80), rng.integers(3, size=80), rng.integers(1, 4, size=80)
    y = (x + (kind == 1) + rng.normal(size=80) > 0.4) * 1
    lines = [f"{y[i]},{'' if i < 3 else x[i] + 1e6},{'abc'[kind[i]]},{n[i]},{i % 2}" for i in range(80)]
    (tmp_path / "cases.csv").write_text("\n".join(["y,x,kind,n,site", *lines]))
    design = np.column_stack([np.ones(80), x, kind == 1, kind == 2])
    return tmp_path, design[3:], y[3:], n[3:]


def least_squares(design, y, weight):
    root = np.sqrt(weight)
    coefficients = np.linalg.lstsq(design * root[:, None], y * root)[0]
    residual = y - design @ coefficients
    return 1 - weight @ residual**2 / (weight @ (y - np.average(y, weights=weight)) ** 2), coefficients, residual


@pytest.mark.parametrize("counted", [False, True])
def test_numbers_text_gaps_and_counts(cases, counted):
    folder, design, y, n = cases
    weight = n if counted else np.ones(len(y))
    before, after = (least_squares(design[:, :columns], y, weight)[0] for columns in (2, 4))
    df2 = weight.sum() - 4
    f = (after - before) / 2 / ((1 - after) / df2)
    found = row(f'load "cases.csv" {"weights n" * counted}; outcome y; increment kind over x', folder=folder)
    expected = {"r2_base": before, "r2_full": after, "f": f, "df1": 2, "df2": df2, "p_value": stats.f.sf(f, 2, df2)}
    assert {name: found[name] for name in expected} == pytest.approx(expected)


def test_sampling_weights_get_a_sandwich_test(cases):
    folder, design, y, weight = cases
    after, coefficients, residual = least_squares(design, y, weight)
    influence = (design * (weight * residual)[:, None]) @ np.linalg.inv(design.T * weight @ design)
    covariance = influence.T @ influence * len(y) / (len(y) - 1)
    f = coefficients[2:] @ np.linalg.solve(covariance[2:, 2:], coefficients[2:]) / 2
    found = row('load "cases.csv" sampling n; outcome y; increment kind over x', folder=folder)
    assert (found["r2_full"], found["f"], found["n"]) == pytest.approx((after, f, 77))


def test_a_stated_base_rate_reweights_the_groups(cases):
    folder, design, y, _ = cases
    found = run('load "cases.csv"; outcome y; base_rate c(.05, .3); increment kind over x', folder=folder).table
    weights = [np.where(y, rate / y.sum(), (1 - rate) / (1 - y).sum()) for rate in (0.05, 0.3)]
    assert found["r2_full"] == pytest.approx([least_squares(design, y, weight)[0] for weight in weights])


def test_by_where_and_a_swept_definition(cases):
    folder, design, y, _ = cases
    script = 'load "cases.csv"; outcome y; '
    odd = least_squares(design[::2], y[::2], np.ones(39))[0]
    assert rows(run(script + "increment kind over x by site", folder=folder), "site")[1]["r2_full"] == pytest.approx(
        odd
    )
    assert row(script + "increment kind over x where (site == 1)", folder=folder)["r2_full"] == pytest.approx(odd)
    swept = run(script + "sweep s in c(0, 1); test high = x > 1e6 + s; increment kind over high", folder=folder).table
    assert swept["r2_base"] == pytest.approx([np.corrcoef(design[:, 1] > s, y)[0, 1] ** 2 for s in (0, 1)])


def test_a_redundant_predictor_takes_no_degree_of_freedom(cases):
    script = 'load "cases.csv"; outcome y; derive twice = 2 * x; increment kind {} over x'
    with_copy, without = (row(script.format(more), folder=cases[0]) for more in ("twice", ""))
    same = ("r2_full", "f", "df1", "df2", "p_value", "chi2", "lr_p_value")
    assert [with_copy[name] for name in same] == pytest.approx([without[name] for name in same])


def test_counts_behave_as_loaded_data():
    stated = row(
        "joint exercise pain present c(473, 29, 81, 25) absent c(22, 46, 44, 151); increment pain over exercise"
    )
    assert stated == pytest.approx(
        row('load "data/weiner.csv" weights n; outcome disease; increment pain over exercise')
    )


@pytest.mark.parametrize(
    ("lines", "cause"),
    [
        ("1,1,1,40 1,1,0,9 0,1,1,9 0,1,0,30 1,0,1,2 0,0,0,6 ,0,0,200", "was checked in"),
        ("1,1,1,40 1,1,0,9 0,1,1,9 0,1,0,30 1,0,,20 0,0,,200", "was run only after a+"),
    ],
)
def test_gaps_by_design_are_refused(tmp_path, lines, cause):
    (tmp_path / "field.csv").write_text("\n".join(["y,a,b,n", *lines.split()]))
    assert cause in error_of('load "field.csv" weights n; outcome y; increment b over a', folder=tmp_path).message


def test_the_likelihood_ratio_test(real_file):
    # R 4.2: anova(glm(diabetes ~ bmi + age, binomial), glm(diabetes ~ bmi + age + glu, binomial), test = "LRT").
    found = row(f'load "{real_file("data/model_pima_train.csv")}"; outcome diabetes; increment glu over bmi age')
    assert (found["chi2"], found["lr_p_value"]) == pytest.approx((27.5322, 1.545e-7), rel=4e-4)


def test_the_areas_come_from_a_validation_file(real_file):
    # R 4.2: pROC::auc of glm's predictions on the second file.
    first, second = (real_file(f"data/model_pima_{name}.csv") for name in ("train", "test"))
    found = row(f'load "{first}"; outcome diabetes; validate "{second}"; increment glu npreg bp skin ped over bmi age')
    assert (found["auc_full"], found["auc_full_low"]) == pytest.approx((0.865882, 0.826355), abs=1e-6)


def _by_strata(present, absent):
    """G squared of B against the outcome, summed over A+ and A-."""
    tables = np.array([present, absent]).reshape(2, 2, 2).swapaxes(0, 1)
    return sum(stats.chi2_contingency(t + 1e-9, correction=False, lambda_="log-likelihood")[0] for t in tables)


def test_a_test_that_echoes_the_first_adds_nothing():
    # B mostly copies A. Even with a separate effect in A+ and in A-, G squared is short of the 3.84 that one needs.
    present, absent = (40, 6, 0, 5), (35, 13, 9, 892)
    assert _by_strata(present, absent) < 3.84
    result = run(f"joint A B present c{present} absent c{absent}; increment B over A")
    assert result.table["p_value"][0] < 0.01
    assert result.table["lr_p_value"][0] > 0.05
    assert "no clear sign" in result.verdict[0]


def test_a_rare_test_with_no_event_adds_nothing():
    # None of 45 is ill where 2.25 are expected: Fisher's p is .17, though the plain likelihood ratio gives .03.
    result = run("joint A B present c(0, 25, 0, 25) absent c(22, 453, 23, 452); increment B over A")
    assert stats.fisher_exact([[0, 50], [45, 905]])[1] > 0.1 > stats.chi2.sf(result.table["chi2"][0], 1) * 2
    assert result.table["lr_p_value"][0] > 0.1


def test_a_test_that_separates_is_found():
    found = row("joint A B present c(15, 0, 10, 0) absent c(0, 10, 0, 15); increment B over A")
    assert (found["lr_p_value"], found["auc_full"]) == (pytest.approx(0, abs=1e-9), 1)


def test_copies_within_a_cluster_and_weights_by_group_tell_nothing_new(saved):
    rng = np.random.default_rng(3)
    ill = np.arange(300) % 2
    columns = {"ill": ill, "a": rng.normal(ill), "b": rng.normal(0.3 * ill), "patient": np.arange(300)}
    question = "; outcome ill; increment b over a"
    once = row(f"load {saved(**columns)}{question}")
    fivefold = row(f"load {saved(**{name: np.repeat(values, 5) for name, values in columns.items()})}{question}")
    weighted = row(f"load {saved(**columns, w=np.where(ill, 1, 20))} sampling w{question}")
    assert fivefold["clusters"] == 300
    for found in (fivefold, weighted):
        assert found["chi2"] == pytest.approx(once["chi2"])
        assert once["lr_p_value"] <= found["lr_p_value"] < 2 * once["lr_p_value"]


def test_a_numeric_criterion(saved):
    rng = np.random.default_rng(2)
    a, b = rng.normal(size=(2, 400))
    y = a + 0.5 * b + rng.normal(size=400)
    design = np.column_stack([np.ones(400), a, b])
    before, after = (least_squares(design[:, :columns], y, np.ones(400))[0] for columns in (2, 3))
    found = row(f"load {saved(a=a, b=b, y=y)}; criterion y; increment b over a")
    assert (found["r2_base"], found["r2_full"]) == pytest.approx((before, after))
    assert found["f"] == pytest.approx((after - before) / (1 - after) * 397)
    assert found["r_base"] == pytest.approx(before**0.5)
    assert found["r_full"] < after**0.5 < found["r_full"] + 0.01
    assert found["lr_p_value"] < 1e-9


def test_a_sweep_of_fits_that_would_take_too_long_is_refused():
    script = 'load "data/clinic.csv"; outcome ill; sweep s in seq(0, 1.9, by = .001); test high = marker > s\n'
    assert "1,901 sweep points" in error_of(script + "increment high over score").message
