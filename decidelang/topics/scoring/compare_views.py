"""What is shown of a comparison: the columns that bear on the verdict."""

from collections.abc import Sequence

import numpy as np

from decidelang.core.quantities import interval_columns
from decidelang.core.result import Result, View
from decidelang.core.table import Table
from decidelang.core.words import fixed, percent
from decidelang.session.answers.scoreboard import FEW_RULES, some_points, with_intervals
from decidelang.topics.scoring.comparison import Comparison

_WIDTH, _GAP = 80, 2


def views(comparison: Comparison, board: Result) -> list[View]:
    return [*_of_calls(comparison, board), *_of_formulas(comparison, board)]


def _of_formulas(comparison: Comparison, board: Result) -> list[View]:
    if "auc" not in board.table or len(comparison.evidence.grid) > 1:
        return []
    table = board.table.take(~np.isnan(board.table["auc"]))
    change = with_intervals(["auc_diff"]) * (len(table) > 1)
    shown = table.select(["rule", *with_intervals(["auc"]), *change, "brier"])
    return [View(shown, "Over all thresholds", "Discrimination of each formula")] if len(table) else []


def _of_calls(comparison: Comparison, board: Result) -> list[View]:
    """A few rules get their intervals. More get a line each, ranked; a paper has room for everything."""
    table, stick, count = board.table, comparison.yardstick, len(comparison.rows)
    points, change = len(comparison.evidence.grid), f"{stick.name}_diff"
    if comparison.tested:
        table = table.with_columns(
            interval_columns(change, table.select(with_intervals(["adjusted_diff"])).columns.values())
        )
    few = count <= FEW_RULES and points * comparison.groups == 1
    if comparison.tested and few:
        return [*board.shown, _against(comparison, table, board.axes)]
    paper = [*board.shown, _against(comparison, table, board.axes)] if comparison.tested else []
    shown, title = some_points(table, points)
    if points * comparison.groups == 1 and count > FEW_RULES:
        shown = shown.take(np.argsort(comparison.values("stake")[0].round(9), kind="stable"))
        reference = comparison.rows[0].name
        title = f"Best first, against {reference}" + " (take the best: the most valid test)" * (reference == "ttb")
    columns = _that_fit(comparison, shown, board.axes)
    line_each = View(
        shown.select(columns), title, f"Each rule against {comparison.rows[0].name}", "screen" if paper else ""
    )
    return [line_each, *(view._replace(only="paper") for view in paper)]


def _against(comparison: Comparison, table: Table, axes: Sequence[str]) -> View:
    stick, reference = comparison.yardstick, comparison.rows[0].name
    table = some_points(table, len(comparison.evidence.grid))[0]
    others = table.take(np.arange(len(table)) % len(comparison.rows) > 0)
    differences = [f"{name}_diff" for name in (stick.column("sens"), stick.column("spec"), stick.name)]
    several = (len(comparison.distinct) - 1) * comparison.groups * len(comparison.evidence.grid) > 1
    p_value = "p_adjusted" if several or stick.name != "loss" else "p_value"
    shown = others.select([*axes, "rule", *with_intervals(differences), p_value])
    allowing = f"; the {percent(comparison.level)} interval of the last allows for all comparisons" * several
    return View(shown, f"Against {reference}", f"Differences from {reference}{allowing}")


def _that_fit(comparison: Comparison, table: Table, axes: Sequence[str]) -> list[str]:
    """What the verdict rests on, then as many more columns as leave each rule one line."""
    stick, digits = comparison.yardstick, comparison.evidence.settings.digits
    change = with_intervals([f"{stick.name}_diff"])

    def width(names: Sequence[str]) -> int:
        cells = [table[name].tolist() for name in names if name in table]
        if not cells:
            return _WIDTH
        lengths = [max(len(c if isinstance(c, str) else fixed(c, digits)) for c in column) for column in cells]
        return (
            max(len(names[0]), sum(lengths) + (len(" ( to )") - 2 * (max(lengths) <= digits + 3)) * (len(cells) > 1))
            + _GAP
        )

    needed = [*axes, "rule", stick.column("sens"), stick.column("spec"), stick.name]
    needed += [name for name in ("inconclusive", "cost") if (table[name] > 0).any()]
    room, chosen = _WIDTH + _GAP - sum(width([name]) for name in needed), set(needed)
    wishes = [
        [change, ["p_adjusted"], change[:1]],
        [["loss"]] * stick.counts_tests,
        [["ppv"]],
        [["npv"]],
        [["accuracy"]],
    ]
    if comparison.groups > 1:
        chosen, wishes = chosen | set(change), []
    for choices in wishes[: 1 if stick.fills_gaps else None]:
        if fitting := next((names for names in choices if width(names) <= room), None):
            room, chosen = room - width(fitting), chosen | set(fitting)
    order = [*needed[: len(axes) + 3], "ppv", "npv", "accuracy", "inconclusive", "loss", "cost", stick.name]
    return [name for name in dict.fromkeys([*order, *change, "p_adjusted"]) if name in chosen]
