import sys
from importlib.util import cache_from_source
from pathlib import Path

import pytest

from decidelang.core.errors import DecideError, IncompleteInput, Source
from decidelang.syntax import parser
from decidelang.syntax.parser import grammar, parse
from tests.support import THREE_TESTS, VERBS, rows, run, values


def statements(text):
    return [node.span.text for node in parse(Source(text), VERBS)]


def test_the_grammar_has_no_conflict_or_colliding_token():
    assert grammar(strict=True).options.strict


@pytest.mark.parametrize(
    ("text", "count"),
    [
        ("", 0),
        ("# only a comment\n\n;;", 0),
        ("a; b\nc", 3),
        ("x <- 1 +\n\n  2", 1),
        ("c(1,\n2\n)", 1),
        ("combine vote A,\n B", 1),
        ("x <- if (a)\n 1\n\n# why\nelse\n 2", 1),
        ("posterior A+\nB", 2),
        ('load "a;b#c" # d', 1),
        ("rule r =\n A &\n B", 1),
    ],
)
def test_where_statements_end(text, count):
    assert len(statements(text)) == count


@pytest.mark.parametrize(
    "text", ["c(1,", "x <-", "1 +", "if (a)", "rule r = if (A) B", "rule r = if (A) B else", "x[1"]
)
def test_text_that_more_lines_could_finish(text):
    with pytest.raises(IncompleteInput):
        statements(text)


@pytest.mark.parametrize(
    "text", ["c(1))", "1..5", "2x", "(1; 2)", "x <- * 2", '"open', "a ~ b", "(" * 101 + "1" + ")" * 101]
)
def test_text_that_nothing_could_finish(text):
    with pytest.raises(DecideError) as caught:
        statements(text)
    assert not isinstance(caught.value, IncompleteInput)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("c(.7, 0.7, 70%, 7e-1, 7e1%)", [0.7] * 5),
        ("x <- .7; 70%in%x", [False]),
        ("x <- .7; 70% %in% x", [True]),
        ('"C:\\new\\table.csv"', ["C:\\new\\table.csv"]),
        ("compared <- 2; fit <- compared; (fit)", [2]),
        ("`PHQ-9` <- 3; `PHQ-9` * 2", [6]),
        ("cafe\u0301 <- 1; caf\u00e9", [1]),
        ("परीक्षा <- 4; .x_1.b <- परीक्षा; .x_1.b", [4]),
        ("(" * 100 + "1" + ")" * 100, [1]),
    ],
)
def test_words_and_numbers(text, expected):
    assert values(text) == expected


def test_verbs_and_option_words_can_be_names():
    script = "base_rate .1; test test `cost` sens .9 spec .8; test sens sens .6 spec .7; fit <- combine all; fit$rule"
    assert values(script) == ["test", "cost", "sens", "all"]


def test_options_come_in_any_order_and_take_any_kind_of_value():
    script = "x <- c(.6, .8); base_rate 10%; test A cost (1 + 2) spec x[2] sens max(x); combine any A"
    assert [rows(run(script))["A"][name] for name in ("cost", "spec", "sens")] == pytest.approx([3, 0.8, 0.8])


def test_signs_need_no_spaces():
    assert run(THREE_TESTS + "posterior A+B-C+").table["given"][-1] == "A+ B- C+"


def test_the_kept_parser_may_be_unwritable_damaged_or_sound(tmp_path, monkeypatch, capfd):
    def parsed():
        grammar.cache_clear()
        return [type(node).__name__ for node in parse(Source("x <- 1 + 2; test A", "<test>"), ["test"])]

    monkeypatch.setattr(sys, "pycache_prefix", str(tmp_path))
    kept, expected = Path(f"{cache_from_source(parser.__file__)}.lark"), ["Assignment", "Command"]
    assert parsed() == expected and not kept.exists()
    kept.parent.mkdir(parents=True)
    assert parsed() == expected
    kept.write_bytes(damaged := kept.read_bytes()[:500])
    assert parsed() == expected and kept.read_bytes() != damaged
    assert parsed() == expected
    assert capfd.readouterr().err == ""
