"""What `load`, `validate` and `join` share: getting a sheet from a file or from a kept table."""

from dataclasses import replace

import numpy as np

from decidelang.core.errors import DecideError, located
from decidelang.core.result import Result
from decidelang.files.options import ReadOptions
from decidelang.files.reading import read_table
from decidelang.session.dataset import Sheet
from decidelang.session.invocation import Invocation

FILE_OPTIONS = {
    "sheet": "the name or number of the worksheet to read",
    "decimal": 'the decimal mark, "." or ",", where the file leaves it open',
    "missing": "further codes that mean no result",
    "header": "the number of the row that holds the column names",
}
ROW_OPTIONS = {
    **FILE_OPTIONS,
    "weights": "the column that says how many cases each row stands for",
    "sampling": "the column of inverse-probability weights",
    "cluster": "the column that names the person, where a person has several rows; or `none`",
}


def sheet_of(call: Invocation, missing: tuple[str, ...] = ()) -> Sheet:
    """`missing` holds the codes for no result to use if the statement gives none."""
    sheet = _read(call, missing)
    if "weights" in call.options or "sampling" in call.options:
        sheet = replace(sheet, weights=_column(call, sheet, "weights"), sampling=_column(call, sheet, "sampling"))
        with located(call.options.get("weights", call.names[0]).span):
            sheet.counts()
    return replace(sheet, cluster=_cluster(call, sheet)) if "cluster" in call.options else sheet


def _cluster(call: Invocation, sheet: Sheet) -> str:
    node = call.options["cluster"]
    name = None if node.span.text == "none" else _column(call, sheet, "cluster")
    if name is None:
        return ""
    known = sheet.table.columns[name].values[~sheet.table.columns[name].missing]
    if not len(known) or (known == known[0]).all():
        problem = f"`{name}` has {'one value' if len(known) else 'no values'}, so it cannot tell clusters apart."
        raise DecideError(problem, "Name the column that says whose row each is.", node.span)
    return name


def _read(call: Invocation, missing: tuple[str, ...]) -> Sheet:
    node = call.names[0]
    tables = [*call.state.variables, *(["data"] if call.state.data else [])]
    kept = None if node.span.text not in tables and "(" not in node.span.text else call.scope.value(node)
    if isinstance(kept, Result):
        if word := next((word for word in FILE_OPTIONS if word in call.options), None):
            raise DecideError(f"`{word}` applies to files, not to a kept table.", "Leave it out.", node.span)
        if not len(kept.table):
            raise DecideError("This table has no rows.", "Load one that has.", node.span)
        name = f"`{node.span.text}`" if node.span.text in call.state.variables else "the table"
        return Sheet(name, kept.table, np.arange(1, len(kept.table) + 1))
    path = call.path_to_read(node)
    if (table := call.session.unwritten.get(path.absolute())) is not None:
        return Sheet(path.name, table, np.arange(2, len(table) + 2))
    with located(node.span):
        options = _read_options(call, missing)
        loaded = read_table(path, options)
    call.notes += loaded.notes
    return Sheet(path.name, loaded.table, loaded.row_numbers, missing_codes=options.missing)


def _read_options(call: Invocation, missing: tuple[str, ...]) -> ReadOptions:
    options = call.options
    sheet: str | int | None = None
    if "sheet" in options:
        numbered = options["sheet"].span.text.isdigit()
        sheet = call.whole("sheet", 1, 1, 10_000) if numbered else call.text(options["sheet"], "A sheet's name")
    return ReadOptions(
        sheet,
        call.text(options["decimal"], "The decimal mark") if "decimal" in options else None,
        tuple(filter(None, call.scope.vector(options["missing"]).as_text())) if "missing" in options else missing,
        call.whole("header", 0, 0, 1_000_000) if "header" in options else None,
    )


def _column(call: Invocation, sheet: Sheet, option: str) -> str | None:
    node = call.options.get(option)
    if node is None or node.span.text == "NA":
        return None
    with located(node.span):
        return sheet.table.name_of(call.name(node, "the name of a column"))
