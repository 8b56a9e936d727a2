"""How a function of the language is declared."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, Literal

from decidelang.plugin.extension import Extension

Takes = Literal["elements", "columns", "vectors", "summary", "syntax"]
_PYTHON_NAMES = {"na.rm": "na_rm", "length.out": "length_out", "from": "from_"}


@dataclass(frozen=True, eq=False)
class Function(Extension):
    """What it `takes`:

    - `elements`: matching elements. `columns`: whole vectors, for each row of which it gives a value.
    - `vectors`: whole vectors, with their weights. `summary`: the same, but in a validation file the fitting file's.
    - `syntax`: a scope, and its arguments unevaluated.

    A function of `x` and `y` may have another form, `of_table`, for a call that gives only `x`.
    """

    kind: ClassVar[str] = "function"
    given_by_engine: ClassVar[int] = 0

    takes: Takes = "vectors"
    of_table: "Function | None" = None

    @property
    def parameters(self) -> list[inspect.Parameter]:
        return super().parameters[1:] if self.takes == "syntax" else super().parameters

    @cached_property
    def syntax(self) -> str:
        return super().syntax.replace("na_rm", "na.rm").replace("length_out", "length.out").replace("from_", "from")

    def check_arguments(self, arguments: Sequence[Any], keywords: Mapping[str, Any]) -> inspect.BoundArguments:
        names = {typed: name for typed, name in _PYTHON_NAMES.items() if name in self.signature.parameters}
        return super().check_arguments(arguments, {names.get(key, key): value for key, value in keywords.items()})


def function(name: str, takes: Takes, example: str, doc: str = "") -> Callable[[Callable[..., Any]], Function]:
    """`doc` is the help of a body that has no docstring."""

    def declare(body: Callable[..., Any]) -> Function:
        body.__doc__ = doc or body.__doc__
        return Function(body, name, example, takes=takes)

    return declare
