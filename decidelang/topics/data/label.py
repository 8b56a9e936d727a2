"""`label`: what readers call a column, test, formula or the outcome."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from decidelang.core.errors import DecideError, located, unknown
from decidelang.core.labels import OUTCOME, UNLABELLED, Label
from decidelang.core.vector import Vector, folded
from decidelang.core.words import as_code, counted
from decidelang.data.dataset import Sheet
from decidelang.language.coding import numbers, try_yes_no
from decidelang.session.invocation import Invocation, statement
from decidelang.syntax.nodes import Call, Name, Node

_LONGEST = 200
_VALUES = "Write them as `values c(female = 0, male = 1)`, with backticks round a word that has spaces."


@statement(
    syntax='label NAME ["TEXT"] [unit "UNIT"] [range c(LOW, HIGH)] [values c(WORD = CODE, ...)]',
    example='load "data/clinic.csv"\noutcome ill\nlabel marker "Serum marker" unit "ng/mL"\n'
    'label outcome "pneumonia"\nroc marker',
    options={
        "unit": "what a column is measured in",
        "range": "the least and the most that a real value can be; a calculator refuses any other",
        "values": "the words for a column's codes",
    },
    first="value",
    rest="value",
)
def run_label(call: Invocation) -> None:
    """Say what readers should call a column, a test, a formula or the `outcome`.

    Sentences, reports, pictures and calculators then use the label. Scripts, and the tables that programs read, keep
    the name. Labels in SPSS, Stata, SAS and R files apply by themselves.

    A column keeps its label when it is copied, joined or reshaped. No figure changes, unless `values` says which codes
    are yes and no.
    """
    node, *texts = call.names
    name, state, table = call.name(node), call.state, call.state.table
    if len(texts) > 1 or not (texts or call.options):
        raise DecideError("`label` takes one name and its label in quotes.", call.statement.usage)
    said: dict[str, Any] = {"text": _text(call, texts[0], "A label")} if texts else {}
    if node.span.text == "outcome":
        call.update(labels={**state.labels, OUTCOME: Label(said["text"])} if said else state.labels)
        if not call.options:
            return
        truth = state.data and state.data.outcome and state.data.outcome.node
        name, said = truth.name if isinstance(truth, Name) else name, {}
    said |= {"unit": _text(call, call.options["unit"], "A unit")} if "unit" in call.options else {}
    declared = [*state.tests, *state.models, *call.session.rules]
    if column := name if name in table else name not in declared and table.find(name):
        return _label_column(call, column, said)
    if name not in (*declared, "outcome"):
        known = [*table.columns, *state.tests, *state.models, "outcome"]
        raise unknown("column, test or formula", name, known, node.span, "Load or declare it first.")
    if of_columns := [word for word in call.options if word != "unit" or name not in declared]:
        raise DecideError(f"Only a column has `{of_columns[0]}`.", "Label the column that this is made from.")
    call.update(labels={**state.labels, name: state.labels.get(name, UNLABELLED)._replace(**said)})


def _text(call: Invocation, node: Node, what: str) -> str:
    text = " ".join(call.text(node, what).split())
    if len(text) > _LONGEST:
        raise DecideError(f"{what} has a limit of {_LONGEST} letters.", "Shorten it.", node.span)
    return text


def _label_column(call: Invocation, name: str, said: dict[str, Any]) -> None:
    data = call.state.dataset()
    column = data.fitting.table.columns[name]
    for word, read in (("range", _range), ("values", _values)):
        if word in call.options:
            with located(call.options[word].span):
                said[word] = read(call, name, column)

    def labelled(sheet: Sheet) -> Sheet:
        if (own := sheet.table.find(name)) is None:
            return sheet
        one = replace(sheet.table.columns[own], label=column.label._replace(**said))
        if one.kind == column.kind == "number" and (words := said.get("values")):
            one = _with_meanings(one, words)
        return replace(sheet, table=sheet.table.with_columns({own: one}))

    others = {other: each for other, each in call.state.labels.items() if other != name}
    call.update(data=data.with_sheets([*map(labelled, data.sheets)]), labels=others)


def _with_meanings(column: Vector, words: dict[str, str]) -> Vector:
    """The words count as a file's value labels do, if they replace some or say otherwise which code is yes."""
    worded = replace(column, labels={float(code): word for code, word in words.items()})
    before, after = try_yes_no(column), try_yes_no(worded)
    same = before is after or (before is not None and after is not None and (before == after).all())
    return column if same and not column.labels else worded


def _range(call: Invocation, name: str, column: Vector) -> tuple[float, float]:
    ends = numbers(call.scope.vector(call.options["range"])).tolist()
    if len(ends) != 2 or not ends[0] < ends[1]:
        raise DecideError("A range is two numbers, the lower first.", "Write it as `range c(20, 1000)`.")
    limited = column.scale is not None and column.scale.name == "limited"
    if column.kind != "number" and not limited:
        raise DecideError(f"`{name}` does not hold numbers, so it has no range.", "Leave out `range`.")
    values = column.by_level(column.scale.points) if column.scale else column.values
    if outside := np.count_nonzero(np.isfinite(values) & ((values < ends[0]) | (values > ends[1]))):
        code = as_code(name)
        limits = " | ".join(f"{code} {side} {end:g}" for side, end in zip("<>", ends) if math.isfinite(end))
        text = f"{name} is outside that range in {counted(outside, 'row')}, which are still used."
        call.warn("outside_range", f"{text} To make them gaps: derive {code} = ifelse({limits}, NA, {code})")
    return ends[0], ends[1]


def _values(call: Invocation, name: str, column: Vector) -> dict[str, str]:
    """The word for each code, as the column spells it."""
    node, words = call.options["values"], dict[str, str]()
    if not isinstance(node, Call) or node.function.name != "c" or node.arguments or not node.keywords:
        raise DecideError("Each of the `values` needs a word and a code.", _VALUES)
    spelt = {folded(text): text for text in (column.levels if column.kind == "text" else ("TRUE", "FALSE"))}
    for pair in node.keywords:
        code = call.scope.vector(pair.value)
        if len(code) != 1 or code.missing[0] or (column.kind == "number" and code.kind != "number"):
            raise DecideError(f"`{pair.value.span.text}` is not one of the codes of `{name}`.", _VALUES, pair.span)
        text = str(code.as_text()[0])
        if column.kind != "number" and text not in column.levels and folded(text) not in spelt:
            raise unknown(f"value of `{name}`", text, spelt.values(), pair.span)
        text = text if column.kind == "number" or text in column.levels else spelt[folded(text)]
        if words.setdefault(text, pair.name) != pair.name:
            raise DecideError(f"The code {text} has two words.", "Give each code one.", pair.span)
    return words
