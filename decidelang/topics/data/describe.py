"""`describe`: a paper's first table."""

import math
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from decidelang.core.errors import DecideError, located
from decidelang.core.labels import Naming, capitalised
from decidelang.core.notes import Method, assumption
from decidelang.core.quantities import Quantity
from decidelang.core.result import Result, View
from decidelang.core.table import Table
from decidelang.core.vector import NEGATIVE, POSITIVE, Array, Vector
from decidelang.core.words import hundredths, listing
from decidelang.data.clusters import cluster_columns, clusters_of, names_people
from decidelang.language.coding import comparable_text, labelled, numbers, try_yes_no, without_no_results
from decidelang.language.grouping import crossed, ranks
from decidelang.language.weights import Sample
from decidelang.session.invocation import Invocation, statement
from decidelang.session.naming import naming_of
from decidelang.sources.evidence import outcome_name
from decidelang.stats.least_squares import defined_mean
from decidelang.syntax.nodes import Call, Group, Node, names_in

MAX_LEVELS, _MOST_UNASKED = 100, 12
_FIGURES = ("column", "level", "n", "missing", "mean", "sd", "median", "q1", "q3", "count", "share")
_METHOD = Method(
    "Participants",
    "Measurements are given as mean (SD) and as median (first to third quartile), and categories as number (%) of"
    " those with a value.",
)
Row = dict[str, Any]


class Described(NamedTuple):
    """One group of `by`: its value, how many people it has, its figures, and words for its side of the outcome."""

    value: str
    size: float
    table: Table
    side: str


@statement(
    syntax="describe [COLUMNS]",
    example='load "data/clinic.csv"\ndescribe marker sex rapid by ill',
    rest="column",
    query=True,
)
def run_describe(call: Invocation) -> Result:
    """Describe the people in a study, as a paper's first table does. With `by`, each group has a column.

    Numbers get their mean, standard deviation, median and quartiles; categories their counts and shares. Codes are
    categories if they are 0 and 1, have words from `label`, or are written `factor(x)`. There are no p values.

    Where a person has several rows, what is the same in all of them counts once. Under `sampling`, all but the counts
    are weighted. With `imputations`, each figure is its mean over the copies.
    """
    data = call.state.dataset()
    sheet = data.fitting
    columns = dict(_named(call, node) for node in call.names) or _every_column(call)
    clusters = clusters_of(data, sheet.all_kept())
    people = np.arange(len(sheet.table)) if clusters is None else ranks(clusters)
    people = np.where(people < 0, people.max() + np.cumsum(people < 0), people)  # With no cluster, a row is a person.
    copy, copies = _copies(call)
    people = crossed([people, copy])[0] if sheet.imputations else people
    counts, sampling = sheet.all_kept().counts(), np.ones(len(people))
    counts = np.ones(len(people)) if counts is None else counts
    if sheet.sampling:
        sampling = np.nan_to_num(numbers(sheet.table.column(sheet.sampling))).clip(0)
    chosen, asked = np.flatnonzero(sheet.chosen & (counts > 0)), call.state.subset.met(sheet) == POSITIVE
    once = chosen if clusters is None else chosen[np.unique(people[chosen], return_index=True)[1]]
    rows, by_row = [], []
    for name, column in columns.items():
        varies = clusters is not None and len(crossed([people, ranks(column) + 1])[1]) > people.max() + 1
        by_row += [name] if varies else []
        at = chosen if varies else once
        if _is_measured(column):
            parts = (at[copy[at] == number] for number in copies)
            each = [_measurement(column.take(part), counts[part], sampling[part]) for part in parts]
            found = [{figure: float(defined_mean(np.array([one[figure] for one in each]))) for figure in each[0]}]
        else:
            found = _levels(column, asked, at, counts[at] / len(copies), sampling[at])
        rows += [dict.fromkeys(_FIGURES, math.nan) | {"column": name} | row for row in found]
    if sheet.imputations:
        call.note(assumption("described_imputed", "Each figure is its mean over the imputed copies."))
    if clusters is not None and (len(once) < len(chosen) or not sheet.imputations):
        rest = f", but each of their rows counts for {listing(by_row)}" if by_row else ""
        call.note(assumption("described_once", f"A person with several rows counts once{rest}."))
    if sheet.sampling:
        call.note(assumption("described_weighted", "Counts are as sampled; all other figures are weighted."))
    group = Described(call.group, counts[once].sum() / len(copies), Table.from_rows(rows), _side(call))
    call.compare_groups(partial(_printed, call), group)
    result = Result(group.table, methods=[_METHOD])
    return result if call.questions > 1 else _printed(call, result, {"": group})


def _copies(call: Invocation) -> tuple[Array, Array]:
    """Each row's imputed copy; and those to average over, which are all unless the question chooses among them."""
    data = call.state.dataset()
    sheet = data.fitting
    copy = ranks(sheet.table.columns[sheet.imputations]) if sheet.imputations else np.zeros(len(sheet.table), np.int8)
    chooses = sheet.imputations in data.columns_behind(*call.state.subset.expressions)
    return copy, np.unique(copy[sheet.chosen]) if chooses else np.arange(copy.max() + 1)


def _side(call: Invocation) -> str:
    """Words for a group of `by` that is one side of the outcome."""
    data = call.state.dataset()
    outcome, by = data.outcome, [each for _, each in call.state.subset.by]
    if outcome is None or data.follow_up or outcome.axes or len(by) != 1:
        return ""
    if {each.name for each in names_in(by[0].node)} != {each.name for each in names_in(outcome.node)}:
        return ""
    codes = try_yes_no(data.fitting.all_rows(outcome))
    seen = set() if codes is None else set(codes[data.fitting.chosen].tolist())
    word = "with" if seen == {POSITIVE} else "without" if seen == {NEGATIVE} else ""
    return word and f"{word} {outcome_name(call.state)}"


def _named(call: Invocation, node: Node) -> tuple[str, Vector]:
    sheet = call.state.dataset().fitting
    if isinstance(node, Call | Group):
        expression = call.state.bracketed(node)
        name, column = expression.text, sheet.all_rows(expression)
        if isinstance(node, Call) and node.function.name == "factor" and node.arguments:
            name = call.scope.column_named(node.arguments[0]) or name
    else:
        column = sheet.table.columns[name := call.column(node)]
    with located(node.span):
        column.refuse_doubt()
        if column.is_date:
            raise DecideError(f"`{name}` holds dates.", "Derive a length of time, such as an age.")
        if not _is_measured(column) and _count(column) > MAX_LEVELS:
            raise DecideError(f"`{name}` has more values than the limit of {MAX_LEVELS}.", "Group them with `derive`.")
    return name, column


def _every_column(call: Invocation) -> dict[str, Vector]:
    data = call.state.dataset()
    sheet = data.fitting
    design = {sheet.weights, sheet.sampling, sheet.imputations, *cluster_columns(data, sheet)}
    design |= dict(call.state.subset.by).keys()
    columns = {name: each for name, each in sheet.table.columns.items() if name not in design}
    left_out = [name for name, each in columns.items() if not _is_characteristic(name, each)]
    if len(left_out) == len(columns):
        raise DecideError("There is no column to describe.", "Name the ones that you want.")
    if left_out:
        call.warn("not_described", f"Not described, being ids, dates, free text or in doubt: {listing(left_out)}.")
    return {name: each for name, each in columns.items() if name not in left_out}


def _is_characteristic(name: str, column: Vector) -> bool:
    if column.doubt or column.is_date or (not _is_measured(column) and _count(column) > _MOST_UNASKED):
        return False
    return not (names_people(name) and _count(column) == len(column))


def _count(column: Vector) -> int:
    """Of its distinct values."""
    return int(ranks(Vector.of(column.floats())).max()) + 1


def _is_measured(column: Vector) -> bool:
    if column.kind != "number":
        return column.scale is not None and column.scale.name == "limited"
    return bool(column.missing.all()) or (try_yes_no(column) is None and not column.has_named_codes)


def _levels(column: Vector, asked: Array, at: Array, counts: Array, sampling: Array) -> list[Row]:
    """Of the rows `at`. The categories are those of all rows `asked` about, so that every group has the same."""
    is_plain_text = column.kind == "text" and not column.scale and not column.is_factor
    codes, firsts = crossed([ranks(comparable_text(without_no_results(column)) if is_plain_text else column)])
    words, own = labelled(column).take(firsts).as_text(), codes[at] + 1
    totals, shares = (np.bincount(own, each, len(firsts) + 1) for each in (counts, counts * sampling))
    sizes, whole = {"n": totals[1:].sum(), "missing": totals[0]}, shares[1:].sum() or math.nan
    return [
        sizes | {"level": words[code], "count": totals[code + 1], "share": shares[code + 1] / whole}
        for code in np.unique(codes[asked & (codes >= 0)]).tolist()
    ] or [sizes]


def _measurement(column: Vector, counts: Array, sampling: Array) -> Row:
    """A value past a limit counts as infinite, so that a figure that depends on how far past it lies is unknown."""
    values, known = column.values, ~column.missing
    if scale := column.scale:
        values = column.by_level(np.where(scale.sides, np.copysign(np.inf, scale.sides), scale.points))
    sample = Sample(values, counts, sampling).among(known)
    with np.errstate(all="ignore"):
        figures = np.array([sample.mean(), np.sqrt(sample.variance()), *sample.quantile(np.array([0.5, 0.25, 0.75]))])
    spread = zip(("mean", "sd", "median", "q1", "q3"), np.where(np.isfinite(figures), figures, np.nan).tolist())
    return {"n": counts[known].sum(), "missing": counts[~known].sum(), **dict(spread)}


def _printed(call: Invocation, result: Result, groups: Mapping[str, Described]) -> Result:
    """With a view that has a line for each figure, and a column for each group."""
    naming = naming_of(call.state)
    by = [name for name, _ in call.state.subset.by]
    lines: list[tuple[str, list[str]]] = []
    tables = [group.table.rows() for group in groups.values()]
    for name in dict.fromkeys(str(row["column"]) for row in tables[0]):
        own = [[row for row in rows if row["column"] == name] for rows in tables]
        firsts, heading = [rows[0] for rows in own], capitalised(naming.heading(name))
        if firsts[0]["level"] is None:
            places = _decimals(call, name, firsts)
            lines.append((heading, [""] * len(own)))
            lines.append(("  Mean (SD)", [_filled("{} ({})", row, places, "mean", "sd") for row in firsts]))
            quartiles = [_filled("{} ({} to {})", row, places, "median", "q1", "q3") for row in firsts]
            lines.append(("  Median (quartiles)", quartiles))
        else:
            lines.append((f"{heading}, n (%)", [""] * len(own)))
            for rows in zip(*own):
                lines.append((f"  {naming.value(name, str(rows[0]['level']))}", [*map(_share, rows)]))
        if any(row["missing"] for row in firsts):
            lines.append(("  Missing", [f"{row['missing']:,.0f}" for row in firsts]))
    sides = {group.side for group in groups.values()}
    by_outcome = len(groups) == len(sides) == 2 and "" not in sides
    headings = [
        f"{_group(naming, by, label, group.value, group.side if by_outcome else '')} (n = {round(group.size, 1):,.12g})"
        for label, group in groups.items()
    ]
    view = Table.from_rows([{"Characteristic": line, **dict(zip(headings, cells))} for line, cells in lines])
    split = f", by {listing(map(naming.phrase, by))}" if by and not by_outcome else ""
    caption = f"Characteristics of the participants{split}"
    quantities = {name: Quantity(name, "exact") for name in headings}
    return replace(result, views=[View(view, caption=caption)]).adding(quantities=quantities)


def _group(naming: Naming, by: list[str], label: str, value: str, side: str) -> str:
    """A word can head its column alone; a number or a yes needs the name too."""
    if not by:
        return "All"
    word = naming.value(by[0], value) if len(by) == 1 else ""
    speaks = len(word) > 1 and word[0].isalpha() and try_yes_no(Vector.of(word)) is None
    return capitalised(word if speaks else side or naming.phrase(label or f"{listing(by)} = {value}"))


def _decimals(call: Invocation, name: str, rows: list[Row]) -> int:
    """Enough to give the smallest centre or spread its digits; but one at least, and at most one more than recorded."""
    sizes = [abs(row[figure]) for row in rows for figure in ("median", "sd") if row[figure]]
    enough = min(12, max(1, call.digits - 1 - math.floor(math.log10(min(sizes, default=10)))))
    if (column := call.state.table.columns.get(name)) is None or column.kind != "number":
        return enough
    values = column.values[np.isfinite(column.values)]
    return next((n + 1 for n in range(enough) if np.allclose(values, values.round(n), 1e-12, 0)), enough)


def _filled(form: str, row: Row, places: int, *names: str) -> str:
    if row[names[0]] is None:
        return "NA"
    return form.format(*("NA" if row[name] is None else f"{row[name] + 0.0:.{places}f}" for name in names))


def _share(row: Row) -> str:
    return f"{row['count']:,.0f}" + ("" if row["share"] is None else f" ({hundredths(row['share'])})")
