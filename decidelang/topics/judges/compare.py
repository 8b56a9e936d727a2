"""`compare judges`: would a formula do better?"""

import re
from collections.abc import Iterator
from functools import partial

import numpy as np

from decidelang.accuracy.calibration import moved_in
from decidelang.answers.scoreboard import as_claimed
from decidelang.core.errors import DecideError
from decidelang.core.notes import Note, assumption, warning
from decidelang.core.result import Result, View
from decidelang.core.table import Table, interval_columns
from decidelang.core.vector import TOLERANCE, Array
from decidelang.core.words import counted, fixed, listing, percent
from decidelang.engine.estimate import REFITTING, Estimate, Family
from decidelang.engine.intervals import FISHER_Z, Student
from decidelang.engine.learner import CROSS_VALIDATED, SCORING_METHODS
from decidelang.judges.panel import Panel
from decidelang.judges.restriction import CORRECTED, RANGE_OF_RIVALS, corrected_correlations
from decidelang.judges.rivals import POOLING, Rival, Rivals, composite, model_of_composite
from decidelang.judges.standing import AGAINST_A_FORMULA, AS_CALLS, NO_DIFFERENCE, Standing, crowds
from decidelang.judges.validity import FEWEST_CASES
from decidelang.session.invocation import Invocation
from decidelang.stats.logistic import logit
from decidelang.stats.tails import t_quantiles
from decidelang.topics.judges.named_formulas import FormulaRivals, NamedFormula, named_formulas
from decidelang.topics.judges.named_panel import COMPOSITE, NamedPanel, PanelCriterion, backwards_verdict, named_panel
from decidelang.topics.judges.pictures import of_compare

_MOST_OF_THE_GAIN, _MOST_NAMED = 0.9, 3
_DIFFERENCE, _FEWEST_OF_EACH = "validity_diff", 3
JUDGES, BEST, MODEL, TOGETHER = "judges", "best judge", "model of composite", "formula + composite"
POOLS = "median", "weighted", "best few", "log_odds"


class _Answer:
    """Each row's validity and its difference from the judges'; what the composite has `added` to the `formula`, and how
    far that formula is ahead of the `pooled` ratings, and each of the other `pools` ahead of the composite. Its columns
    end in the `suffix`."""

    def __init__(self, standing: Standing, others: dict[str, Rival], formula: NamedFormula, suffix: str = "") -> None:
        self.standing, self.formula, self.suffix = standing, formula, suffix
        self.chance = 0.0 if standing.corrected else standing.criterion.chance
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

    def validity(self, found: Estimate, level: float) -> dict[str, float]:
        columns = found.columns(f"validity{self.suffix}", level)
        return {column: float(np.clip(value, 2 * self.chance - 1, 1)) for column, value in columns.items()}

    def tested(self, difference: Estimate, level: float) -> dict[str, float]:
        return difference.columns(_DIFFERENCE + self.suffix, level) | {f"p_value{self.suffix}": difference.p_value()}

    def table(self, level: float, level_of_differences: float) -> Table:
        rows = [
            {"rule": name, **self.validity(own, level), **self.tested(difference, level_of_differences)}
            for name, (own, difference) in self.rows.items()
        ]
        return Table.from_rows(rows)

    def each(self, signs: Array, t: Array) -> dict[str, Array]:
        """Each judge's validity as that judge rated, before any turning round, with limits on Fisher's scale."""
        each, span = self.standing.each, 1 - self.chance
        r = (each.values - self.chance) / span * signs
        inside = np.where(np.abs(r) < 1 - TOLERANCE, r, np.nan)
        margin = t * np.sqrt(each.variances) / span / (1 - inside**2)
        low, high = np.tanh(np.arctanh(inside) + np.array([-margin, margin]))
        return interval_columns(f"validity{self.suffix}", self.chance + span * np.array([r, low, high]))

    def is_backwards(self, row: str, family: Family) -> bool:
        """Whether it is clearly worse than chance."""
        return family.adjusted(self.rows[row][0]).side(family.level, self.chance) < 0


def compared_with_judges(call: Invocation) -> Result:
    nodes = [node for node in call.names[1:] if node.span.text != "pools" or "pools" in call.state.models]
    pools = len(nodes) < len(call.names) - 1
    named = named_formulas(call, nodes, (JUDGES, BEST, COMPOSITE, MODEL, TOGETHER, *(POOLS if pools else ())))
    further = [each.columns for each in named if each.columns]
    study = named_panel(call, len(further) < len(named), further)
    declared, level, panel = PanelCriterion(call, study), call.level, study.panel
    criterion, corrected = declared.criterion, bool(declared.selection)
    if criterion.yes_no and (fewest := min((criterion.values == kind).sum() for kind in (0, 1))) < _FEWEST_OF_EACH:
        remedy = f"It takes {_FEWEST_OF_EACH} of each kind to learn a formula and score it on other cases."
        raise DecideError(f"The rarer value of the criterion has only {counted(fewest, 'case')}.", remedy)

    formulas = FormulaRivals(call, study, criterion, named)
    standing = Standing(rivals := formulas.rivals)
    if not standing.among.any():
        takes = f"{FEWEST_CASES} cases in which the ratings and the criterion vary"
        raise DecideError(f"No judge has a validity: that takes {takes}.", declared.CHECK)
    others = {BEST: rivals.best_judge(standing.among), COMPOSITE: composite(panel)}
    others |= _pools(study, rivals) if pools else {}
    others |= {MODEL: model_of_composite(panel)} if panel.cases.names else {}
    others |= {each.name: formulas.alone(each) for each in named}
    best = max(named, key=lambda each: standing.validity(others[each.name]))
    falling = [each.name for each in named if each.fixed and standing.validity(others[each.name]) < criterion.chance]
    others[TOGETHER] = formulas.with_composite(best)

    raw = final = _Answer(Standing(rivals, as_calls=True) if panel.yes_no else standing, others, best)
    table = raw.table(level, level)
    if panel.yes_no:
        as_score = _Answer(standing, others, best, "_as_score")
        raw.added = as_score.added
        table = table.with_columns(as_score.table(level, level).figures("validity_as_score").columns)
    if corrected:
        standing = Standing(rivals, partial(corrected_correlations, rivals.criterion.values, panel.composite.rating))
        if not standing.among.any():
            raise declared.too_few_to_correct()
        final = _Answer(standing, others, best, CORRECTED)
        table = table.with_columns(final.table(level, level).columns)
    table = table.with_columns({"n": rivals.criterion.known.sum()})

    family = call.family(2 * len(named))
    caption = f"Validity ({final.figure}{', corrected for range' if corrected else ''}) on cases not learned from"
    caption += f"; differences have {percent(family.each_level)} intervals"
    screen = final.table(level, family.each_level).without(f"p_value{final.suffix}")
    screen = screen.renamed({name: name.replace(CORRECTED, "") for name in screen.columns})
    views = [View(screen.with_columns({"uncorrected": table["validity"]} if corrected else {}), caption, caption)]
    verdict, (lead, error) = _verdict(call, final, family, named), final.standing.leads(others[best.name])
    t, signs = t_quantiles(level, standing.sizes - 1), np.sign(study.alignment.factor)
    by_judge = {"judge": study.judges, **raw.each(signs, t), **final.each(signs, t)}
    by_judge |= {**interval_columns("lead", (lead, lead - t * error, lead + t * error)), "n": standing.sizes}
    extra = {
        "added": Table({"rule": best.name, **raw.tested(raw.added, level), **final.tested(final.added, level)}),
        "pooled": Table({"rule": best.name, **raw.tested(raw.pooled, level), **final.tested(final.pooled, level)}),
        "each": Table(by_judge),
    }
    methods = [AGAINST_A_FORMULA, *([AS_CALLS] if panel.yes_no else []), *([POOLING] if pools else [])]
    methods += [SCORING_METHODS[CROSS_VALIDATED], REFITTING, *([RANGE_OF_RIVALS] if corrected else [])]
    notes = [*_notes(study, final, named, falling)]
    pictures = partial(of_compare, final.figure, panel.yes_no, final.standing.each.values)
    result = Result(table, extra, views, verdict=verdict, notes=notes, pictures=pictures, methods=methods)

    if not (best.fixed and final.is_backwards(best.name, family)):
        result = _with_judges_ahead(call, result, study, final, (lead, error), len(named))
    added = Table({"rule": [TOGETHER], **family.adjusted(final.added).columns(_DIFFERENCE, level)})
    result = result.adding(views=[View(added, caption=f"What the mean rating adds to {best.called}", only="paper")])
    return declared.unless_made_of_ratings(_with_pools(call, result, raw, final) if pools else result)


def _pools(study: NamedPanel, rivals: Rivals) -> dict[str, Rival]:
    panel, stated = study.panel, study.panel.rating / study.layout.judging.out_of
    found = [rivals.median(), rivals.weighted(), rivals.best_few()]
    if not panel.yes_no and 0 <= study.numbers.min() <= study.numbers.max() <= study.layout.judging.out_of:
        log_odds = Panel.of(panel.judges, panel.cases, panel.judge, panel.case, logit(moved_in(stated.clip(0, 1))))
        found.append(composite(log_odds.with_levels_out()))
    return dict(zip(POOLS, found))


def _with_judges_ahead(
    call: Invocation, result: Result, study: NamedPanel, answer: _Answer, leads: tuple[Array, Array], formulas: int
) -> Result:
    """The judges who are clearly ahead of the formula, allowing for their number."""
    (lead, error), standing, formula = leads, answer.standing, answer.formula
    judges, panel, criterion, df = int(standing.among.sum()), study.panel, standing.criterion, standing.sizes - 2
    if criterion.yes_no:  # An area rests on each judge's cases with the rarer outcome.
        df = np.min([df, *(panel.per_judge(criterion.values[panel.case] == kind) - 1 for kind in (0, 1))], 0)
    family = Family(judges * formulas, call.level, call.questions)
    clear = np.flatnonzero((lead > t_quantiles(family.each_level, df) * error) & (error > TOLERANCE))
    if judges < 2 or not len(clear):
        return result
    call.families.append(family)
    rows, said = [], []
    for at in clear[np.argsort(-lead[clear], kind="stable")][:_MOST_NAMED]:
        own, found = standing.each.values[at], Estimate.with_error(lead[at], error[at], df[at])
        claim = family.claim("validity", study.judges[at], found, formula.name)
        rows.append({"judge": claim.rule, "validity": own, **claim.columns("lead")})
        said.append(f"{claim.rule} with {answer.figure} {fixed(own, call.digits)}, by {claim.quoted(call.digits)}")
    some = "One judge is" if len(clear) == 1 else f"{len(clear):,} judges are"
    ahead = f"clearly ahead of {formula.called}"
    sentence = f"{some} {ahead}{', the furthest' if len(clear) > len(said) else ''}: {'; '.join(said)}."
    view = View(Table.from_rows(rows), caption=f"Judges who are {ahead}", only="paper")
    return result.adding(verdict=[sentence], views=[view])


def _with_pools(call: Invocation, result: Result, raw: _Answer, final: _Answer) -> Result:
    """The best of the other pools, and how many judges give most of the gain from their mean rating."""
    family = call.family(len(final.pools))
    claims = [family.claim("validity", name, found, COMPOSITE) for name, found in final.pools.items()]
    best = max(claims, key=lambda claim: (claim.side > 0, np.nan_to_num(claim.estimate, nan=-2)))
    finding = "The best pool" if best.side > 0 else "No other pool clearly beats the mean rating. The highest"
    verdict = [f"{finding} is {best.rule}, with a gain in {final.figure} over the mean of {best.quoted(call.digits)}."]
    rows = [{"rule": name, **found.columns(_DIFFERENCE, call.level)} for name, found in final.pools.items()]
    pools = Table.from_rows(rows)

    rows, df = [], raw.standing.criterion.known.sum() - 1
    for size, figure in enumerate(crowds(raw.standing, call.state.settings.seed), 1):
        found = raw.scaled(Estimate.with_error(figure[0], float(np.linalg.norm(figure[1:])), df))
        rows.append({"judges": size, **raw.validity(found, call.level)})
    crowd = Table.from_rows(rows)
    gains = crowd["validity"] - crowd["validity"][0]
    if len(crowd) > 2 and gains[-1] > 0:
        at = int(np.argmax(gains >= _MOST_OF_THE_GAIN * gains[-1]))
        some, one = (fixed(crowd["validity"][size], call.digits) for size in (at, 0))
        said = f"The mean of {counted(at + 1, 'judge')} has {final.figure} {some}, against {one} for one"
        more = f": nine tenths of the gain from {len(crowd)}" if at + 1 < len(crowd) else ", and more may help"
        verdict.append(f"{said}{more}.")
    title = f"Validity of the mean of so many judges{', uncorrected' if final is not raw else ''}"
    views = [View(crowd, title, title), as_claimed(View(pools, "", "Against the mean rating", "paper"), family)]
    return result.adding(extra={"pools": pools, "crowd": crowd}, views=views, verdict=verdict)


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
    finding = f"Corrected for range, {finding}" if answer.suffix else re.sub("^th(?=e |ere )", "Th", finding)
    figures = " against ".join(fixed(each.value, call.digits) for each in (formula, judges)[:: side or 1])
    same_cases = panel.complete or panel.yes_no
    gap = ", a difference of" if same_cases else ". On the cases that each judge saw, the difference is"
    return f"{finding}: {answer.figure} {figures}{gap} {ahead.quoted(call.digits, side or 1)}."


def _notes(study: NamedPanel, answer: _Answer, named: list[NamedFormula], falling: list[str]) -> Iterator[Note]:
    if falling:
        text = f"Higher values of {listing(falling)} go with a lower criterion."
        yield warning("falling_rival", f"{text} If low is meant as high, turn it round with `derive`.", text)
    text = "Counted in the composite alone, for too few cases or for ratings or a criterion that do not vary"
    yield from study.naming("no_validity", text, ~answer.standing.among)
    if study.panel.judges > 1 and len(study.panel.rating) == len(study.panel.cases):
        yield warning("no_overlap", "No case has two judges, so the composite is one judge's rating.")
    if answer.standing.among.sum() == 1:
        yield warning("one_judge", "With one judge, the intervals say nothing of other judges.")
    if len(named) > 1 or any(each.fixed for each in named):
        yield assumption("best_formula", f"In `{TOGETHER}`, the mean rating is added to {answer.formula.called}.")
