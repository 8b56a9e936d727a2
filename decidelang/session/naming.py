"""The labels that stand in a session: those of its columns, and those given to tests, models and the outcome."""

from collections import Counter
from dataclasses import replace

from decidelang.core.labels import UNLABELLED, Label, Naming
from decidelang.core.result import Result
from decidelang.core.vector import Vector, cell_text
from decidelang.data.dataset import DataTest
from decidelang.language.sweeps import Value
from decidelang.render.wording import in_labels
from decidelang.session.state import State
from decidelang.syntax.nodes import Name


def for_readers(value: Value, state: State) -> Result:
    """A value as it is shown now: in the session's labels, and to its number of digits."""
    return replace(in_labels(state.scope().as_result(value), naming_of(state)), digits=state.settings.digits)


def naming_of(state: State) -> Naming:
    """Columns that share a label keep their names beside it. A test that is just a column takes the column's."""
    columns = state.table.columns
    labels = {name: _of_column(each) for name, each in columns.items() if each.labels or each.label != UNLABELLED}
    uses = Counter(label.text for label in labels.values())
    for name, label in labels.items():
        if label.text and uses[label.text] > 1:
            labels[name] = label._replace(text=f"{label.text} [{name}]")
    for name, test in state.tests.items():
        if isinstance(test, DataTest) and isinstance(node := test.expression.node, Name) and node.name in labels:
            labels.setdefault(name, labels[node.name])
    own = frozenset({*columns, *state.tests})
    return Naming({**labels, **state.labels}, own | {*state.models, *state.axes}, own)


def _of_column(column: Vector) -> Label:
    codes = {cell_text(code): word for code, word in column.labels.items()}
    return column.label._replace(values=codes) if codes else column.label
