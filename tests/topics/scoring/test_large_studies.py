"""A large study is merged before its rules are scored, and a long sweep searches only the hulls of the ROC curves.

The expected figures are those of the same question with neither, which goes through every case and every cut-off.
"""

import numpy as np
import pytest

from decidelang.accuracy import cutter
from decidelang.sources import study
from tests.support import run, unadjusted

# A merged cell has the mean of its cases' influences, which moves the linearised standard errors a little.
LINEARISED = tuple(f"{name}_{end}" for name in ("tests_used", "break_even") for end in ("low", "high"))


@pytest.fixture(scope="module")
def loaded(tmp_path_factory):
    rng, path = np.random.default_rng(5), tmp_path_factory.mktemp("large") / "large.csv"
    ill = rng.random(6000) < 0.3
    values = rng.normal(size=(6000, 3)) + ill[:, None] * [1.2, -0.7, 0.5]
    columns = np.column_stack([ill, values[:, 0].round(3), values[:, 1].round(1), values[:, 2].round(3)])
    np.savetxt(path, columns, "%g", ",", header="ill,a,b,c", comments="")
    return f'load "{path}"; outcome ill; set repeats 2; test a b cut best; test high = c > .2\n'


@pytest.mark.parametrize(
    "question",
    [
        "sweep k in c(1, 2, 10, 11, 20, 30, 3, 400); costs miss k false_alarm 10; compare ttb vote any high",
        "base_rate c(.05, .3, .31, .8); costs miss 2; combine bayes",
        "base_rate c(.05, .3, .8); compare bayes ttb",
        "sweep s in c(.8, .9); test a cut best sens s; compare a all",
    ],
)
def test_the_short_cuts_change_no_figure(loaded, question, monkeypatch):
    monkeypatch.setattr(cutter, "_LEVELS_BEFORE_HULLS", np.inf)
    expected = run(loaded + question)
    monkeypatch.setattr(cutter, "_LEVELS_BEFORE_HULLS", 0)
    monkeypatch.setattr(study, "_MANY_CELLS", 1000)
    merged, held_out = [], study.Merging.held_out
    monkeypatch.setattr(study.Merging, "held_out", lambda *given: merged.append(held_out(*given)) or merged[-1])
    found = run(loaded + question)
    assert merged
    assert found.extra["cutoffs"].rows() == expected.extra["cutoffs"].rows()
    for row, plain in zip(unadjusted(found), unadjusted(expected), strict=True):
        rough = [name for name in LINEARISED if plain.get(name)]
        assert [row.pop(name) for name in rough] == pytest.approx([plain.pop(name) for name in rough], rel=0.02)
        assert row == pytest.approx(plain, abs=1e-9)


def test_fitting_a_round_at_a_time_changes_no_figure(monkeypatch):
    script = 'load "data/clinic.csv"; outcome ill; test marker score cut best; test scan; compare ttb bayes'
    expected = run(script)
    monkeypatch.setattr(study.RuleLearner, "cells_a_fit", lambda *_: 10**9)
    for row, plain in zip(run(script).table.rows(), expected.table.rows(), strict=True):
        assert row == pytest.approx(plain, abs=1e-9)
