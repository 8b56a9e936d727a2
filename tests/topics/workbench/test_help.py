import re

import pytest

from decidelang.core.errors import DecideError
from decidelang.core.result import Result
from decidelang.language.functions import FUNCTIONS
from decidelang.plugin import hooks
from decidelang.session.state import State
from decidelang.session.statement import other_names, statement_of
from decidelang.topics.workbench import manual
from tests.support import REGISTRY, THREE_TESTS, VERBS, Script, error_of, rows, run, said

MANUAL = manual.Manual(State(), REGISTRY)
ENTRIES = [entry for name in MANUAL.names for entry in MANUAL.entries(name)]
FAMILIES = [family for family in MANUAL.kinds if family.source]
FAMILY_KINDS = {f"in the result of {family.source}" for family in FAMILIES}
EXAMPLES = {entry.example: entry.name for entry in ENTRIES if entry.example and entry.kind not in FAMILY_KINDS}
COLUMNS_ARE_THE_USERS = ("print", "load", "join")


def kinds(name):
    return {entry.kind for entry in MANUAL.entries(name)}


def unexplained(script):
    """The columns and extra tables, of all that a script showed or kept, that are not in the glossary."""
    state = script.session.state
    results = [*script.results, *(kept for kept in state.variables.values() if isinstance(kept, Result))]
    names = set()
    for result in results:
        if result.command and result.command not in COLUMNS_ARE_THE_USERS:
            tables = [result.table, *result.extra.values()]
            tables += [result.details()] if result.details else []
            names |= {*result.extra, *(name for table in tables for name in table.columns)} - {*result.axes}
            names -= {*result.table["source"]} if "source" in result.table else set()
    names -= {*state.models, *state.tests, *(state.data.fitting.table.columns if state.data else ())}
    return {name for name in names if not MANUAL.column(name)}


def test_the_opening_fits_a_screen_names_every_statement_and_its_example_runs():
    text = said(run("help"))
    assert len(text.splitlines()) <= 22
    assert max(map(len, text.splitlines())) < 80
    assert set(VERBS) <= set(run("help").blocks[0].replace(",", " ").split())
    assert "vote wins" in said(run(text.splitlines()[2]))


def test_everything_has_help_with_an_example():
    everything = {"statement": VERBS, "function": FUNCTIONS, "rule": REGISTRY.rules, "model": REGISTRY.models}
    for kind, names in everything.items():
        for name in names:
            (entry,) = [entry for entry in MANUAL.entries(name) if entry.kind == kind]
            assert entry.meaning and entry.syntax and name in entry.example, name
    assert all(kinds(hook) for hook in vars(hooks) if hook.startswith("decidelang_"))
    for verb in VERBS:
        assert all(
            any(kind.startswith("option") for kind in kinds(word)) for word in statement_of(VERBS[verb]).all_options
        )


def test_every_topic_can_be_asked_for():
    script = Script()
    for name in MANUAL.names:
        blocks = script.run(f"help `{name}`").blocks
        assert blocks[-1].splitlines()[0].split(" (")[1] != "another name)", name


@pytest.mark.parametrize("example", EXAMPLES, ids=EXAMPLES.values())
def test_an_example_runs_in_any_folder_and_its_columns_have_help(example, tmp_path):
    script = Script(tmp_path)
    script.run(manual.runnable_anywhere(example))
    assert script.session.history
    assert not unexplained(script)


@pytest.mark.parametrize("family", FAMILIES, ids=lambda family: family.source)
def test_the_glossary_matches_real_results(family):
    script = Script()
    script.run(family.example)
    assert not unexplained(script)
    for column in family.help:
        script.run(f"r$`{column}`")


@pytest.mark.parametrize(
    ("asked", "shown"),
    [
        ("PPP", "ppv"),
        ("NPP", "npv"),
        ("hit rate", "accuracy"),
        ('"Hit Rate"', "accuracy"),
        ("prevalence", "base_rate"),
        ("base rate", "base_rate"),
        ("Sensitivity", "sens"),
        ("(compare)", "compare"),
        ("at_least(2)", "at_least"),
        ("mean()", "mean"),
        ("NA", "expressions"),
        ("LR+", "lr_pos"),
        ("sens_diff_low", "sens_diff_low"),
        ("vote.ppv", "vote.ppv"),
    ],
)
def test_names_as_people_type_them(asked, shown):
    assert any(block.startswith(f"{shown} (") for block in run(f"help {asked}").blocks)


@pytest.mark.parametrize(("name", "verb"), other_names(VERBS).items())
def test_a_topics_other_names_lead_to_its_statements(name, verb):
    assert any(block.startswith(f"{verb} (statement)") for block in run(f"help `{name}`").blocks)


def test_a_name_is_suggested_only_when_it_is_close():
    assert "`help compare`" in error_of("help comapre").remedy
    assert "`design`" in error_of("triage").remedy
    assert not any("Did you mean" in error_of(f"help {name}").remedy for name in ("manova", "survival", "gee"))


def test_help_on_a_rule_of_ones_own_and_it_leaves_the_last_result():
    script = Script()
    assert "A & B" in said(script.run(f"{THREE_TESTS}rule both = A & B; combine both; help both"))
    assert script.session.state.last.command == "combine"


def test_example_lists_every_script():
    listed = rows(run("example"), "example")
    assert listed["vote_wins"]["shows"].startswith("Three equally good")
    assert listed.keys() == manual.examples().keys()


def test_an_example_is_shown_and_run_apart_from_the_session():
    script = Script()
    script.run("test A sens .99 spec .99; costs miss 9; r <- 5")
    before = script.session.state
    script.run("example vote_wins")
    assert script.session.state is before
    assert rows(next(result for result in script.results if result.command == "compare"))["ttb"][
        "loss"
    ] == pytest.approx(0.3)
    echoed = re.findall(r"(?m)^> (.*)", "\n".join(block for result in script.results for block in result.blocks))
    assert echoed == [line for line in manual.examples()["vote_wins"].read_text().splitlines() if line]


def test_an_example_writes_nothing_and_its_failure_leaves_the_session(tmp_path, monkeypatch):
    (tmp_path / "bad.dcs").write_text('# Fails.\nx <- 1\nwrite x "x.csv"\nstopifnot(FALSE)')
    monkeypatch.setattr(manual, "bundled", lambda folder: tmp_path)
    script = Script(tmp_path)
    with pytest.raises(DecideError, match="not TRUE"):
        script.run("x <- 7; example bad")
    assert script.run('write x "mine.csv"; x').table["value"].tolist() == [7]
    assert [path.name for path in tmp_path.glob("*.csv")] == ["mine.csv"]
