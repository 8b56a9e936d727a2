"""A lasso, a random forest and boosting from scikit-learn, as methods of `formula`."""

import warnings

import numpy as np

import decidelang
from decidelang import DecideError, Examples, Score

_CLINIC = 'load "data/clinic.csv"\noutcome ill\nset repeats 1\n'
_PENALTIES = np.geomspace(1, 0.005, 12)
_FREE_INTERCEPT = 100.0
_LARGEST_ARGUMENT = 5000
_LARGEST_SEED = 2**32


@decidelang.method(example=_CLINIC + "formula lasso marker score sex")
def lasso(train: Examples) -> Score:
    """Logistic or linear regression whose weights are shrunk, the weakest to 0. Akaike's criterion picks how far."""
    mean = np.average(train.values, axis=0, weights=train.weight)
    spread = np.sqrt(np.average((train.values - mean) ** 2, axis=0, weights=train.weight))
    scale = np.divide(1, spread, out=np.zeros_like(spread), where=np.ptp(train.values, axis=0) > 0)
    standard, centre = (train.values - mean) * scale, np.average(train.aim, weights=train.weight)
    fits = [np.append(np.log(centre / (1 - centre)) if train.yes_no else centre, 0 * mean)]
    if (removes_all := np.abs((train.weight * (train.aim - centre)) @ standard).max()) > 1e-9 * np.ptp(train.aim):
        fits += [_shrunk(train, standard, removes_all * share) for share in _PENALTIES[1:]]
    best = min(fits, key=lambda fit: _akaike(train, fit[0] + standard @ fit[1:], np.count_nonzero(fit[1:])))
    weights = np.append(best[0] - best[1:] @ (mean * scale), best[1:] * scale)
    return Score(
        lambda values: weights[0] + values @ weights[1:],
        "log_odds" if train.yes_no else "expected",
        used=weights[1:] != 0,
        weights=weights,
    )


def _shrunk(train: Examples, standard: np.ndarray, penalty: float) -> np.ndarray:
    """The intercept and weights, at a penalty on the total, not the mean, of the cases' misfit."""
    from sklearn.linear_model import Lasso, LogisticRegression

    if train.yes_no:
        model = LogisticRegression(
            C=1 / penalty,
            l1_ratio=1,
            solver="liblinear",
            intercept_scaling=_FREE_INTERCEPT,
            tol=1e-6,
            max_iter=10_000,
            random_state=0,
        )
    else:
        model = Lasso(penalty / train.weight.sum(), max_iter=100_000)
    # liblinear, the one quick lasso before scikit-learn 1.10, is deprecated from then and goes in 1.12.
    with warnings.catch_warnings(action="ignore", category=FutureWarning):
        model.fit(standard, train.aim, sample_weight=train.weight)
    return np.append(model.intercept_, model.coef_)


def _akaike(train: Examples, scores: np.ndarray, kept: int) -> float:
    """With Hurvich and Tsai's correction, so that few cases are never fitted exactly."""
    cases, weights = train.weight.sum(), kept + 1
    if train.yes_no:
        misfit = 2 * train.weight @ (np.logaddexp(0, scores) - train.aim * scores)
    else:
        misfit = cases * np.log(train.weight @ (train.aim - scores) ** 2 + 1e-300)
    return misfit + 2 * weights * cases / max(cases - weights - 1, 1e-9)


@decidelang.method(example=_CLINIC + "formula forest marker score sex")
def forest(train: Examples, trees: int = 100, leaf: int = 10) -> Score:
    """A random forest of so many `trees`, with at least `leaf` cases in each leaf."""
    from sklearn.ensemble import RandomForestRegressor

    _check_whole("forest(trees = 100, leaf = 10)", trees=trees, leaf=leaf)
    model = RandomForestRegressor(
        trees, min_samples_leaf=leaf, max_features="sqrt", random_state=train.seed % _LARGEST_SEED
    )
    model.fit(train.values, train.aim, sample_weight=train.weight)
    return Score(lambda values: model.predict(values).clip(train.aim.min(), train.aim.max()), "expected")


@decidelang.method(example=_CLINIC + "formula boosting marker score sex")
def boosting(train: Examples, trees: int = 60, depth: int = 2, rate: float = 0.05) -> Score:
    """Gradient boosting: so many `trees` of this `depth`, each correcting the last by a share, the `rate`."""
    from sklearn.ensemble import GradientBoostingClassifier, GradientBoostingRegressor

    usage = "boosting(trees = 60, depth = 2, rate = .05)"
    _check_whole(usage, trees=trees, depth=depth)
    if type(rate) not in (int, float) or not 0 < rate <= 1:
        raise DecideError("`rate` must be above 0 and at most 1.", f"Write it as `{usage}`.")
    model = (GradientBoostingClassifier if train.yes_no else GradientBoostingRegressor)(
        n_estimators=trees,
        max_depth=depth,
        learning_rate=rate,
        min_samples_leaf=10,
        random_state=train.seed % _LARGEST_SEED,
    )
    model.fit(train.values, train.aim, sample_weight=train.weight)
    return Score(model.decision_function, "log_odds") if train.yes_no else Score(model.predict, "expected")


def _check_whole(usage: str, **arguments: object) -> None:
    for name, value in arguments.items():
        if type(value) is not int or not 1 <= value <= _LARGEST_ARGUMENT:
            raise DecideError(
                f"`{name}` must be a whole number from 1 to {_LARGEST_ARGUMENT:,}.", f"Write it as `{usage}`."
            )


@decidelang.hookimpl
def decidelang_methods() -> list:
    return [lasso, forest, boosting]
