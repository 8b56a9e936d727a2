"""The ratings that `agree` is asked about: of tests, of columns, or of a panel, and the scale that they are on."""

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from decidelang.core.errors import DecideError, unknown
from decidelang.core.notes import Note, assumption, warning
from decidelang.core.table import Table
from decidelang.core.vector import MISSING, POSITIVE, Array, Vector
from decidelang.core.words import counted, listing
from decidelang.data.clusters import cluster_columns, clusters_of
from decidelang.data.dataset import DataTest, Judging
from decidelang.engine.plan import Plan
from decidelang.language.coding import try_yes_no
from decidelang.language.sweeps import Points
from decidelang.session.invocation import Invocation
from decidelang.sources.reading import sampling_weights, test_values
from decidelang.stats.rows import distinct_rows
from decidelang.topics.judges.layout import Layout, ids_of
from decidelang.topics.judges.named_ratings import declared_layout, named_ratings, places_among

_WHOSE = (
    "With a column a rater, name them: `agree Ann Bo Cy`. With a row a rating, first write `judges rating by rater of"
    " case`. With a row a rater, start with `pivot_longer`."
)
_ROW_A_RATER = (
    "Each column is taken as a rater, and each row as a case. If the rows are the raters, these figures are wrong: use"
    " `pivot_longer`, then `judges`."
)


class Rated(NamedTuple):
    """`judge`, `case` and `values` have an entry a rating. So many `cases` have two judges or more."""

    names: list[str]
    noun: str
    judge: Array
    case: Array
    values: Vector
    plan: Plan
    cases: float
    notes: list[Note]


def tests_asked(call: Invocation) -> dict[str, DataTest] | None:
    """The tests among the names or, with no names and no panel, every test. None if the panel is asked about."""
    state, names = call.state, call.distinct_names(call.names, "a test or a column")
    if state.data is None and not state.tests:
        return None
    known = [name for name in names if name in state.tests or (state.data and state.data.fitting.table.find(name))]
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
    ratings = named_ratings(layout)
    chosen = np.full(len(ratings.judges), not call.names)
    for node in call.names:
        if (name := call.name(node)) not in ratings.judges:
            raise unknown("judge or column", name, [*ratings.judges, *layout.sheet.table.columns], node.span)
        chosen[ratings.judges.index(name)] = True
    values, plan = _answers(layout).take(ratings.entries), Plan.of(np.ones(len(ratings.used)))
    rated = Rated(ratings.judges, "judge", ratings.judge, ratings.case, values, plan, 0, ratings.notes)
    return _among(call, rated, chosen[ratings.judge], ratings.clusters(call.state))


def of_columns(call: Invocation, tests: Mapping[str, DataTest], at: Points, codes: bool) -> Rated:
    sheet, names = call.state.dataset().fitting, [call.name(node) for node in call.names] or list(tests)
    named = ((name, node) for name, node in zip(names, call.names) if name not in tests)
    whole, columns = sheet.all_kept(), {name: sheet.table.column(call.column(node)) for name, node in named}
    for name, test in tests.items():
        columns[name] = whole.values(test.expression, at) if test.learns_cut else test_values(name, test, whole, at)
    plain = replace(sheet, table=Table(columns), weights=None, sampling=None)
    layout = Layout(plain, Judging(tuple(names))).as_chosen(codes)
    (judge, case), rows = layout.entries, len(layout.entries[0]) // len(names)
    counts, clusters = sheet.counts(), clusters_of(call.state.dataset(), sheet)
    counts, case = np.ones(rows) if counts is None else counts, np.arange(len(case)) % rows
    given = ~layout.answers.missing & (counts[case] > 0)
    mass = sampling_weights(sheet, np.where(np.bincount(case, given) > 0, POSITIVE, MISSING))
    notes = []
    if uncut := [name for name, test in tests.items() if test.learns_cut]:
        notes.append(assumption("uncut", f"Taken as measured, not at a learned cut-off: {listing(uncut)}."))
    if not tests and len(names) > rows:
        notes.append(warning("more_raters_than_cases", _ROW_A_RATER))
    noun = "test" if len(tests) == len(names) else "rater"
    cluster = None if clusters is None else np.where(clusters.missing, np.nan, ids_of(clusters).codes)
    rated = Rated(names, noun, judge, case, _answers(layout), Plan.of(counts, mass), 0, notes)
    return _among(call, rated, given, cluster)


def _answers(layout: Layout) -> Vector:
    """With any value labels. One rater's yes and no cannot be set against another's numbers or grades."""
    columns = layout.rated
    plain = [name for name, column in columns.items() if column.kind == "logical" and not column.missing.all()]
    if plain and (other := [name for name, column in columns.items() if try_yes_no(column) is None]):
        remedy = "Make both yes or no, with `test` or `derive`."
        raise DecideError(f"`{plain[0]}` is yes or no, but `{other[0]}` is not.", remedy)
    labels = next(iter(columns.values())).labels
    return replace(layout.answers, labels=labels) if layout.answers.kind == "number" else layout.answers


def _among(call: Invocation, rated: Rated, entries: Array, cluster: Array | None) -> Rated:
    """The ratings marked, with their judges and cases numbered anew, and the plan of any `cluster` that cases have."""
    present, used = (np.flatnonzero(np.bincount(codes[entries])) for codes in (rated.judge, rated.case))
    judge, case = places_among(present, rated.judge[entries]), places_among(used, rated.case[entries])
    names, noun, counts = [rated.names[at] for at in present], rated.noun, rated.plan.counts[used]
    if len(names) < 2:
        who = f"only {names[0]} has" if names else "none has"
        remedy = "Name two. To set a judge against that judge's own repeats: `judges rating by occasion of case`."
        raise DecideError(f"Agreement takes two {noun}s or more, and {who} ratings.", remedy)
    raters = np.bincount(case[distinct_rows([(judge, len(names)), (case, len(used))])[0]])
    if (cases := float(counts @ (raters > 1))) < 2:
        problem = f"{'Only one' if cases else 'No'} case was rated by two {noun}s, so they cannot be compared."
        raise DecideError(problem, "Agreement needs cases in common; check that a case has the same id for everyone.")
    shape = f"{counted(len(names), noun)} and {counted(counts.sum(), 'case')}"
    if raters.min() < len(names):
        shape += f", each with {listing(dict.fromkeys([raters.min(), raters.max()]), 'to')} of them"
        shape += f"; {cases:,.0f} have two or more" if raters.min() < 2 else ""
    if repeats := len(case) - raters.sum():
        shape += f"; {counted(repeats, 'rating')} of a case that the judge had already rated"
    notes, data = [assumption("panel", f"{shape}."), *rated.notes], call.state.dataset()
    if cluster is not None:
        alone = -1 - np.arange(len(used))
        cluster = np.unique(np.where(np.isnan(cluster[used]), alone, cluster[used]), return_inverse=True)[1]
        cluster = None if cluster.max() == len(used) - 1 and counts.max() == 1 else cluster
    if cluster is not None:
        columns = listing(f"`{name}`" for name in cluster_columns(data, data.fitting))
        text = f"Intervals go by the {counted(cluster.max() + 1, 'cluster')} of cases with the same {columns}."
        notes.append(assumption("clusters", text))
    plan = Plan.of(counts, rated.plan.case_weight[used] if rated.plan.is_weighted else None, cluster)
    return Rated(names, noun, judge, case, rated.values.take(entries), plan, cases, notes)
