import json
import re
import runpy

import pytest
from pygments.lexers import get_lexer_by_name, get_lexer_for_filename
from pygments.token import Comment, Keyword, Name, Number, String

from decidelang.core.words import RESERVED
from decidelang.front.repl.lexer import DecideLexer
from decidelang.language.functions import FUNCTIONS
from decidelang.session.statement import statement_of
from tests.support import ROOT, VERBS, Script

TEXTMATE = json.loads((ROOT / "grammar" / "decidelang.tmLanguage.json").read_text(encoding="utf-8"))
STATEMENTS, EXPRESSION = (TEXTMATE["repository"][part]["patterns"] for part in ("statements", "expression"))


def test_pygments_finds_the_lexer():
    assert isinstance(get_lexer_by_name("dcs"), DecideLexer)
    assert isinstance(get_lexer_for_filename("study.dcs"), DecideLexer)


@pytest.mark.parametrize(
    ("text", "word", "kinds"),
    [
        ("test test sens .7", "test", [Keyword, Name]),
        ("r <- compare; compare <- 1; compare$x", "compare", [Keyword, Name, Name]),
        ("test cost cost cost", "cost", [Name, Name.Attribute, Name]),
        ("posterior A+\nshow", "show", [Keyword]),
        ("x <- 1 +\nshow", "show", [Name]),
        ("70%in%x", "70", [Number]),
        ("base_rate 70%", "70%", [Number]),
        ("mean(mean)", "mean", [Name.Function, Name]),
        ('load "a#b" # why', '"a#b"', [String]),
        ("`a#b` # why", "# why", [Comment.Single]),
    ],
)
def test_a_word_is_coloured_by_its_place(text, word, kinds):
    assert [kind for kind, found in DecideLexer().get_tokens(text) if found == word] == kinds


def test_the_lexer_loses_no_text():
    for text in [*(path.read_text(encoding="utf-8") for path in (ROOT / "scripts").glob("*.dcs")), '"(`\0{ ]\n']:
        assert "".join(found for _, _, found in DecideLexer().get_tokens_unprocessed(text)) == text


def _scope(patterns, text):
    return next((rule["name"] for rule in patterns if "match" in rule and re.match(rule["match"], text)), "")


def test_the_textmate_grammar_is_up_to_date():
    generated = runpy.run_path(str(ROOT / "scripts" / "textmate_grammar.py"))["grammar"]()
    assert generated == TEXTMATE, "run python scripts/textmate_grammar.py"


def test_the_textmate_grammar_knows_every_word():
    registry, by_verb = Script().session.registry, {}
    for verb in VERBS:
        (by_verb[verb],) = [rule for rule in STATEMENTS if re.search(rule["begin"], f"r <- {verb} x")]
        assert not any(re.search(by_verb[verb]["begin"], text) for text in (f"{verb} <- 1", f"{verb}d", f"x + {verb}"))
        assert all(
            "attribute" in _scope(by_verb[verb]["patterns"], word) for word in statement_of(VERBS[verb]).all_options
        )
    assert all("function" in _scope(by_verb["combine"]["patterns"], name) for name in registry.rules)
    assert all("function" in _scope(by_verb["fit"]["patterns"], name) for name in registry.models)
    assert all("function" in _scope(EXPRESSION, f"{name}(") for name in FUNCTIONS)
    assert all(_scope(EXPRESSION, word) and not _scope(EXPRESSION, f"{word}s") for word in RESERVED)
