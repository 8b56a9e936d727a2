"""Running scripts in tests."""

from pathlib import Path

import pytest

from decidelang.core.errors import DecideError, Source
from decidelang.core.result import Remark, Result
from decidelang.session.interpreter import Interpreter

ROOT = Path(__file__).parents[1]
REGISTRY = Interpreter(print, installed_plugins=False).registry
VERBS = REGISTRY.verbs
THREE_TESTS = "base_rate .1; test A B C sens .7 spec .7\n"


class Script:
    """A session that keeps what it shows."""

    def __init__(self, folder=ROOT / "scripts", plugins=()):
        self.shown = []
        self.folder = folder
        self.session = Interpreter(self.shown.append, plugins, installed_plugins=False)

    def run(self, text):
        """Run more statements, and give the last result shown so far."""
        self.session.run(Source(text, "test.dcs", self.folder))
        return self.results[-1] if self.results else None

    @property
    def results(self):
        return [item for item in self.shown if isinstance(item, Result)]

    @property
    def remarks(self):
        return " ".join(item.text for item in self.shown if isinstance(item, Remark))


def run(text, **options):
    """The last result of a script."""
    return Script(**options).run(text)


def rows(result, key="rule"):
    """A result's or a table's rows, by their value in one column."""
    return {row[key]: row for row in getattr(result, "table", result).rows()}


def unadjusted(result):
    """A result's rows, without the columns that depend on how many comparisons were made."""
    return result.table.select(name for name in result.table.columns if "adjusted" not in name).rows()


def values(text, **options):
    return run(text, **options).table.columns["value"].cells()


def said(result):
    return " ".join(result.sentences)


def noted(result):
    """The text of a result's notes, by key."""
    return {note.key: note.text for note in result.notes}


def error_of(text, **options):
    with pytest.raises(DecideError) as caught:
        run(text, **options)
    assert caught.value.span is not None
    return caught.value
