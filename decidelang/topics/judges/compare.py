"""`compare judges`: would a formula do better?"""

import re
from functools import partial
from typing import Any

import numpy as np

from decidelang.accuracy.calibration import moved_in
from decidelang.answers.scoreboard import as_claimed
from decidelang.core.errors import DecideError
from decidelang.core.notes import Note, assumption, warning
from decidelang.core.quantities import interval_columns, with_intervals
from decidelang.core.result import Result, View
from decidelang.core.table import Table
from decidelang.core.vector import TOLERANCE, Array
from decidelang.core.words import counted, fixed, listing, percent
from decidelang.engine.estimate import REFITTING, Estimate, Family
from decidelang.engine.intervals import FISHER_Z, Student
from decidelang.engine.learner import CROSS_VALIDATED, SCORING_METHODS
from decidelang.judges import rivals
from decidelang.judges.restriction import RANGE_OF_RIVALS, corrected_correlations
from decidelang.judges.rivals import POOLING, PanelCases, Rival
from decidelang.judges.standing import AGAINST_A_FORMULA, AS_CALLS, NO_DIFFERENCE, Standing, crowds
from decidelang.judges.validity import FEWEST_CASES
from decidelang.session.invocation import Invocation
from decidelang.stats.logistic import logit
from decidelang.stats.tails import t_quantiles
from decidelang.topics.judges.criterion import CORRECTED, PanelCriterion, backwards_verdict
from decidelang.topics.judges.named_formulas import NamedFormula, formula_rivals, named_formulas
from decidelang.topics.judges.named_panel import CHECK_CRITERION, LIKE_FOR_LIKE, NamedPanel, named_panel
from decidelang.topics.judges.named_ratings import COMPOSITE
from decidelang.topics.judges.pictures import of_compare

_AS_SCORE, _MOST_OF_THE_GAIN, _MOST_NAMED = "_as_score", 0.9, 3
_DIFFERENCE, _FEWEST_OF_EACH = "validity_diff", 3
JUDGES, BEST, MODEL, TOGETHER = "judges", "best judge", "model of composite", "formula + composite"
POOLS = "median", "weighted", "best few", "log_odds"


class _Answer:
    """Each row's validity and its difference from the judges'; what the composite has `added` to the `formula`, and how
    far that formula is ahead of the `pooled` ratings, and each of the other `pools` ahead of the composite."""

    def __init__(self, standing: Standing, others: dict[str, Rival], formula: NamedFormula) -> None:
        self.standing, self.formula, criterion = standing, formula, standing.cases.criterion
        self.corrected = standing.measure is not criterion
        self.chance = 0.0 if self.corrected else criterion.chance
        self.figure = "AUC" if self.chance else "r"
        figures = {name: standing.figures(rival) for name, rival in others.items() if name != BEST}
        rows = {JUDGES: (standing.judges, NO_DIFFERENCE), BEST: standing.best(others[BEST])}
        for name, (overall, ahead, learning) in figures.items():
            own = others[name].validity if standing.as_any_question and name != TOGETHER else None
            from_all = standing.panel.complete and name in (COMPOSITE, *POOLS)
            rows[name] = own or standing.estimate(overall, learning), standing.estimate(ahead, learning, from_all)
        self.rows = {name: (self.scaled(own), difference) for name, (own, difference) in rows.items()}
        self.added = standing.beyond(figures[TOGETHER], figures[formula.name])
        self.pooled = standing.beyond(figures[formula.name], mean := figures[COMPOSITE])
        self.pools = {name: standing.beyond(figures[name], mean, False) for name in POOLS if name in figures}

    def scaled(self, validity: Estimate) -> Estimate:
        """A correlation has its interval on Fisher's scale."""
        if self.figure != "r" or not abs(validity.value) < 1:
            return validity
        intervals = (one._replace(scale=FISHER_Z) if isinstance(one, Student) else one for one in validity.intervals)
        return validity.with_intervals(*intervals)

    def validity(self, found: Estimate, suffix: str, level: float) -> dict[str, float]:
        columns = found.columns(f"validity{suffix}", level)
        return {column: float(np.clip(value, 2 * self.chance - 1, 1)) for column, value in columns.items()}

    def is_backwards(self, row: str, family: Family) -> bool:
        """Whether it is clearly worse than chance."""
        return family.adjusted(self.rows[row][0]).side(family.level, self.chance) < 0


def compared_with_judges(call: Invocation) -> Result:
    nodes = [node for node in call.names[1:] if node.span.text != "pools" or "pools" in call.state.models]
    pools = len(nodes) < len(call.names) - 1
    named = named_formulas(call, nodes, (JUDGES, BEST, COMPOSITE, MODEL, TOGETHER, *(POOLS if pools else ())))
    further = [each.columns for each in named if each.columns]
    study = named_panel(call, len(further) < len(named), further)
    study.needs_one_direction()
    declared, level, panel = PanelCriterion(call, study), call.state.settings.level, study.panel
    criterion = declared.criterion
    if criterion.yes_no and (fewest := min((criterion.values == kind).sum() for kind in (0, 1))) < _FEWEST_OF_EACH:
        remedy = f"It takes {_FEWEST_OF_EACH} of each kind to learn a formula and score it on other cases."
        raise DecideError(f"The rarer value of the criterion has only {counted(fewest, 'case')}.", remedy)
    corrected = declared.needs_correction()

    cases, formulas, alone = formula_rivals(call, study, criterion, named)
    standing = Standing(panel, cases, criterion := cases.criterion)
    if not standing.among.any():
        takes = f"{FEWEST_CASES} cases in which the ratings and the criterion vary"
        raise DecideError(f"No judge has a validity: that takes {takes}.", CHECK_CRITERION)
    others = {BEST: rivals.best_judge(panel, cases, standing.among), COMPOSITE: rivals.composite(panel)}
    others |= _pools(study, cases) if pools else {}
    others |= {MODEL: rivals.model_of_composite(panel)} if panel.cases.names else {}
    best = max(named, key=lambda each: standing.validity(alone[each.name]))
    falling = [each.name for each in named if each.fixed and standing.validity(alone[each.name]) < criterion.chance]
    others |= alone | {TOGETHER: rivals.with_composite(formulas[best.name], panel, cases)}

    answers = {"": (final := _Answer(standing, others, best))}
    if panel.yes_no:
        calls = _Answer(Standing(panel, cases, criterion, True), others, best)
        calls.added, answers, final = final.added, {"": calls, _AS_SCORE: final}, calls
    if corrected:
        standing = Standing(panel, cases, partial(corrected_correlations, criterion.values, panel.composite.rating))
        if not standing.among.any():
            raise declared.too_few_to_correct()
        answers[CORRECTED] = final = _Answer(standing, others, best)

    family = call.family(2 * len(named))
    table = _table(answers, level, level).with_columns({"n": criterion.known.sum()})
    caption = f"Validity ({final.figure}{', corrected for range' if corrected else ''}) on cases not learned from"
    caption += f"; differences have {percent(family.each_level)} intervals"
    screen = _table({"": final}, level, family.each_level).select(["rule", *with_intervals(["validity", _DIFFERENCE])])
    views = [View(screen.with_columns({"uncorrected": table["validity"]} if corrected else {}), caption, caption)]
    verdict, leads = _verdict(call, final, family, named), final.standing.leads(others[best.name])
    answers.pop(_AS_SCORE, None)
    extra = {each: _one_difference(answers, each, level) for each in ("added", "pooled")}
    extra["each"] = _each(study, answers, leads, level)
    if not (best.fixed and final.is_backwards(best.name, family)):
        said, shown = _ahead(call, study, final, leads, len(named))
        verdict, views = verdict + said, views + shown
    added = Table({"rule": [TOGETHER], **family.adjusted(final.added).columns(_DIFFERENCE, level)})
    views.append(View(added, caption=f"What the mean rating adds to {best.called}", only="paper"))
    if pools:
        sentence, extra["pools"] = _best_pool(call, final)
        extra["crowd"] = crowd = _crowd(answers[""], call.state.settings.seed, level)
        title = f"Validity of the mean of so many judges{', uncorrected' if corrected else ''}"
        against = as_claimed(View(extra["pools"], caption="Against the mean rating", only="paper"), call.families[-1])
        views += [View(crowd, title, title), against]
        verdict += [sentence, *_enough(crowd, final.figure, call.digits)]

    methods = [AGAINST_A_FORMULA, *([AS_CALLS] if panel.yes_no else []), *([POOLING] if pools else [])]
    methods += [SCORING_METHODS[CROSS_VALIDATED], REFITTING, *([RANGE_OF_RIVALS] if corrected else [])]
    notes = [*declared.notes(criterion.known), *_notes(study, final, named, falling)]
    pictures = partial(of_compare, final.figure, panel.yes_no, final.standing.each.values)
    result = Result(table, extra, views, verdict=verdict, notes=notes, pictures=pictures, methods=methods)
    return declared.unless_made_of_ratings(result)


def _pools(study: NamedPanel, cases: PanelCases) -> dict[str, Rival]:
    panel, stated = study.panel, study.panel.rating / study.layout.judging.out_of
    found = [rivals.median(panel), rivals.weighted(panel, cases), rivals.best_few(panel, cases)]
    if not panel.yes_no and 0 <= study.numbers.min() <= study.numbers.max() <= study.layout.judging.out_of:
        found.append(rivals.mean_of(panel, logit(moved_in(stated.clip(0, 1)))))
    return dict(zip(POOLS, found))


def _table(answers: dict[str, _Answer], level: float, level_of_differences: float) -> Table:
    rows: dict[str, dict[str, Any]] = {name: {"rule": name} for name in answers[""].rows}
    for suffix, answer in answers.items():
        for name, (validity, difference) in answer.rows.items():
            rows[name] |= answer.validity(validity, suffix, level)
            rows[name] |= {} if suffix == _AS_SCORE else _tested(difference, suffix, level_of_differences)
    return Table.from_rows(list(rows.values()))


def _one_difference(answers: dict[str, _Answer], name: str, level: float) -> Table:
    parts = (_tested(getattr(answer, name), suffix, level) for suffix, answer in answers.items())
    return Table({"rule": answers[""].formula.name, **{column: part[column] for part in parts for column in part}})


def _tested(difference: Estimate, suffix: str, level: float) -> dict[str, float]:
    return difference.columns(_DIFFERENCE + suffix, level) | {f"p_value{suffix}": difference.p_value()}


def _each(study: NamedPanel, answers: dict[str, _Answer], leads: tuple[Array, Array], level: float) -> Table:
    """Validities are as each judge rated, before any turning round. Their intervals are on Fisher's scale."""
    sizes = answers[""].standing.sizes
    t, columns = t_quantiles(level, sizes - 1) * np.array([[0], [-1], [1]]), dict[str, Array]()
    for suffix, answer in answers.items():
        each, span = answer.standing.each, 1 - answer.chance
        r = (each.values - answer.chance) / span * np.sign(study.alignment.factor)
        inside = np.where(np.abs(r) < 1 - TOLERANCE, r, np.nan)
        ends = np.tanh(np.arctanh(inside) + t[1:] * np.sqrt(each.variances) / span / (1 - inside**2))
        columns |= interval_columns(f"validity{suffix}", answer.chance + span * np.array([r, *ends]))
    return Table({"judge": study.judges, **columns, **interval_columns("lead", leads[0] + t * leads[1]), "n": sizes})


def _ahead(
    call: Invocation, study: NamedPanel, answer: _Answer, leads: tuple[Array, Array], formulas: int
) -> tuple[list[str], list[View]]:
    """The judges who are clearly ahead of the formula, allowing for their number."""
    (lead, error), standing, formula = leads, answer.standing, answer.formula
    judges, panel, criterion, df = int(standing.among.sum()), study.panel, standing.cases.criterion, standing.sizes - 2
    if criterion.yes_no:  # An area rests on each judge's cases with the rarer outcome.
        df = np.min([df, *(panel.per_judge(criterion.values[panel.case] == kind) - 1 for kind in (0, 1))], 0)
    family = Family(judges * formulas, call.state.settings.level, call.questions)
    clear = np.flatnonzero((lead > t_quantiles(family.each_level, df) * error) & (error > TOLERANCE))
    if judges < 2 or not len(clear):
        return [], []
    call.families.append(family)
    rows, said = [], []
    for at in clear[np.argsort(-lead[clear], kind="stable")][:_MOST_NAMED]:
        own, found = standing.each.values[at], Estimate.with_error(lead[at], error[at], df[at])
        claim = family.claim("validity", study.judges[at], found, formula.name)
        rows.append({"judge": claim.rule, "validity": own, **interval_columns("lead", claim.turned(1))})
        said.append(f"{claim.rule} with {answer.figure} {fixed(own, call.digits)}, by {claim.quoted(call.digits)}")
    some = "One judge is" if len(clear) == 1 else f"{len(clear):,} judges are"
    ahead = f"clearly ahead of {formula.called}"
    sentence = f"{some} {ahead}{', the furthest' if len(clear) > len(said) else ''}: {'; '.join(said)}."
    return [sentence], [View(Table.from_rows(rows), caption=f"Judges who are {ahead}", only="paper")]


def _best_pool(call: Invocation, answer: _Answer) -> tuple[str, Table]:
    family = call.family(len(answer.pools))
    claims = [family.claim("validity", name, found, COMPOSITE) for name, found in answer.pools.items()]
    best = max(claims, key=lambda claim: (claim.side > 0, np.nan_to_num(answer.pools[claim.rule].value, nan=-2)))
    finding = "The best pool" if best.side > 0 else "No other pool clearly beats the mean rating. The highest"
    rows = [{"rule": name, **found.columns("validity_diff", family.level)} for name, found in answer.pools.items()]
    gain = f"a gain in {answer.figure} over the mean of {best.quoted(call.digits)}"
    return f"{finding} is {best.rule}, with {gain}.", Table.from_rows(rows)


def _crowd(answer: _Answer, seed: int, level: float) -> Table:
    rows, df = [], answer.standing.cases.criterion.known.sum() - 1
    for size, figure in enumerate(crowds(answer.standing, seed), 1):
        found = answer.scaled(Estimate.with_error(figure[0], float(np.linalg.norm(figure[1:])), df))
        rows.append({"judges": size, **answer.validity(found, "", level)})
    return Table.from_rows(rows)


def _enough(crowd: Table, figure: str, digits: int) -> list[str]:
    validity = crowd["validity"]
    gains = validity - validity[0]
    if len(crowd) < 3 or not gains[-1] > 0:
        return []
    at = int(np.argmax(gains >= _MOST_OF_THE_GAIN * gains[-1]))
    mean, one = (fixed(validity[size], digits) for size in (at, 0))
    more = f": nine tenths of the gain from {len(crowd)}" if at + 1 < len(crowd) else ", and more may help"
    return [f"The mean of {counted(at + 1, 'judge')} has {figure} {mean}, against {one} for one{more}."]


def _verdict(call: Invocation, answer: _Answer, family: Family, named: list[NamedFormula]) -> list[str]:
    if answer.is_backwards(JUDGES, family):
        claim = family.claim("validity", JUDGES, answer.rows[JUDGES][0], null=answer.chance)
        return backwards_verdict(f"{answer.figure} = {claim.quoted(call.digits)}")
    said, best = {each.name: _against_the_judges(call, answer, family, each) for each in named}, answer.formula
    first = said.pop(best.name)
    if best.fixed and answer.is_backwards(best.name, family):
        return [first, *said.values()]
    added, alone = family.claim("validity", TOGETHER, answer.added, best.name), answer.standing.among.sum() == 1
    subject, rating = ("The judge", "that judge's rating") if alone else ("The judges", "their mean rating")
    adds = f"add{'s' if alone else ''} to" if added.side > 0 else f"do{'es' if alone else ''} not clearly add to"
    change = f"{answer.figure}{' as a score' if answer.standing.panel.yes_no else ''} by {added.quoted(call.digits)}"
    second = f"{subject} {adds} {best.name if best.fixed else 'the formula'}: {rating} changes its {change}."
    return [first, second, *said.values()]


def _against_the_judges(call: Invocation, answer: _Answer, family: Family, rival: NamedFormula) -> str:
    judges, (formula, difference), name = answer.rows[JUDGES][0], answer.rows[rival.name], rival.called
    if rival.fixed and answer.is_backwards(rival.name, family):
        found = family.claim("validity", rival.name, formula, null=answer.chance).quoted(call.digits)
        return f"As it stands, {name} is worse than chance, with {answer.figure} {found}, and so is no rival."
    ahead, panel = family.claim("validity", rival.name, difference, JUDGES), answer.standing.panel
    judge, side = "the judge" if answer.standing.among.sum() == 1 else "the average judge", ahead.side
    better = f"{name} does better than {judge}" if side > 0 else f"{judge} does better than {name}"
    finding = better if side else f"there is no clear difference between {name} and {judge}"
    finding = f"Corrected for range, {finding}" if answer.corrected else re.sub("^th(?=e |ere )", "Th", finding)
    figures = " against ".join(fixed(each.value, call.digits) for each in (formula, judges)[:: side or 1])
    same_cases = panel.complete or panel.yes_no
    gap = ", a difference of" if same_cases else ". On the cases that each judge saw, the difference is"
    return f"{finding}: {answer.figure} {figures}{gap} {ahead.quoted(call.digits, side or 1)}."


def _notes(study: NamedPanel, answer: _Answer, named: list[NamedFormula], falling: list[str]) -> list[Note]:
    panel, notes = study.panel, [LIKE_FOR_LIKE] if study.panel.yes_no else []
    if falling:
        text = f"Higher values of {listing(falling)} go with a lower criterion."
        notes.append(warning("falling_rival", f"{text} If low is meant as high, turn it round with `derive`.", text))
    text = "Counted in the composite alone, for too few cases or for ratings or a criterion that do not vary"
    notes += study.naming("no_validity", text, ~answer.standing.among)
    if panel.judges > 1 and len(panel.rating) == len(panel.cases):
        notes.append(warning("no_overlap", "No case has two judges, so the composite is one judge's rating."))
    if answer.standing.among.sum() == 1:
        notes.append(warning("one_judge", "With one judge, the intervals say nothing of other judges."))
    if len(named) > 1 or any(each.fixed for each in named):
        text = f"In `{TOGETHER}`, the mean rating is added to {answer.formula.called}."
        notes.append(assumption("best_formula", text))
    return notes
