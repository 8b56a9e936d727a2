"""What a statement is written with: its declaration, and each use of it, with its names, options and session."""

import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

from decidelang.core.errors import DecideError, Source, located, unknown
from decidelang.core.labels import OUTCOME
from decidelang.core.notes import Method, Note, warning
from decidelang.core.result import Remark, Result
from decidelang.core.table import Table
from decidelang.core.vector import Vector, cell_text
from decidelang.core.words import figure
from decidelang.engine.estimate import Estimate, Family
from decidelang.files.text import as_stored
from decidelang.language.expressions import Counting, Scope
from decidelang.language.operators import one_number
from decidelang.language.sweeps import Figure, Swept
from decidelang.plugin.registry import Registry
from decidelang.plugin.rule import Rule
from decidelang.plugin.statement import Verb
from decidelang.session.binding import bind, written_out
from decidelang.session.models import formulas_among
from decidelang.session.state import State
from decidelang.session.statement import Statement
from decidelang.syntax import nodes
from decidelang.syntax.nodes import Node

Output = Callable[[Result | Remark], None]


class Workspace(ABC):
    def __init__(
        self,
        output: Output,
        plugins: Iterable[Path | ModuleType] = (),
        installed_plugins: bool = True,
        dry_run: bool = False,
    ) -> None:
        """`output` receives whatever is shown. In a `dry_run`, statements write no files."""
        self.output = output
        self.dry_run = dry_run
        self.state = State()
        self.history: list[Node] = []
        """The statements that succeeded, apart from those inside a sourced script."""
        self.files_named: dict[Node, tuple[str, Path]] = {}
        """Each file name that a statement gave, and where it led."""
        self.files_read: set[Path] = set()
        self.sourcing: list[Path] = []
        self.unwritten: dict[Path, Table] = {}
        """The tables that a dry run would have written, so that later statements can still load them."""
        self.sourced: dict[Source, None] = {}
        """The scripts that `source` has run to their end."""
        self._plugins = list(plugins)
        self._installed_plugins = installed_plugins

    @cached_property
    def registry(self) -> Registry:
        """What is built in stands above the session, so its module is named and not imported."""
        return Registry(import_module("decidelang.topics"), self._plugins, self._installed_plugins)

    @property
    def verbs(self) -> dict[str, Verb]:
        return self.registry.verbs

    @property
    def rules(self) -> dict[str, Rule]:
        return {**self.registry.rules, **self.state.rules}

    def protect(self, paths: Iterable[Path]) -> None:
        """Note that these files were opened, so that nothing is written over them, even if reading them then fails."""
        self.files_read |= {path.absolute() for path in paths if os.path.exists(path)}

    @abstractmethod
    def run(self, source: Source) -> None: ...

    @abstractmethod
    def execute(self, node: Node) -> None: ...


class Invocation:
    def __init__(self, session: Workspace, command: nodes.Command, kept: bool) -> None:
        self.session = session
        self.span = command.span
        self.statement, names, lists = bind(command, session.state, session.verbs)
        self.names, self.lists = written_out(self.statement, names, lists, session.state)
        self.options = {word: values[0] for word, values in self.lists.items()}
        self.definition = command.definition
        self.kept = kept
        """Whether the result is being assigned to a variable, not shown."""
        self.counting: Counting | None = None
        """The columns of the result that hold its rows' weights, where those rows are not the loaded ones."""
        self.notes: list[Note] = []
        self.remarks: list[str] = []
        self.group = ""
        """Under `by`, the value of the group that is being answered."""
        self.questions = 1
        """How many times the driver asks this question, of groups or at points, with one error rate for them all."""
        self.families: list[Family] = []
        self.methods: dict[Method, None] = {}
        self.between_groups: Callable[[Result, Mapping[str, Any]], Result] | None = None
        self.for_groups: Any = None

    @property
    def state(self) -> State:
        return self.session.state

    @property
    def scope(self) -> Scope:
        return self.state.scope()

    @property
    def level(self) -> float:
        return self.state.settings.level

    @property
    def digits(self) -> int:
        return self.state.settings.digits

    def family(self, members: "Iterable[Estimate] | int" = 1) -> Family:
        """The comparisons that this answer makes, or their number. Its claims become the result's."""
        self.families.append(Family(members, self.level, self.questions))
        return self.families[-1]

    def columns_of(self, estimates: Mapping[str, Estimate]) -> dict[str, float]:
        """Each figure with its interval, under its name. Their methods become the result's."""
        columns: dict[str, float] = {}
        for name, estimate in estimates.items():
            columns |= estimate.columns(name, self.level)
            self.methods |= dict.fromkeys(estimate.methods)
        return columns

    def compare_groups(self, compare: Callable[[Result, Mapping[str, Any]], Result], basis: object = None) -> None:
        """Under `by`, have the answer for two or more groups finished by a function of it and each group's `basis`."""
        self.between_groups, self.for_groups = compare, basis

    def update(self, **changes: Any) -> None:
        """A formula goes when what it learned from changes, so that its name never stands for another model."""
        state = replace(self.state, **changes)
        for formula in formulas_among(state.models.values()) if "data" in changes else ():
            if changed := formula.outdated_by(state.dataset()):
                state = replace(state, models={name: one for name, one in state.models.items() if one is not formula})
                self.warn("formula_forgotten", f"This changes {changed}, so {formula.name} no longer stands.")
        before, after = (each.data and each.data.outcome and each.data.outcome.text for each in (self.state, state))
        if before and before != after and (label := state.labels.get(OUTCOME)):
            state = replace(state, labels={name: each for name, each in state.labels.items() if name != OUTCOME})
            self.remark(f'The outcome is no longer labelled "{label.text}".')
        self.session.state = state

    def note(self, note: Note) -> None:
        """Say something with this statement's result or, if it has none, by itself."""
        self.notes.append(note)

    def warn(self, key: str, text: str, caption: str = "") -> None:
        self.note(warning(key, text, caption))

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

    def unswept(self, node: Node, what: str, remedy: str = "Give fixed values.") -> Vector:
        if isinstance(value := self.state.scope(by_point=True).operand(node), Swept):
            raise DecideError(f"{what} cannot follow a sweep.", remedy, node.span)
        return value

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
                span = f"{figure(low)} to {figure(high)}"
                problem = f"`{what}` is outside its range, {span}, at every point of the sweep."
                raise DecideError(problem, "Write shares as `.7` or `70%`.", node.span)
            return value
        if len(value) > 1:
            remedy = f"To try several values, make them an axis: `sweep s in {node.span.text}`, then `{what} s`."
            raise DecideError(f"`{what}` takes one number, not {len(value):,}.", remedy, node.span)
        with located(node.span):
            number = one_number(value, f"`{what}`")
        if low <= number <= high and np.isfinite(number):
            return number
        if 0.99 < high <= 1 and 1 < number <= 100 and (low == 0 or number >= 2):
            remedy = f"For a percentage write `{cell_text(number)}%`, or `{figure(number / 100, 10)}`."
        else:
            remedy = f"Give a number from {figure(low)} {'up' if np.isinf(high) else f'to {high:,.12g}'}."
        raise DecideError(f"`{what}` cannot be {cell_text(number)}.", remedy, node.span)

    def rate(self, node: Node, what: str = "base_rate") -> Figure:
        """A base rate."""
        rate = self.figure(node, what, 0, 1)
        if rate in (0, 1):
            everyone = "nobody" if rate == 0 else "everybody"
            problem = f"A base rate of {rate:g} means that {everyone} has the condition, so no test can help."
            raise DecideError(problem, "Give a share between 0 and 1; one in a hundred is `1%` or `.01`.", node.span)
        return rate


def statement(**declared: Any) -> Callable[[Callable[[Invocation], Result | None]], Statement]:
    """Declares the handler `run_VERB`. With `rest` and no `first`, it takes any number of such names, or none."""
    if "rest" in declared and "first" not in declared:
        declared |= {"first": declared["rest"], "optional": True}
    return lambda run: Statement(run, verb=run.__name__.removeprefix("run_"), **declared)


def distinct(named: Iterable[tuple[str, Node]]) -> list[str]:
    """The names, each from its place in a statement. None may come twice."""
    names: dict[str, None] = {}
    for name, node in named:
        if name in names:
            raise DecideError(f"`{name}` is named twice.", "Name each one once.", node.span)
        names[name] = None
    return list(names)
