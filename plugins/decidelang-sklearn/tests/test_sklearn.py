import runpy
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from decidelang import DecideError, Examples, Session
from decidelang.testing import check_plugin

pytest.importorskip("sklearn")
PLUGIN = Path(__file__).parents[1] / "decidelang_sklearn.py"
MODULE = SimpleNamespace(**runpy.run_path(str(PLUGIN)))


def run(script, **columns):
    session = Session(plugins=[PLUGIN], installed_plugins=False)
    return session.run(f"set folds 3; set repeats 1; {script}", data=pd.DataFrame(columns))


def test_it_keeps_the_contract():
    plugin = SimpleNamespace(decidelang_methods=MODULE.decidelang_methods)
    check_plugin(plugin, forest={"trees": 5}, boosting={"trees": 5})


@pytest.mark.parametrize("yes_no", [True, False])
def test_the_lasso_meets_the_conditions_of_its_optimum(yes_no):
    rng = np.random.default_rng(1)
    values = rng.normal(size=(300, 12)) * np.arange(1, 13) + 50
    aim = values[:, 0] - values[:, 1] / 2 + rng.normal(size=300) - 25
    train = Examples.of(values, aim > 0.5 if yes_no else aim)
    score = MODULE.lasso.function(train)
    fitted = 1 / (1 + np.exp(-score.of(values))) if yes_no else score.of(values)
    # Karush, Kuhn and Tucker: every kept standard score pulls on the residuals equally hard, and no other harder.
    pull = (train.aim - fitted) @ ((values - values.mean(0)) / values.std(0))
    assert pull[score.used] == pytest.approx(np.abs(pull).max() * np.sign(score.weights[1:][score.used]), rel=0.02)
    assert fitted.mean() == pytest.approx(train.aim.mean(), abs=1e-3)
    assert score.used[:2].all() and not score.used.all()


def test_the_lasso_takes_more_predictors_than_cases():
    rng = np.random.default_rng(2)
    ill = np.arange(36) % 2
    noise = {f"x{n}": rng.normal(size=36) for n in range(1, 50)}
    assert run("outcome ill; formula lasso x0 to x49", ill=ill, x0=rng.normal(3 * ill), **noise).table["auc"][0] > 0.9


@pytest.mark.parametrize("method", ["forest(trees = 20)", "boosting"])
@pytest.mark.parametrize(("aim", "figure", "least"), [("outcome y > 1", "auc", 0.9), ("criterion y", "r", 0.8)])
def test_trees_find_a_curve_that_no_line_can(method, aim, figure, least):
    rng = np.random.default_rng(3)
    x = rng.normal(size=300)
    assert run(f"{aim}; formula {method} x", x=x, y=x**2 + rng.normal(0, 0.3, 300)).table[figure][0] > least


@pytest.mark.parametrize("method", ["forest(trees = 0)", "boosting(depth = 1.5)", "boosting(rate = 2)"])
def test_a_wrong_argument_is_refused(method):
    with pytest.raises(DecideError, match="must be"):
        run(f"outcome ill; formula {method} x", ill=np.arange(40) % 2, x=np.arange(40))
