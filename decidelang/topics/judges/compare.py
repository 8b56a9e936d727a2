"""`compare judges`: would a formula do better?"""

from functools import partial
from typing import NamedTuple

import numpy as np

from decidelang.core.errors import DecideError
from decidelang.core.notes import Note, assumption, method, warning
from decidelang.core.quantities import ENDS
from decidelang.core.result import Result, View
from decidelang.core.table import Table
from decidelang.core.vector import Array
from decidelang.core.words import counted, percent
from decidelang.judges import rivals
from decidelang.judges.panel import Panel
from decidelang.judges.restriction import corrected_correlations, selection
from decidelang.judges.rivals import CaseFolds, Rival
from decidelang.judges.standing import Standing
from decidelang.judges.validity import FEWEST_CASES, Criterion, ValidityMeasure
from decidelang.session.invocation import Invocation
from decidelang.stats.paired import StudentEstimate
from decidelang.topics.judges.criterion_notes import (
    CORRECTED,
    backwards_verdict,
    criterion_notes,
    too_few_to_correct,
    unless_made_of_ratings,
)
from decidelang.topics.judges.looks import Looks
from decidelang.topics.judges.methods import RANGE_OF_RIVALS
from decidelang.topics.judges.named_formulas import named_formulas
from decidelang.topics.judges.named_panel import NamedPanel, named_panel

JUDGES, BEST, MODEL, TOGETHER = "judges", "best judge", "model of composite", "formula + composite"
_FEWEST_OF_EACH = 3
_MUCH_OF_THE_COMPOSITE = 0.2


class _Answer(NamedTuple):
    """Each row's validity and its difference from the judges'; what the composite has `added` to the `formula`, and how
    far that formula is ahead of the `pooled` ratings."""

    rows: dict[str, tuple[StudentEstimate, StudentEstimate]]
    formula: str
    added: StudentEstimate
    pooled: StudentEstimate
    each: Array
    figure: str
    chance: float


def run(call: Invocation) -> Result:
    named = named_formulas(call)
    study = named_panel(call, not all(each.columns for each in named), [each.columns for each in named if each.columns])
    study.needs_one_direction()
    criterion, settings = Criterion.of(study.criterion()), call.state.settings
    _check(criterion)
    side = selection(study.panel.composite.rating, criterion.known)
    formulas = {each.name: each.as_rival(call, study, criterion) for each in named}
    panel, folds = study.panel, CaseFolds.of(criterion, settings.folds, settings.repeats, settings.seed)
    standing = Standing(panel, criterion)
    if not standing.among.any():
        raise DecideError(
            f"No judge has a validity: that takes {FEWEST_CASES} cases in which the ratings and the criterion vary.",
            "Check the columns named in `judges` and `criterion` with `summary(data)`.",
        )
    others = {BEST: rivals.best_judge(panel, criterion, folds, standing.among), "composite": rivals.composite(panel)}
    others |= {MODEL: rivals.model_of_composite(panel)} if panel.cases.names else {}
    pairs = {name: rivals.formula_rivals(formula, panel, criterion, folds) for name, formula in formulas.items()}
    answers = {"": _answer(standing, others, pairs, "AUC" if criterion.yes_no else "r", criterion.chance)}
    if side:
        corrected: ValidityMeasure = partial(corrected_correlations, criterion.values, panel.composite.rating)
        if not (standing := Standing(panel, corrected)).among.any():
            raise too_few_to_correct(criterion.known, side)
        answers[CORRECTED] = _answer(standing, others, pairs, "r", 0.0, answers[""].formula)
    looks, (suffix, final) = Looks.of(call, 2 * len(formulas)), list(answers.items())[-1]
    table = _table(answers, settings.level).with_columns({"n": criterion.known.sum()})
    each = {f"validity{end}": _as_rated(study, answer) for end, answer in answers.items()}
    caption = f"Validity ({final.figure}{', corrected for range' * bool(side)}) on cases not learned from"
    caption += f"; differences have {percent(looks.level)} intervals"
    shown = [f"{name}{suffix}{end}" for name in ("validity", "validity_diff") for end in ENDS]
    screen = _table({suffix: final}, settings.level, looks.level).select(shown)
    screen = Table({"rule": list(final.rows), **{name.replace(suffix, ""): screen[name] for name in shown}})
    raw = {"uncorrected": table["validity"]} if side else {}
    shared_error = method(
        "looks",
        f"The differences shown allow for the verdict's {looks.claims:,} comparisons (Bonferroni); a kept table has"
        f" each at {percent(settings.level)}.",
    )
    result = Result(
        table,
        {
            **{name: _one_difference(answers, name, settings.level) for name in ("added", "pooled")},
            "each": Table({"judge": study.judges, **each, "n": panel.per_judge(criterion.known[panel.case])}),
        },
        [View(screen.with_columns(raw), caption, caption)],
        verdict=_verdict(final, looks, bool(side), panel.complete),
        notes=[*criterion_notes(criterion.known, side), *_notes(study, panel, final, len(formulas)), shared_error],
        detail={"figure": final.figure, "each": final.each},
        methods=[RANGE_OF_RIVALS] * bool(side),
    )
    return unless_made_of_ratings(call, result)


def _check(criterion: Criterion) -> None:
    known = criterion.values[criterion.known]
    if criterion.yes_no and (fewest := min(known.sum(), (1 - known).sum())) < _FEWEST_OF_EACH:
        raise DecideError(
            f"The rarer value of the criterion has only {counted(fewest, 'case')}.",
            f"It takes {_FEWEST_OF_EACH} of each kind to learn a formula and score it on other cases.",
        )


def _answer(
    standing: Standing,
    others: dict[str, Rival],
    formulas: dict[str, tuple[Rival, Rival]],
    figure: str,
    chance: float,
    formula: str = "",
) -> _Answer:
    """The composite is added to the `formula` named, or else to the best."""
    alone = {name: standing.figures(pair[0]) for name, pair in formulas.items()}
    formula = formula or max(alone, key=lambda name: alone[name].validity.value)
    figures = {name: standing.figures(rival) for name, rival in others.items() if name != BEST}
    figures |= alone | {TOGETHER: standing.figures(formulas[formula][1])}
    rows = {JUDGES: (standing.judges, StudentEstimate(0.0, np.nan, np.nan)), BEST: standing.best(others[BEST])}
    rows |= {name: (found.validity, found.difference) for name, found in figures.items()}
    added, pooled = figures[TOGETHER].beyond(alone[formula]), alone[formula].beyond(figures["composite"])
    return _Answer(rows, formula, added, pooled, standing.each.values, figure, chance)


def _table(answers: dict[str, _Answer], level: float, level_of_differences: float = 0) -> Table:
    rows: dict[str, dict[str, float]] = {}
    for suffix, answer in answers.items():
        for name, (validity, difference) in answer.rows.items():
            own = validity.columns(f"validity{suffix}", level)
            rows.setdefault(name, {}).update(
                {column: float(np.clip(value, 2 * answer.chance - 1, 1)) for column, value in own.items()}
                | difference.columns(f"validity_diff{suffix}", level_of_differences or level)
                | {f"p_value{suffix}": difference.p_value}
            )
    return Table.from_rows([{"rule": name, **row} for name, row in rows.items()])


def _one_difference(answers: dict[str, _Answer], name: str, level: float) -> Table:
    row: dict[str, str | float] = {"rule": answers[""].formula}
    for suffix, answer in answers.items():
        found: StudentEstimate = getattr(answer, name)
        row |= found.columns(f"validity_diff{suffix}", level) | {f"p_value{suffix}": found.p_value}
    return Table.from_rows([row])


def _as_rated(study: NamedPanel, answer: _Answer) -> Array:
    return answer.chance + (answer.each - answer.chance) * np.sign(study.alignment.factor)


def _verdict(answer: _Answer, looks: Looks, corrected: bool, complete: bool) -> list[str]:
    judges, (formula, ahead) = answer.rows[JUDGES][0], answer.rows[answer.formula]
    if looks.direction(judges._replace(value=judges.value - answer.chance)) < 0:
        return backwards_verdict(f"{answer.figure} = {looks.quoted(judges)}")
    alone = np.isfinite(answer.each).sum() == 1
    judge, name = "the judge" if alone else "the average judge", answer.formula
    name = "the formula" if name == "formula" else f"the formula {name}"
    side = looks.direction(ahead)
    first, second = (judge, name) if side < 0 else (name, judge)
    claim = f"{first} does better than {second}" if side else f"there is no clear difference between {name} and {judge}"
    claim = f"Corrected for range, {claim}" if corrected else claim[0].upper() + claim[1:]
    figures = " against ".join(looks.figure(each.value) for each in (formula, judges)[:: side or 1])
    gap = ", a difference of" if complete else ". On the cases that each judge saw, the difference is"
    subject, rating = ("The judge", "that judge's rating") if alone else ("The judges", "their mean rating")
    adds = (
        f"add{'s' * bool(alone)} to"
        if looks.direction(answer.added) > 0
        else f"do{'es' * bool(alone)} not clearly add to"
    )
    return [
        f"{claim}: {answer.figure} {figures}{gap} {looks.quoted(ahead, side or 1)}.",
        f"{subject} {adds} the formula: {rating} changes its {answer.figure} by {looks.quoted(answer.added)}.",
    ]


def _notes(study: NamedPanel, panel: Panel, answer: _Answer, formulas: int) -> list[Note]:
    notes = []
    if (lacking := np.isnan(answer.each)).any():
        text = "Counted in the composite alone, for too few cases or for ratings or a criterion that do not vary"
        notes.append(assumption("no_validity", f"{text}: {study.named(lacking)}."))
    if panel.judges > 1 and len(panel.rating) == len(panel.cases):
        notes.append(warning("no_overlap", "No case has two judges, so the composite is one judge's rating."))
    elif (share := panel.share_of_who_rated) > _MUCH_OF_THE_COMPOSITE:
        text = (
            f"Some judges rate higher than others and they saw different cases, so about {percent(share, 0)} of the"
            " composite's variance is who rated. That understates it, and what the judges add."
        )
        notes.append(warning("who_rated", text, "The composite partly reflects who rated each case."))
    if (~lacking).sum() == 1:
        notes.append(warning("one_judge", "With one judge, the intervals say nothing of other judges."))
    if formulas > 1:
        notes.append(method("best_formula", f"`{TOGETHER}` is with {answer.formula}, the best of the formulas."))
    return notes
