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
from decidelang.core.words import counted, fixed, percent
from decidelang.engine.estimate import REFITTING, Estimate, Family
from decidelang.engine.learner import CROSS_VALIDATED, SCORING_METHODS
from decidelang.judges import rivals
from decidelang.judges.panel import Panel
from decidelang.judges.restriction import corrected_correlations, selection
from decidelang.judges.rivals import Rival
from decidelang.judges.standing import NO_DIFFERENCE, Standing
from decidelang.judges.validity import FEWEST_CASES, Criterion, ValidityMeasure
from decidelang.session.invocation import Invocation
from decidelang.topics.judges.criterion_notes import (
    CORRECTED,
    backwards_verdict,
    criterion_notes,
    too_few_to_correct,
    unless_made_of_ratings,
)
from decidelang.topics.judges.methods import AGAINST_A_FORMULA, RANGE_OF_RIVALS
from decidelang.topics.judges.named_formulas import formula_rivals, named_formulas
from decidelang.topics.judges.named_panel import NamedPanel, named_panel
from decidelang.topics.judges.pictures import of_compare

JUDGES, BEST, MODEL, TOGETHER = "judges", "best judge", "model of composite", "formula + composite"
_FEWEST_OF_EACH = 3
_MUCH_OF_THE_COMPOSITE = 0.2


class _Answer(NamedTuple):
    """Each row's validity and its difference from the judges'; what the composite has `added` to the `formula`, and how
    far that formula is ahead of the `pooled` ratings."""

    rows: dict[str, tuple[Estimate, Estimate]]
    formula: str
    added: Estimate
    pooled: Estimate
    each: Array
    figure: str
    chance: float


def compared_with_judges(call: Invocation) -> Result:
    named = named_formulas(call)
    study = named_panel(call, not all(each.columns for each in named), [each.columns for each in named if each.columns])
    study.needs_one_direction()
    criterion, settings = Criterion.of(study.criterion()), call.state.settings
    _check(criterion)
    side = selection(study.panel.composite.rating, criterion.known)
    panel, (cases, formulas) = study.panel, formula_rivals(call, study, criterion, named)
    standing = Standing(panel, cases, criterion := cases.criterion)
    if not standing.among.any():
        raise DecideError(
            f"No judge has a validity: that takes {FEWEST_CASES} cases in which the ratings and the criterion vary.",
            "Check the columns named in `judges` and `criterion` with `summary(data)`.",
        )
    others = {BEST: rivals.best_judge(panel, cases, standing.among), "composite": rivals.composite(panel)}
    others |= {MODEL: rivals.model_of_composite(panel)} if panel.cases.names else {}
    alone = {name: rival for name, (_, rival) in formulas.items()}
    best = max(alone, key=lambda name: getattr(alone[name].validity, "value", 0))
    others |= alone | {TOGETHER: rivals.with_composite(formulas[best][0], panel, cases)}
    answers = {"": _answer(standing, others, best, "AUC" if criterion.yes_no else "r", criterion.chance)}
    if side:
        corrected: ValidityMeasure = partial(corrected_correlations, criterion.values, panel.composite.rating)
        if not (standing := Standing(panel, cases, corrected)).among.any():
            raise too_few_to_correct(criterion.known, side)
        answers[CORRECTED] = _answer(standing, others, best, "r", 0.0)
    family, (suffix, final) = call.family(2 * len(formulas)), list(answers.items())[-1]
    table = _table(answers, settings.level).with_columns({"n": criterion.known.sum()})
    each = {f"validity{end}": _as_rated(study, answer) for end, answer in answers.items()}
    caption = f"Validity ({final.figure}{', corrected for range' if side else ''}) on cases not learned from"
    caption += f"; differences have {percent(family.each_level)} intervals"
    shown = [f"{name}{suffix}{end}" for name in ("validity", "validity_diff") for end in ENDS]
    screen = _table({suffix: final}, settings.level, family.each_level).select(shown)
    screen = Table({"rule": list(final.rows), **{name.replace(suffix, ""): screen[name] for name in shown}})
    raw = {"uncorrected": table["validity"]} if side else {}
    result = Result(
        table,
        {
            **{name: _one_difference(answers, name, settings.level) for name in ("added", "pooled")},
            "each": Table({"judge": study.judges, **each, "n": panel.per_judge(criterion.known[panel.case])}),
        },
        [View(screen.with_columns(raw), caption, caption)],
        verdict=_verdict(call, final, family, bool(side), panel.complete),
        notes=[*criterion_notes(criterion.known, side), *_notes(study, panel, final, len(formulas))],
        pictures=partial(of_compare, final.figure, final.each),
        methods=[AGAINST_A_FORMULA, SCORING_METHODS[CROSS_VALIDATED], REFITTING, *([RANGE_OF_RIVALS] if side else [])],
    )
    return unless_made_of_ratings(call, result)


def _check(criterion: Criterion) -> None:
    known = criterion.values[criterion.known]
    if criterion.yes_no and (fewest := min(known.sum(), (1 - known).sum())) < _FEWEST_OF_EACH:
        raise DecideError(
            f"The rarer value of the criterion has only {counted(fewest, 'case')}.",
            f"It takes {_FEWEST_OF_EACH} of each kind to learn a formula and score it on other cases.",
        )


def _answer(standing: Standing, others: dict[str, Rival], formula: str, figure: str, chance: float) -> _Answer:
    """The composite is added to the `formula` named."""
    figures = {name: standing.figures(rival) for name, rival in others.items() if name != BEST}
    rows = {JUDGES: (standing.judges, NO_DIFFERENCE), BEST: standing.best(others[BEST])}
    for name, (overall, ahead, learning) in figures.items():
        own = others[name].validity if standing.measure is standing.cases.criterion and name != TOGETHER else None
        rows[name] = own or standing.estimate(overall, learning), standing.estimate(ahead, learning)
    added, pooled = (standing.beyond(figures[a], figures[b]) for a, b in ((TOGETHER, formula), (formula, "composite")))
    return _Answer(rows, formula, added, pooled, standing.each.values, figure, chance)


def _table(answers: dict[str, _Answer], level: float, level_of_differences: float = 0) -> Table:
    rows: dict[str, dict[str, float]] = {}
    for suffix, answer in answers.items():
        for name, (validity, difference) in answer.rows.items():
            own = validity.columns(f"validity{suffix}", level)
            rows.setdefault(name, {}).update(
                {column: float(np.clip(value, 2 * answer.chance - 1, 1)) for column, value in own.items()}
                | difference.columns(f"validity_diff{suffix}", level_of_differences or level)
                | {f"p_value{suffix}": difference.p_value()}
            )
    return Table.from_rows([{"rule": name, **row} for name, row in rows.items()])


def _one_difference(answers: dict[str, _Answer], name: str, level: float) -> Table:
    row: dict[str, str | float] = {"rule": answers[""].formula}
    for suffix, answer in answers.items():
        found: Estimate = getattr(answer, name)
        row |= found.columns(f"validity_diff{suffix}", level) | {f"p_value{suffix}": found.p_value()}
    return Table.from_rows([row])


def _as_rated(study: NamedPanel, answer: _Answer) -> Array:
    return answer.chance + (answer.each - answer.chance) * np.sign(study.alignment.factor)


def _verdict(call: Invocation, answer: _Answer, family: Family, corrected: bool, complete: bool) -> list[str]:
    judges, (formula, difference) = answer.rows[JUDGES][0], answer.rows[answer.formula]
    if family.adjusted(judges).side(family.level, answer.chance) < 0:
        claim = family.claim("validity", JUDGES, judges, null=answer.chance)
        return backwards_verdict(f"{answer.figure} = {claim.quoted(call.digits)}")
    ahead = family.claim("validity", answer.formula, difference, JUDGES)
    added = family.claim("validity", TOGETHER, answer.added, answer.formula)
    alone = np.isfinite(answer.each).sum() == 1
    judge, name = "the judge" if alone else "the average judge", answer.formula
    name = "the formula" if name == "formula" else f"the formula {name}"
    side = ahead.side
    first, second = (judge, name) if side < 0 else (name, judge)
    finding = (
        f"{first} does better than {second}" if side else f"there is no clear difference between {name} and {judge}"
    )
    finding = f"Corrected for range, {finding}" if corrected else finding[0].upper() + finding[1:]
    figures = " against ".join(fixed(each.value, call.digits) for each in (formula, judges)[:: side or 1])
    gap = ", a difference of" if complete else ". On the cases that each judge saw, the difference is"
    subject, rating = ("The judge", "that judge's rating") if alone else ("The judges", "their mean rating")
    adds = f"add{'s' if alone else ''} to" if added.side > 0 else f"do{'es' if alone else ''} not clearly add to"
    return [
        f"{finding}: {answer.figure} {figures}{gap} {ahead.quoted(call.digits, side or 1)}.",
        f"{subject} {adds} the formula: {rating} changes its {answer.figure} by {added.quoted(call.digits)}.",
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
