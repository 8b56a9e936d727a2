"""One use of a statement: its names and options, and its way to the session."""

import os
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from decidelang.core.errors import DecideError, located, unknown
from decidelang.core.notes import Note
from decidelang.core.quantities import SHARED
from decidelang.core.result import Result
from decidelang.core.table import Table
from decidelang.core.vector import cell_text
from decidelang.core.words import as_code, figure, quoted
from decidelang.files.text import as_stored
from decidelang.language.expressions import Scope
from decidelang.language.operators import one_number
from decidelang.language.sweeps import Figure, Swept
from decidelang.session.binding import Bound
from decidelang.session.grading import grade_named, grades_of, refuse_grades
from decidelang.session.methods import SWEEPS
from decidelang.session.state import State
from decidelang.session.topic import owner, topics
from decidelang.session.workspace import Workspace
from decidelang.syntax import nodes
from decidelang.syntax.nodes import Node


def _either_result(test: str) -> str:
    return " or ".join(quoted(as_code(test) + sign) for sign in "+-")


class Invocation:
    def __init__(self, session: Workspace, command: nodes.Command, bound: Bound, kept: bool) -> None:
        self.session = session
        self.span = command.span
        self.statement = bound.statement
        self.names = bound.names
        self.definition = command.definition
        self.lists = bound.options
        self.options = {word: values[0] for word, values in bound.options.items()}
        self.kept = kept
        """Whether the result is being assigned to a variable, not shown."""
        self.notes: list[Note] = []
        self.remarks: list[str] = []
        self.group = ""
        """Under `by`, the value of the group that is being answered."""
        self.looks = 1
        """How many groups `by` asks this question of. Their verdicts share one error rate."""
        self.between_groups: Callable[[Invocation, Result], Result] | None = None
        """Set by a question that tests whether groups differ. It adds that to the answer for two or more `groups`."""

    @property
    def state(self) -> State:
        return self.session.state

    @property
    def scope(self) -> Scope:
        return self.state.scope()

    def answer(self) -> Result | None:
        """Run the statement in the topic that answers it. Its result gets that topic's methods, pictures and labels."""
        verb = self.statement.verb
        other = next((t for t in topics() if verb in t.answers_when and t.answers_when[verb](self)), None)
        result: Result | None = other.module(verb).run(self) if other else self.statement.run(self)
        if result is None or not self.statement.query:
            return result
        topic = other or owner(verb)

        def pictures(drawn: Result) -> Any:
            return topic.offers("pictures", f"of_{verb}", lambda _: {})(drawn)

        methods = [
            *topic.offers("methods", "METHODS", {}).get(verb, ()),
            *result.methods,
            *[SWEEPS] * bool(result.axes),
        ]
        return replace(
            result,
            pictures=result.pictures or pictures,
            methods=list(dict.fromkeys(methods)),
            quantities={**SHARED, **topic.offers("columns", "QUANTITIES", {}), **result.quantities},
        )

    def update(self, **changes: Any) -> None:
        self.session.state = replace(self.state, **changes)

    def note(self, note: Note) -> None:
        """Say something with this statement's result or, if it has none, by itself."""
        self.notes.append(note)

    def remark(self, text: str) -> None:
        """Say what the statement did, such as how a file was read."""
        self.remarks.append(text)

    def name(self, node: Node, what: str = "a name") -> str:
        if isinstance(node, nodes.Name):
            return node.name
        if isinstance(node, nodes.SignedName):
            remedy = "Leave the sign off; a name with a hyphen goes in backticks, as in `PHQ-9`."
        elif isinstance(node, nodes.Literal) and isinstance(node.value, str):
            remedy = f"Names take no quotes; one with spaces or symbols goes in backticks: `{node.value}`."
        else:
            remedy = self.statement.usage
        raise DecideError(f"`{self.statement.verb}` expects {what} here, not `{node.span.text}`.", remedy, node.span)

    def distinct_names(self, items: Sequence[Node], what: str = "a name") -> list[str]:
        return distinct((self.name(node, what), node) for node in items)

    def column(self, node: Node, table: Table | None = None) -> str:
        """The column that is named, as `table` spells it; by default, as the loaded data do."""
        with located(node.span):
            table = self.state.dataset().fitting.table if table is None else table
            return table.name_of(self.name(node, "the name of a column"))

    def columns(self, items: Sequence[Node]) -> list[str]:
        return distinct((self.column(node), node) for node in items)

    def tests(self, items: Sequence[Node]) -> tuple[str, ...]:
        """The declared tests that are named; all of them if none is."""
        names = self.distinct_names(items, "the name of a test")
        for name, node in zip(names, items):
            self.state.test(name, node.span)
        if not self.state.tests:
            example = "test COLUMN" if self.state.data else "test A sens .9 spec .8"
            raise DecideError("No tests are declared.", f"Declare them first, as in `{example}`.")
        return tuple(names or self.state.tests)

    def results(self, items: Sequence[Node], grades: bool = False) -> dict[str, Any]:
        """Tests with their results, `A+ B-`: whether each was positive or, with `grades`, which grade it had."""
        given: dict[str, bool | int] = {}
        for node in items:
            if not isinstance(node, nodes.SignedName | nodes.GradedName):
                name = self.name(node, "a test's result")
                own = grades_of(self.state, name) if grades else None
                graded = own and quoted(f'{as_code(name)} = "{own.words[-1]}"')
                ways = graded or f"{_either_result(name)}, with no space"
                raise DecideError(f"`{name}` needs its result.", f"Write {ways}.", node.span)
            self.state.test(node.name, node.span)
            if node.name in given:
                remedy = "A repeat is a test of its own: declare it, and `correlate` it with the first."
                raise DecideError(f"`{node.name}` is given twice.", remedy, node.span)
            if not grades:
                refuse_grades(self.state, [node.name], self.statement.verb)
            given[node.name] = node.positive if isinstance(node, nodes.SignedName) else self._grade(node)
        return given

    def _grade(self, node: nodes.GradedName) -> int:
        name, value = node.name, node.grade
        if not (grades := grades_of(self.state, name)):
            declare = quoted(f"test {as_code(name)} cut each")
            remedy = f"Write {_either_result(name)}. To keep a column's grades, declare {declare}."
            raise DecideError(f"`{name}` is a yes/no test.", remedy, node.span)
        is_word = isinstance(value, nodes.SignedName) or (
            isinstance(value, nodes.Name) and value.name not in self.state.variables
        )
        cells = [value.span.text] if is_word else self.scope.vector(value).cells()
        if len(cells) != 1:
            raise DecideError("A result is one grade.", "`patterns` lists them all.", value.span)
        with located(value.span):
            return grade_named(name, grades, cells[0])

    def text(self, node: Node, what: str) -> str:
        """A string, or a variable that holds one."""
        if isinstance(node, nodes.Name) and node.name not in self.state.variables:
            raise DecideError(f"{what} needs quotes.", f'Write "{node.name}".', node.span)
        value = self.scope.vector(node)
        cell = value.cells()[0] if len(value) == 1 else None
        if not isinstance(cell, str):
            raise DecideError(f"{what} must be text in quotes.", self.statement.usage, node.span)
        return cell

    def choice(self, node: Node, what: str, choices: Sequence[str]) -> str:
        """One of some words, with or without quotes."""
        bare = isinstance(node, nodes.Name) and (node.name in choices or node.name not in self.state.variables)
        word = self.name(node) if bare else self.text(node, f"The {what}")
        if word not in choices:
            raise unknown(what, word, choices, node.span)
        return word

    def path(self, node: Node) -> Path:
        """A file name, relative to the script that names it."""
        name = self.text(node, "A file name")
        if not name.strip() or "\0" in name:
            raise DecideError("This is not a file name.", self.statement.usage, node.span)
        path = as_stored(self.span.source.folder / os.path.expanduser(name))
        self.session.files_named[node] = name, path.absolute()
        return path

    def path_to_read(self, node: Node) -> Path:
        path = self.path(node)
        self.session.protect([path])
        return path

    def number(self, node: Node, what: str) -> float:
        with located(node.span):
            return one_number(self.scope.vector(node), what)

    def whole(self, option: str, default: int, low: int, high: int) -> int:
        """An option that is a whole number within limits."""
        if option not in self.options:
            return default
        node = self.options[option]
        number = self.number(node, f"`{option}`")
        if not low <= number <= high or number != int(number):
            problem = f"`{option}` cannot be {cell_text(number)}."
            raise DecideError(problem, f"Give a whole number from {low:,} to the limit of {high:,}.", node.span)
        return int(number)

    def figure(self, node: Node, what: str, low: float = -np.inf, high: float = np.inf) -> Figure:
        """One number within limits, or a value that follows a sweep (whose impossible points become NA rows later)."""
        value = self.state.scope(by_point=True).operand(node)
        if isinstance(value, Swept):
            values = self.scope.settled(value).floats()
            if not ((values >= low) & (values <= high)).any():
                problem = (
                    f"`{what}` is outside its range, {figure(low)} to {figure(high)}, at every point of the sweep."
                )
                raise DecideError(problem, "Write shares as `.7` or `70%`.", node.span)
            return value
        if len(value) > 1:
            remedy = f"To try several values, make them an axis: `sweep s in {node.span.text}`, then `{what} s`."
            raise DecideError(f"`{what}` takes one number, not {len(value):,}.", remedy, node.span)
        with located(node.span):
            number = one_number(value, f"`{what}`")
        if low <= number <= high and np.isfinite(number):
            return number
        if high == 1 and 1 < number <= 100 and (low == 0 or number >= 2):
            remedy = f"For a percentage write `{cell_text(number)}%`, or `{figure(number / 100, 10)}`."
        else:
            remedy = f"Give a number from {figure(low)} {'up' if np.isinf(high) else f'to {high:,.12g}'}."
        raise DecideError(f"`{what}` cannot be {cell_text(number)}.", remedy, node.span)


def distinct(named: Iterable[tuple[str, Node]]) -> list[str]:
    """The names, each from its place in a statement. None may come twice."""
    names: dict[str, None] = {}
    for name, node in named:
        if name in names:
            raise DecideError(f"`{name}` is named twice.", "Name each one once.", node.span)
        names[name] = None
    return list(names)
