"""Says how a formula's predictors are taken, and what became of their gaps."""

from collections.abc import Iterator

import numpy as np

from decidelang.accuracy.formulas.encoding import Predictor
from decidelang.accuracy.formulas.imputation import too_few_measured
from decidelang.core.errors import NotApplicable
from decidelang.core.notes import Note, assumption, method, warning
from decidelang.core.table import Table
from decidelang.core.vector import MISSING
from decidelang.core.words import counted, listing, percent
from decidelang.data.dataset import DataTest
from decidelang.engine.cases import Cases, Column
from decidelang.engine.learner import CROSS_VALIDATED
from decidelang.session.models import Formula, formulas_among
from decidelang.sources.evidence import outcome_name
from decidelang.sources.reading import Reading
from decidelang.sources.study import Study

_PLAIN = ("a number", "yes or no")
_USUAL_FOLDS = 10


def predictor_notes(study: Study, gaps: bool = True) -> Iterator[Note]:
    """With `gaps`, also of the judged cases that get no answer."""
    readings = {each: made for made in formulas_among(study.models) for each in study.readings_of(made).values()}
    if not readings:
        return
    kinds = {}
    for reading, made in readings.items():
        column = study.loaded.columns[reading]
        predictor = Predictor.of(column, reading.name, reading.name, made.spellings.get(reading.name))
        if not made.given:
            kinds[reading.name] = _kind(predictor, column)
        elif made.given == "score":
            yield _on_score(made.name, column)
        if study.validated:
            yield from unseen_categories(predictor, study.cases.columns[reading], study.cases)
    unusual = {name: kind for name, kind in kinds.items() if kind not in _PLAIN}
    if taken := "; ".join(f"{name} {kind}" for name, kind in (unusual or kinds).items()):
        yield (assumption if unusual else method)("measured", f"Taken as measured: {taken}.")
    tests = {name: test.expression.text for name, test in study.state.tests.items() if isinstance(test, DataTest)}
    if uncut := [name for name, test, _ in readings if name in tests and tests[name] != test.expression.text]:
        yield assumption("uncut", f"A formula takes {listing(uncut)} as measured, not as the test.")
    filled = [each for each, made in readings.items() if _is_filled(study, made, each)]
    if gaps and (some := _lacking(study.cases, [each for each in readings if each not in filled])):
        text = f"No value for {some}. A formula gives those cases no answer; its fit describes the rest."
        yield warning("no_value", text)
    yield from _left_out(study)
    yield from _imputed(study, filled)


def _on_score(name: str, column: Column) -> Note:
    """One that is not in whole points may be a risk that was written on another scale."""
    text = f"{name} has values outside 0 to 1, so it is a score: its risks are learned here, not published."
    if not (column.levels * 2 % 1).any():
        return assumption(f"given_score:{name}", text)
    return warning(f"given_score:{name}", f"{text} For log odds write `plogis(...)`, and divide percentages by 100.")


def _is_filled(study: Study, formula: Formula, reading: Reading) -> bool:
    learns_here = not study.validated and formula.given != "risk"
    enough = learns_here or not too_few_measured(study.cases.columns[reading], study.cases)
    return bool(formula.imputations) and enough


def _lacking(cases: Cases, readings: list[Reading]) -> str:
    counts = {each.name: cases.plan.counts @ (cases.columns[each].codes == MISSING) for each in readings}
    return listing((f"{name} in {count:,}" for name, count in counts.items() if count), most=5)


def _left_out(study: Study) -> Iterator[Note]:
    everyone, cases = study.with_incomplete, study.cases
    if lost := everyone.size - cases.size:
        text = f"Left out for a gap in a predictor: {lost:,} of the {counted(everyone.size, 'case')}."
        if cases.outcome.yes_no:
            rest, whole = percent(cases.base_rate), percent(everyone.base_rate)
            text += f" Of the rest {rest} have {outcome_name(study.state)}, against {whole} of all."
        yield warning("complete_cases", text, "Complete cases only.")


def _imputed(study: Study, readings: list[Reading]) -> Iterator[Note]:
    learned = any(each.given != "risk" for each in study.imputed)
    files = [study.loaded, study.cases] if study.validated and learned else [study.cases]
    names = [f" of {each.name}" for each in study.state.dataset().sheets] if len(files) > 1 else [""]
    said = [
        f"{counted(cases.plan.counts @ ~cases.complete(readings), 'case')}{name} ({some})"
        for cases, name in zip(files, names)
        if (some := _lacking(cases, readings))
    ]
    if said and study.imputed:
        text = f"Gaps in {listing(said)} are imputed, as missing at random; figures are as if all had been measured."
        yield assumption("imputed", text, "Gaps in predictors are imputed.")
        for each in readings if CROSS_VALIDATED in study.scorings else ():
            yield from _on_trust(study, each)


def _on_trust(study: Study, reading: Reading) -> Iterator[Note]:
    """A held-out gap is filled from its own fold. Where the fold has no value to give, the score rests on the rest."""
    cases, key = study.loaded, f"on_trust:{reading.name}"
    known, group = cases.plan.counts * (cases.columns[reading].codes != MISSING), cases.plan.group
    if study.centres is not None:
        pool = 2 * study.centres.codes + group
        lacking = np.unique(study.centres.codes[np.bincount(pool, known)[pool] == 0])
        if where := listing(study.centres.levels[lacking], most=4):
            text = f"{reading.name} is too seldom measured in {where} to be checked there"
            yield warning(key, f"{text}: it is taken to do as it does elsewhere.")
        return
    with_gaps = [(known @ own, cases.plan.counts @ own) for own in (group == 0, group == 1) if not known[own].all()]
    scarce = [(some, size) for some, size in with_gaps if some < min(study.state.settings.folds, cases.plan.units())]
    text = f"{reading.name} is measured too seldom for each fold to have a value"
    if mostly_gaps := [some for some, size in scarce if 2 * some < size]:
        remedy = "Leave it out, or take the complete cases with `impute 0`."
        remedy = remedy if min(mostly_gaps) < _USUAL_FOLDS else f"Use fewer, as in `set folds {_USUAL_FOLDS}`."
        raise NotApplicable(f"{text}, so even noise would seem to predict.", remedy)
    if scarce:
        yield warning(key, f"{text}, which flatters it; try fewer `set folds`.")


def gaps_table(study: Study, formula: Formula) -> dict[str, Table]:
    """Of the cases that it is learned from, or else judged on; nothing if there are no gaps."""
    readings, everyone = study.readings_of(formula), study.with_incomplete
    for cases in (study.loaded, everyone) if study.validated else (everyone,):
        missing = np.array([cases.plan.counts @ (cases.columns[each].codes == MISSING) for each in readings.values()])
        if missing.any():
            columns = {"n": cases.size - missing, "missing": missing, "share": missing / cases.size}
            return {"gaps": Table({"predictor": list(readings), **columns})}
    return {}


def _kind(predictor: Predictor, column: Column) -> str:
    if predictor.categories:
        return f"in {counted(len(predictor.categories), 'category', 'categories')}, against {predictor.reference}"
    if column.scale:
        return {"titres": "in doublings", "date": "in days"}.get(column.scale.name, "by its grade")
    return "yes or no" if np.isin(column.levels, (0, 1)).all() else "a number"


def unseen_categories(predictor: Predictor, column: Column, cases: Cases) -> list[Note]:
    if not (unseen := np.isnan(predictor.values(column)[:, 0]) & (column.codes != MISSING)).any():
        return []
    found, scale = column.levels[np.unique(column.codes[unseen])], column.scale
    words = np.array(scale.words)[scale.new_limits & np.isin(scale.scores, found)] if scale else found
    values = listing((f'"{word}"' for word in words), most=4)
    who = f"{counted(cases.plan.counts @ unseen, 'case')} whose {predictor.name}"
    return [warning("unseen_category", f"No answer for {who} was never seen in fitting: {values}.")]
