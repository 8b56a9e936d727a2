"""Variables called like verbs, columns called like options, and runs of columns."""

import pytest
from pygments.token import Keyword, Name

from decidelang.front.cli import main
from decidelang.front.repl.completion import completions
from decidelang.front.repl.lexer import DecideLexer
from decidelang.session.statement import statement_of
from tests.support import THREE_TESTS, VERBS, Script, error_of, rows, run, values

USES = {"{}": 4, "{}[1]": 4, "{} + 1": 5, "{}-1": 3, "{} * 2": 8, "{}^2": 16, "{} > 3": True, "{} != 4": False}
USES |= {"{} %in% 1:4": True, "y <- {}; y": 4, "y <- {} / 2; y": 2, "{0} <- {0} - 1; {0}": 3}


def test_a_variable_may_have_any_verbs_name():
    script = Script()
    for verb in VERBS:
        for use, expected in USES.items():
            assert script.run(f"{verb} <- 4; {use.format(verb)}").table.columns["value"].cells() == [expected]


def test_the_verb_still_works_beside_it():
    assert "vote" in rows(run(f"{THREE_TESTS}combine <- 1; combine vote"))
    assert values("why <- 4; why -1") == [3]
    assert "cannot be -1" in error_of("base_rate -1").message


def test_a_verbs_own_result_is_asked_again_and_anothers_is_shown():
    script = Script()
    script.run(f"{THREE_TESTS}patterns <- patterns; design <- patterns; test D sens .6 spec .6")
    assert [len(script.run(text).table) for text in ("patterns", "print(patterns)", "design")] == [16, 8, 8]


def test_check_does_not_take_such_a_variable_for_a_verb(capsys):
    assert main(["check", "-e", "nothing + 1; test <- 2; test"]) == 1
    assert len(capsys.readouterr().err.splitlines()) == 1


def test_highlighting_and_completion_follow_the_rule():
    text = "lens; lens <- 1; lens; lens[1]; lens + 1; lens <- lens by g; lens"
    kinds = [kind for kind, word in DecideLexer().get_tokens(text) if word == "lens"]
    assert kinds == [Keyword, Name, Name, Name, Name, Name, Keyword, Keyword]
    script = Script()
    script.run("lens <- 1; width <- 2")
    assert list(completions("lens + w", script.session.state, script.session.registry)[1]) == ["width"]


@pytest.mark.parametrize("form", ["test a {} b", "test a b {}", "test a {} b cost 2", "test a b {} cost 2"])
def test_a_column_may_be_called_like_an_option(saved, form):
    for word in statement_of(VERBS["test"]).options:
        script = Script()
        script.run(f"load {saved(a=[1, 0], b=[1, 0], **{word: [0, 1]})}; {form.format(word)}")
        assert set(script.session.state.tests) == {"a", "b", word}


def test_and_the_option_still_works_beside_it(saved):
    file = saved(ill=[1, 0] * 4, a=[1, 0] * 4, cost=[1, 0] * 4, by=[1, 1, 0, 0] * 2, to=[1, 0] * 4)
    result = run(f"load {file}; outcome ill; cost <- 3; test a to cost cost; combine any a by by")
    assert [(row["by"], row["cost"]) for row in result.table.rows() if row["rule"] == "a"] == [(0, 3), (1, 3)]


@pytest.fixture
def survey(saved):
    columns = {"ill": [1, 0, 1, 0], "Q1": [1, 0, 0, 0], "Q2": [1, 1, 1, 0], "Q3": [0, 0, 1, 0], "a note": [1, 1, 0, 0]}
    return f"load {saved(**columns, Q4=[1, 0, 0, 1])}; outcome ill\n"


def test_a_run_stands_among_names_in_options_and_in_calls(survey):
    assert list(rows(run(f"{survey}test Q1 to Q3; combine any Q1 to Q3"))) == ["Q1", "Q2", "Q3", "any"]
    assert values(f"{survey}derive total = row_sum(Q1 to Q3, Q4); data$total") == [3, 1, 2, 1]
    assert list(run(f"{survey}subset(data, select = c(ill to Q4))").table.columns)[-2:] == ["a note", "Q4"]
    assert list(rows(run(f"{THREE_TESTS}combine all A to C"))) == ["A", "B", "C", "all"]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("test Q3 to Q1", "does not come after"),
        ("test Q1 to Q4", "`a note` lies between"),
        ("test Q1 to Q9", "no column called `Q9`"),
        ("test Q1 to", "needs a last column"),
        ("(Q1 to Q3)", "cannot stand here"),
        ("reset; test A to C sens .7 spec .7", "no data are loaded"),
    ],
)
def test_a_mistaken_run_is_refused(survey, text, words):
    assert words in error_of(survey + text).message


def test_a_message_can_point_into_a_run(survey):
    assert error_of(f"{survey}test Q1 Q3; combine any Q1 to Q3").span.text == "Q2"
