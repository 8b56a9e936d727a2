"""The table that `combine`, `compare` and `design` share, with the notes that go with it."""

from collections.abc import Sequence
from functools import partial
from typing import Literal

import numpy as np

from decidelang.accuracy.patterns import all_patterns, pattern_names
from decidelang.accuracy.score import SHARES, STATISTICS
from decidelang.answers import rule_pictures
from decidelang.answers.rule_pictures import About
from decidelang.core.notes import Method, Note, method, recipe, warning
from decidelang.core.quantities import with_intervals
from decidelang.core.result import Result, View
from decidelang.core.table import Table
from decidelang.core.vector import POSITIVE, Array, Vector
from decidelang.core.words import listing
from decidelang.engine.estimate import Family
from decidelang.language.sweeps import Grid
from decidelang.session.driver import some_points
from decidelang.session.models import Combination, is_alone
from decidelang.sources.evidence import Evidence, Objective, Row

_COUNTS = ("n", "clusters", "readers", "tp", "fp", "fn", "tn")
FEW_RULES = 4
NEW_SETTING = "Accuracy to expect in a new setting"
_MOST_TESTS_LISTED = 4
_WHY_UNDEFINED = {
    "accuracy": "decides nobody",
    "sens": "decides nobody who has {}",
    "spec": "decides nobody without {}",
    "ppv": "calls nobody positive",
    "npv": "calls nobody negative",
}
ACCURACY = Method(
    "Accuracy",
    "Each rule was applied to every pattern of test results, and scored on how often that pattern occurs with and"
    " without the condition. Predictive values follow from Bayes' theorem at the base rate. Accuracy figures are among"
    " decided cases.",
    about=("sens",),
)
_LOSS = Method(
    "Accuracy",
    "Loss is the expected cost a person of misses, false alarms and inconclusive results, without the cost of the"
    " tests.",
    about=("loss", "total", "errors"),
)


def scoreboard(evidence: Evidence, rows: Sequence[Row], cut_as: Combination | None = None) -> Result:
    """A row for each combination at each point, with views and notes but no verdict.

    The table `cutoffs` has the tests' own, or those of the rule that they are `cut_as`.
    """
    table, axes = _table(evidence.grid, rows)
    recipes = {row.name: how for row in rows if (how := _recipe(evidence, row))}
    fitted = {"fitted": Table({"rule": [*recipes], "how": [*recipes.values()]})} if recipes else {}
    on_cases = "For the next case, " if "n" in rows[-1].figures else ""
    notes = [recipe(f"recipe:{name}", f"{on_cases}{name}: {how}.") for name, how in recipes.items()]
    aside = warning if sum(not is_alone(row.model) for row in rows) <= FEW_RULES else method
    notes += [aside("fitting", note) for row in rows if row.fitted for note in row.fitted.notes]
    notes += [aside("undefined", text) for text in _undefined(evidence, rows)]
    notes += [*_worse_than_chance(rows), *evidence.assumptions()]
    views, pictures = _views(evidence, rows, table, axes), partial(rule_pictures.of_combine, About.of(evidence, rows))
    extra, methods = evidence.cutoffs(cut_as) | fitted, [ACCURACY, _LOSS, *evidence.methods()]
    return Result(table, extra, views, notes=notes, axes=axes, pictures=pictures, methods=methods)


def _table(grid: Grid, rows: Sequence[Row]) -> tuple[Table, tuple[str, ...]]:
    points = len(grid)
    row_of = np.tile(np.arange(len(rows)), points)
    names = list(dict.fromkeys(name for row in reversed(rows) for name in row.figures))
    lacking = np.full(points, np.nan)
    figures = {name: _tidied(np.column_stack([row.figures.get(name, lacking) for row in rows])) for name in names}
    statistics = set(with_intervals(STATISTICS))
    own: dict[str, object] = {name: figures.pop(name) for name in names if name in statistics}
    own |= {"scored": Vector.of([row.scored for row in rows]).take(row_of)}
    own |= {name: figures.pop(name) for name in _COUNTS if name in figures}
    columns = {"rule": Vector.of([row.name for row in rows]).take(row_of), **own, **figures}
    return grid.table(columns, np.repeat(np.arange(points), len(rows)))


def _tidied(figures: Array) -> Array:
    """As one column, without the last-place rounding error that would turn .75 into .7500000000000001."""
    with np.errstate(invalid="ignore", over="ignore"):
        short = figures.round(9)
        return np.where(np.abs(figures - short) <= 1e-15 * np.abs(figures), short, figures).ravel()


def occurring(table: Table) -> list[str]:
    """Those of the figures that are mostly 0 which here are not."""
    return [name for name in ("inconclusive", "cost") if (table[name] > 0).any()]


def decision_words(calls: Array) -> Vector:
    return Vector("text", 1 - np.ravel(calls), ("positive", "negative", "inconclusive"))


def _views(evidence: Evidence, rows: Sequence[Row], table: Table, axes: tuple[str, ...]) -> list[View]:
    compared, objective, some = "loss_diff" in table, Objective.of(evidence), occurring(table)
    stops_early = any((row.figures["tests_used"] < len(row.model.tests) - 1e-9).any() for row in rows)
    wanted = {
        "inconclusive": "inconclusive" in some,
        "loss": compared or objective.errors_priced,
        "tests_used": stops_early and not compared and len(some) < 2,
        "cost": "cost" in some,
        "total": objective.counts_tests and "total" in table,
    }
    further = [name for name, shown in wanted.items() if shown]
    table, title = some_points(table, len(evidence.grid))
    lead, caption = [*axes, "rule"], "Accuracy of each test or rule"
    if "sens_low" not in table:
        return [View(table.select([*lead, *SHARES, *further]), title, caption)]
    counted = [*_COUNTS, "scored"] if "n" in table else []
    unanswered, further = further[: wanted["inconclusive"]], further[wanted["inconclusive"] :]
    completed = "sens_complete" in table
    views = [View(table.select([*lead, *with_intervals(SHARES), *([] if completed else unanswered)]), title, caption)]
    if completed:
        complete = table.select([*lead, *unanswered, *with_intervals(["sens_complete", "spec_complete"])])
        views.append(View(complete, caption="Accuracy had every test given a result"))
    if counted or further:
        only: Literal["", "paper"] = "paper" if compared and len(further) < 2 else ""
        views.append(View(table.select([*lead, *counted[:-1], *further, *counted[-1:]]), "", "Counts and costs", only))
    if "sens_next_low" in table:
        views.append(View(table.select([*lead, *with_intervals(["sens_next", "spec_next"])]), "", NEW_SETTING, "paper"))
    return views


def _recipe(evidence: Evidence, row: Row) -> str:
    """How to apply a rule that was fitted, in words."""
    combination = row.model
    if row.fitted is None or is_alone(combination):
        return ""
    if row.fitted.describe:
        return row.fitted.describe()
    if not (isinstance(combination, Combination) and combination.strategy(evidence.grid).learns):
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
    highest = ((row.name, row.figures.get("youden_high", row.figures["youden"])) for row in rows if is_alone(row.model))
    backwards = [name for name, youden in highest if (youden < 0).all()]
    text = f"Worse than chance: {listing(backwards)}. Check what counts as positive, for the test and the outcome."
    return [warning("worse_than_chance", text)] if backwards else []


def _undefined(evidence: Evidence, rows: Sequence[Row]) -> list[str]:
    who: dict[str, list[str]] = {}
    for row in rows:
        scorable = evidence.possible & ~np.isnan(row.figures["loss"])
        undefined = [name for name in _WHY_UNDEFINED if np.isnan(row.figures[name][scorable]).any()]
        for name in ["accuracy"] if "accuracy" in undefined else undefined:
            who.setdefault(name, []).append(row.name)
    where = " at some points" if len(evidence.grid) > 1 else ""
    return [
        f"{name} is NA{where} for {listing(names)}, {'which' if len(names) == 1 else 'each of which'}"
        f" {_WHY_UNDEFINED[name].format(evidence.outcome)}."
        for name, names in who.items()
    ]


def as_claimed(view: View, family: Family, column: str = "") -> View:
    """With the intervals that the verdict quotes, where those allow for other comparisons.

    The first column names a claim's rule or, if all their estimates stand in one `column`, its figure.
    """
    names, limits = next(iter(view.table.columns.values())).cells(), dict[str, Array]()
    for claim in family.claims if family.size > 1 else ():
        stem, name = (column, claim.figure) if column else (claim.figure, claim.rule)
        if f"{stem}_low" in view.table and (name in names or not names[1:]):
            for end, value in ((f"{stem}_low", claim.low), (f"{stem}_high", claim.high)):
                limits.setdefault(end, view.table[end].copy())[names.index(name) if names[1:] else 0] = value
    if not limits:
        return view
    allow = "intervals that the verdict quotes allow for every comparison"
    title = f"{view.title}; {allow}" if view.title else allow.capitalize()
    caption = view.caption and f"{view.caption}; {allow}"
    return view._replace(table=view.table.with_columns(limits), title=title, caption=caption)
