"""The table that `combine`, `compare` and `design` share, with the notes and sentences that go with it."""

import math
from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from decidelang.accuracy.joint import all_patterns, pattern_names
from decidelang.accuracy.score import SHARES, STATISTICS, shares_of_everyone
from decidelang.answers import rule_pictures
from decidelang.answers.rule_pictures import About
from decidelang.core.notes import Method, Note, method, recipe, warning
from decidelang.core.result import Result, View
from decidelang.core.table import Table, with_intervals
from decidelang.core.vector import POSITIVE, Array, Vector
from decidelang.core.words import crowd, hundredths, listing, people, percent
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
    names = list(dict.fromkeys(name for row in reversed(rows) for name in row.figures))
    lacking = np.full(len(grid), np.nan)
    figures = {name: _tidied(np.column_stack([row.figures.get(name, lacking) for row in rows])) for name in names}
    statistics = set(with_intervals(STATISTICS))
    own: dict[str, object] = {name: figures.pop(name) for name in names if name in statistics}
    own |= {"scored": Vector.of([row.scored for row in rows]).take(np.tile(np.arange(len(rows)), len(grid)))}
    own |= {name: figures.pop(name) for name in _COUNTS if name in figures}
    return grid.table_by("rule", [row.name for row in rows], own | figures)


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
        "loss": compared or objective.errors_priced,
        "tests_used": stops_early and not compared and len(some) < 2,
        "cost": "cost" in some,
        "total": objective.counts_tests and "total" in table,
    }
    spent, unanswered = [name for name in wanted if wanted[name]], [name for name in some if name == "inconclusive"]
    table, title = some_points(table, len(evidence.grid))
    lead, caption = [*axes, "rule"], "Accuracy of each test or rule"
    if "sens_low" not in table:
        return [View(table.select([*lead, *SHARES, *unanswered, *spent]), title, caption)]
    completed = "sens_complete" in table
    views = [View(table.select([*lead, *with_intervals(SHARES), *([] if completed else unanswered)]), title, caption)]
    if completed:
        complete = table.select([*lead, *unanswered, *with_intervals(["sens_complete", "spec_complete"])])
        views.append(View(complete, caption="Accuracy had every test given a result"))
    if "n" in table or spent:
        counts = table.select([*lead, *_COUNTS, *spent, "scored"] if "n" in table else [*lead, *spent])
        views.append(View(counts, "", "Counts and costs", "paper" if compared and len(spent) < 2 else ""))
    if "sens_next_low" in table:
        views.append(View(table.figures(*lead, "sens_next", "spec_next"), "", NEW_SETTING, "paper"))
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
    read = listing(pattern_names(positives), "or", most=16)
    return f"positive when {' '.join(combination.tests)} read {read}" if read else "never positive"


def _worse_than_chance(rows: Sequence[Row]) -> list[Note]:
    """A test that is clearly positive more often without the target than with it is usually coded backwards."""
    highest = ((row.name, row.figures.get("youden_high", row.figures["youden"])) for row in rows if is_alone(row.model))
    backwards = [name for name, youden in highest if (youden < 0).all()]
    text = f"Worse than chance: {listing(backwards)}. Check what counts as positive, for the test and the outcome."
    return [warning("worse_than_chance", text)] if backwards else []


def _undefined(evidence: Evidence, rows: Sequence[Row]) -> Iterator[str]:
    who: dict[str, list[str]] = {}
    for row in rows:
        scorable = evidence.possible & ~np.isnan(row.figures["loss"])
        undefined = [name for name in _WHY_UNDEFINED if np.isnan(row.figures[name][scorable]).any()]
        for name in ["accuracy"] if "accuracy" in undefined else undefined:
            who.setdefault(name, []).append(row.name)
    where = " at some points" if len(evidence.grid) > 1 else ""
    for name, names in who.items():
        which = "which" if len(names) == 1 else "each of which"
        yield f"{name} is NA{where} for {listing(names)}, {which} {_WHY_UNDEFINED[name].format(evidence.outcome)}."


def _of_those(have: float, lack: float) -> str:
    if not have + lack:
        return ""
    if have and lack and people(have) == people(have + lack):
        return f" and {percent(have / (have + lack))} of those have it"
    return f" and {people(have)} of those {'has' if 0 < have < 1.5 else 'have'} it"


def rough_range(low: float, high: float) -> str:
    ends = ("nearly 0%" if end < 0.005 else "nearly 100%" if end > 0.995 else percent(end, 0) for end in (low, high))
    return f"from {' to '.join(ends)}"


def in_new_setting(at: dict[str, float], level: float) -> str:
    if math.isnan(at.get("sens_next_low", math.nan) + at.get("spec_next_low", math.nan)):
        return ""
    sens, spec = (rough_range(at[f"{side}_next_low"], at[f"{side}_next_high"]) for side in ("sens", "spec"))
    expected = f"sensitivity {sens} and specificity {spec} ({percent(level)} prediction)"
    return f" That is on average; in a new setting, expect {expected}."


def frequencies(evidence: Evidence, row: Row, name: str = "") -> dict[str, str]:
    """The sentence for one point, and a paper's; none for a sweep, or where the figures are unknown.

    A cross-validated figure belongs to the way of learning, and not to the cut-offs or weights that are printed.
    """
    at = {column: float(values[0]) for column, values in row.figures.items()}
    if len(evidence.grid) > 1 or math.isnan(at["loss"]):
        return {}
    rate = float(evidence.base_rate[0])
    size = crowd(rate)
    (tp, fn, _), (fp, tn, _) = size * shares_of_everyone(at, rate)
    positive = f"{people(tp + fp)} test positive" + _of_those(tp, fp)
    negative = f"{people(fn + tn)} test negative" + _of_those(fn, tn)
    undecided = f"; {people(size * at['inconclusive'])} get no answer" if at["inconclusive"] else ""
    who = f"{row.name} learned this way" if row.scored == "cross-validated" and not name else name or row.name
    elsewhere = in_new_setting(at, evidence.settings.level)
    halves = [
        f"{word} is {hundredths(at[side])}%"
        + (f" ({hundredths(at[f'{side}_low'])} to {hundredths(at[f'{side}_high'])})" if f"{side}_low" in at else "")
        for side, word in (("sens", "sensitivity"), ("spec", "specificity"))
        if not math.isnan(at[side])
    ]
    halves += [f"{percent(at['inconclusive'])} get no answer"] if at["inconclusive"] else []
    screen = f"With {who}, of {size:,} people, {positive}; {negative}{undecided}.{elsewhere}"
    return {screen: f"With {who}, {listing(halves)}.{elsewhere}"}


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
