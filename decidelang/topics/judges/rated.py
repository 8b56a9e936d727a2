"""The ratings that `agree` is asked about: of tests, of columns, or of a panel, and the scale that they are on."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from decidelang.core.errors import DecideError, unknown
from decidelang.core.notes import Note, assumption, warning
from decidelang.core.table import Table
from decidelang.core.vector import MISSING, POSITIVE, Array, Vector, cell_text
from decidelang.core.words import code_listing, counted, listing
from decidelang.data.clusters import cluster_columns
from decidelang.data.dataset import DataTest, Judging, Sheet
from decidelang.engine.plan import Plan
from decidelang.language.coding import try_yes_no
from decidelang.language.sweeps import Points
from decidelang.session.invocation import Invocation
from decidelang.sources.reading import sampling_weights, test_values
from decidelang.stats.rows import distinct_rows
from decidelang.topics.judges.layout import Layout, declared_layout, places_among

_WHOSE = (
    "With a column a rater, name them: `agree Ann Bo Cy`. With a row a rating, first write `judges rating by rater of"
    " case`. With a row a rater, start with `pivot_longer`."
)
_ROW_A_RATER = (
    "Each column is taken as a rater, and each row as a case. If the rows are the raters, these figures are wrong: use"
    " `pivot_longer`, then `judges`."
)


class Rated:
    """The ratings that `entries` marks. `judge`, `case` and `values` have an entry for each, with the judges and cases
    numbered from 0. So many `cases` have two judges or more."""

    def __init__(self, call: Invocation, layout: Layout, entries: Array, noun: str, notes: Sequence[Note]) -> None:
        judge, case = (codes[entries] for codes in layout.entries)
        present, used = np.flatnonzero(np.bincount(judge)), np.flatnonzero(np.bincount(case))
        self.judge, self.case = places_among(present, judge), places_among(used, case)
        self.names, self.noun = [cell_text(cell) for cell in layout.judges.values.take(present).cells()], noun
        self.values, data = _answers(layout).take(entries), call.state.dataset()
        if len(present) < 2:
            who = f"only {self.names[0]} has" if self.names else "none has"
            remedy = "Name two. To set a judge against that judge's own repeats: `judges rating by occasion of case`."
            raise DecideError(f"Agreement takes two {noun}s or more, and {who} ratings.", remedy)
        self.plan = _plan(data.fitting, used, layout.clusters(data, used))
        raters = np.bincount(self.case[distinct_rows([(self.judge, len(present)), (self.case, len(used))])[0]])
        self.cases = float(self.plan.counts @ (raters > 1))
        if self.cases < 2:
            problem = f"{'Only one' if self.cases else 'No'} case was rated by two {noun}s, so they cannot be compared."
            remedy = "Agreement needs cases in common; check that a case has the same id for everyone."
            raise DecideError(problem, remedy)

        shape = f"{counted(len(present), noun)} and {counted(self.plan.counts.sum(), 'case')}"
        if raters.min() < len(present):
            shape += f", each with {listing(dict.fromkeys([raters.min(), raters.max()]), 'to')} of them"
            shape += f"; {self.cases:,.0f} have two or more" if raters.min() < 2 else ""
        if repeats := len(case) - raters.sum():
            shape += f"; {counted(repeats, 'rating')} of a case that the judge had already rated"
        self.notes = [assumption("panel", f"{shape}."), *notes]
        if self.plan.clusters:
            columns = code_listing(cluster_columns(data, data.fitting))
            text = f"Intervals go by the {counted(self.plan.clusters, 'cluster')} of cases with the same {columns}."
            self.notes.append(assumption("clusters", text))


def _plan(sheet: Sheet, used: Array, cluster: Array | None) -> Plan:
    """Only where the cases are rows can they have counts or sampling weights."""
    rows = replace(sheet, keep=np.isin(np.arange(len(sheet.table)), used))
    counts = np.ones(len(used)) if (stated := rows.counts()) is None else stated
    shared = cluster is not None and np.bincount(cluster, counts).max() > 1
    return Plan.of(counts, sampling_weights(rows, np.full(len(used), POSITIVE)), cluster if shared else None)


def tests_asked(call: Invocation) -> dict[str, DataTest] | None:
    """The tests among the names or, with no names and no panel, every test. None if the panel is asked about."""
    state, names = call.state, call.distinct_names(call.names, "a test or a column")
    if state.data is None and not state.tests:
        return None
    known = [name for name in names if name in state.tests or state.table.find(name)]
    if state.data and state.data.judging.ratings and not known:
        return None
    if not names and not state.tests:
        raise DecideError("`agree` needs to know whose ratings.", _WHOSE)
    tests = {}
    for name in names or state.tests:
        if isinstance(test := state.tests.get(name), DataTest):
            tests[name] = test
        elif test is not None or state.data is None:
            state.test(name)
            raise DecideError(
                f"`{name}` is declared by its figures, and `agree` needs each case's results.",
                "Load them, or load a row for each pair of results with `weights` for the counts.",
            )
    return tests


def of_panel(call: Invocation, codes: bool) -> Rated:
    """Of every judge, or of those who are named."""
    layout = declared_layout(call).as_chosen(codes)
    entries, notes = layout.usable()
    if call.names:
        judge = layout.entries[0]
        judges = {layout.judges.name(code): code for code in np.unique(judge[judge != MISSING])}
        for node in call.names:
            if (name := call.name(node)) not in judges:
                raise unknown("judge or column", name, [*judges, *layout.sheet.table.columns], node.span)
        entries &= np.isin(judge, [judges[call.name(node)] for node in call.names])
    return Rated(call, layout, entries, "judge", notes)


def of_columns(call: Invocation, tests: Mapping[str, DataTest], at: Points, codes: bool) -> Rated:
    sheet, names = call.state.dataset().fitting, [call.name(node) for node in call.names] or list(tests)
    named = ((name, node) for name, node in zip(names, call.names) if name not in tests)
    whole, columns = sheet.all_kept(), {name: sheet.table.column(call.column(node)) for name, node in named}
    for name, test in tests.items():
        columns[name] = whole.values(test.expression, at) if test.learns_cut else test_values(name, test, whole, at)
    plain = replace(sheet, table=Table(columns), weights=None, sampling=None)
    layout = Layout(plain, Judging(tuple(names))).as_chosen(codes)
    entries, notes = ~layout.answers.missing, []
    if (counts := sheet.counts()) is not None:
        entries &= np.tile(counts > 0, len(names))
    if uncut := [name for name, test in tests.items() if test.learns_cut]:
        notes.append(assumption("uncut", f"Taken as measured, not at a learned cut-off: {listing(uncut)}."))
    if not tests and len(names) > sheet.chosen.sum():
        notes.append(warning("more_raters_than_cases", _ROW_A_RATER))
    return Rated(call, layout, entries, "test" if len(tests) == len(names) else "rater", notes)


def _answers(layout: Layout) -> Vector:
    """With any value labels. One rater's yes and no cannot be set against another's numbers or grades."""
    columns = layout.rated
    plain = [name for name, column in columns.items() if column.kind == "logical" and not column.missing.all()]
    if plain and (other := [name for name, column in columns.items() if try_yes_no(column) is None]):
        remedy = "Make both yes or no, with `test` or `derive`."
        raise DecideError(f"`{plain[0]}` is yes or no, but `{other[0]}` is not.", remedy)
    labels = next(iter(columns.values())).labels
    return replace(layout.answers, labels=labels) if layout.answers.kind == "number" else layout.answers
