from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from decidelang.core.errors import DecideError
from decidelang.render.pictures import picture_of
from tests.support import Script, error_of, noted, run

TEN = "base_rate .3; test A B C D E F G H I J sens .5 spec .85\n"


def battery(folder, matrix, specs):
    names = [f"T{n}" for n in range(len(matrix))]
    lines = [f"{name},{','.join(map(str, row))}" for name, row in zip(names, matrix.tolist())]
    (folder / "m.csv").write_text("\n".join([f",{','.join(names)}", *lines]))
    script = Script(folder)
    script.run("; ".join(f"test {n} sens .6 spec {spec}" for n, spec in zip(names, specs)) + '; correlate "m.csv"')
    return script


def test_each_further_failure_raises_the_probability():
    # By quadrature in scipy, at the tetrachoric correlations.
    script = TEN + "correlate A to J within .31\n"
    rising = run(script + "posterior A+ B+ C+ D+ E+ F+ G+ H+ I+ J+").table["posterior"]
    assert rising == pytest.approx([0.588, 0.694, 0.746, 0.778, 0.799, 0.814, 0.826, 0.835, 0.843, 0.849], abs=5e-4)
    assert run(script + "posterior A+ B+ C+ D+ E+ F-").table["posterior"][-1] == pytest.approx(0.724, abs=5e-4)


@given(st.integers(3, 8), st.floats(0.05, 0.95), st.floats(0.05, 0.95), st.floats(-0.1, 0.97), st.randoms())
def test_among_equal_valid_tests_a_negative_never_raises_the_posterior(tests, spec, edge, r, random):
    names, sens = "ABCDEFGH"[:tests], 1 - spec + edge * spec
    signs = [random.choice("+-") for _ in names]
    declared = f"base_rate .3; test {' '.join(names)} sens {sens} spec {spec}; correlate A to {names[-1]} scores ({r})"
    after = run(f"{declared}; posterior {' '.join(map(str.__add__, names, signs))}").table["posterior"]
    assert (np.diff(after, prepend=0.3)[np.array(signs) == "-"] <= 1e-9).all()


@pytest.mark.parametrize(("last", "share"), [("J", 0.3788), ("E", 0.1936)])
def test_a_manuals_r_is_between_scores(last, share):
    # By quadrature in scipy. Berthelson et al. (2013) publish 38% and 19%.
    script = Script()
    script.run(TEN + "correlate A to J scores .31")
    assert script.run(f"positives A to {last}").table["absent"][2] == pytest.approx(share, abs=5e-5)
    assert 1 - script.run(f"combine at_least(2) A to {last}").table["spec"][-1] == pytest.approx(share, abs=5e-5)


def test_low_scores_on_the_wais(real_file):
    # By 20 million draws in numpy.
    table = run(
        f'test SI VC IN BD MR VP DS AR SS CD spec .95; correlate "{real_file("data/scores_wais.csv")}"; positives'
    ).table
    assert list(table.columns) == ["count", "absent"]
    assert table["absent"][1:4] == pytest.approx([0.2486, 0.117, 0.062], abs=5e-4)


@pytest.mark.parametrize(("tests", "factors", "lean"), [(5, 5, 0), (12, 40, 1), (30, 31, 0), (30, 90, 0.8)])
def test_random_matrices_agree_with_plain_simulation(tests, factors, lean, tmp_path):
    rng = np.random.default_rng(tests + factors)
    loadings = rng.normal(lean, 1, (tests, factors))
    loadings /= np.linalg.norm(loadings, axis=1, keepdims=True)
    specs, root = rng.uniform(0.6, 0.97, tests), np.linalg.cholesky(loadings @ loadings.T).astype(np.float32)
    counts = (rng.standard_normal((1_000_000, tests), np.float32) @ root.T > stats.norm.ppf(specs)).sum(1)
    expected = np.bincount(counts, minlength=tests + 1)[::-1].cumsum()[::-1] / len(counts)
    script = battery(tmp_path, (loadings @ loadings.T).round(12), specs)
    assert script.run("positives").table["absent"] == pytest.approx(expected, abs=0.002)


@pytest.mark.parametrize("tests", [3, 5])
def test_a_few_tests_of_a_large_battery_have_the_normal_table(tests, tmp_path):
    matrix = np.corrcoef(np.random.default_rng(1).normal(size=(25, 40)) + np.linspace(-1, 1, 40)).round(12)
    script = battery(tmp_path, matrix, [0.8] * 25)
    table = script.run(f"base_rate .2; patterns T0 to T{tests - 1}").table
    for row, pattern in list(enumerate(table["pattern"]))[::3]:
        signs = np.array([1 if sign == "+" else -1 for sign in pattern])
        expected = stats.multivariate_normal(cov=matrix[:tests, :tests] * np.outer(signs, signs), seed=1)
        assert table["absent"][row] == pytest.approx(expected.cdf(signs * stats.norm.ppf(0.2)), abs=2e-4)


def test_sixty_independent_tests_are_binomial():
    table = run(f"base_rate .2; test {' '.join(f'T{n}' for n in range(60))} sens .4 spec .9; positives").table
    counts = np.arange(61)
    assert table["absent"] == pytest.approx(stats.binom.sf(counts - 1, 60, 0.1), abs=1e-12)
    assert table["lr"] == pytest.approx(stats.binom.pmf(counts, 60, 0.4) / stats.binom.pmf(counts, 60, 0.1))
    assert table["posterior"] == pytest.approx(table["lr"] / (table["lr"] + 4))


def test_a_long_battery_may_be_linked_by_phi():
    names = " ".join(f"T{n}" for n in range(30))
    exactly = -np.diff(run(f"test {names} spec .8; correlate {names} absent .2; positives").table["absent"], append=0)
    # The variance of a sum of 30 results, each pair with a covariance of .2 * .16.
    assert exactly @ (np.arange(31) - 6) ** 2 == pytest.approx(30 * 0.16 * (1 + 29 * 0.2))


def test_a_sweep_has_na_where_the_correlation_is_impossible():
    table = run("sweep r in c(-.6, 0, 1); test A B C D spec .9; correlate A to D scores r; positives").table
    assert table["absent"][table["count"] == 1] == pytest.approx([np.nan, 1 - 0.9**4, 0.1], abs=1e-3, nan_ok=True)


def test_typed_correlations_that_cannot_hold_name_their_tests():
    script = "test A B C D spec .9; correlate A to D scores .7; correlate B D scores (-.5)"
    assert "B with D -0.5" in error_of(script).message


def test_a_spec_alone_serves_nothing_else():
    assert "only by its spec" in error_of("base_rate .1; test A B spec .9; combine any").message


def test_published_uncertainty_gives_intervals():
    table = run("base_rate .1; test A sens .8 spec .9 cases 50 controls 100; test B sens 1 spec 0; positives").table
    wilson = stats.binomtest(10, 100).proportion_ci(method="wilson")
    assert [table["absent_low"][2], table["absent_high"][2]] == pytest.approx(wilson, abs=0.005)


def test_on_data_it_counts_the_cases_with_every_result(saved):
    rng = np.random.default_rng(3)
    ill = rng.random(300) < 0.4
    results = (rng.random((3, 300)) < 0.2 + 0.5 * ill).astype(float)
    results[0, :20] = np.nan
    result = run(f"load {saved(ill=ill, **dict(zip('abc', results)))}; outcome ill; test a b c; positives")
    count, ill, table = results[:, 20:].sum(0), ill[20:], result.table
    assert table["present"] == pytest.approx([(count[ill] >= n).mean() for n in range(4)])
    assert table["posterior"] == pytest.approx([ill[count == n].mean() for n in range(4)])
    wilson = stats.binomtest((count[~ill] >= 2).sum(), (~ill).sum()).proportion_ci(method="wilson")
    assert [table["absent_low"][2], table["absent_high"][2]] == pytest.approx(wilson)
    assert "no_result" in noted(result)


def test_the_pairs_of_a_filled_in_table_are_exact():
    pairs = dict(zip(combinations("ABCD", 2), (0.5, 0.1, -0.1, 0.3, 0.2, 0.6)))
    stated = "; ".join(f"correlate {a} {b} scores ({r})" for (a, b), r in pairs.items())
    cube = run(f"{TEN}{stated}; patterns A to D").table["present"].reshape(2, 2, 2, 2)
    # Sheppard: two scores cut at their medians are both positive in 1/4 + asin(r) / 2 pi.
    assert cube.sum((1, 2))[0, 0] == pytest.approx(0.25 + np.arcsin(-0.1) / (2 * np.pi))


def test_a_sweep_is_drawn_with_a_curve_for_each_count():
    chart = picture_of(run("sweep s in c(.8, .9); test A B spec s; positives")).panels[0]
    assert {one.name: list(one.y) for one in chart.series}["2 positive"] == pytest.approx([0.04, 0.01])


def test_a_percentile_typed_as_spec_is_doubted():
    script = Script()
    script.run("test A B spec .05")
    assert script.remarks.count("95%") == 1


def test_a_sweep_is_limited_by_the_work_of_its_counts(tmp_path):
    matrix = np.corrcoef(np.random.default_rng(1).normal(size=(12, 40)) + np.linspace(-1, 1, 40)).round(12)
    script = battery(tmp_path, matrix, [0.8] * 12)
    absent = script.run("sweep p in seq(.001, .5, .001); base_rate p; positives").table["absent"]
    assert (absent.reshape(500, -1) == absent[:13]).all()
    with pytest.raises(DecideError, match="500 sweep points are past the limit"):
        script.run("test T0 sens p spec .8; positives")


def test_a_sweep_is_limited_by_the_work_of_its_tables():
    tests = "base_rate .1; sweep s in seq(.6, .9, .00004); test A B C D sens {} spec .8; correlate A B C D {} .2; "
    for kind in ("scores", "within"):
        several_factors = f"correlate A B {kind} .4; correlate C D {kind} .3; "
        script = tests.format("s", kind) + several_factors + "combine vote A B C D"
        assert "7,501 sweep points are past the limit" in error_of(script).message
    only_a_cost = tests.format(".8", "within") + several_factors + "test A cost s; combine vote A B C D"
    assert len(run(only_a_cost).table) == 5 * 7501
    impossible = (
        tests.format("s", "within") + "correlate A B within .7; correlate B C within .7; correlate A C within (-.1)"
    )
    assert "past the limit" in error_of(impossible).message
