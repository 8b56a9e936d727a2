"""The table that `combine`, `compare` and `design` share, with the notes that go with it."""

from collections.abc import Sequence
from typing import Literal

import numpy as np

from decidelang.accuracy.patterns import all_patterns, pattern_names
from decidelang.accuracy.score import STATISTICS
from decidelang.core.notes import Note, method, recipe, warning
from decidelang.core.quantities import ENDS
from decidelang.core.result import Result, View
from decidelang.core.table import Table
from decidelang.core.vector import POSITIVE, Array, Vector
from decidelang.core.words import listing
from decidelang.language.sweeps import Grid
from decidelang.session.answers.yardstick import Yardstick
from decidelang.session.combination import is_alone
from decidelang.session.evidence.base import Evidence, Row

_ACCURACY = ("sens", "spec", "ppv", "npv", "accuracy")
_COUNTS = ("n", "clusters", "tp", "fp", "fn", "tn")
FEW_RULES = 4
_MOST_ROWS_SHOWN = 28
_MOST_TESTS_LISTED = 4
_WHY_UNDEFINED = {
    "accuracy": "decides nobody",
    "sens": "decides nobody who has {}",
    "spec": "decides nobody without {}",
    "ppv": "calls nobody positive",
    "npv": "calls nobody negative",
}


def scoreboard(evidence: Evidence, rows: Sequence[Row]) -> Result:
    """A row for each combination at each point, with views and notes but no verdict."""
    table, axes = _table(evidence.grid, rows)
    recipes = {row.name: how for row in rows if (how := _recipe(evidence, row))}
    extra = evidence.extra | ({"fitted": Table({"rule": [*recipes], "how": [*recipes.values()]})} if recipes else {})
    on_cases = "For the next case, " if "n" in rows[-1].figures else ""
    notes = [recipe(f"recipe:{name}", f"{on_cases}{name}: {how}.") for name, how in recipes.items()]
    aside = warning if sum(not is_alone(row.combination) for row in rows) <= FEW_RULES else method
    notes += [aside("fitting", note) for row in rows if row.fitted for note in row.fitted.notes]
    notes += [aside("undefined", text) for text in _undefined(evidence, rows)]
    notes += [*_worse_than_chance(rows), *evidence.assumptions()]
    detail = {
        "base_rate": evidence.base_rate,
        "outcome": evidence.outcome,
        "tests": [row.name for row in rows if is_alone(row.combination)],
    }
    return Result(
        table,
        extra,
        _views(evidence, rows, table, axes),
        notes=notes,
        axes=axes,
        detail=detail,
        methods=evidence.methods(),
    )


def _table(grid: Grid, rows: Sequence[Row]) -> tuple[Table, tuple[str, ...]]:
    points = len(grid)
    row_of = np.tile(np.arange(len(rows)), points)
    names = [name for name in dict.fromkeys(name for row in reversed(rows) for name in row.figures) if name[0] != "_"]
    lacking = np.full(points, np.nan)
    figures = {name: _tidied(np.column_stack([row.figures.get(name, lacking) for row in rows])) for name in names}
    own: dict[str, object] = {
        name: figures.pop(name) for name in names if name.removesuffix("_low").removesuffix("_high") in STATISTICS
    }
    own |= {"scored": Vector.of([row.scored for row in rows]).take(row_of)}
    own |= {name: figures.pop(name) for name in _COUNTS if name in figures}
    columns = {"rule": Vector.of([row.name for row in rows]).take(row_of), **own, **figures}
    return grid.table(columns, np.repeat(np.arange(points), len(rows)))


def _tidied(figures: Array) -> Array:
    """As one column, without the last-place rounding error that would turn .75 into .7500000000000001."""
    with np.errstate(invalid="ignore", over="ignore"):
        short = figures.round(9)
        return np.where(np.abs(figures - short) <= 1e-15 * np.abs(figures), short, figures).ravel()


def with_intervals(names: Sequence[str]) -> list[str]:
    return [f"{name}{end}" for name in names for end in ENDS]


def some_points(table: Table, points: int) -> tuple[Table, str]:
    """Of a table with equally many rows for each point, as many evenly spaced points as suit a screen."""
    each = max(1, len(table) // points)
    room = max(3, _MOST_ROWS_SHOWN // each)
    if points <= room:
        return table, ""
    chosen = np.linspace(0, points - 1, min(room, 9)).round().astype(int)
    title = f"{len(chosen)} of {points:,} points (the table has them all)"
    return table.take((chosen[:, None] * each + np.arange(each)).ravel()), title


def _views(evidence: Evidence, rows: Sequence[Row], table: Table, axes: tuple[str, ...]) -> list[View]:
    def anywhere(name: str) -> bool:
        return bool((table[name] > 0).any())

    compared, stick = "loss_diff" in table, Yardstick.of(evidence)
    stops_early = any((row.figures["tests_used"] < len(row.combination.tests) - 1e-9).any() for row in rows)
    wanted = {
        "inconclusive": anywhere("inconclusive"),
        "loss": compared or stick.errors_priced,
        "tests_used": stops_early and not compared and not (anywhere("cost") and anywhere("inconclusive")),
        "cost": anywhere("cost"),
        "total": stick.counts_tests and "total" in table,
    }
    further = [name for name, shown in wanted.items() if shown]
    table, title = some_points(table, len(evidence.grid))
    lead, caption = [*axes, "rule"], "Accuracy of each test or rule"
    if "sens_low" not in table:
        return [View(table.select([*lead, *_ACCURACY, *further]), title, caption)]
    counted = [*_COUNTS, "scored"] if "n" in table else []
    unanswered, further = further[: wanted["inconclusive"]], further[wanted["inconclusive"] :]
    completed = "sens_complete" in table
    views = [View(table.select([*lead, *with_intervals(_ACCURACY), *unanswered * (not completed)]), title, caption)]
    if completed:
        complete = table.select([*lead, *unanswered, *with_intervals(["sens_complete", "spec_complete"])])
        views.append(View(complete, caption="Accuracy had every test given a result"))
    if counted or further:
        only: Literal["", "paper"] = "paper" if compared and len(further) < 2 else ""
        views.append(View(table.select([*lead, *counted[:-1], *further, *counted[-1:]]), "", "Counts and costs", only))
    return views


def _recipe(evidence: Evidence, row: Row) -> str:
    """How to apply a rule that was fitted, in words."""
    combination = row.combination
    if row.fitted is None or is_alone(combination):
        return ""
    if row.fitted.describe:
        return row.fitted.describe()
    if not combination.strategy(evidence.grid).learns:
        return ""
    if len(combination.tests) > _MOST_TESTS_LISTED or not evidence.grades.keys().isdisjoint(combination.tests):
        return "`patterns` lists its decision on each pattern of results"
    patterns = all_patterns(len(combination.tests))
    positives: Array = patterns[np.ravel(row.fitted.decide(patterns).calls) == POSITIVE]
    if not len(positives):
        return "never positive"
    return f"positive when {' '.join(combination.tests)} read {listing(pattern_names(positives), 'or', most=16)}"


def _worse_than_chance(rows: Sequence[Row]) -> list[Note]:
    """A test that is clearly positive more often without the target than with it is usually coded backwards."""
    backwards = [
        row.name
        for row in rows
        if is_alone(row.combination) and (row.figures.get("youden_high", row.figures["youden"]) < 0).all()
    ]
    text = f"Worse than chance: {listing(backwards)}. Check what counts as positive, for the test and the outcome."
    return [warning("worse_than_chance", text)] if backwards else []


def _undefined(evidence: Evidence, rows: Sequence[Row]) -> list[str]:
    who: dict[str, list[str]] = {}
    for row in rows:
        scorable = evidence.possible & ~np.isnan(row.figures["loss"])
        for name in _WHY_UNDEFINED:
            if np.isnan(row.figures[name][scorable]).any():
                who.setdefault(name, []).append(row.name)
                if name == "accuracy":
                    break
    where = " at some points" if len(evidence.grid) > 1 else ""
    return [
        f"{name} is NA{where} for {listing(names)}, {'which' if len(names) == 1 else 'each of which'}"
        f" {_WHY_UNDEFINED[name].format(evidence.outcome)}."
        for name, names in who.items()
    ]
