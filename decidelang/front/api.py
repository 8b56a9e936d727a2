"""decidelang from Python: statements go in as text, and tables go in and out as pandas data frames."""

from __future__ import annotations

import os
import unicodedata
import warnings
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any

import numpy as np

from decidelang.core.errors import DecideError, Source, unknown
from decidelang.core.result import Remark, Result
from decidelang.core.table import Table
from decidelang.core.vector import Vector
from decidelang.core.words import as_code
from decidelang.files.text import as_stored, read_text
from decidelang.front.shell import Shell, as_text
from decidelang.session.naming import for_readers

if TYPE_CHECKING:
    import pandas as pd

    StrPath = str | os.PathLike[str]
    Given = pd.DataFrame | pd.Series | np.ndarray | Sequence[float | bool | str | None] | float | bool | StrPath | None


class _Printed:
    """`remarks` are what statements without a table said."""

    def __init__(self, shown: Sequence[Result | Remark]) -> None:
        self._shown, self.remarks = shown, [item.text for item in shown if isinstance(item, Remark)]

    def __repr__(self) -> str:
        return "".join(map(as_text, self._shown))

    def _repr_html_(self) -> str:
        from decidelang.render.html import cell_html

        return "".join(map(cell_html, self._shown))


class Answer(_Printed):
    """What one statement showed. Its tables hold every column at full precision."""

    def __init__(self, result: Result, remarks: Sequence[Result | Remark] = ()) -> None:
        super().__init__([*remarks, result])
        self._result, self.command, self.verdict = result, result.command, " ".join(result.verdict)
        self.notes = [*self.remarks, *result.note_texts]
        """What the statements since the last answer remarked, then any flowchart, then what was assumed."""

    @cached_property
    def table(self) -> pd.DataFrame:
        return _frame(self._result.table)

    @cached_property
    def extra(self) -> dict[str, pd.DataFrame]:
        return {name: _frame(table) for name, table in self._result.extra.items()}

    @cached_property
    def claims(self) -> pd.DataFrame:
        """A row for each thing that the verdict asserts, if it is `clear`, or else declines to."""
        return _frame(self._result.claims)


def _of_last(name: str) -> Any:
    return property(lambda answers: getattr(answers.last, name))


class Answers(_Printed, list[Answer]):
    """What a script showed, in order. `table`, `extra`, `claims`, `verdict` and `notes` are the last table's."""

    table: pd.DataFrame = _of_last("table")
    extra: dict[str, pd.DataFrame] = _of_last("extra")
    claims: pd.DataFrame = _of_last("claims")
    verdict: str = _of_last("verdict")
    notes: list[str] = _of_last("notes")

    def __init__(self, shown: Sequence[Result | Remark]) -> None:
        super().__init__(shown)
        start = 0
        for place, item in enumerate(shown):
            if isinstance(item, Result):
                self.append(Answer(item, shown[start:place]))
                start = place + 1

    @property
    def last(self) -> Answer:
        for answer in reversed(self):
            if answer._result.table.columns:
                return answer
        remedy = "End with a question such as `compare`, without `<-` before it."
        raise DecideError("These statements showed no table.", remedy)


class Session:
    """Declarations and variables that last from one `run` to the next. A statement that fails changes nothing.

    File names are relative to `folder`. `plugins` are imported modules, or Python files to load as `--plugin` does.
    """

    _name = "<python>"

    def __init__(
        self, folder: StrPath = ".", plugins: Iterable[StrPath | ModuleType] = (), installed_plugins: bool = True
    ) -> None:
        self._folder, self._shown = Path(folder), list[Result | Remark]()
        warn = partial(warnings.warn, stacklevel=5)
        self._session = Shell(self._show, warn, self._progress, _plugins(plugins), installed_plugins)
        self._row_labels: pd.Index | None = None

    def run(self, statements: StrPath, /, **values: Given) -> Answers:
        """Run statements given as text, or the script at a `Path`, up to the first error, which raises `DecideError`.

        Each keyword becomes a variable first; a data frame is then used with `load NAME`. One called `data` is loaded.
        """
        self._shown = []
        for name in sorted(values, key=lambda name: getattr(values[name], "ndim", 0) == 1):
            self.set(name, values[name])
        if isinstance(statements, str):
            self._session.run_cell(Source(statements, self._name, self._folder))
        else:
            self._session.protect([path := as_stored(self._folder / statements)])
            self._session.run_cell(Source(read_text(path), str(path), path.parent))
        return Answers(self._shown)

    def set(self, name: str, value: Given) -> None:
        """Make a variable of a data frame, a sequence or a single value. A data frame called `data` is loaded.

        A series with the row labels of the latest data frame is put in the order of its rows.
        """
        import pandas as pd

        name, core = unicodedata.normalize("NFC", name), self._session
        if isinstance(value, pd.DataFrame):
            self._row_labels = value.index
        elif isinstance(value, pd.Series) and self._row_labels is not None:
            value = _aligned(name, value, self._row_labels)
        before, converted = core.state, _converted(name, value)
        core.state = replace(before, variables={**before.variables, name: converted})
        if name == "data" and isinstance(converted, Result):
            try:
                core.run(Source("load data", self._name))
            finally:
                others = {other: kept for other, kept in before.variables.items() if other != name}
                core.state = replace(core.state, variables=others)

    def get(self, name: str) -> Answer:
        """A variable, or `data` for the loaded table. A vector is a table with the one column `value`."""
        state = self._session.state
        known = {**({"data": Result(state.table)} if state.data else {}), **state.variables}
        if name not in known:
            raise unknown("variable", name, known, otherwise=f"Keep one first, as in `{as_code(name)} <- compare`.")
        return Answer(for_readers(known[name], state))

    def _show(self, item: Result | Remark) -> None:
        self._shown.append(item)

    def _progress(self, text: str, name: str, is_there: bool) -> None:
        """Only a notebook shows any."""


def run(statements: StrPath, /, **values: Given) -> Answers:
    """Run statements, or the script at a `Path`, in a new `Session`. Each keyword becomes a variable."""
    return Session().run(statements, **values)


def _plugins(given: Iterable[StrPath | ModuleType]) -> list[Path | ModuleType]:
    plugins = list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    for plugin in plugins:
        if not isinstance(plugin, str | os.PathLike | ModuleType):
            problem = f"A plugin is a module or the name of a Python file, not a {type(plugin).__name__}."
            raise DecideError(problem, "Give the module that holds its @hookimpl functions.")
    return [plugin if isinstance(plugin, ModuleType) else Path(plugin) for plugin in plugins]


def _aligned(name: str, series: pd.Series, rows: pd.Index) -> pd.Series:
    if len(series) != len(rows) or series.index.equals(rows):
        return series
    if rows.is_unique and series.index.is_unique and series.index.isin(rows).all():
        return series.reindex(rows)
    raise DecideError(
        f"`{name}` is as long as the data frame but has other row labels, so it is unclear which value is whose.",
        f"Make it a column of the data frame or, to go by position, give `{name}.to_numpy()`.",
    )


def _frame(table: Table) -> pd.DataFrame:
    from decidelang.files.frames import to_frame

    return to_frame(table)


def _converted(name: str, value: Given) -> Result | Vector:
    import pandas as pd

    from decidelang.files.frames import from_frame

    if isinstance(value, pd.DataFrame):
        return Result(from_frame(value))
    if isinstance(value, str | os.PathLike):
        return Vector.of(os.fspath(value))
    cells = [value] if value is None or pd.api.types.is_scalar(value) else value
    if isinstance(cells, np.ndarray | pd.Series | pd.Index | Sequence) and np.ndim(np.array(cells, dtype=object)) == 1:
        series = pd.Series(cells)
        if series.dtype != object or all(map(pd.api.types.is_scalar, series)):
            vector = from_frame(pd.DataFrame({"value": series.array})).columns["value"]
            return replace(vector, doubt=None, suspects=()) if vector.suspects else vector
    problem = f"`{name}` is a {type(value).__name__} that cannot become a variable."
    raise DecideError(problem, "Give a pandas data frame, a flat list of values, or one value.")
