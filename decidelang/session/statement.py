"""How a statement is declared, and found by its verb."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from importlib import import_module
from typing import Literal

from decidelang.core.errors import DecideError, closest
from decidelang.core.quantities import Columns, Quantities, declared_columns
from decidelang.core.result import Result
from decidelang.language.functions import FUNCTIONS
from decidelang.plugin.statement import Verb
from decidelang.syntax.nodes import Name

Handler = Callable[..., Result | None]
Subject = Literal[
    "", "new", "value", "test", "result", "rule", "combination", "model", "method", "column", "file", "topic", "word"
]

_SUBSET_OPTIONS = {
    "by": "answer separately for each value of one or more columns, or of an expression in brackets",
    "where": "use only the rows that meet a condition",
}
_KNOWN_ELSEWHERE = {"prevalence": "base_rate", "prior": "base_rate", "read": "load", "import": "load", "auc": "roc"}


@dataclass(frozen=True)
class Statement:
    """
    - `syntax`, `example` (a script that runs by itself) and the handler's docstring are the statement's help.
    - `options` maps each option word to what it means; those in `lists` take several values.
    - `first` and `rest` say what the names before the options stand for (completion reads them); "" means that
      there are none, and `first` is required unless `optional`. `words` are the choices for a "word".
    - `defines` allows `= EXPRESSION`. A `query` gives a table, and takes `by` and `where`.
    """

    run: Handler
    syntax: str
    example: str
    options: Mapping[str, str] = field(default_factory=dict)
    lists: tuple[str, ...] = ()
    first: Subject = ""
    rest: Subject = ""
    optional: bool = False
    words: tuple[str, ...] = ()
    defines: bool = False
    query: bool = False
    verb: str = ""
    columns: Sequence[Columns] | None = None

    @property
    def quantities(self) -> Quantities:
        return {name: each for described in self.described for name, each in described.quantities.items()}

    @property
    def described(self) -> Sequence[Columns]:
        """A plugin's own columns, or those of a built-in statement's topic."""
        return declared_columns(self.run.__module__.rpartition(".")[0]) if self.columns is None else self.columns

    @property
    def doc(self) -> str:
        return inspect.getdoc(self.run) or ""

    @property
    def all_options(self) -> Mapping[str, str]:
        return {**_SUBSET_OPTIONS, **self.options} if self.query else self.options

    @property
    def all_lists(self) -> tuple[str, ...]:
        return (*self.lists, "by") if self.query and "by" not in self.options else self.lists

    @property
    def usage(self) -> str:
        return f"Write it as `{self.syntax.splitlines()[0]}`; `help {self.verb}` says more."


@cache
def statement_of(verb: Verb) -> Statement:
    """A plugin's is made by `answers.question`, which stands above the session and so is named and not imported."""
    return verb.function() if verb.module else import_module("decidelang.answers.question").as_statement(verb)


def other_names(verbs: Mapping[str, Verb]) -> dict[str, str]:
    return {name: verb.name for verb in verbs.values() for name in verb.other_names}


def unknown_verb(verb: Name, verbs: Mapping[str, Verb]) -> DecideError:
    if verb.name in FUNCTIONS:
        problem = f"`{verb.name}` is a function."
        return DecideError(problem, f"Put its argument in brackets: `{verb.name}(x)`.", verb.span)
    match = (_KNOWN_ELSEWHERE | other_names(verbs)).get(verb.name.casefold()) or closest(verb.name, verbs)
    remedy = f"Did you mean `{match}`?" if match else "`help` lists the statements."
    return DecideError(f"There is no statement called `{verb.name}`.", remedy, verb.span)
