"""What `load`, `validate` and `join` share: getting a sheet from a file or from a kept table."""

import codecs
from dataclasses import replace
from typing import Any

import numpy as np

from decidelang.core.errors import DecideError, located
from decidelang.core.result import Result
from decidelang.core.table import Table
from decidelang.core.vector import Vector
from decidelang.core.words import as_code, counted
from decidelang.data.clusters import as_imputed, imputation_column
from decidelang.data.dataset import Sheet
from decidelang.files.columns import retyped
from decidelang.files.options import Listed, Loaded, ReadOptions
from decidelang.files.reading import read_table
from decidelang.language.expressions import as_weights
from decidelang.language.grouping import is_id
from decidelang.language.weights import COPY, Weighted, refuse_clash, side_by_side, unweighted
from decidelang.session.invocation import Invocation
from decidelang.syntax import nodes

FILE_OPTIONS = {
    "sheet": "the name or number of the worksheet, or of the table in an R file, to read",
    "decimal": 'the decimal mark, "." or ",", where the file leaves it open',
    "missing": "further codes that mean no result",
    "real": "values, such as 999, that look like codes for missing and are not",
    "below": 'words that mean less than can be measured, such as "ND"',
    "above": 'words that mean more than can be measured, such as "Undetermined"',
    "dates": 'the order of day, month and year, "dmy", "mdy" or "ymd", where the file leaves it open',
    "header": "the number of the row that holds the column names",
    "encoding": 'how the letters of a text file are stored, such as "cp1251", if not as UTF-8 or Western European text',
}
_FEWEST_PEOPLE = 30
_ONLY_FOR_FILES = ("sheet", "header", "encoding")
_WEIGHTS = ("weights", "sampling", "imputations")
_LISTS = ("missing", "real", "below", "above")
ROW_OPTIONS = {
    **FILE_OPTIONS,
    "weights": "the column that says how many cases each row stands for",
    "sampling": "the column of inverse-probability weights",
    "cluster": "the column that names the person, where a person has several rows; or `none`",
    "readers": "the column that names the reader, where several read each case; or `none`",
    "imputations": "the column that numbers stacked imputed copies, of which 0 is the original; or `none`",
}


def sheet_of(
    call: Invocation, earlier: ReadOptions | None = None, node: nodes.Node | None = None, keeps_weights: bool = False
) -> Sheet:
    """Of `node`, or else the first name. `earlier` holds the codes of `load`, to which the statement may add. One that
    `keeps_weights` has those of a kept table's rows."""
    node = node or call.names[0]
    try:
        sheet = _read(call, earlier or ReadOptions(), node, keeps_weights)
    except DecideError as error:
        error.remedy, error.span = _addressed(call, error.remedy), error.span or node.span
        raise
    stated: dict[str, Any] = {word: _column(call, sheet, word) for word in _WEIGHTS[:COPY] if word in call.options}
    sheet = replace(sheet, **stated)
    with located(call.options.get("weights", node).span):
        sheet.counts()
    sheet = replace(sheet, cluster=_grouping(call, sheet, "cluster"), readers=_grouping(call, sheet, "readers"))
    return _imputed(call, sheet) if "imputations" in call.statement.options else sheet


def _imputed(call: Invocation, sheet: Sheet) -> Sheet:
    stated = "imputations" in call.options
    found = None if stated else sheet.imputations or imputation_column(sheet.table)
    if not (name := _grouping(call, sheet, "imputations") if stated else found):
        return sheet
    if sheet.readers:
        raise DecideError("Readers and imputations cannot both be allowed for.", "Use the original data.", call.span)
    with located(call.options.get("imputations", call.names[0]).span):
        imputed = as_imputed(sheet, name)
    if len(imputed.table) < len(sheet.table):
        call.remark(f"The rows in which `{name}` is 0 are the original, and are left out.")
    return imputed


def _addressed(call: Invocation, remedy: str) -> str:
    """A reader's remedies name `load`, but an option goes on the statement that reads the file."""
    return remedy.replace("`load`", f"`{call.statement.verb}`")


def _grouping(call: Invocation, sheet: Sheet, word: str) -> str | None:
    if (node := call.options.get(word)) is None:
        return None
    if node.span.text == "none" or (name := _column(call, sheet, word)) is None:
        return ""
    known = sheet.table.columns[name].values[~sheet.table.columns[name].missing]
    if not len(known) or (known == known[0]).all():
        has = "one value" if len(known) else "no values"
        problem = f"`{name}` has {has}, so it cannot tell {word.removesuffix('s')}s apart."
        raise DecideError(problem, "Name the column that says whose row each is.", node.span)
    return name


def _read(call: Invocation, earlier: ReadOptions, node: nodes.Node, keeps_weights: bool) -> Sheet:
    options, written = _read_options(call, earlier), node.span.text
    may_be_table = written in call.state.variables or "(" in written or (written == "data" and call.state.data)
    if not (may_be_table and isinstance(kept := replace(call.scope, keeps_weights=keeps_weights).value(node), Result)):
        path = call.path_to_read(node)
        if (table := call.session.unwritten.get(path.absolute())) is not None:
            return Sheet(path.name, table, np.arange(2, len(table) + 2))
        return _sheet(call, path.name, read_table(path, options), options)
    if word := next((word for word in _ONLY_FOR_FILES if word in call.options), None):
        raise DecideError(f"`{word}` applies to files, not to a kept table.", "Leave it out.")
    if not len(kept.table):
        raise DecideError("This table has no rows.", "Load one that has.")
    name = f"`{written}`" if written in call.state.variables else "the table"
    table = unweighted(kept).table
    if options == ReadOptions():
        return _with_carried_weights(call, Sheet(name, table, np.arange(1, len(table) + 1)), kept.table)
    return _with_carried_weights(call, _sheet(call, name, retyped(table, name, options), options), kept.table)


def _with_carried_weights(call: Invocation, sheet: Sheet, kept: Table) -> Sheet:
    """Those that a kept table carries, unless the statement says otherwise. A column is added if none holds them."""
    carrying = {name: each for name, each in kept.columns.items() if isinstance(each, Weighted)}
    if not isinstance(rows := side_by_side(Vector.of(np.zeros(len(kept))), [*carrying.values()]), Weighted):
        return sheet
    named = [_column(call, sheet, word) for word in _WEIGHTS[:COPY]]
    for place, word in enumerate(_WEIGHTS):
        if word in call.options:
            continue
        refuse_clash(weights := rows.weights[:, place])
        wanted = as_weights(Vector.of(weights), word, place)
        by_hand = [name for name, each in carrying.items() if each.by_hand[place]]
        name = next((n for n in by_hand if np.array_equal(as_weights(carrying[n], n, place), wanted, True)), None)
        if (name and name in named) or ((wanted == 1).all() and (place == COPY or not name)):
            continue
        if name is None:
            name = word
            while sheet.table.find(name):
                name += "_kept"
            sheet = replace(sheet, table=sheet.table.with_columns({name: wanted}))
            call.remark(f"These rows keep their `{word}`, in the new column `{name}`.")
        found: dict[str, Any] = {word: name}
        sheet = replace(sheet, **found)
    return sheet


def _sheet(call: Invocation, name: str, loaded: Loaded, options: ReadOptions) -> Sheet:
    for word in _LISTS:
        for column_name, _ in (value for value in _listed(call, word) if isinstance(value, tuple)):
            with located(call.options[word].span):
                loaded.table.name_of(column_name)
    call.remarks += [_addressed(call, note) for note in loaded.notes]
    columns = {
        key: replace(column, doubt=(column.doubt[0], _addressed(call, column.doubt[1]))) if column.doubt else column
        for key, column in loaded.table.columns.items()
    }
    sheet = Sheet(name, Table(columns), loaded.row_numbers, missing_codes=options)
    unstated = "weights" in call.statement.options and not call.options.keys() & {"weights", "sampling"}
    return _with_stored_weight(call, sheet, loaded.weight) if loaded.weight and unstated else sheet


def _with_stored_weight(call: Invocation, sheet: Sheet, name: str) -> Sheet:
    """As in SPSS, a row with no weight above 0 is left out. Whole weights are counts, unless a row is one person."""
    weight = sheet.table.columns[name].floats()
    if not (used := weight > 0).any():
        raise DecideError(f"{sheet.name} is weighted by `{name}`, which is never above 0.", "Add `weights NA`.")
    sheet = sheet.take(used)
    others = sheet.table.without(name).columns.values()
    of_people = len(sheet.table) >= _FEWEST_PEOPLE and any(map(is_id, others))
    if (fractions := (weight[used] % 1).any()) or of_people:
        sheet, meaning, instead = replace(sheet, sampling=name), "sampling weights", "weights"
    else:
        sheet, meaning, instead = replace(sheet, weights=name), "counts of cases", "sampling"
    other_way = "" if fractions else f"`{instead} {as_code(name)}` or "
    left_out = "" if used.all() else f" Left out for having no weight: {counted((~used).sum(), 'row')}."
    taken = f"The file is weighted by `{name}`, taken as {meaning}"
    call.remark(f"{taken}; {other_way}`weights NA` changes that.{left_out}")
    return sheet


def _read_options(call: Invocation, earlier: ReadOptions) -> ReadOptions:
    options = call.options
    sheet: str | int | None = None
    if "sheet" in options:
        numbered = options["sheet"].span.text.isdigit()
        sheet = call.whole("sheet", 1, 1, 10_000) if numbered else call.text(options["sheet"], "A sheet's name")
    return ReadOptions(
        sheet=sheet,
        decimal=call.text(options["decimal"], "The decimal mark") if "decimal" in options else None,
        header=call.whole("header", 0, 0, 1_000_000) if "header" in options else None,
        encoding=_encoding(call, options["encoding"]) if "encoding" in options else None,
        dates=call.text(options["dates"], "The order of a date").lower() if "dates" in options else earlier.dates,
        **{word: getattr(earlier, word) + _listed(call, word) for word in _LISTS},
    )


def _encoding(call: Invocation, node: nodes.Node) -> str:
    name = call.text(node, "An encoding")
    try:
        return codecs.lookup(name).name.removesuffix("-sig")
    except (LookupError, ValueError):
        remedy = '"cp1251" is Cyrillic, "cp1250" Central European, "cp1253" Greek and "cp932" Japanese.'
        raise DecideError(f'There is no encoding called "{name}".', remedy, node.span) from None


def _listed(call: Invocation, option: str) -> Listed:
    """In `c("ND", score = 99)`, a value with a name is for that column alone."""
    if (node := call.options.get(option)) is None:
        return ()

    def texts(part: nodes.Node) -> list[str]:
        return list(filter(None, call.scope.vector(part).as_text()))

    if not (isinstance(node, nodes.Call) and node.function.name == "c"):
        return tuple(texts(node))
    everywhere = (text for argument in node.arguments for text in texts(argument))
    return (*everywhere, *((keyword.name, text) for keyword in node.keywords for text in texts(keyword.value)))


def _column(call: Invocation, sheet: Sheet, option: str) -> str | None:
    node = call.options.get(option)
    return None if node is None or node.span.text == "NA" else call.column(node, sheet.table)
