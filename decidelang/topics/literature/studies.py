"""Reads the loaded table as a review: a row a study, with its four counts."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from decidelang.accuracy.pooling.summary import Pooled
from decidelang.core.errors import DecideError, check_limit, located
from decidelang.core.vector import POSITIVE, Array
from decidelang.core.words import as_code, code_listing, listing
from decidelang.data.dataset import Sheet
from decidelang.data.extraction import COUNTS, Naming, count_columns, given_once, named_as_totals, naming_of, sum_rows
from decidelang.language.coding import numbers
from decidelang.session.invocation import Invocation

MAX_STUDIES = 500
MAX_COUNT = 100_000_000
_MOST_ROWS = 5000


class Studies(NamedTuple):
    """Those of one `group` of `by`, or all, in the file's order, and their fit.

    `right` and `total` are (studies, 2): with the condition, then without. `keys` are the same for one study in each
    group, as the column `named_by` shows. `covariate` is `over`'s, or else empty. `base_rates` are the quartiles of
    those in every group's studies, so that the groups' findings compare.
    """

    group: str
    names: Array
    keys: Array
    right: Array
    total: Array
    named_by: str
    covariate: Array
    base_rates: Array
    pooled: Pooled


def studies_of(call: Invocation) -> Studies:
    data = call.state.dataset()
    sheet = data.fitting
    if stated := ("`weights`" if sheet.weights else "") or ("`sampling`" if sheet.sampling else ""):
        problem = f"`pool` weighs each study by its own counts, so it cannot use {stated}."
        raise DecideError(problem, "Load the table without it.")
    if data.validation:
        raise DecideError("`pool` has no use for a validation file.", "Load all the studies as one table.")
    if len(set(columns := [_column(call, sheet, word) for word in COUNTS])) < len(COUNTS):
        raise DecideError("One column is named for two of the counts.", "Each of the four needs its own.")
    remedy = "`pool` takes a row a study. For a row a person, use `outcome` and `test`."
    check_limit(int(sheet.chosen.sum()), MAX_STUDIES, "studies", remedy)
    check_limit(len(sheet.table), _MOST_ROWS, f"rows of {sheet.name}", remedy, "for `pool`")
    tp, fp, fn, tn = (counts := _counts(sheet, columns)).T
    right, total = np.column_stack([tp, tn]), np.column_stack([tp + fn, tn + fp])
    gaps = np.isnan(total)
    right[gaps] = total[gaps] = 0
    groups = call.state.subset.groups([sheet])[0][0]
    naming = naming_of(sheet.table, sheet.row_numbers, total, groups, sheet.cluster)
    met = call.state.subset.met(sheet) == POSITIVE
    sums = _sums(sheet, met, np.nan_to_num(counts), naming)
    totals = named_as_totals(naming.names) & ~sums & (sheet.chosen & ~named_as_totals(naming.names)).any()
    _refuse_gaps_below(call, sheet, naming.continues & ~sums & total.any(1))
    chosen = sheet.chosen & ~sums & ~totals
    if not chosen.any():
        raise DecideError("These rows only add up other rows.", "Choose some studies.")
    for side, (who, cells) in enumerate((("with", "tp + fn"), ("without", "tn + fp"))):
        if not total[chosen, side].any():
            problem = f"No study has anyone {who} the condition."
            raise DecideError(problem, f"`{cells}` must be above 0 in at least one row.")
    used, names = chosen & total.any(1), np.array(naming.names)
    keys = sheet.row_numbers.astype(str) if sheet.cluster == "" else naming.keys
    _refuse_repeats(sheet, used, keys, naming)
    labels = np.where(naming.continues, [f"row {row}" for row in sheet.row_numbers], names)
    for key, what, marked in (
        ("sum_rows", "Left out for being the sum of other rows", sums),
        ("sum_rows", "Left out for being named as a total, though the other rows do not add up to it", totals),
        ("missing_counts", "Left out for having no counts", chosen & ~np.isin(keys, keys[used])),
        ("missing_counts", "Used for sensitivity alone, for lack of counts", used & (total[:, 1] == 0)),
        ("missing_counts", "Used for specificity alone, for lack of counts", used & (total[:, 0] == 0)),
    ):
        if len(which := labels[marked & sheet.chosen]):
            call.warn(key, f"{what}: {listing(which, most=5)}.")
    covariate = _covariate(call, sheet, naming)[used] if "over" in call.options else np.zeros(0)
    full = np.flatnonzero(met & ~sums & ~totals & total.all(1))
    sizes = total[full[np.unique(keys[full], return_index=True)[1]]] if len(full) else total[used].sum(0, keepdims=True)
    rates = np.unique(np.quantile(sizes[:, 0] / sizes.sum(1), [0.25, 0.5, 0.75]).round(3))
    counted = keys[used], right[used], total[used]
    return Studies(call.group, names[used], *counted, naming.column, covariate, rates, Pooled(*counted, call.level))


def _column(call: Invocation, sheet: Sheet, word: str) -> str:
    if node := call.options.get(word):
        return call.column(node, sheet.table)
    found = [name] if (name := sheet.table.find(word)) else count_columns(sheet.table, word)
    if len(found) == 1:
        return found[0]
    if found:
        problem = f"The {COUNTS[word]} could be in {code_listing(found, 'or')}."
        raise DecideError(problem, f"Say which, as in: pool {word} {as_code(found[0])}")
    raise DecideError(
        f"`pool` needs a row a study, and {sheet.name} has no column `{word}`.",
        f"Name the column of {COUNTS[word]}, as in `pool {word} COLUMN`, or compute it with `derive`.",
    )


def _counts(sheet: Sheet, columns: list[str]) -> Array:
    """(rows, 4), of the whole table. A count such as 99 is in doubt only if its row has another like it, or if it is in
    the hundreds and far beyond every other count."""
    vectors, names = [sheet.table.columns[column] for column in columns], [f"`{column}`" for column in columns]
    plain = (replace(vector, doubt=None) if vector.suspects else vector for vector in vectors)
    counts = np.column_stack(list(map(numbers, plain, names)))
    suspect = np.isin(counts, [code for vector in vectors for code in vector.suspects])
    largest = np.nanmax(counts[~suspect], initial=99)
    doubtful = suspect & ((suspect.sum(1) > 1)[:, None] | (counts > 2 * largest) | (counts < 0))
    near = counts.round()
    fit = (np.abs(counts.clip(-1, 2 * MAX_COUNT) - near) < 1e-6) & (near >= 0) & (near <= MAX_COUNT)
    remedy = f"Give counts of people: whole numbers from 0 to {MAX_COUNT:,}, with nothing added to a zero."
    for place, column in enumerate(columns):
        if doubtful[sheet.chosen, place].any():
            vectors[place].refuse_doubt()
        sheet.refuse((~fit & ~np.isnan(counts))[sheet.chosen, place], column, remedy)
    return np.where(fit, near, np.nan)


def _sums(sheet: Sheet, met: Array, counts: Array, naming: Naming) -> Array:
    """A study's own total stands for it once its parts are set aside. A total of several studies is never a study."""
    marked = np.zeros(len(counts), dtype=bool)
    for row, parts in sum_rows(sheet.table, counts, naming.names, naming.keys).items():
        alone = np.count_nonzero(sheet.chosen) == 1 and (parts & met).any()
        marked[row] = alone or (parts & sheet.chosen).any() or len(set(naming.keys[parts])) > 2
    return marked


def _covariate(call: Invocation, sheet: Sheet, naming: Naming) -> Array:
    column = call.column(node := call.options["over"], sheet.table)
    vector = sheet.table.columns[column]
    if vector.kind == "text" and not (vector.doubt or vector.scale):
        remedy = f"To compare its groups, write: pool by {as_code(column)}"
        raise DecideError(f"`over` takes numbers, and `{column}` holds words.", remedy, node.span)
    with located(node.span):
        return naming.filled_down(numbers(vector, f"`{column}`"))


def _refuse_gaps_below(call: Invocation, sheet: Sheet, continues: Array) -> None:
    """`where` and `by` read each row alone, so they would part a study from its further rows."""
    once, data = given_once(sheet.table, continues), call.state.dataset()
    read = data.columns_behind(*call.state.subset.expressions)
    if gappy := code_listing((name for name in once if name in read), "or"):
        lines = "; ".join(f"derive {code} = fill_down({code})" for code in map(as_code, once))
        problem = f"A study's further rows have no {gappy}, so they cannot be chosen or grouped with it."
        raise DecideError(problem, f"Fill in what is given once first: {lines}")


def _refuse_repeats(sheet: Sheet, used: Array, keys: Array, naming: Naming) -> None:
    same = (keys[used, None] == keys) & used
    if not (repeated := same.sum(1) > 1).any():
        return
    rows = np.flatnonzero(same[repeated.argmax()])
    blank = ", with its name given once" if naming.continues[rows].any() else ""
    raise DecideError(
        f"{naming.names[rows[0]]} has {len(rows)} rows ({listing(sheet.row_numbers[rows], most=6)}, by"
        f" `{naming.column}`{blank}), and rows about the same people are not separate studies.",
        "Keep a row a study with `where`, or pool each test or cut-off with `by`. If the rows are about different"
        " people, give them names of their own, or take every row as a study with `load ... cluster none`.",
    )
