"""How a statement is declared. Each verb is a module of its name in its topic's folder."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Literal

from decidelang.core.errors import DecideError, closest
from decidelang.core.result import Result
from decidelang.language.functions import FUNCTIONS
from decidelang.session.topic import other_names, owner, verbs
from decidelang.syntax.nodes import Name

Handler = Callable[..., Result | None]
Subject = Literal[
    "", "new", "value", "test", "result", "rule", "combination", "model", "method", "column", "file", "topic", "word"
]

SUBSET_OPTIONS = {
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

    @property
    def verb(self) -> str:
        return self.run.__module__.rpartition(".")[2]

    @property
    def doc(self) -> str:
        return inspect.getdoc(self.run) or ""

    @property
    def all_options(self) -> Mapping[str, str]:
        return {**SUBSET_OPTIONS, **self.options} if self.query else self.options

    @property
    def all_lists(self) -> tuple[str, ...]:
        return (*self.lists, "by") if self.query and "by" not in self.options else self.lists

    @property
    def usage(self) -> str:
        return f"Write it as `{self.syntax.splitlines()[0]}`; `help {self.verb}` says more."


def statement(**declared: object) -> Callable[[Handler], Statement]:
    return lambda run: Statement(run, **declared)  # type: ignore[arg-type]


def statement_for(verb: str) -> Statement:
    return owner(verb).module(verb).run


def unknown_verb(verb: Name) -> DecideError:
    if verb.name in FUNCTIONS:
        return DecideError(
            f"`{verb.name}` is a function.", f"Put its argument in brackets: `{verb.name}(x)`.", verb.span
        )
    match = (_KNOWN_ELSEWHERE | other_names()).get(verb.name.casefold()) or closest(verb.name, verbs())
    remedy = f"Did you mean `{match}`?" if match else "`help` lists the statements."
    return DecideError(f"There is no statement called `{verb.name}`.", remedy, verb.span)
