"""How a function of the language is declared."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, Literal

from decidelang.plugin.extension import Extension

Takes = Literal["elements", "vectors", "summary", "syntax"]
_PYTHON_NAMES = {"na.rm": "na_rm", "length.out": "length_out", "from": "from_"}


@dataclass(frozen=True, eq=False)
class Function(Extension):
    """`takes` says how it is called: on matching elements, on whole vectors, on whole vectors that it summarises (in
    a validation file those are the fitting file's; with `weights`, a value a case), or on a scope and unevaluated
    syntax. A function of `x` and `y` may have another form, `of_table`, for a call that gives only `x`."""

    kind: ClassVar[str] = "function"
    given_by_engine: ClassVar[int] = 0

    takes: Takes = "vectors"
    of_table: "Function | None" = None

    @property
    def parameters(self) -> list[inspect.Parameter]:
        return [each for each in super().parameters[self.takes == "syntax" :] if each.name != "weights"]

    @property
    def is_weighted(self) -> bool:
        """Whether it is given the sampling `weights` of its values."""
        return "weights" in self.signature.parameters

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
