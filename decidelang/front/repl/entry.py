"""What the prompt and the kernel make of the text typed so far."""

import re
from collections.abc import Container

from decidelang.core.errors import DecideError, IncompleteInput, Source
from decidelang.syntax.parser import parse

CANCELLED = "Cancelled. Everything declared before this statement still stands."
FAREWELLS = ("quit", "exit")
_FAREWELL = re.compile(r"\s*((quit|exit)(\(\))?|q\(\))\s*;?\s*")


def is_complete(text: str, verbs: Container[str]) -> bool:
    """Whether Enter should run the text. Wrong text is complete, and an empty last line ends unfinished text."""
    _, newline, last_line = text.rpartition("\n")
    if newline and not last_line.strip():
        return True
    try:
        parse(Source(as_script(text)), verbs)
    except DecideError as error:
        return not isinstance(error, IncompleteInput)
    return True


def own_fault(error: Exception) -> DecideError:
    problem = f"decidelang met a fault of its own ({type(error).__name__}: {error})."
    remedy = 'Your session is as it was, and `save "study.dcs"` keeps it. Please report what you typed.'
    return DecideError(problem, remedy)


def is_farewell(text: str) -> bool:
    return _FAREWELL.fullmatch(text) is not None


def as_script(text: str) -> str:
    """The text without the prompts of a pasted transcript, with R's `?name` as `help name`, and `help if` quoted."""
    if text.startswith("> "):
        text = re.sub(r"(?m)^[>+] ", "", text)
    text = re.sub(r"\A\s*\?\s*", "help ", text)
    return re.sub(r"\A\s*help +(if|else|%in%|[-<>=!&|$:^*/+]+)\s*\Z", r'help "\1"', text)
