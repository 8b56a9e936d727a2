import json
from types import ModuleType

import pytest

from decidelang import DecideError, Session
from decidelang.front.cli import main
from tests.support import THREE_TESTS, Script, error_of, rows, said

HEAD = "import numpy as np\nfrom decidelang import hookimpl, model, rule\n"
PANEL = "simulate judges judges 4 cases 60 cues 2\n"


def offering(kind, name, body, hook=None):
    given = "train, costs" if kind == "rule" else "train"
    return (
        f"{HEAD}@{kind}\ndef {name}({given}):\n    {body}\n"
        f"@hookimpl\ndef {hook or f'decidelang_{kind}s'}():\n    return [{name}]\n"
    )


GOOD = offering("rule", "first", "return lambda patterns: patterns[:, 0]")


@pytest.fixture
def beside_a_good_one(tmp_path):
    def write(code):
        (tmp_path / "bad.py").write_text(code)
        (tmp_path / "good.py").write_text(GOOD)
        return [tmp_path / "bad.py", tmp_path / "good.py"]

    return write


@pytest.mark.parametrize(
    ("code", "told"),
    [
        ("import no_such_module", "failed to import: ModuleNotFoundError"),
        ("def broken(:", "failed to import: SyntaxError"),
        ("raise SystemExit(3)", "failed to import: SystemExit"),
        ("x = 1", "has no function marked @hookimpl"),
        (offering("rule", "mine", "pass", "decidelang_rule"), "has no such hook as decidelang_rule;"),
        (offering("rule", "mine", "pass") + "def decidelang_models(): pass", "decidelang_models, but it is not marked"),
        (f"{HEAD}@hookimpl\ndef decidelang_rules(session): pass", "could not be registered"),
        (f"{HEAD}@hookimpl\ndef decidelang_models(): 1 / 0", "failed in decidelang_models: ZeroDivisionError"),
        (
            f"{HEAD}@hookimpl\ndef decidelang_rules(): return [len]",
            "`len` in decidelang_rules, but it is not decorated",
        ),
        (offering("model", "mine", "pass", "decidelang_rules"), "not decorated with @rule"),
        (f"{HEAD}@hookimpl\ndef decidelang_rules(): return [rule(lambda t, c: 0)]", "not a plain name"),
        (offering("rule", "vote", "pass"), "the rule `vote`, a name already in use (built-in)"),
        (offering("model", "linear", "pass"), "the model `linear`, a name already in use (built-in)"),
    ],
)
def test_a_broken_plugin_is_named_and_the_rest_work(beside_a_good_one, code, told):
    script = Script(plugins=beside_a_good_one(code))
    listed = script.run("plugins")
    (problem,) = [note.text for note in listed.notes]
    assert problem.startswith("The plugin `bad` (")
    assert told in problem
    assert [row["status"] == "working" for row in listed.table.rows()] == [True, False, True]
    assert rows(listed, "plugin")["good"]["rules"] == "first"
    scored = rows(script.run(f"{THREE_TESTS}compare vote first"))
    assert (scored["vote"]["sens"], scored["first"]["sens"]) == pytest.approx((0.784, 0.7))


@pytest.mark.parametrize(
    ("body", "told"),
    [
        ("raise KeyError('oops')", "failed with KeyError"),
        ("return lambda patterns: 1 / 0", "failed with ZeroDivisionError"),
        ("return 3", "must return a function"),
        ("return lambda patterns: patterns", "wrong shape"),
        ("return lambda patterns: patterns.mean(1)", "not 1 (positive), 0 (negative) or -1"),
        ("train.present[:] = 0", "read-only"),
    ],
)
def test_a_rule_that_misbehaves_is_named_and_left_out(beside_a_good_one, body, told):
    files = beside_a_good_one(offering("rule", "mine", body))
    message = error_of(f"{THREE_TESTS}combine mine", plugins=files).message
    assert message.startswith(f"The rule `mine` ({files[0]})")
    assert told in message
    compared = Script(plugins=files).run(f"{THREE_TESTS}compare")
    assert {"vote", "first"} <= rows(compared).keys()
    assert "Left out: The rule `mine`" in said(compared)


@pytest.mark.parametrize(
    ("body", "told"),
    [
        ("raise KeyError('oops')", "failed with KeyError"),
        ("return lambda cases: cases.cues[:3]", "wrong shape"),
        ("return lambda cases: cases.cues * np.nan", "missing or infinite"),
    ],
)
def test_a_model_that_misbehaves_is_named(beside_a_good_one, body, told):
    message = error_of(f"{PANEL}fit mine", plugins=beside_a_good_one(offering("model", "mine", body))).message
    assert "The model `mine` (" in message
    assert told in message


def test_the_command_line_warns_once_and_keeps_standard_output_clean(beside_a_good_one, capsys):
    bad, good = beside_a_good_one("print('hello')\nimport no_such_module")
    plugins = ["--no-plugins", "--plugin", str(bad), "--plugin", str(good)]
    assert main([*plugins, "--format", "json", "-e", f"{THREE_TESTS}combine first", "-e", "combine vote"]) == 0
    printed = capsys.readouterr()
    assert len(json.loads(printed.out)["results"]) == 2
    assert printed.err.count("warning: The plugin `bad`") == 1


def test_a_session_takes_modules_and_files_singly_or_in_a_list(tmp_path):
    module, path = ModuleType("mine"), tmp_path / "good.py"
    exec(GOOD, vars(module))
    path.write_text(GOOD)
    for plugins in ([module], [module, module], module, str(path)):
        assert Session(plugins=plugins).run(f"{THREE_TESTS}combine first").table.rule.iloc[-1] == "first"
    with pytest.raises(DecideError, match="module or the name of a Python file"):
        Session(plugins=[module.first])
