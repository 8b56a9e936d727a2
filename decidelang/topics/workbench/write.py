from collections.abc import Callable

from decidelang.core.errors import DecideError, located
from decidelang.core.result import Result
from decidelang.core.table import Table
from decidelang.core.vector import Vector
from decidelang.core.words import counted
from decidelang.files.saving import refuse_overwriting, save_file
from decidelang.files.writing import table_bytes, table_ending
from decidelang.language.coding import labelled, try_yes_no
from decidelang.session.invocation import Invocation, statement
from decidelang.session.naming import for_readers
from decidelang.syntax.nodes import Name, Node


@statement(
    syntax='write [TABLE] "FILE"\nwrite NAME "calculator.html"',
    example='base_rate .1\ntest A B C sens .7 spec .7\nr <- combine vote\nwrite r "vote.csv"',
    first="value",
    rest="file",
)
def run_write(call: Invocation) -> None:
    """Save a table, or else the last result, as a CSV, TSV, Excel, JSON or Word file.

    The name's ending picks the kind. With .csv, .tsv, .xlsx or .json every column is written, at full precision; .docx
    gives the table as a journal prints it. A file that this session has read is never replaced. Of any other of that
    name a copy is kept, ending in .bak.

    The name of a formula, combination or design, with .html, makes a calculator: one offline page that takes the next
    patient's results. It holds no row of the data. Its limits are 60 entries and 4,096 patterns of results.
    """
    *subject, target = call.names
    if _is_table(call, target):
        remedy = f'Put the file name last, as in `write {target.span.text} "table.csv"`.'
        raise DecideError("`write` needs a file name after the table.", remedy, target.span)
    path = call.path(target)
    if path.suffix.lower() in (".html", ".htm"):
        from decidelang.topics.bedside.calculator.page import calculator

        name, html = calculator(call)
        return save(call, target, html.encode, f"Wrote a calculator for {name} to {path.name}.", remade=True)
    if len(subject) > 1:
        raise DecideError("`write` takes one table and one file name.", call.statement.usage, call.names[2].span)
    result = _result(call, subject[0] if subject else None)
    with located(target.span):
        ending = table_ending(path, also=(".docx",))
        if ending == ".docx":
            from decidelang.render.report import one_table
            from decidelang.render.word import word

            parts = one_table(result)
            return save(call, target, lambda: word(parts), f"Wrote the table to {path.name}.", remade=True)
    table = Table({name: _as_meant(vector) for name, vector in result.table.columns.items()})
    save(call, target, lambda: table_bytes(table, ending), f"Wrote {counted(len(table), 'row')} to {path.name}.")
    if call.session.dry_run:
        call.session.unwritten[path.absolute()] = result.table


def save(call: Invocation, target: Node, content: Callable[[], bytes], done: str, **kind: bool) -> None:
    """Write the file that `target` names, as `save_file` does one of this `kind`, and remark that it is `done`."""
    path = call.path(target)
    with located(target.span):
        refuse_overwriting(path, call.session.files_read)
        if not call.session.dry_run:
            call.remarks[:0] = [done, *save_file(path, content(), **kind)]


def _is_table(call: Invocation, node: Node) -> bool:
    return isinstance(node, Name) and (node.name == "data" or isinstance(call.state.variables.get(node.name), Result))


def _result(call: Invocation, node: Node | None) -> Result:
    if isinstance(node, Name) and node.name in call.state.models and node.name not in call.state.variables:
        remedy = f'Keep its result first, as in `r <- evaluate {node.span.text}`, and then `write r "..."`.'
        raise DecideError(f"`{node.name}` is a model, not a table.", remedy, node.span)
    value = call.scope.value(node) if node else call.state.last
    if value is None or not (result := for_readers(value, call.state)).table.columns:
        remedy = 'Ask a question first, such as `compare`, or name a table: `write data "cases.csv"`.'
        raise DecideError("There is no result to write.", remedy)
    return result


def _as_meant(vector: Vector) -> Vector:
    """Codes labelled yes and no are written as those words, as without its labels 0 = yes would read as no."""
    words = labelled(vector)
    return words if vector.labels and try_yes_no(words) is not None else vector
