"""The labels that stand in a session: those of its columns, and those given to tests, models and the outcome."""

from collections import Counter
from dataclasses import replace

from decidelang.core.labels import UNLABELLED, Label, Naming
from decidelang.core.notes import Note
from decidelang.core.result import Result
from decidelang.core.vector import Vector, cell_text
from decidelang.data.dataset import DataTest
from decidelang.language.sweeps import Value
from decidelang.session.state import State
from decidelang.syntax.nodes import Name


def for_readers(value: Value, state: State) -> Result:
    """A value as it is shown now: in the session's labels, and to its number of digits."""
    return _in_labels(state.scope().as_result(value), naming_of(state), state.settings.digits)


def _in_labels(result: Result, naming: Naming, digits: int) -> Result:
    """Its verdict and notes. Tables, which programs read, and hints and code, for the author, keep their names."""
    sentence = naming.sentence

    def note(one: Note) -> Note:
        kept = one.code or one.kind == "hint"
        return one if kept else one._replace(text=sentence(one.text), caption=sentence(one.caption))

    groups = {name: _in_labels(group, naming, digits) for name, group in result.groups.items()}
    said = replace(result, verdict=[*map(sentence, result.verdict)], notes=[*map(note, result.notes)])
    on_paper = {sentence(screen): sentence(paper) for screen, paper in result.on_paper.items()}
    return replace(said, on_paper=on_paper, groups=groups, naming=naming, digits=digits)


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
