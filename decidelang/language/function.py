"""How a function of the language is declared."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Literal

from decidelang.plugin.extension import Extension

Takes = Literal["elements", "vectors", "summary", "syntax"]


@dataclass(frozen=True, eq=False)
class Function(Extension):
    """`takes` says how it is called: on matching elements, on whole vectors, on whole vectors that it summarises (in
    a validation file those are the fitting file's; with `weights`, a value a case), or on a scope and unevaluated
    syntax."""

    kind: ClassVar[str] = "function"
    given_by_engine: ClassVar[int] = 0

    takes: Takes = "vectors"

    @property
    def parameters(self) -> list[inspect.Parameter]:
        return [each for each in super().parameters[self.takes == "syntax" :] if each.name != "weights"]

    @property
    def is_weighted(self) -> bool:
        """Whether it is given the sampling `weights` of its values."""
        return any(each.name == "weights" for each in super().parameters)

    @property
    def syntax(self) -> str:
        return super().syntax.replace("na_rm", "na.rm").replace("length_out", "length.out").replace("from_", "from")

    def check_arguments(self, arguments: Sequence[Any], keywords: Mapping[str, Any]) -> inspect.BoundArguments:
        return super().check_arguments(
            arguments, {_PYTHON_NAMES.get(key, key): value for key, value in keywords.items()}
        )


_PYTHON_NAMES = {"na.rm": "na_rm", "length.out": "length_out", "from": "from_"}


def function(name: str, takes: Takes, example: str) -> Callable[[Callable[..., Any]], Function]:
    return lambda body: Function(body, name, example, takes=takes)
