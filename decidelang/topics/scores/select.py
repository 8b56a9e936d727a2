import math
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from itertools import compress
from typing import Any

import numpy as np

from decidelang.accuracy.costs import MAX_COST
from decidelang.accuracy.hiring import WAYS, Applicants, majority
from decidelang.core.errors import DecideError
from decidelang.core.notes import Method, Note, assumption, paragraph, warning
from decidelang.core.result import Result, View
from decidelang.core.table import Deferred, Table, free_name
from decidelang.core.vector import Array
from decidelang.core.words import amount, as_code, fixed, listing, percent
from decidelang.language.sweeps import Figure, Grid, axes_of
from decidelang.session.driver import check_points, over_points
from decidelang.session.invocation import Invocation, statement
from decidelang.session.state import ValidityTest
from decidelang.sources.choice import refuse_rows_chosen
from decidelang.sources.validities import turned_notes, validity_matrices
from decidelang.stats.arithmetic import shares
from decidelang.syntax import nodes
from decidelang.topics.scores.pictures import of_select

_LEAST_SHARE, _FOUR_FIFTHS, _LEAST_WEIGHT = 0.001, 0.8, 0.005
_FIGURES = ("validity", "ppv", "sens", "spec", "mean_z", "cost", "utility", "impact_ratio", "pass_rate")
_SELECTION = paragraph(
    "Selection",
    "Scores and performance were taken to be multivariate normal, with the stated correlations taken as exact and as"
    " holding among applicants. Hurdles and the vote apply one standard cut-off to every test, and were integrated by"
    " quasi-Monte Carlo.",
    "Taylor HC, Russell JT (1939). The relationship of validity coefficients to the practical effectiveness of"
    " tests in selection: discussion and tables. Journal of Applied Psychology 23, 565-578.",
)
_IMPACT = Method(
    "Selection",
    "The impact ratio is the minority's chance of being taken over that of the others, at one cut-off for both. Other"
    " figures are within a group.",
)


@statement(
    syntax="select SHARE [TESTS] [worth AMOUNT] [minority SHARE]",
    example=(
        "base_rate 50%\ntest ability validity .5 gap 1\ntest interview validity .4 gap .2\n"
        "correlate ability interview scores .25\nselect 20% minority 20%"
    ),
    options={
        "worth": "the value of one sd of performance, in the unit of the tests' cost",
        "minority": "the minority's share of the applicants; each test then needs its `gap`",
    },
    first="value",
    rest="test",
    query=True,
)
def run_select(call: Invocation) -> Result:
    """Take the best share of applicants: by each test, by equal or regression weights, by hurdles, or by a vote.

    Tests are declared by `validity`, and the base rate is the share who would succeed. `hurdles` takes those who pass
    every test, given in the order written, and `vote` those who pass most; both use one standard cut-off. With
    `minority`, the extra table `frontier` has the weights that give the most validity at each impact ratio.

    On data, name columns or tests: the same rows are scored on unseen cases, against the `outcome` or `criterion`.
    """
    (first, *named), state = call.names, call.state
    if isinstance(first, nodes.Name) and first.name not in state.variables:
        raise DecideError("`select` starts with the share of applicants to take.", call.statement.usage, first.span)
    if (group := call.options.get("minority")) and state.table.find(group.span.text):
        remedy = "Declare each test as in `test A validity .3 gap 1`, and give that share, as in `minority 20%`."
        raise DecideError("`minority` is a share of the applicants, not a column.", remedy, group.span)
    figures = {"taken": call.figure(first, "select", _LEAST_SHARE, 1 - _LEAST_SHARE)}
    for word, limits in (("worth", (0, MAX_COST)), ("minority", (_LEAST_SHARE, 1 - _LEAST_SHARE))):
        figures |= {word: call.figure(call.options[word], word, *limits)} if word in call.options else {}
    names = call.distinct_names(named, "the name of a test") or list(call.tests([]))
    if clash := [name for name in names if name in WAYS]:
        raise DecideError(f"`{clash[0]}` is also the name of a row of `select`.", "Give the test another name.")
    if state.data is not None and not any(isinstance(state.tests.get(name), ValidityTest) for name in names):
        from decidelang.topics.scores.select_on_data import from_rows

        return from_rows(call, names, figures)
    tests = dict(zip(names, map(partial(_by_validity, call), call.tests(named))))
    refuse_rows_chosen(state, names)
    axes = state.axes_in_use | axes_of(figures.values())
    check_points(grid := Grid.crossing(state.axes, axes))
    matrices, notes = validity_matrices(state, names, grid)
    possible = np.isfinite(matrices.sum((1, 2)))
    for share in (figures[word] for word in ("taken", "minority") if word in figures):
        possible &= np.abs(grid.numbers(share) - 0.5) < 0.5
    call.notes += [note for note in notes if note.key not in ("impossible_points", "one_sample")]
    return over_points(call, partial(_answer, call, tests, figures, matrices), axes, (), possible)


def _by_validity(call: Invocation, name: str) -> ValidityTest:
    if not isinstance(test := call.state.tests[name], ValidityTest):
        remedy = f"Declare it as in `test {as_code(name)} validity .3`. For yes/no tests, use `compare`."
        raise DecideError(f"`select` needs the validity of `{name}`: its correlation with performance.", remedy)
    if "minority" in call.options and test.gap is None:
        remedy = f"Add the difference between the groups, in sds: `test {as_code(name)} validity ... gap .5`."
        raise DecideError(f"`minority` needs the `gap` of `{name}`.", remedy)
    return test


def _answer(
    call: Invocation, tests: Mapping[str, ValidityTest], figures: Mapping[str, Figure], matrices: Array, at: Grid
) -> Result:
    def number(figure: Figure | None) -> float:
        return math.nan if figure is None else float(at.numbers(figure)[0])

    matrix = matrices[at.place]
    signs, names = np.where(matrix[-1, :-1] < 0, -1.0, 1.0), list(tests)
    pool = Applicants(
        matrix[:-1, :-1] * np.outer(signs, signs),
        matrix[-1, :-1] * signs,
        np.nan_to_num([number(test.gap) for test in tests.values()]) * signs,
        np.array([number(test.cost) for test in tests.values()]),
        *map(number, (figures["taken"], call.state.base_rate, figures.get("minority"))),
    )
    table = Table.from_rows([{"rule": name, **row} for name, row in zip([*names, *WAYS], pool.rows())])
    table = table.with_columns({"utility": number(figures.get("worth")) * table["mean_z"] - table["cost"] / pool.taken})
    table = table.select(["rule", *(name for name in _FIGURES if name in table and not np.isnan(table[name]).all())])
    shown = table.without("sens", "spec", "pass_rate", "" if pool.costs.any() else "cost")
    at_random = "" if math.isnan(pool.rate) else f", of whom {percent(pool.rate)} would succeed if taken at random"
    caption = "Ways of selecting" + ("" if at.points else f" {percent(pool.taken)} of applicants{at_random}")
    extra = {"weights": partial(Table, {"test": names, "weight": pool.slopes * signs})}
    if "minority" in figures:
        extra["frontier"] = partial(_frontier, pool, names, signs)
    unstated = any(note.key == "unstated_correlation" for note in call.notes)
    return Result(
        table,
        Deferred(extra),
        [View(shown, "", caption)],
        verdict=[] if at.points else [*_verdict(table, pool, unstated)],
        notes=[*_notes(pool, table, bool(at.points)), *turned_notes(names, signs)],
        methods=[_SELECTION, *([_IMPACT] if "minority" in figures else [])],
        pictures=of_select,
    )


def _frontier(pool: Applicants, names: Sequence[str], signs: Array) -> Table:
    rows = []
    for weights in pool.frontier():
        found = pool.by_sum(weights)
        row = {name: round(found[name], 7) for name in ("impact_ratio", "validity", "ppv", "mean_z")}
        row = {name: value for name, value in row.items() if not math.isnan(value)}
        rows.append(row | {free_name(name, row): w + 0.0 for name, w in zip(names, (shares(weights) * signs).tolist())})
    return Table.from_rows(rows)


def _notes(pool: Applicants, table: Table, swept: bool) -> Iterator[Note]:
    if against := listing(compress(table["rule"], pool.slopes < -_LEAST_WEIGHT)):
        text = f"Regression gives {against} a negative weight: a better score counts against an applicant."
        yield warning("negative_weight", text)
    yield assumption("normal", "Scores are taken as normal, and their correlations as holding among applicants.")
    if (tests := len(pool.costs)) > 1 and not swept:
        (hurdles, vote), needed = map(percent, table["pass_rate"][-2:]), majority(tests)
        text = f"Each test passes {hurdles} as a hurdle, and {vote} in the vote, which needs {needed} of {tests}."
        yield assumption("pass_rates", text)
    if math.isnan(pool.rate):
        yield assumption("no_base_rate", "For the share of those taken who succeed, declare a `base_rate`.")


def _verdict(table: Table, pool: Applicants, unstated: bool) -> Iterator[str]:
    rows: list[dict[str, Any]] = table.rows()

    def best(column: str, among: int | None = None) -> dict[str, Any]:
        return rows[int(np.argmax(table[column][:among].round(9)))]

    def gain(row: Mapping[str, Any]) -> str:
        return percent(row["ppv"]) if "ppv" in table else fixed(row["mean_z"])

    does = ("{} succeed" if "ppv" in table else "they perform {} sds above the mean").format
    top, single = best("mean_z"), best("mean_z", len(pool.costs))
    taking = f"{'If the tests are otherwise unrelated, taking' if unstated else 'Taking'} {percent(pool.taken)}"
    others = [f"{gain(single)} by {single['rule']} alone"] if single is not top else []
    others += [f"{percent(pool.rate)} at random"] if "ppv" in top else []
    yield f"{taking} by {top['rule']}, {does(gain(top))}{', against ' if others else ''}{listing(others)}."
    if "utility" in table:
        most = best("utility")
        yield f"Net of testing, {most['rule']} is worth most: {amount(most['utility'])} for each person taken."
    if "impact_ratio" in table:
        yield f"By {top['rule']}, the minority's chance of being taken is {fixed(top['impact_ratio'])} of the others'."
    if top.get("impact_ratio", 1) < _FOUR_FIFTHS:
        fair = [row for row in rows if row["impact_ratio"] >= _FOUR_FIFTHS]
        if (weights := pool.most_valid_at(_FOUR_FIFTHS)) is not None:
            fair.append({"rule": "other weights", **pool.by_sum(weights)})
        if fairest := max(fair, key=lambda row: round(row["mean_z"], 6), default=None):
            yield f"The best that meets the four-fifths rule is by {fairest['rule']}: {does(gain(fairest))}."
        else:
            yield "None of these meets the four-fifths rule, nor does any sum with positive weights."
