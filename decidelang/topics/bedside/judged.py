"""What `calibrate` and `decision_curve` judge: formulas, rules and columns of risks, all on the same cases."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from decidelang.accuracy.estimates import Estimates
from decidelang.accuracy.formulas.measures import AS_MEASURED
from decidelang.accuracy.learner import Calls
from decidelang.accuracy.sample import Sample
from decidelang.accuracy.strategy import INCONCLUSIVE
from decidelang.accuracy.uncertain_rate import allowing_for_rate
from decidelang.core.errors import DecideError, located, unknown
from decidelang.core.notes import Method, Note, warning
from decidelang.core.vector import MISSING, Array
from decidelang.core.words import counted, listing, percent, quoted, significant
from decidelang.language.coding import numbers
from decidelang.session.combination import Combination, is_alone
from decidelang.session.evidence.base import Evidence
from decidelang.session.evidence.choice import evidence_for
from decidelang.session.evidence.data_notes import base_rate_notes, cross_validation_note, test_notes
from decidelang.session.evidence.observed import Observed
from decidelang.session.evidence.with_formulas import WithFormulas
from decidelang.session.formula import KeptFormula, formulas_among
from decidelang.session.formula_notes import FORMULAS
from decidelang.session.incorporation import names_read
from decidelang.session.invocation import Invocation
from decidelang.session.methods import CLUSTERS, CROSS_VALIDATION, VALIDATION
from decidelang.session.samples import first_point, row_expression
from decidelang.session.state import DataTest, State
from decidelang.syntax.nodes import Group, Name, Node
from decidelang.topics.bedside.finished import kept_as
from decidelang.topics.bedside.finishing import refuse_biased

MAX_NAMES = 20


class Judged:
    """`sources` has, by name, each formula or rule, or the name in a sample of each column of risks."""

    def __init__(self, call: Invocation, with_rules: bool) -> None:
        state, named = call.state, _named(call, with_rules)
        made = [each for each in named.values() if isinstance(each, Combination)]
        risks = {name: each for name, each in named.items() if isinstance(each, DataTest)}
        self.evidence: Evidence
        if formulas_among(made):
            evidence_for(state, made)  # Refuses tests from published figures.
            self.evidence = evidence = WithFormulas(state, made, markers=risks)
            keys = evidence.predictors.marker_keys
        else:
            keys = {name: name + AS_MEASURED for name in risks}
            state = replace(state, tests={**state.tests, **{keys[name]: test for name, test in risks.items()}})
            self.evidence = evidence_for(state, made, list(keys.values()))
        self.sources = {name: each if isinstance(each, Combination) else keys[name] for name, each in named.items()}
        self.columns = [test for each in made for test in each.tests]
        self.columns += [name for test in risks.values() for name in names_read(test.expression.node)]
        self._state, self._some_rows = state, bool(call.options.keys() & {"by", "where"})
        self._scored: set[str] = set()
        self._gaps: list[Note] = []

    @property
    def observed(self) -> Observed:
        assert isinstance(self.evidence, Observed)
        return self.evidence

    def calls(self, point: int) -> dict[str, Calls]:
        """Among the cases that have everything which any of them needs."""
        study, by_design = self.observed.studies[point]
        refuse_biased(by_design.scored)
        sample, found = study.scored, {}
        whole = np.ones(len(sample.counts), dtype=bool)
        for name, source in self.sources.items():
            if isinstance(source, str):
                calls = _of_column(sample, source, "validation" if study.validation else "observed")
            else:
                calls = self.observed.scoring(source, point).calls
            if calls.probability is not None:
                whole[calls.cell[np.isnan(calls.probability)]] = False
            elif isinstance(source, Combination):
                if is_alone(source):
                    by_design.refuse_comparing(source.name)
                unanswered = np.bincount(calls.cell, calls.call == INCONCLUSIVE, len(whole)) > 0
                for test in source.tests:
                    whole &= (sample.codes[test] != MISSING) | (~unanswered & bool(by_design.run_only_after(test)))
            found[name] = calls
        self._check(sample, whole)
        self._scored |= {calls.scored for calls in found.values()}
        return found if whole.all() else {name: calls.among(whole) for name, calls in found.items()}

    def at_stated_rate(self, point: int, figures: Callable[[float | None], Estimates]) -> Estimates:
        """Figures that depend on any stated base rate, with intervals that allow for the data's having moved it."""
        evidence, study = self.observed, self.observed.studies[point][0]
        limits = evidence.rate_limits(evidence.grid.point(point))
        return allowing_for_rate(
            figures(study.base_rate), evidence.estimator(study), limits, lambda at: figures(at.base_rate)
        )

    def notes(self) -> list[Note]:
        evidence = self.evidence
        if not isinstance(evidence, Observed):
            return evidence.assumptions()
        study = evidence.first[0]
        notes = [*self._gaps[:1], *evidence.cases_used(), *base_rate_notes(self._state, study.scored)]
        made = [each for each in self.sources.values() if isinstance(each, Combination)]
        lone = {each.name: self._state.tests[each.name] for each in made if is_alone(each)}
        if cut := {name: test for name, test in lone.items() if isinstance(test, DataTest) and test.learns_cut}:
            notes += test_notes(self._state, cut, [each for each, _ in evidence.studies.values()], list(cut))
        if self._some_rows and (whole := [each.name for each in formulas_among(made) if not each.shown_for_some_rows]):
            text = (
                f"The chosen rows have their own fit of {listing(whole)}, which hides any misfit of the one from all"
                " rows. To judge that one, `load` what `predict` gives, and name `probability`."
            )
            notes.append(warning("other_rows", text, "Each formula was fitted to the chosen rows alone."))
        if "cross-validated" in self._scored:
            notes.append(cross_validation_note(study))
        if isinstance(evidence, WithFormulas):
            notes += [note for note in evidence.predictor_notes if note.key != "no_value"]
        return notes + evidence.sweep_notes()

    def methods(self) -> list[Method]:
        evidence = self.evidence
        if not isinstance(evidence, Observed):
            return evidence.methods()
        used = {
            CROSS_VALIDATION: "cross-validated" in self._scored,
            VALIDATION: evidence.validated,
            CLUSTERS: evidence.first[0].scored.clusters,
            FORMULAS: isinstance(evidence, WithFormulas),
        }
        return [method for method, applies in used.items() if applies]

    def _check(self, sample: Sample, whole: Array) -> None:
        kept = sample.take(whole)
        if not min(kept.cases):
            raise DecideError(
                f"Of the {counted(sum(kept.cases), 'case')} that {listing(self.sources)} can be judged on,"
                f" {kept.cases[0]:,} have {self.evidence.outcome}.",
                "It takes some with the outcome and some without.",
            )
        if lost := sum(sample.cases) - sum(kept.cases):
            text = f"Left out for a missing value: {counted(lost, 'case')}. In the rest, {percent(kept.base_rate)} have"
            self._gaps.append(warning("incomplete", f"{text} {self.evidence.outcome}.", "Complete cases only."))


def _of_column(sample: Sample, key: str, scored: str) -> Calls:
    risk, cells = np.append(sample.markers[key].levels, np.nan)[sample.codes[key]], np.arange(len(sample.counts))
    nothing = np.zeros(len(cells), dtype=np.int8)
    return Calls(sample, scored, cells, sample.counts.astype(float), nothing, nothing, nothing, risk, risk)


def _named(call: Invocation, with_rules: bool) -> dict[str, Combination | DataTest]:
    state = call.state
    named: dict[str, Combination | DataTest] = {}
    for node in call.names:
        made = kept_as(state, node)
        source = made if made and (with_rules or not is_alone(made)) else _risks(state, node)
        if isinstance(source, Combination) and not (with_rules or isinstance(source, KeptFormula)):
            remedy = (
                f"`patterns` has the risk after each pattern of results; `decision_curve {node.span.text}` its worth."
            )
            raise DecideError(f"`{source.name}` makes calls, not risks.", remedy, node.span)
        name = source.name if isinstance(source, Combination) else source.expression.text.strip("`")
        if name in named or name in ("everyone", "no one", "threshold"):
            raise DecideError(f"`{name}` would name two things in the table.", "Give each its own name.", node.span)
        named[name] = source
    kept = list(state.combinations.values())
    named = named or {made.name: made for made in (kept if with_rules else formulas_among(kept))}
    if not named:
        problem = f"`{call.statement.verb}` needs something to judge."
        raise DecideError(problem, "Learn a `formula` first, or name a column of risks from 0 to 1.")
    if len(named) > MAX_NAMES:
        raise DecideError(f"{len(named)} at once are past the limit of {MAX_NAMES}.", "Name fewer.")
    return named


def _risks(state: State, node: Node) -> DataTest:
    columns = state.data.fitting.table if state.data else None
    if isinstance(node, Name) and not (columns and columns.find(node.name)):
        known = [*state.combinations, *(columns.columns if columns else state.tests)]
        raise unknown("formula or column of risks", node.name, known, node.span)
    with located(node.span):
        expression = row_expression(node.inner if isinstance(node, Group) else node, state)
        text = expression.text
        for sheet in state.dataset().sheets:
            risks = numbers(sheet.all_rows(expression, first_point(expression, state)), quoted(text))
            low, high = np.fmin.reduce(risks), np.fmax.reduce(risks)
            if low < 0 or high > 1:
                percentages = f"If these are percentages, write `({expression.operand} / 100)`. "
                raise DecideError(
                    f"{quoted(text)} runs from {significant(low)} to {significant(high)} in {sheet.name}, and a risk"
                    " is from 0 to 1.",
                    (percentages if low >= 0 and high <= 100 else "") + "`formula logistic` turns a score into a risk.",
                )
    return DataTest(expression, learns_cut=True)
