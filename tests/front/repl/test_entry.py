import pytest

from decidelang.front.repl.lexer import as_script, is_complete
from decidelang.front.repl.loop import FAREWELL
from tests.support import VERBS


@pytest.mark.parametrize(
    "text",
    ["", "# note", "base_rate .1", "posterior A+ B-", "x <- c(1,\n2)", "1 +* 2", 'load "open', "c(1,\n", "?vote"],
)
def test_finished_or_wrong_text_runs(text):
    assert is_complete(text, VERBS)


@pytest.mark.parametrize(
    "text", ["x <-", "c(1,", "rule r = A &", "if (TRUE) 1", "if (TRUE) 1 else", "base_rate .1\nx[", "1 + # more"]
)
def test_unfinished_text_waits(text):
    assert not is_complete(text, VERBS)


def test_farewells():
    assert all(map(FAREWELL.fullmatch, ["quit", " exit ", "q()", "quit()", "exit();"]))
    assert not any(map(FAREWELL.fullmatch, ["q", "quit <- 1", "exits", ""]))


def test_pasted_prompts_and_question_marks():
    assert as_script("> x <- c(1,\n+ 2)\n> x") == "x <- c(1,\n2)\nx"
    assert as_script("x <- (2\n> 1\n+ 3)") == "x <- (2\n> 1\n+ 3)"
    assert (as_script("help if"), as_script("?<-")) == ('help "if"', 'help "<-"')
    assert as_script("?vote") == "help vote"
