"""Write grammar/decidelang.tmLanguage.json from the language's own statements, options, functions, rules and models."""

import json
import re

from decidelang import topics
from decidelang.core.bundled import bundled
from decidelang.core.words import RESERVED
from decidelang.front.repl.lexer import ANSWERS
from decidelang.language.functions import FUNCTIONS
from decidelang.plugin.registry import Registry
from decidelang.session.statement import statement_of

KEYWORDS = {"if", "else"}


def any_of(words):
    return rf"(?<![\w.$])({'|'.join(map(re.escape, sorted(words)))})(?![\w.])"


def scoped(scope, match):
    return {"name": f"{scope}.decidelang", "match": match}


def statement(verb, registry):
    declared = statement_of(registry.verbs[verb])
    offered = {"rule": registry.rules, "combination": registry.rules, "model": registry.models}.get(declared.first)
    words = {
        "entity.other.attribute-name": declared.all_options,
        "support.function": offered,
        "keyword.control": ["in"] if verb == "sweep" else None,
        "constant.language": ANSWERS if verb == "rule" else None,
    }
    own = [scoped(scope, any_of(some)) for scope, some in words.items() if some]
    return {
        "begin": rf"(?:^|(?<=;)|(?<=<-))\s*({verb})(?![\w.])(?!\s*(?:[$\[*/^:&|<>%]|[=!]=|[-+]\s)|[-+])",
        "beginCaptures": {"1": {"name": "keyword.control.decidelang"}},
        "end": "(?=;)|$",
        "patterns": [*own, {"include": "#expression"}],
    }


def expression():
    return [
        scoped("comment.line.number-sign", "#.*"),
        scoped("string.quoted.double", '"[^"]*"'),
        scoped("string.quoted.single", "'[^']*'"),
        scoped("variable.other", "`[^`]*`"),
        scoped("keyword.control", any_of(KEYWORDS)),
        scoped("constant.language", any_of(RESERVED - KEYWORDS)),
        scoped("support.function", any_of(FUNCTIONS) + r"(?=\()"),
        scoped("constant.numeric", r"(?<![\w.])([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?(%(?!in%))?"),
        scoped("keyword.operator", r"<-|%in%|[<>=!]=?|[-+*/^:&|$]"),
        {"begin": r"[(\[]", "end": r"[)\]]", "patterns": [{"include": "#expression"}]},
    ]


def grammar():
    registry = Registry(topics, installed=False)
    return {
        "name": "decidelang",
        "scopeName": "source.decidelang",
        "fileTypes": ["dcs"],
        "comment": "Written by scripts/textmate_grammar.py; run that again instead of editing this file.",
        "patterns": [{"include": "#statements"}, {"include": "#expression"}],
        "repository": {
            "expression": {"patterns": expression()},
            "statements": {"patterns": [statement(verb, registry) for verb in sorted(registry.verbs)]},
        },
    }


if __name__ == "__main__":
    (bundled("grammar") / "decidelang.tmLanguage.json").write_text(json.dumps(grammar(), indent=1) + "\n")
