"""Says how loaded rows became cases, tests and predictors, so that nothing about them is assumed in silence."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence

import numpy as np

from decidelang.accuracy.cuts import Cutoff
from decidelang.accuracy.selection import contrast
from decidelang.core.notes import Note, assumption, method, warning
from decidelang.core.vector import MISSING, NEGATIVE, POSITIVE, TOLERANCE, Array, Vector, cell_text
from decidelang.core.words import as_code, counted, listing, percent
from decidelang.data.clusters import cluster_columns, reader_column
from decidelang.data.dataset import Dataset, DataTest, Outcome, RowExpression, Sheet
from decidelang.engine.cases import Cases
from decidelang.engine.learner import CROSS_VALIDATED
from decidelang.language import coding
from decidelang.language.sweeps import Swept
from decidelang.session.models import formulas_among
from decidelang.session.state import State
from decidelang.sources.evidence import outcome_name
from decidelang.sources.reading import Reading
from decidelang.sources.study import Study
from decidelang.syntax import nodes

_CLEARLY_UNEVEN = 2.58


def study_notes(study: Study) -> list[Note]:
    """Who the cases are, whom each model learned from, and how it was scored."""
    state, notes = study.state, []
    if study.counts is not None:
        cases = study.cases
        text = f"From the counts of {counted(cases.size, 'case')}, {cases.sizes[0]:,} with {outcome_name(state)}."
        notes.append(assumption("rows", text))
    else:
        notes += [*study.by_design.notes(), *_rows_notes(study)]
    for model in study.models:
        if (subset := model.subset) and subset is not state.subset:
            kind = warning if subset.where else assumption
            judged = ", so only those rows are judged" if subset.where and subset.where.text in study.made_for else ""
            notes.append(kind(f"learned:{model.name}", f"{model.name} was made {subset}{judged}."))
    if study.ungrouped:
        text = f"Left out for being in no group of a model: {counted(study.ungrouped, 'row')}."
        notes.append(warning("no_group", text))
    if CROSS_VALIDATED not in study.scorings:
        return notes
    unseen, settings = "What was learned is scored on unseen cases", state.settings
    if (across := state.data and state.data.across) and not study.counts:
        return [*notes, assumption("cross_validated", f"{unseen}, leaving out one {across.text} at a time.")]
    folds = min(settings.folds, study.loaded.plan.units())
    notes.append(assumption("cross_validated", f"{unseen} ({folds}-fold cross-validation)."))
    return [*notes, method("folds", f"Folds: {counted(settings.repeats, 'repeat')}, seed {settings.seed}.")]


def _rows_notes(study: Study) -> Iterator[Note]:
    data = study.state.dataset()
    files = [("rows", "Scored on" if study.validated else "Used", study.scored.sheet, study.everyone)]
    if study.validated:
        files.insert(0, ("fitting_rows", "To learn from:", study.fitting.sheet, study.fitting.everyone))
    for key, lead, sheet, everyone in files:
        unit = "row" if sheet.weights is None and not sheet.imputations else "case"
        text = f" that have a value of {data.target.text}"
        if everyone.outcome.yes_no:
            text = f"; in {everyone.sizes[0]:,}, {positive_when(data.target, sheet)}"
        yield assumption(key, f"{lead} {counted(everyone.size, unit)} of {sheet.name}{text}.")
        yield from sampling_notes(data, sheet, everyone.with_outcome)
        plan, lacking = everyone.plan, ~everyone.known
        if (censoring := plan.censoring) and (censored := int(plan.counts @ censoring.censored)):
            lacking &= ~censoring.censored
            risk = f"; the Kaplan-Meier risk is {percent(everyone.base_rate)}" if everyone.size else ""
            text = (
                f"They stand for {censored // plan.imputations:,} more who were censored before then{risk}."
                " Counts are unweighted, and any competing event counts as censoring."
            )
            yield assumption(f"censored_{key}", text)
        if not plan.checking and (left_out := int(plan.counts @ lacking) // plan.imputations):
            text = f"Left out of {sheet.name}: {counted(left_out, unit)} with no outcome."
            yield assumption("no_outcome", text)
        if sheet.shared_rows:
            shared = counted(sheet.shared_rows, "row")
            text = f"Left out of {sheet.name}: {shared} of cases that are in {data.fitting.name} too."
            yield assumption("shared_cases", text)
    if study.cases.outcome.yes_no and not min(study.cases.sizes):
        who, side = ("every row", "sens") if study.cases.sizes[0] else ("no row", "spec")
        condition = positive_when(data.target, data.sheets[-1])
        text = f"Only {side} can be estimated, as {condition} in {who}; whatever needs both groups is NA."
        yield warning("one_group", text, f"Only {side} can be estimated.")


def sampling_notes(data: Dataset, sheet: Sheet, cases: Cases) -> list[Note]:
    """On any clusters, selective checking and weights."""
    plan, notes = cases.plan, []
    columns = listing(f"`{name}`" for name in cluster_columns(data, sheet))
    if plan.readers:
        said = sheet.readers or data.fitting.readers or data.judging.judge
        text = (
            f"Figures are means over the readers in `{reader_column(data, sheet)}`, and intervals allow for new readers"
            f" and new cases ({columns}).{'' if said else ' `load ... readers none` undoes that.'}"
        )
        notes.append(assumption("readers", text, "Means over readers; any intervals allow for new readers and cases."))
    elif plan.imputations > 1:
        text = f"`{sheet.imputations}` numbers {plan.imputations:,} imputed copies, which are pooled by Rubin's rules."
        notes.append(assumption("imputations", text, "Pooled over imputations."))
    elif plan.clusters is not None and columns:
        undo = "" if sheet.cluster or data.fitting.cluster else " `load ... cluster none` undoes that."
        which = f"the {counted(plan.clusters, 'cluster')} of {sheet.name}" if data.fitting.keep is None else "cluster"
        text = f"Rows with the same {columns} are not independent, so intervals go by {which}.{undo}"
        notes.append(assumption("clusters", text, f"Any intervals allow for clusters by {columns.replace('`', '')}."))
    if plan.checking:
        _, checked, everyone = plan.checking
        after = listing(each.text for each in data.checked_after)
        text = f"Checking is taken to have rested on {after} alone, and the checked cases stand for the others"
        caption = "Corrected for selective checking."
        notes.append(assumption("checked_after", f"{text}; counts are unweighted.", caption))
        thin = np.flatnonzero((checked < 5) & (everyone > 5 * checked))
        for stratum in thin[np.argsort(-everyone[thin], kind="stable")][:1]:
            few = f"{counted(checked[stratum], 'checked case')} must stand for {everyone[stratum]:,.0f}"
            notes.append(warning("few_checked", f"In one group {few}, so the figures are rough."))
    if weighted := dict.fromkeys(f"`{each.sampling}`" for each in data.sheets if each.sampling):
        notes.append(assumption("sampling", f"Cases are weighted by {listing(weighted)}; counts are unweighted."))
    return notes


def base_rate_notes(study: Study, of_risks: bool = False) -> list[Note]:
    state, cases, rate = study.state, study.cases, study.rate_of_risks if of_risks else study.rate
    if not (cases.outcome.yes_no and min(cases.sizes)):
        return []
    sheet, own, some_rows = study.scored.sheet, percent(cases.base_rate), bool(state.subset or study.made_for)
    stated = sheet.base_rate or state.base_rate
    if rate is None and stated is not None:
        text = f"{sheet.name} is taken as it is, at a base rate of {own}; `validate ... base_rate` states another."
    elif rate is None or stated is None:
        whose = "that of the chosen rows" if some_rows else f"the sample's, {own}"
        text = f"The base rate is {whose}; `base_rate` states another."
    elif rate.error and isinstance(stated, Swept):
        text = "The swept base rate is moved to these rows, by Bayes' theorem."
    elif rate.error and not isinstance(stated, Swept):
        text = f"The base rate of {percent(stated, 4)} becomes {percent(rate.value)} in these rows, by Bayes' theorem."
    else:
        rest = ", taken to hold for the chosen rows by themselves" if some_rows else f"; the sample's is {own}"
        text = f"The base rate is {'as swept' if isinstance(stated, Swept) else percent(stated, 4)}{rest}."
    if not of_risks and formulas_among(study.models) and rate and not study.rate_of_risks:
        text += f" Brier scores and calibration take {sheet.name} as it is."
    return [assumption("base_rate", text)]


def test_notes(studies: Sequence[Study], tests: Sequence[str], yes_no: Collection[str]) -> list[Note]:
    """What counts as positive at each point of a sweep, and which results are missing. `yes_no` were read so."""
    study, notes = studies[0], []
    own = {name: Reading.of_test(study.state, name).test for name in tests}
    sheet, cut = study.state.dataset().fitting, [name for name in tests if own[name].learns_cut and name in yes_no]
    if fixed := [_test_positive_when(name, own[name].expression, sheet) for name in own if not own[name].learns_cut]:
        notes.append(assumption("positive", f"Positive: {'; '.join(fixed)}."))
    notes += [_target_note(name, own[name], studies) for name in cut if own[name].target]
    if plain := [name for name in cut if not own[name].target]:
        goal = "the least loss" if study.state.costs else "the highest Youden index"
        cuts = cuts_written(study.state, plain, [each.cutoffs for each in studies])
        notes.append(assumption("cutoffs", f"Cut for {goal}: {cuts}."))
        idle = [name for name in plain if study.state.costs and any(_beaten_by_no_test(x, name) for x in studies)]
        if idle:
            where = "these costs" if len(studies) == 1 else "some points"
            text = f"Alone, no cut-off of {listing(idle, 'or')} beats calling everyone the same at {where}."
            notes.append(warning("idle_cutoff", text))
    lacking = study.results(study.cases, tests) == MISSING
    if counts := [f"{name} in {count:,}" for name, count in zip(tests, study.cases.plan.counts @ lacking) if count]:
        notes.append(assumption("gaps", f"No result for {listing(counts)}; a gap is never read as negative."))
        notes += _uneven_gaps(study, tests, lacking)
    return notes


def _beaten_by_no_test(study: Study, test: str) -> bool:
    """Whether calling everyone the same has less loss than a test at its cut-off, among those with a result."""
    table, costs = study.table([test], study.loaded, graded=False)[0], study.cutter.costs[0]
    positive, negative = (table.patterns[:, 0] == result for result in (POSITIVE, NEGATIVE))
    lead = table.with_target * costs.miss - table.without_target * costs.false_alarm
    return bool(lead @ positive < -TOLERANCE or lead @ negative > TOLERANCE)


def _target_note(name: str, test: DataTest, studies: Sequence[Study]) -> Note:
    """Where a test was cut for its target, and whether that meets it in the cases learned from."""
    side, cut = test.target, cuts_written(studies[0].state, [name], [each.cutoffs for each in studies])
    least = "as swept" if isinstance(test.at_least, Swept) else f"of {percent(test.at_least)} or more"
    reached = np.array([getattr(each.table([name], each.loaded, graded=False), side)[0, 0] for each in studies])
    short = reached < np.array([getattr(each.cutter.targets[name], side) for each in studies]) - TOLERANCE
    if not short.any():
        other = "spec" if side == "sens" else "sens"
        return assumption(f"cutoff:{name}", f"Cut for the most {other} at a {side} {least}: {cut}.")
    where, best = "" if short.all() else " at some points", percent(reached[short].max())
    nearest = f"{cut} comes nearest" if len(studies) == 1 else "the nearest is used"
    text = f"No cut-off of {name} reaches a {side} {least}{where}; {nearest}, with {best}."
    return warning("target_not_reached", text, f"No cut-off of {name} reaches its target.")


def cuts_written(state: State, tests: Iterable[str], cutoffs: Sequence[Mapping[str, Cutoff]]) -> str:
    """From the cut-offs at each point."""
    operands = {name: Reading.of_test(state, name).test.expression.operand for name in tests}
    cuts = {name: {each[name].written(operand) for each in cutoffs} for name, operand in operands.items()}
    return "; ".join(min(own) if len(own) == 1 else f"{name} varies along the sweep" for name, own in cuts.items())


def _uneven_gaps(study: Study, names: Sequence[str], lacking: Array) -> Iterator[Note]:
    """If one group lacks results more often, having a result is itself evidence, which predictive values count on."""
    present, plan = study.cases.present, study.cases.plan
    contrasts = (contrast((name, present, ~present), gaps, plan) for name, gaps in zip(names, lacking.T) if gaps.any())
    clear = [one for one in contrasts if one and abs(one.z) > _CLEARLY_UNEVEN and abs(one.after - one.otherwise) > 0.05]
    for one in clear[:3]:
        yield warning(
            "uneven_gaps",
            f"{one.label} has no result in {percent(one.after, 0)} of cases with {outcome_name(study.state)} but"
            f" {percent(one.otherwise, 0)} of those without, and the predictive values of combinations assume the same"
            f" in practice. If it is not, state `base_rate` and add `where (!is.na({as_code(one.label)}))`.",
        )


def _test_positive_when(name: str, expression: RowExpression, sheet: Sheet) -> str:
    """With the values of any variables, which may have changed since the test was declared."""
    scope, names = sheet.scope(expression.variables), nodes.names_in(expression.node)
    used = {x.name: expression.variables.get(x.name) for x in names if not scope.column_named(x)}
    values = [f"{n} = {cell_text(v.cells()[0])}" for n, v in used.items() if isinstance(v, Vector) and len(v) == 1]
    condition = positive_when(expression, sheet) + (f" ({listing(values)})" if values else "")
    return condition if condition.lstrip("`").startswith((f"{name} ", f"{name}`")) else f"{name} when {condition}"


def positive_when(expression: RowExpression, sheet: Sheet) -> str:
    """What a yes/no expression takes as positive, in words."""
    if isinstance(expression, Outcome) and (follow_up := expression.follow_up):
        event = positive_when(RowExpression(expression.node, expression.variables), sheet).partition(", against")[0]
        return f"{event} by {follow_up.written}"
    if isinstance(expression.node, nodes.Name):
        vector = sheet.all_rows(expression)
        return f"{expression.text} is {coding.positive_values(vector, coding.yes_no(vector, expression.text))}"
    return expression.text + _other_side(expression, sheet)


def _other_side(expression: RowExpression, sheet: Sheet) -> str:
    """Where a column of categories is compared with some of them, the several others that count as negative."""
    node = expression.node
    if not isinstance(node, nodes.Binary) or node.operator not in ("==", "!=", "%in%") or expression.axes:
        return ""
    scope = sheet.scope(expression.variables)
    if (name := scope.column_named(node.left)) is None or scope.column_named(node.right):
        return ""
    column, negative = sheet.table.columns[name], sheet.all_rows(expression).values == NEGATIVE
    others = coding.occurring(coding.labelled(column).take(negative & sheet.chosen))
    others = [column.label.values.get(code, code) for code in others]
    return f", against {listing(others, most=6)}" if len(others) > 1 else ""
