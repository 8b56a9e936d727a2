"""What plugins offer: a function whose signature gives its arguments and whose docstring its help."""

import inspect
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext, redirect_stdout
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, ClassVar, Generic, TypeVar, overload

from decidelang.core.errors import DecideError, unknown
from decidelang.core.words import counted

BUILT_IN = "built-in"
_ANY_NUMBER = (inspect.Parameter.VAR_POSITIONAL, inspect.Parameter.VAR_KEYWORD)


@dataclass(frozen=True, eq=False)
class Extension:
    kind: ClassVar[str]
    given_by_engine: ClassVar[int] = 1
    """How many of the function's leading parameters the engine supplies; the rest are the user's arguments."""

    function: Callable[..., Any]
    name: str
    example: str = ""
    origin: str = BUILT_IN

    @property
    def is_ours(self) -> bool:
        return str(getattr(self.function, "__module__", "")).startswith("decidelang.")

    @property
    def doc(self) -> str:
        return inspect.getdoc(self.function) or ""

    @property
    def summary(self) -> str:
        return " ".join(self.doc.split("\n\n")[0].split())

    @cached_property
    def signature(self) -> inspect.Signature:
        return inspect.signature(self.function)

    @property
    def parameters(self) -> list[inspect.Parameter]:
        return list(self.signature.parameters.values())[self.given_by_engine :]

    @property
    def needs_arguments(self) -> bool:
        return any(_is_required(parameter) for parameter in self.parameters)

    @cached_property
    def syntax(self) -> str:
        return f"{self.name}({', '.join(map(_written, self.parameters))})" if self.parameters else self.name

    def check_arguments(self, arguments: Sequence[Any], keywords: Mapping[str, Any]) -> inspect.BoundArguments:
        """Match a call's arguments to parameters as R does: by name first, then the rest in order."""
        name, usage, parameters = self.name, f"Write it as `{self.syntax}`.", self.parameters
        named, kinds = [p for p in parameters if p.kind not in _ANY_NUMBER], {p.kind for p in parameters}
        for keyword in keywords:
            if inspect.Parameter.VAR_KEYWORD not in kinds and keyword not in (p.name for p in named):
                raise unknown(f"argument of `{name}`", keyword, (p.name for p in named), otherwise=usage)
        if inspect.Parameter.VAR_POSITIONAL not in kinds:
            free = [p.name for p in named if p.name not in keywords and p.kind is not p.KEYWORD_ONLY]
            if len(arguments) > len(free):
                takes = f"at most {counted(len(named), 'argument')}" if named else "no arguments"
                raise DecideError(f"`{name}` takes {takes}.", usage)
            arguments, keywords = (), {**dict(zip(free, arguments)), **keywords}
        try:
            return inspect.Signature(parameters).bind(*arguments, **keywords)
        except TypeError:
            lacking = [p.name for p in named if _is_required(p) and p.name not in keywords]
            problem = f"needs its argument `{lacking[0]}`" if lacking else "cannot take these arguments"
            raise DecideError(f"`{name}` {problem}.", usage) from None

    @contextmanager
    def blamed(self) -> Iterator[None]:
        """Report anything that goes wrong inside the block as this extension's fault, by name. What a plugin prints
        is kept apart from the results."""
        try:
            with nullcontext() if self.is_ours else redirect_stdout(sys.stderr):
                yield
        except (DecideError, MemoryError):
            raise
        except (Exception, SystemExit) as error:
            raise self.fault(f"failed with {type(error).__name__}: {error}") from error

    def fault(self, what: str) -> "PluginFault":
        remedy = f"Check its arguments with `help {self.name}`; if they are right, tell its author."
        return PluginFault(f"The {self.kind} `{self.name}` ({self.origin}) {what.rstrip('.')}.", remedy)


Made = TypeVar("Made", bound=Extension)


class Decorator(Generic[Made]):
    """Makes an extension of a function, as `@rule` or as `@rule(learns=False)`. Its help is that of the class."""

    def __init__(self, kind: type[Made]) -> None:
        self._kind, self.__doc__ = kind, kind.__doc__

    @overload
    def __call__(self, function: Callable[..., Any], /) -> Made: ...
    @overload
    def __call__(self, /, **declared: Any) -> Callable[[Callable[..., Any]], Made]: ...
    def __call__(self, function: Callable[..., Any] | None = None, /, **declared: Any) -> Any:
        if function is None:
            return partial(self, **declared)
        return self._kind(function, **{"name": function.__name__, **declared})


class PluginFault(DecideError):
    """A rule, model or method broke its side of the contract."""


def _is_required(parameter: inspect.Parameter) -> bool:
    return parameter.default is parameter.empty and parameter.kind not in _ANY_NUMBER


def _written(parameter: inspect.Parameter) -> str:
    default = parameter.default
    if parameter.kind is parameter.VAR_POSITIONAL:
        return "..."
    if parameter.kind is parameter.VAR_KEYWORD:
        return "NAME = ..."
    if default is parameter.empty:
        return parameter.name
    if isinstance(default, bool) or default is None:
        return f"{parameter.name} = {'NA' if default is None else str(default).upper()}"
    return f'{parameter.name} = "{default}"' if isinstance(default, str) else f"{parameter.name} = {default}"
