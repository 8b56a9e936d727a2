"""What could come next at the cursor, worked out from the statements' declarations and the session's state."""

import os
import re
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from decidelang.core.errors import DecideError
from decidelang.core.result import Result
from decidelang.core.table import Table
from decidelang.core.words import as_code
from decidelang.front.repl.lexer import ANSWERS, Draft, Piece, drafts, pieces
from decidelang.language.functions import FUNCTIONS
from decidelang.plugin.extension import Extension
from decidelang.plugin.registry import Registry
from decidelang.render.pictures import picture_names
from decidelang.session.models import formulas_among
from decidelang.session.state import State
from decidelang.session.statement import Statement, statement_of
from decidelang.sources.grading import grades_of
from decidelang.topics.workbench.manual import Manual, summaries

MOST_SUGGESTIONS = 300
Choices = dict[str, str]
"""Text to insert, and what it means."""


class Suggestion(NamedTuple):
    """`text` replaces what is typed from `start` to the cursor."""

    text: str
    start: int
    meaning: str = ""


def completions(text: str, state: State, registry: Registry, folder: Path = Path()) -> list[Suggestion]:
    """The suggestions for a cursor at the end of `text`. File names are looked for in `folder`."""
    scanned = pieces(text)
    word = Piece("name", "", len(text))
    if scanned and (scanned[-1].kind == "name" or scanned[-1].unclosed):
        word = scanned.pop()
    elif scanned and scanned[-1].kind in ("comment", "number", "string", "close"):
        return []
    *earlier, draft = drafts(scanned, registry.verbs)
    place = _Place(draft, earlier, word, state, registry, folder)
    choices = place.texts() if word.kind == "string" else place.words()
    return [Suggestion(choice, word.start, choices[choice]) for choice in _matching(choices, word)[:MOST_SUGGESTIONS]]


def _matching(choices: Choices, word: Piece) -> list[str]:
    typed = word.text.lstrip("`").casefold()
    return [choice for choice in choices if choice.lstrip("`").casefold().startswith(typed)]


class _Place(NamedTuple):
    draft: Draft
    earlier: list[Draft]
    word: Piece
    state: State
    registry: Registry
    folder: Path

    def words(self) -> Choices:
        draft, statement = self.draft, self.draft.statement
        if not draft.body:
            leaving = dict.fromkeys(() if draft.assigned else ("quit", "exit"), "Leave the prompt")
            verbs = sorted(name for name in draft.verbs if name.startswith(self.word.text.lower()))
            starting = _first_sentences({name: statement_of(draft.verbs[name]).doc for name in verbs})
            return starting | leaving | (self._operands() if self.word.text else {})
        if draft.pieces[-1].text == "$":
            return self._members()
        if draft.open:
            return {**self._arguments(), **self._operands()}
        return self._in_command(statement) if statement else self._operands() if draft.awaits_more else {}

    def texts(self) -> Choices:
        """The choices inside a string: a column's values, an option's words, or file names."""
        quote, statement, before = self.word.text[0], self.draft.statement, self.draft.pieces
        compared = [left for left, right in pairwise(before) if right.text in ("==", "!=", "%in%")]
        if compared:
            column = self._table().columns.get(compared[-1].name)
            return {f"{quote}{level}{quote}": "" for level in (column.levels if column else ()) if quote not in level}
        if statement is None or self.draft.open:
            return {}
        if options := list(self.draft.options()):
            offered = re.findall(r'"([^"]+)"', statement.all_options[options[-1].text])
            return {f"{quote}{choice}{quote}": "" for choice in offered}
        return _files(self.folder, self.word.text[1:], quote) if "file" in (statement.first, statement.rest) else {}

    def _in_command(self, statement: Statement) -> Choices:
        items, given = self.draft.body[1:], list(self.draft.options())
        options, allowed = statement.all_options, statement.all_options if self.state.data else statement.options
        unused = {word: options[word] for word in allowed if word not in (piece.text for piece in given)}
        if statement.verb == "simulate" and items:
            unused = {word: meaning for word, meaning in unused.items() if f"({items[0].text})" in meaning}
        if given and given[-1] == items[-1]:
            return self._option_values(options[given[-1].text])
        if given:
            return (
                self._option_values(options[given[-1].text]) if given[-1].text in statement.all_lists else {}
            ) | unused
        if statement.defines and (not statement.first or any(p.kind == "operator" or p.text == "in" for p in items)):
            last = [piece.text for piece in items[-2:]]
            awaits = not items or items[-1].kind == "operator" or last[-1] in ("in", "else") or last == ["if", "("]
            return self._operands() if awaits else unused
        if statement.verb == "sweep" and items:
            return {"in": "the values of the axis follow"}
        if items and items[-1].text in ("+", "-") and items[-1].end == self.word.start:
            return {}
        named = {as_code(piece.name) for piece in items[statement.first != statement.rest :]}
        subject = statement.rest if items else statement.first
        subjects = self._subjects(statement, subject) | self._undeclared(statement.verb, items)
        if statement.rest == "column" and items and items[-1].text != "to":
            subjects["to"] = "every column up to the next one named"
        names = {name: meaning for name, meaning in subjects.items() if name.rstrip("+-") not in named}
        return {**names, **unused} if items or statement.optional or not statement.first else names

    def _subjects(self, statement: Statement, subject: str) -> Choices:
        offers: dict[str, Callable[[], Choices]] = {
            "value": self._operands if self.word.text else self._variables,
            "test": self._tests,
            "result": lambda: {result: "" for test in self._tests() for result in self._results(test)},
            "rule": self._rules,
            "combination": lambda: _names(self.state.models, "combination") | self._rules() | self._tests(),
            "model": lambda: _extensions(self.registry.models),
            "method": lambda: _extensions(self.registry.methods),
            "column": self._columns,
            "file": lambda: {} if self.word.text else _files(self.folder, "", '"'),
            "topic": lambda: _names(Manual(self.state, self.registry).names, ""),
            "example": summaries,
            "word": lambda: dict.fromkeys(statement.words, ""),
        }
        return offers.get("example" if statement.verb == "example" and subject else subject, dict)()

    def _undeclared(self, verb: str, items: list[Piece]) -> Choices:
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
                kept = self.state.variables.get(items[0].name) if items else self.state.last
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
        return dict.fromkeys(quoted, "") or (self._operands() if self.word.text else {})

    def _arguments(self) -> Choices:
        before, opening = self.draft.pieces, self.draft.open[-1]
        if not opening or before[-1].text not in ("(", ","):
            return {}
        statement, name = self.draft.statement, before[opening - 1].name
        offered: dict[str, Extension] = {**FUNCTIONS}
        if statement and len(self.draft.open) == 1 and not statement.defines:
            offered |= self.registry.models if statement.first in ("model", "column", "method") else self.registry.rules
            offered |= self.registry.methods if statement.first == "method" else {}
        if name not in offered:
            return {}
        syntax, used = offered[name].syntax, {piece.text for piece in before[opening:]}
        parameters = re.findall(r"(?:\(|, )([a-z_][\w.]*)(?=[,)]| = )", syntax)
        return {f"{parameter} = ": syntax for parameter in parameters if parameter not in used}

    def _members(self) -> Choices:
        path: list[str] = []
        before = self.draft.pieces
        while len(before) > 1 and before[-1].text == "$":
            path, before = [before[-2].name, *path], before[:-2]
        kept = self.state.variables.get(path[0], Result(self._table()) if path[0] == "data" else None) if path else None
        if not isinstance(kept, Result):
            return {}
        if len(path) > 1:
            return _names(kept.extra.get(path[1], Table()).columns, "column")
        return {**_names(kept.table.columns, "column"), **_names(kept.extra, "table")}

    def _operands(self) -> Choices:
        if self.draft.statement and self.draft.statement.verb == "rule":
            return {**self._tests(), **_names(self.state.rules, "rule"), **dict.fromkeys(ANSWERS, "answer")}
        functions = _first_sentences({f"{name}(": function.summary for name, function in FUNCTIONS.items()})
        constants = dict.fromkeys(("TRUE", "FALSE", "NA"), "")
        own = {**self._columns(), **self._variables()}
        return own if not self.word.text or _matching(own, self.word) else {**functions, **constants}

    def _table(self) -> Table:
        return self.state.data.fitting.table if self.state.data else Table()

    def _columns(self) -> Choices:
        return _names([*self._table().columns, *self._just_declared("derive")], "column")

    def _variables(self) -> Choices:
        assigned = [draft.assigned for draft in self.earlier if draft.assigned]
        names = _names([*self.state.variables, *assigned, *self._just_declared("sweep")], "variable")
        return {**names, "data": "the loaded table"} if self.state.data else names

    def _tests(self) -> Choices:
        return _names([*self.state.tests, *self._just_declared("test", "joint")], "test")

    def _rules(self) -> Choices:
        return {**_extensions({**self.state.rules, **self.registry.rules}), **_names(self._just_declared("rule"), "")}

    def _just_declared(self, *declaring: str) -> Iterable[str]:
        """Names that earlier statements of the same text declare, which have not been run yet."""
        for draft in self.earlier:
            if draft.statement and draft.statement.verb in declaring:
                for piece in draft.body[1 : None if draft.statement.rest else 2]:
                    if piece in draft.options() or piece.kind != "name":
                        break
                    yield piece.name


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
