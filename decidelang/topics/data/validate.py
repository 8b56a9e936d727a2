import re
from dataclasses import replace

import numpy as np

from decidelang.core.errors import DecideError, located
from decidelang.core.notes import method
from decidelang.core.table import Table
from decidelang.core.vector import MISSING, Array, Vector
from decidelang.core.words import as_code, counted, quoted
from decidelang.data.clusters import cluster_columns, clusters_of, names_people
from decidelang.data.dataset import Dataset, DataTest, Sheet
from decidelang.language.coding import comparable_text, labelled
from decidelang.language.grouping import crossed, ranks
from decidelang.language.sweeps import Swept
from decidelang.session.invocation import Invocation, statement
from decidelang.sources.loading import ROW_OPTIONS, sheet_of
from decidelang.sources.reading import check_outcome, test_values
from decidelang.stats.overlap import restart, same_by_detail, same_in_pairs

MAX_CENTRES = 200


@statement(
    syntax='validate "FILE" [sheet NAME] [weights COLUMN] [sampling COLUMN] [cluster COLUMN] [base_rate P]\n'
    "validate across COLUMN",
    example='load "data/clinic.csv"\noutcome ill\ntest marker cut best\nvalidate "data/second_clinic.csv"\n'
    "combine any marker",
    options={
        **ROW_OPTIONS,
        "base_rate": "the base rate of the population that this file was drawn from",
        "across": "the column that names the centres, to leave out one at a time; or `none`",
    },
    first="file",
    optional=True,
)
def run_validate(call: Invocation) -> None:
    """From here on, fit on the loaded data and score on this second file.

    It needs the same columns. Derived columns, the outcome and the tests carry over; so do `weights` and `sampling`,
    where it has those columns, and the `missing` codes given to `load`. Cases that are in both files, by
    their id or by rows too detailed to match by chance, are left out. Calibration and net benefit take the file at its
    own base rate, unless it is given one.

    `validate across` needs no second file. Whatever is learned is scored on each centre in turn, after learning from
    the others; there may be up to 200. `formula` then has the extra table `centres`.
    """
    if ("across" in call.options) == bool(call.names) or (not call.names and len(call.options) > 1):
        problem = "`validate` takes a second file, or `across` by itself."
        raise DecideError(problem, 'Write `validate "second.csv"` or `validate across centre`.')
    if not call.names:
        return _across(call)
    data = replace(call.state.dataset(), across=None)
    sheet = sheet_of(call, data.fitting.missing_codes, keeps_weights=True)
    weights, sampling = _inherited(call, "weights", sheet), _inherited(call, "sampling", sheet)
    sheet = replace(sheet, weights=weights, sampling=sampling, fitted_weights=data.fitting.counting)
    if node := call.options.get("base_rate"):
        if isinstance(rate := call.rate(node), Swept):
            raise DecideError("This base rate cannot follow a sweep.", "Give one number.", node.span)
        sheet = replace(sheet, base_rate=rate)
    if (shared := _shared_cases(call.state.dataset(), sheet.table)).all():
        problem = f"Every case in {sheet.name} is in {data.fitting.name} too, so there are no new ones to score on."
        remedy = "Leave `validate` out: what is learned is then scored by cross-validation."
        raise DecideError(problem, remedy, call.names[0].span)
    sheet = replace(sheet.take(~shared), shared_rows=int(shared.sum())) if shared.any() else sheet
    try:
        sheet.counts()
        for derivation in data.derived:
            sheet = derivation.applied_to_validation(sheet)
        sheet = replace(sheet, fitted_on=data.fitting.table)
        if data.outcome is not None:
            check_outcome(data, sheet)
        for name, test in call.state.tests.items():
            if isinstance(test, DataTest):
                test_values(name, test, sheet, call.state.first_point(test.expression))
    except DecideError as error:
        raise DecideError(f"In {sheet.name}: {error.message}", error.remedy, call.names[0].span) from None
    call.update(data=replace(data, validation=sheet))
    scored = f"scored on {counted(len(sheet.table), 'row')} of {sheet.name}"
    call.note(method("validation", f"From here on, rules are fitted on {data.fitting.name} and {scored}."))


def _across(call: Invocation) -> None:
    node, data = call.options["across"], replace(call.state.dataset(), validation=None, across=None)
    if node.span.text == "none" and not data.fitting.table.find("none"):
        return call.update(data=data)
    with located(node.span):
        across = call.state.row_expression(node)
        column, name = comparable_text(labelled(data.fitting.all_rows(across))), quoted(across.text)
        column.refuse_doubt()
        if column.missing.any():
            problem = f"{name} names no centre in {data.fitting.place(column.missing.argmax())}."
            raise DecideError(problem, f"Leave such rows out: `load subset(data, !is.na({across.text}))`.")
        centre = np.unique(column.values, return_inverse=True)[1]
        if not 2 <= (centres := int(centre.max()) + 1) <= MAX_CENTRES:
            problem = f"{name} has {counted(centres, 'value')}; it takes from 2 centres to the limit of {MAX_CENTRES}."
            raise DecideError(problem, "Name the column that says where each case was seen.")
        clusters = clusters_of(data, data.fitting)
        same = clusters is not None and _are_the_centres(ranks(clusters), centre, name)
    call.update(data=replace(data, across=across, clusters_are_centres=same))
    if same:
        text = "The clusters are these centres, so until `validate across none` their rows count as independent."
        call.warn("clusters_are_centres", f"{text} A formula's `centres` shows how they differ.")
    call.note(method("validation", f"From here on, what is learned is scored on each of {centres} centres in turn."))


def _are_the_centres(cluster: Array, centre: Array, name: str) -> bool:
    pairs = len(crossed([cluster, centre])[1])
    if pairs > cluster.max() + 1:
        problem = f"Some clusters have rows in two values of {name}, so they would be learned from and scored."
        raise DecideError(problem, "Name a column that keeps each cluster whole.")
    return MISSING not in cluster and pairs == centre.max() + 1


def _inherited(call: Invocation, option: str, sheet: Sheet) -> str | None:
    first = call.state.dataset().fitting
    if option in call.options or getattr(sheet, option) or (earlier := getattr(first, option)) is None:
        return getattr(sheet, option)
    if found := sheet.table.find(earlier):
        return found
    for name, column in sheet.table.columns.items():
        if column.kind == "number" and not first.table.find(name):
            remedy = f"Add `{option} {as_code(name)}` if that is it, or `{option} NA` if each row counts once."
            raise DecideError(f"{first.name} has `{option} {earlier}`, but {sheet.name} has no such column.", remedy)
    call.warn("unweighted", f"{sheet.name} has no column `{earlier}`, so each of its rows counts once.")
    return None


def _shared_cases(data: Dataset, second: Table) -> Array:
    """Marks them, by id or else by what they hold. The second table is as it was read."""
    first = data.derived[0].before if data.derived else data.fitting.table
    columns = {
        name: Vector.joined([column, second.columns[twin]])
        for name, column in first.columns.items()
        if (twin := second.find(name))
    }
    codes, size = {name: ranks(comparable_text(column)) for name, column in columns.items()}, len(first)
    ids = _id_columns(data, first, list(columns))
    about_cases = [each for name, each in codes.items() if name not in ids and _tells_of_cases(each, size)]
    shared = np.zeros(len(second), dtype=bool)
    ours, theirs = np.split(np.array(about_cases, dtype=np.int32).reshape(-1, size + len(second)).T, [size])
    if about_cases and data.fitting.weights is None:
        shared |= same_by_detail(ours, theirs)
        both = min(size, len(second))
        shared[:both] |= same_in_pairs(ours[:both], theirs[:both]) & (ours[:both] == theirs[:both]).all()
    elif about_cases and ours.shape == theirs.shape:
        shared |= {*map(bytes, ours)} == {*map(bytes, theirs)}
    if not ids:
        return shared
    our_ids, their_ids = np.split(crossed([codes[name] for name in ids])[0], [size])
    common, our_rows, their_rows = np.intersect1d(our_ids, their_ids, return_indices=True)
    known = common != MISSING
    if known.any() and _restarts(columns[ids[0]], size):
        known[known] = same_in_pairs(ours[our_rows[known]], theirs[their_rows[known]])
    return shared | np.isin(their_ids, [*common[known], *their_ids[shared & (their_ids != MISSING)]])


def _id_columns(data: Dataset, first: Table, names: list[str]) -> list[str]:
    stated = cluster_columns(data, data.fitting)
    if stated and set(stated) <= set(names) and names_people(stated[0]):
        return list(stated)
    return [name for name in names if names_people(name) and len(np.unique(first.columns[name].values)) > 2][:1]


def _tells_of_cases(codes: Array, size: int) -> bool:
    """Not a count of the rows, nor a label that sets the files apart."""
    parts = np.split(codes, [size])
    counts_rows = all((np.diff(part) == 1).all() for part in parts)
    return not counts_rows and not (min(map(np.ptp, parts)) == 0 and parts[0][0] != parts[1][0])


def _restarts(ids: Vector, size: int) -> bool:
    if ids.kind == "text":
        numbers = [re.findall(r"\d{1,15}", level) for level in ids.levels]
        ids = Vector.of(ids.by_level(np.array([float(found[-1]) if found else np.nan for found in numbers])))
    ours, theirs = (part[np.isfinite(part)] for part in np.split(ids.floats(), [size]))
    return bool(len(ours) and len(theirs)) and restart(ours, theirs)
