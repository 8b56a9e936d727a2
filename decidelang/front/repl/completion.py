"""What could come next at the cursor, worked out from the statements' declarations and the session's state."""

import os
import re
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from itertools import pairwise
from pathlib import Path

from lark import Token

from decidelang.core.errors import DecideError
from decidelang.core.result import Result
from decidelang.core.table import Table
from decidelang.core.words import as_code
from decidelang.front.repl.lexer import ANSWERS, drafts, tokens
from decidelang.language.functions import FUNCTIONS
from decidelang.plugin.extension import Extension
from decidelang.plugin.registry import Registry
from decidelang.render.pictures import picture_names
from decidelang.session.models import formulas_among
from decidelang.session.state import State
from decidelang.session.statement import Statement, statement_of
from decidelang.sources.grading import grades_of
from decidelang.syntax.mistakes import touching
from decidelang.topics.workbench.manual import Manual, summaries

MOST_SUGGESTIONS = 300
Choices = dict[str, str]
"""Text to insert, and what it means."""


def completions(text: str, state: State, registry: Registry, folder: Path = Path()) -> tuple[str, Choices]:
    """What is typed of the word at the end of `text`, and what may replace it. Files are looked for in `folder`."""
    scanned, word = tokens(text), Token("name", "", len(text))
    if scanned and (scanned[-1].type == "name" or re.fullmatch(r"""("[^"]*|'[^']*)""", scanned[-1])):
        word = scanned.pop()
    elif scanned and scanned[-1].type in ("comment", "number", "string", "close"):
        return "", {}
    place = _Place(scanned, word, state, registry, folder)
    choices = place.texts() if word.type == "string" else place.words()
    return word.value, {choice: choices[choice] for choice in _matching(choices, word)[:MOST_SUGGESTIONS]}


def _matching(choices: Choices, word: str) -> list[str]:
    typed = word.lstrip("`").casefold()
    return [choice for choice in choices if choice.lstrip("`").casefold().startswith(typed)]


class _Place:
    """That of a `word`, which follows the tokens `before` it."""

    def __init__(self, before: list[Token], word: Token, state: State, registry: Registry, folder: Path) -> None:
        self.word, self.state, self.registry, self.folder = word, state, registry, folder
        *self.earlier, self.draft = drafts(before, registry.verbs)

    def words(self) -> Choices:
        draft, statement = self.draft, self.draft.statement
        if not draft.body:
            leaving = dict.fromkeys(() if draft.assigned else ("quit", "exit"), "Leave the prompt")
            verbs = sorted(name for name in draft.verbs if name.startswith(self.word.lower()))
            starting = _first_sentences({name: statement_of(draft.verbs[name]).doc for name in verbs})
            return starting | leaving | (self._operands() if self.word else {})
        if draft.tokens[-1] == "$":
            return self._members()
        if draft.open:
            return self._arguments() | self._operands()
        return self._in_command(statement) if statement else self._operands() if draft.awaits_more else {}

    def texts(self) -> Choices:
        """The choices inside a string: a column's values, an option's words, or file names."""
        quote, statement = self.word[0], self.draft.statement
        if compared := [left for left, right in pairwise(self.draft.tokens) if right in ("==", "!=", "%in%")]:
            column = self.state.table.columns.get(compared[-1].strip("`"))
            return {f"{quote}{level}{quote}": "" for level in (column.levels if column else ()) if quote not in level}
        if statement is None or self.draft.open:
            return {}
        if options := list(self.draft.options(statement)):
            offered = re.findall(r'"([^"]+)"', statement.all_options[options[-1]])
            return {f"{quote}{choice}{quote}": "" for choice in offered}
        return _files(self.folder, self.word[1:], quote) if "file" in (statement.first, statement.rest) else {}

    def _in_command(self, statement: Statement) -> Choices:
        items, given = self.draft.body[1:], list(self.draft.options(statement))
        allowed = statement.all_options if self.state.data else statement.options
        unused = {word: meaning for word, meaning in allowed.items() if word not in given}
        if statement.verb == "simulate" and items:
            unused = {word: meaning for word, meaning in unused.items() if f"({items[0]})" in meaning}
        if given:
            values, takes_more = self._option_values(statement.all_options[given[-1]]), given[-1] in statement.all_lists
            return values if given[-1] is items[-1] else values | unused if takes_more else unused
        if statement.defines and (not statement.first or any(one.type == "operator" or one == "in" for one in items)):
            awaits = not items or items[-1].type == "operator" or items[-1] in ("in", "else")
            return self._operands() if awaits or items[-2:] == ["if", "("] else unused
        if statement.verb == "sweep" and items:
            return {"in": "the values of the axis follow"}
        if items and items[-1] in ("+", "-") and touching(items[-1], self.word):
            return {}
        named = {as_code(token.strip("`")) for token in items[statement.first != statement.rest :]}
        subject = statement.rest if items else statement.first
        subjects = self._subjects(statement, subject) | self._undeclared(statement.verb, items)
        if statement.rest == "column" and items and items[-1] != "to":
            subjects["to"] = "every column up to the next one named"
        names = {name: meaning for name, meaning in subjects.items() if name.rstrip("+-") not in named}
        return names | unused if items or statement.optional or not statement.first else names

    def _subjects(self, statement: Statement, subject: str) -> Choices:
        offers: dict[str, Callable[[], Choices]] = {
            "value": self._operands if self.word else self._variables,
            "test": self._tests,
            "result": lambda: {result: "" for test in self._tests() for result in self._results(test)},
            "rule": self._rules,
            "combination": lambda: _names(self.state.models, "combination") | self._rules() | self._tests(),
            "model": lambda: _extensions(self.registry.models),
            "method": lambda: _extensions(self.registry.methods),
            "column": self._columns,
            "file": lambda: {} if self.word else _files(self.folder, "", '"'),
            "topic": lambda: _names(Manual(self.state, self.registry).names, ""),
            "example": summaries,
            "word": lambda: dict.fromkeys(statement.words, ""),
        }
        return offers.get("example" if statement.verb == "example" and subject else subject, dict)()

    def _undeclared(self, verb: str, items: list[Token]) -> Choices:
        """The further names that a few statements take, beyond the one kind that they declare."""
        match verb:
            case "test" | "increment":
                return self._columns()
            case "formula" if items:
                return self._tests()
            case "roc":
                return _names([made.name for made in formulas_among(self.state.models.values())], "formula")
            case "explain":
                return _extensions(self.registry.models)
            case "bounds" if not items:
                return _names(self.state.models, "combination")
            case "plot" if len(items) < 2:
                kept = self.state.variables.get(items[0].strip("`")) if items else self.state.last
                return dict.fromkeys(picture_names(kept) if isinstance(kept, Result) else (), "picture")
        return {}

    def _results(self, test: str) -> list[str]:
        with suppress(DecideError):
            if grades := grades_of(self.state, test.strip("`")):
                return [f'{test} = "{word}"' for word in grades.words]
        return [f"{test}+", f"{test}-"]

    def _option_values(self, meaning: str) -> Choices:
        """An option's description says what it takes: a column, tests, or words that it quotes."""
        if meaning.startswith("a model"):
            return _extensions(self.registry.models)
        if "column" in meaning and "number" not in meaning:
            return self._columns()
        if re.search(r"\btests\b", meaning) and not re.search(r"\d|how many|most|number", meaning):
            return {**self._columns(), **self._tests()}
        quoted = re.findall(r'"[^"]+"|(?:(?<=^`)|(?<=; `))\w+(?=`)', meaning)
        return dict.fromkeys(quoted, "") or (self._operands() if self.word else {})

    def _arguments(self) -> Choices:
        before, opening, statement = self.draft.tokens, self.draft.open[-1], self.draft.statement
        offered: dict[str, Extension] = {**FUNCTIONS}
        if statement and len(self.draft.open) == 1 and not statement.defines:
            offered |= self.registry.models if statement.first in ("model", "column", "method") else self.registry.rules
            offered |= self.registry.methods if statement.first == "method" else {}
        called = offered.get(before[opening - 1].strip("`")) if opening and before[-1] in ("(", ",") else None
        if called is None:
            return {}
        parameters = re.findall(r"(?:\(|, )([a-z_][\w.]*)(?=[,)]| = )", called.syntax)
        return {f"{parameter} = ": called.syntax for parameter in parameters if parameter not in before[opening:]}

    def _members(self) -> Choices:
        path, before = list[str](), self.draft.tokens
        while len(before) > 1 and before[-1] == "$":
            path, before = [before[-2].strip("`"), *path], before[:-2]
        kept = {"data": Result(self.state.table), **self.state.variables}.get(path[0]) if path else None
        if not isinstance(kept, Result):
            return {}
        if len(path) > 1:
            return _names(kept.extra.get(path[1], Table()).columns, "column")
        return _names(kept.table.columns, "column") | _names(kept.extra, "table")

    def _operands(self) -> Choices:
        if self.draft.statement and self.draft.statement.verb == "rule":
            return self._tests() | _names(self.state.rules, "rule") | _names(ANSWERS, "answer")
        own = self._columns() | self._variables()
        if not self.word or _matching(own, self.word):
            return own
        functions = _first_sentences({f"{name}(": function.summary for name, function in FUNCTIONS.items()})
        return functions | dict.fromkeys(("TRUE", "FALSE", "NA"), "")

    def _columns(self) -> Choices:
        return _names([*self.state.table.columns, *self._just_declared("derive")], "column")

    def _variables(self) -> Choices:
        assigned = [draft.assigned for draft in self.earlier if draft.assigned]
        names = _names([*self.state.variables, *assigned, *self._just_declared("sweep")], "variable")
        return {**names, "data": "the loaded table"} if self.state.data else names

    def _tests(self) -> Choices:
        return _names([*self.state.tests, *self._just_declared("test", "joint")], "test")

    def _rules(self) -> Choices:
        return _extensions({**self.state.rules, **self.registry.rules}) | _names(self._just_declared("rule"), "")

    def _just_declared(self, *declaring: str) -> Iterable[str]:
        """Names that earlier statements of the same text declare, which have not been run yet."""
        for draft in self.earlier:
            if (statement := draft.statement) and statement.verb in declaring:
                first_option = next(draft.options(statement), None)
                for token in draft.body[1 : None if statement.rest else 2]:
                    if token is first_option or token.type != "name":
                        break
                    yield token.strip("`")


def _names(names: Iterable[str], meaning: str) -> Choices:
    return {as_code(name): meaning for name in names if name and "`" not in name and name.isprintable()}


def _extensions(offered: Mapping[str, Extension]) -> Choices:
    calls = {as_code(name) + ("(" if one.needs_arguments else ""): one.summary for name, one in offered.items()}
    return _first_sentences(calls)


def _first_sentences(docs: Choices) -> Choices:
    return {name: re.split(r"\.(?:\s|$)", " ".join(doc.split()))[0] for name, doc in docs.items()}


def _files(folder: Path, typed: str, quote: str) -> Choices:
    name = os.path.basename(typed)
    parent, found = typed.removesuffix(name), {}
    with suppress(OSError, ValueError), os.scandir(folder / os.path.expanduser(parent)) as entries:
        for entry in sorted(entries, key=lambda entry: entry.name):
            if (name or not entry.name.startswith(".")) and quote not in entry.name and entry.name.isprintable():
                found[f"{quote}{parent}{entry.name}{'/' if entry.is_dir() else quote}"] = ""
    return found
