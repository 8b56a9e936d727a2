"""How a check fails."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from decidelang.core.errors import DecideError
from decidelang.plugin.extension import Extension


def require(holds: object, extension: Extension, otherwise: str) -> None:
    __tracebackhide__ = True
    if not holds:
        raise AssertionError(f"The {extension.kind} `{extension.name}` {otherwise}")


def check_declaration(
    extension: object, kind: type[Extension], arguments: Sequence[Any], keywords: Mapping[str, Any]
) -> None:
    __tracebackhide__ = True
    if not isinstance(extension, kind):
        raise AssertionError(f"{extension!r} is not decorated with @{kind.kind}.")
    require(extension.doc, extension, "has no docstring, which `help` shows to its users.")
    with trying("with the arguments given to the check"):
        extension.check_arguments(arguments, keywords)


@contextmanager
def trying(what: str) -> Iterator[None]:
    """Turn an error into a failed check that says what was being tried, and keeps the plugin's own traceback."""
    __tracebackhide__ = True
    try:
        yield
    except DecideError as error:
        raise AssertionError(f"{error.message.replace(' (built-in)', '')} It was tried {what}.") from (
            error.__cause__ or error
        )
