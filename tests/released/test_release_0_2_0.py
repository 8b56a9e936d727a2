"""What users made with 0.2.0 still works. The folder has its examples and plugins, and files that it wrote."""

import json
import runpy
import shutil
from types import SimpleNamespace

import pytest

import decidelang
from decidelang import testing
from tests.released.stored import RELEASES, as_written, since_changed, text_of
from tests.support import THREE_TESTS, Script, rows, run

RELEASE = RELEASES / "0.2.0"
STORED = RELEASE / "stored"
PLUGINS = sorted((RELEASE / "plugins").glob("*.py"))
# Checks of figures that CHANGELOG.md lists as changed: a model under a later `by`, and intervals of what is learned.
CHANGED_CHECKS = {
    "equal_weights": "stopifnot(lead_at_200 < 0, lead_at_50 > lead_at_200, lead_at_20 > 0)",
    "three_readers": 'stopifnot(r$loss_diff_high[r$rule == "vote"] < 0)',
}


@pytest.mark.parametrize("path", [*filter(since_changed, sorted(RELEASE.glob("examples/*.dcs")))], ids=lambda p: p.stem)
def test_an_example_still_runs_and_passes_its_own_checks(path):
    script = Script()
    script.session.dry_run = True
    assert script.run(text_of(path).replace(CHANGED_CHECKS.get(path.stem, ""), "")) is not None


def test_the_plugins_still_give_their_rules_models_and_methods():
    script = Script(STORED, PLUGINS)
    # Two of three tests, each right 70% of the time: .7^3 + 3 * .7^2 * .3.
    found = rows(script.run(THREE_TESTS + "compare vote frugal"))
    assert set(found) == {"vote", "frugal"} and found["vote"]["accuracy"] == pytest.approx(0.784)
    fitted = script.run("reset; simulate judges judges 3 cases 60 cues 3; fit linear conjunctive disjunctive")
    assert set(fitted.table["model"]) == {"linear", "conjunctive", "disjunctive"}
    script.run('reset; load "clinic.csv"; outcome ill; set repeats 1 folds 2')
    for method in ("lasso", "forest(trees = 3)", "boosting(trees = 3)"):
        assert script.run(f"formula {method} marker score").table["auc"][0] > 0.7
    assert script.session.registry.problems == []


@pytest.mark.parametrize("name", ["frugal", "einhorn"])
def test_a_plugin_still_passes_the_checks_that_its_own_tests_call(name):
    testing.check_plugin(SimpleNamespace(**runpy.run_path(str(RELEASE / "plugins" / f"decidelang_{name}.py"))))


def test_a_saved_script_gives_the_figures_that_it_gave():
    script = Script(STORED)
    now = rows(script.run(text_of(STORED / "study.dcs") + "\nr"))
    for then in as_written(STORED / "compare.json"):
        assert set(then) <= set(now[then["rule"]])
        other_folds = 0.1 if then["scored"] == "cross-validated" else None
        for name in ("sens", "spec", "ppv", "npv"):
            assert now[then["rule"]][name] == pytest.approx(then[name], abs=other_folds)
    for asked, name in (("fitted$weights", "weights"), ("next_patients", "predicted")):
        for row, then in zip(script.run(asked).table.rows(), as_written(STORED / name), strict=True):
            assert {column: row[column] for column in then} == pytest.approx(then)


def test_its_statements_still_write_every_format(tmp_path):
    shutil.copy(STORED / "clinic.csv", tmp_path)
    run(text_of(STORED / "make.dcs"), folder=tmp_path)
    written, kept = ({path.name for path in folder.iterdir()} for folder in (tmp_path, STORED))
    assert written == kept - {"make.dcs"} | {"calculator.html", "compare.docx"}
    for name in ("awkward.json", "patterns.json"):
        for row, then in zip(*(json.loads(text_of(folder / name)) for folder in (tmp_path, STORED)), strict=True):
            assert set(then) <= set(row)


def test_its_public_names_still_import():
    names = "INCONCLUSIVE MISSING NEGATIVE POSITIVE Answer Answers Cases Costs DecideError Decisions Examples Fitted"
    names += " Form Joint NotApplicable Score Session __version__ hookimpl load_ipython_extension method model rule run"
    assert [name for name in names.split() if not hasattr(decidelang, name)] == []
    assert all(callable(getattr(testing, f"check_{kind}")) for kind in ("method", "model", "plugin", "rule"))
