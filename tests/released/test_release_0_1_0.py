"""What users made with 0.1.0 still works. The folder has its examples and plugins, and files that it saved."""

import pytest

import decidelang
from tests.released.stored import RELEASES, as_written, since_changed
from tests.support import THREE_TESTS, Script, rows, run

RELEASE = RELEASES / "0.1.0"
STORED = RELEASE / "stored"
PLUGINS = sorted((RELEASE / "plugins").glob("*.py"))


@pytest.mark.parametrize("path", [*filter(since_changed, sorted(RELEASE.glob("examples/*.dcs")))], ids=lambda p: p.stem)
def test_an_example_still_passes_its_own_checks(path):
    assert Script().run(path.read_text(encoding="utf-8")) is not None


def test_the_plugins_still_give_their_rules_and_models():
    script = Script(plugins=PLUGINS)
    # Two of three tests, each right 70% of the time: .7^3 + 3 * .7^2 * .3.
    assert rows(script.run(THREE_TESTS + "compare vote frugal"))["vote"]["accuracy"] == pytest.approx(0.784)
    assert set(rows(script.results[-1])) == {"vote", "frugal"}
    fitted = script.run("reset; simulate judges judges 3 cases 60 cues 3; fit linear conjunctive disjunctive")
    assert set(fitted.table["model"]) == {"linear", "conjunctive", "disjunctive"}
    assert script.session.registry.problems == []


def test_a_saved_script_gives_the_figures_that_it_gave():
    now = rows(run((STORED / "study.dcs").read_text(encoding="utf-8") + "\nr", folder=STORED))
    for then in as_written(STORED / "compare.json"):
        assert set(then) <= set(now[then["rule"]])
        other_folds = 0.1 if then["scored"] == "cross-validated" else None
        for name in ("sens", "spec", "ppv", "npv"):
            assert now[then["rule"]][name] == pytest.approx(then[name], abs=other_folds)
        for name in ("loss", "cost"):
            assert now[then["rule"]][name] == pytest.approx(then[name], rel=other_folds)


def test_the_names_in_its_manual_still_import():
    names = "DecideError Decisions Fitted Form INCONCLUSIVE MISSING NotApplicable Session hookimpl model rule run"
    assert all(hasattr(decidelang, name) for name in names.split())
    from decidelang.testing import check_model, check_plugin, check_rule

    assert all(map(callable, (check_model, check_plugin, check_rule)))
