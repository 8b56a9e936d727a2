import numpy as np
import pandas as pd
import pytest
from scipy.optimize import linprog, minimize

from decidelang.stats.least_squares import least_squares
from decidelang.stats.logistic import logistic


def study(seed, cases=60, terms=3):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(cases, terms))
    return x, (x.sum(1) + rng.logistic(size=cases) > 0) * 1.0, rng.integers(0, 3, size=(4, cases)) * 1.0


def by_search(x, y, weight):
    design = np.column_stack([np.ones(len(y)), x])
    return minimize(lambda b: weight @ np.logaddexp(0, (1 - 2 * y) * (design @ b)), np.zeros(design.shape[1])).x


def test_each_fit_of_a_batch_is_the_maximum():
    x, y, weights = study(1)
    found = logistic(x, weights * y, weights * (1 - y))
    assert found.weights == pytest.approx(np.array([by_search(x, y, weight) for weight in weights]), abs=1e-4)
    assert not found.separated.any()


def test_least_squares_with_weights():
    x, y, weights = study(2)
    design = np.column_stack([np.ones(60), x])
    expected = [np.linalg.lstsq(design * np.sqrt(w)[:, None], y * np.sqrt(w))[0] for w in weights]
    assert least_squares(x, y, weights)[0] == pytest.approx(np.array(expected))


def test_units_copies_and_constants_change_nothing():
    x, y, _ = study(3)
    odd = np.column_stack([x * [1e-9, 1e9, 1] + [0, 0, 1e6], x[:, 0] + x[:, 1], np.full(60, 0.1)])
    found = logistic(odd, y, 1 - y)
    assert found.kept.tolist() == [True] * 4 + [False] * 2
    assert found.weights[1:] == pytest.approx([*by_search(x, y, np.ones(60))[1:] * [1e9, 1e-9, 1], 0, 0], rel=1e-4)


def test_an_outlier_is_not_separation():
    x, y, _ = study(4)
    x[np.argmax(y), 0] = 1e5
    assert not logistic(x, y, 1 - y).separated


@pytest.mark.parametrize("seed", range(30))
def test_separation_is_found_where_a_linear_programme_finds_it(seed):
    x, y, _ = study(seed, cases=16)
    x[:, 0] = x[:, 0] > 0.8
    signed = np.column_stack([np.ones(16), x]) * (2 * y - 1)[:, None]
    exists = linprog(-signed.sum(0), -signed, np.zeros(16), bounds=(-1, 1)).fun < -1e-7
    found = logistic(x, y, 1 - y)
    assert found.separated == exists
    assert np.abs(found.weights).max() < 200


def test_firth(real_file):
    # R 4.2: logistf(hg ~ nv + pi + eh), and brglm2.
    table = pd.read_csv(real_file("data/firth_endometrial.csv"))
    found = logistic(table[["nv", "pi", "eh"]].to_numpy(), table["hg"].to_numpy(), 1 - table["hg"].to_numpy())
    assert found.weights == pytest.approx([3.77456, 2.92927, -0.0347518, -2.60416], rel=2e-6)


def by_newton(x, y, weight):
    design, found = np.column_stack([np.ones(len(y)), x]), np.zeros(x.shape[1] + 1)
    for _ in range(25):
        p = 1 / (1 + np.exp(-design @ found))
        found += np.linalg.solve((design.T * weight * p * (1 - p)) @ design, design.T @ (weight * (y - p)))
    return found


def test_many_cases_give_the_same_fits():
    x, y, weights = study(5, cases=20_000)
    x[:, 1] = np.exp(x[:, 1])
    expected = np.array([by_newton(x, y, weight) for weight in weights])
    assert logistic(x, y, 1 - y, weight=weights).weights == pytest.approx(expected, abs=1e-6)
    assert logistic(x, y, 1 - y, weight=weights[0]).weights == pytest.approx(expected[0], abs=1e-6)


def test_among_many_cases_a_fit_learns_nothing_from_those_held_out():
    x, y, _ = study(6, cases=20_000)
    rare = np.append(np.flatnonzero(y)[:2], np.flatnonzero(1 - y)[0])
    x[:, 2], weights = np.isin(np.arange(len(y)), rare), np.ones((3, len(y)))
    weights[1, rare] = weights[2, rare[2]] = 0
    found = logistic(x, y, 1 - y, weight=weights)
    assert found.weights[0] == pytest.approx(by_newton(x, y, weights[0]), abs=1e-5)
    assert found.weights[1] == pytest.approx([*by_newton(x[:, :2], y, weights[1]), 0], abs=1e-6)
    assert found.kept[:, 3].tolist() == [True, False, True]
    assert found.separated.tolist() == [False, False, True]
