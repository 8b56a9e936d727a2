"""Functions that work on tables, print, or check."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from decidelang.core.errors import DecideError, located
from decidelang.core.result import Result
from decidelang.core.table import Table
from decidelang.core.vector import POSITIVE, Vector, cell_text
from decidelang.core.words import listing
from decidelang.language.coding import yes_no
from decidelang.language.expressions import UNCOUNTED, Scope
from decidelang.language.function import Function, function
from decidelang.language.functions.vectors import whole_number
from decidelang.language.operators import common_length, rows_picked
from decidelang.language.sweeps import Value
from decidelang.language.weights import unweighted
from decidelang.syntax import nodes
from decidelang.syntax.nodes import Node

EXAMPLE_TABLE = "t <- data.frame(x = 1:4, y = c(2, 4, 6, 9))\n"


def _part_of(scope: Scope, x: Node, part: Callable[[Table, Scope], Table]) -> Value:
    """Some of a table or vector. `part` also gets the scope in which a table's own columns come first."""
    value = replace(scope, keeps_weights=True).value(x)
    if isinstance(value, Result):
        table = part(value.table, replace(scope, table=value.table, by_row=True, weights=UNCOUNTED, keeps_weights=True))
        value = Result(table, notes=value.notes, quantities=value.quantities, level=value.level)
    else:
        value = part(Table({"": scope.settled(value)}), scope).columns[""]
    return value if scope.keeps_weights else unweighted(value)


def _about_table(name: str, find: Callable[[Table], object], doc: str) -> Function:
    declare = function(name, "syntax", f"{EXAMPLE_TABLE}{name}(t)", doc)
    return declare(lambda scope, x: Vector.of(find(scope.result(x).table)))


names = _about_table("names", lambda table: list(table.columns), "The names of a table's columns.")
colnames = _about_table("colnames", lambda table: list(table.columns), names.doc)
nrow = _about_table("nrow", len, "How many rows a table has.")
ncol = _about_table("ncol", lambda table: len(table.columns), "How many columns a table has.")
dim = _about_table("dim", lambda table: [len(table), len(table.columns)], "How many rows and columns a table has.")


@function("data.frame", "syntax", 'data.frame(test = c("A", "B"), sens = c(.9, .7))')
def data_frame(scope: Scope, **columns: Node) -> Result:
    """A table with the named columns. It can be printed, written, or used as data with `load`."""
    vectors = {name: scope.vector(node) for name, node in columns.items()}
    common_length(*vectors.values())
    return Result(Table(vectors))


@function("subset", "syntax", EXAMPLE_TABLE + "subset(t, y > 4)")
def subset(scope: Scope, x: Node, subset: Node | None = None, select: Node | None = None) -> Value:
    """The rows of a table at which a condition on its columns is TRUE; `select = c(a, b)` keeps only those columns."""

    def chosen(table: Table, of_rows: Scope) -> Table:
        if subset is not None:
            with located(subset.span):
                wanted_rows = Vector("logical", yes_no(of_rows.vector(subset), subset.span.text))
                table = table.take(rows_picked(wanted_rows, len(table)))
        wanted = select.arguments if isinstance(select, nodes.Call) else [select] if select else []
        return table.select(table.name_of(node.span.text.strip("`\"'")) for node in wanted) if select else table

    return _part_of(scope, x, chosen)


@function("head", "syntax", EXAMPLE_TABLE + "head(t, 2)")
def head(scope: Scope, x: Node, n: Node | None = None) -> Value:
    """The first `n` rows of a table or values of a vector; 6 unless stated. The loaded table is called `data`."""
    count = 6 if n is None else whole_number(scope.vector(n), "`n`")
    return _part_of(scope, x, lambda table, _: table.take(slice(count)))


@function("tail", "syntax", EXAMPLE_TABLE + "tail(t, 2)")
def tail(scope: Scope, x: Node, n: Node | None = None) -> Value:
    """The last `n` rows of a table or values of a vector; 6 unless stated."""
    count = 6 if n is None else whole_number(scope.vector(n), "`n`")
    return _part_of(scope, x, lambda table, _: table.take(slice(max(len(table) - count, 0), None)))


@function("scale", "syntax", "scale(c(2, 4, 9))")
def scale(scope: Scope, x: Node) -> Value:
    """Standard scores: less the mean, over the standard deviation. Both leave out missing values."""
    return scope.value(standardised(x))


def standardised(x: Node) -> Node:
    without_gaps = (nodes.Keyword(x.span, "na.rm", nodes.Literal(x.span, True)),)
    mean, sd = (nodes.Call(x.span, nodes.Name(x.span, name), (x,), without_gaps) for name in ("mean", "sd"))
    return nodes.Binary(x.span, "/", nodes.Binary(x.span, "-", x, mean), sd)


@function("details", "syntax", "simulate worlds tests 2\ncombine vote\nr <- compare ttb\nhead(details(r), 2)")
def details(scope: Scope, x: Node) -> Result:
    """A row for each simulated world behind a result."""
    result = scope.result(x)
    if result.details is None:
        raise DecideError("Only a result from simulated worlds has details.", "Run `simulate worlds` first.", x.span)
    return Result(result.details())


@function("print", "syntax", 'print("Done")')
def shown(scope: Scope, x: Node) -> Value:
    """Show a value or a kept table."""
    return scope.value(x)


@function("stopifnot", "syntax", "stopifnot(near(.1 + .2, .3), 2 > 1)")
def stopifnot(scope: Scope, *conditions: Node) -> Result:
    """Stop the script with an error unless every condition is TRUE."""
    for node in conditions:
        value = scope.vector(node)
        if value.kind != "logical":
            raise DecideError("This is not a condition.", "Give a comparison, such as `x > 0`.", node.span)
        if not len(value):
            remedy = "See whether its selection matches anything."
            raise DecideError("This check has no values to check.", remedy, node.span)
        if len(failed := np.flatnonzero(value.values != POSITIVE)):
            where = f" at position {failed[0] + 1:,} of {len(value):,}" if len(value) > 1 else ""
            raise DecideError(f"This check is not TRUE{where}.", _sides(scope, node, int(failed[0])), node.span)
    return Result(Table(), views=())


def _sides(scope: Scope, node: Node, position: int) -> str:
    sides: tuple[Node, ...] = ()
    if isinstance(node, nodes.Binary) and node.operator != "%in%":
        sides = (node.left, node.right)
    elif isinstance(node, nodes.Call) and node.function.name == "near":
        sides = node.arguments[:2]
    vectors = [(side.span.text, scope.vector(side)) for side in sides if not isinstance(side, nodes.Literal)]
    found = [f"`{text}` is {cell_text(each.cells()[position % len(each)])}" for text, each in vectors]
    return f"{listing(found)}." if found else "Print its parts to see why."
