"""What a plugin's statement is given, and how it becomes a statement like any other."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from decidelang.core.errors import DecideError
from decidelang.core.notes import Method, Note, assumption
from decidelang.core.quantities import Columns
from decidelang.core.result import Result
from decidelang.core.table import Table
from decidelang.core.vector import Array, Vector
from decidelang.core.words import counted, listing, percent, visible
from decidelang.data.dataset import DataTest
from decidelang.data.subset import Subset
from decidelang.engine.cases import Cases, Sampling
from decidelang.engine.estimate import Estimate
from decidelang.engine.intervals import SHARE, interval_method
from decidelang.language.coding import yes_no
from decidelang.language.sweeps import Figure, Grid, axes_of
from decidelang.plugin.statement import Verb
from decidelang.render.pictures import sweeps
from decidelang.render.pictures.parts import Choices, dot_picture, label_of
from decidelang.render.pictures.shapes import Axis
from decidelang.session.driver import over_points
from decidelang.session.invocation import Invocation
from decidelang.session.models import alone
from decidelang.session.state import State
from decidelang.session.statement import Statement
from decidelang.sources.choice import evidence_for
from decidelang.sources.notes import sampling_notes
from decidelang.sources.reading import sampling_of, target_values
from decidelang.syntax.nodes import Name, Node

_PROPAGATED = interval_method(
    "A figure derived from others has a percentile interval, from independent draws of each that agree with its own"
    " intervals."
)


class Question:
    """One use of a statement, for one group of rows at one point of a sweep. Its estimates carry their uncertainty."""

    def __init__(self, call: Invocation, state: State) -> None:
        self._call, self._state = call, state
        self._notes: list[Note] = []
        self._methods: list[Method] = []
        self._rows: dict[Estimate, list[Array]] = {}
        """Marks the rows of each reading that an estimate rests on."""

    @property
    def level(self) -> float:
        """The confidence level."""
        return self._call.level

    def accuracy(self, name: str) -> Mapping[str, Estimate]:
        """`sens`, `spec` and the other figures of a test, combination or formula, however it was declared.

        A test from published figures or counts is the same for every group, and needs no base rate for those two.
        """
        state = self._state
        if name not in state.models:
            state.test(name)
        model = state.models.get(name) or alone(name)
        if not any(isinstance(state.tests.get(test), DataTest | None) for test in model.tests):
            state = replace(state, data=None, subset=Subset(), base_rate=state.base_rate or 0.5)
        evidence = evidence_for(state, [model])
        found = dict(evidence.estimates(model, 0))
        if data := state.data:
            sheet = data.sheets[-1]
            rows = ~target_values(data, sheet).missing if data.outcome else np.ones(sheet.chosen.sum(), dtype=bool)
            self._rows |= {each: [rows] for each in found.values()}
        self._notes += [note for note in evidence.assumptions() if note.key not in ("base_rate", "unused_axis")]
        self._methods += evidence.methods()
        return found

    def share(self, of: float | str, among: float | None = None) -> Estimate:
        """So many people `among` so many; or the share of the chosen rows in which a column is yes, by their design."""
        if not isinstance(of, str):
            if among is None or not 0 <= of <= among or not among or of % 1 or among % 1:
                raise DecideError(f"{of:g} of {among or 0:g} is not a count of people.", self._call.statement.usage)
            cases, rows = Cases.of({"": Vector.of([True, False])}, sampling=Sampling(np.array([of, among - of])))[0], []
        else:
            data, span = self._state.dataset(), self._call.span
            sheet, test = data.sheets[-1], self._state.tests.get(of)
            column = test.expression if isinstance(test, DataTest) else self._state.row_expression(Name(span, of))
            said = Vector("logical", yes_no(sheet.values(column), column.text))
            cases = Cases.of({"": said}, sampling=sampling_of(self._state, sheet, said)._replace(stratum=None))[0]
            everyone, unit = cases.plan.counts.sum(), "case" if sheet.weights else "row"
            if not len(cases := cases.take(cases.complete())):
                raise DecideError(f"`{of}` has no values in these rows.", "Check it with `summary(data)`.")
            used, rows = cases.plan.counts.sum(), [~said.missing]
            gaps = f"; {everyone - used:,} more have no value" if everyone > used else ""
            self._notes += [assumption("share", f"`{of}` is from {counted(used, unit)} of {sheet.name}{gaps}.")]
            self._notes += sampling_notes(data, sheet, cases)
        self._methods += cases.plan.methods
        share = cases.plan.tally(np.eye(2)[cases.columns[""].codes]).proportion([1], [0, 1])
        self._rows[found := Estimate(share.share, (share,), SHARE)] = rows
        return found

    def derived(self, function: Callable[..., Any], *estimates: Estimate) -> Estimate:
        """A function of independent estimates, with a percentile interval. It is given arrays of their draws."""
        settings = self._state.settings
        rng = np.random.default_rng(settings.seed)
        rows = list({id(one): one for each in estimates for one in self._rows.get(each, ())}.values())
        if rows and np.sum(rows, 0).max() > 1:
            problem = f"`{self._call.statement.verb}` needs independent figures, and these come from the same rows."
            raise DecideError(problem, "Give one of them by the counts of a separate study.")
        draws = [rng.permutation(each.quantiles(settings.resamples)) for each in estimates]
        with np.errstate(all="ignore"):
            value, drawn = function(*(np.float64(each.value) for each in estimates)), function(*draws)
        if not any(each.intervals for each in estimates):
            return Estimate(float(value))
        self._rows[found := Estimate.drawn(float(value), np.asarray(drawn, dtype=float), method=_PROPAGATED)] = rows
        return found

    def quote(self, share: Estimate) -> str:
        """A share and its interval, for a verdict."""
        low, high = map(percent, share.limits(self.level))
        return percent(share.value) + (f" ({percent(self.level)} interval {low} to {high})" if low != high else "")

    def answer(self, verdict: str = "", method: str = "", **columns: Estimate | float | str) -> Result:
        """One row. An estimate gets its `_low` and `_high`. `method` is a paragraph for the methods of a report."""
        row: dict[str, Any] = {}
        for name, value in columns.items():
            row |= value.columns(name, self.level) if isinstance(value, Estimate) else {name: value}
        methods = [one for each in columns.values() if isinstance(each, Estimate) for one in each.methods]
        own = [Method(self._call.statement.verb.capitalize(), method)] if method else []
        figures = [name for name, value in columns.items() if isinstance(value, Estimate)]
        result = Result(Table.from_rows([row]), verdict=[visible(verdict)] if verdict else [], notes=self._notes)
        return replace(result, methods=[*own, *self._methods, *methods], pictures=partial(_pictures, figures))


def _pictures(figures: list[str], result: Result) -> Choices:
    named = replace(result, table=result.table.with_columns({"statement": result.command}))
    if sweeps.varying(result):
        return sweeps.each_figure(named, "statement", figures)
    labels = {name: label_of(name, result.quantities) for name in figures}
    return {name: partial(dot_picture, named, "statement", name, title=x, axis=Axis(x)) for name, x in labels.items()}


def as_statement(verb: Verb) -> Statement:
    names = [each for each in verb.parameters if each.kind != each.KEYWORD_ONLY]
    options = [each for each in verb.parameters if each.kind == each.KEYWORD_ONLY]

    def is_text(parameter: inspect.Parameter) -> bool:
        return "str" in str(parameter.annotation)

    def written(parameter: inspect.Parameter) -> str:
        option = f"{parameter.name} {'NAME' if is_text(parameter) else 'NUMBER'}"
        form = option if parameter in options else parameter.name.upper()
        return form if parameter.default is parameter.empty else f"[{form}]"

    def argument(call: Invocation, parameter: inspect.Parameter, node: Node) -> Figure | str:
        if not is_text(parameter):
            return call.figure(node, parameter.name)
        return call.name(node) if isinstance(node, Name) else call.text(node, f"`{parameter.name}`")

    def run(call: Invocation) -> Result:
        given = dict(zip(names, call.names))
        given |= {each: call.options[each.name] for each in options if each.name in call.options}
        lacking = [each.name for each in verb.parameters if each not in given and each.default is each.empty]
        if lacking or len(call.names) > len(names):
            problem = f"needs {listing(f'`{name}`' for name in lacking)}" if lacking else "has too many names"
            raise DecideError(f"`{verb.name}` {problem}.", call.statement.usage)
        values = {each.name: argument(call, each, node) for each, node in given.items()}

        def at(point: Grid) -> Result:
            ask = Question(call, replace(call.state, axes={**call.state.axes, **point.points}))
            here = {name: x if isinstance(x, str) else float(point.numbers(x)[0]) for name, x in values.items()}
            with verb.blamed():
                result = verb.function(ask, **here)
            if not isinstance(result, Result):
                raise verb.fault("did not return `ask.answer(...)`")
            return result

        return over_points(call, at, call.state.axes_in_use | axes_of(values.values()))

    run.__doc__ = verb.doc
    return Statement(
        run,
        " ".join([verb.name, *map(written, verb.parameters)]),
        verb.example,
        {each.name: verb.options.get(each.name, "a name" if is_text(each) else "a number") for each in options},
        first="combination" if names else "",
        rest="combination" if names[1:] else "",
        optional=bool(names) and names[0].default is not names[0].empty,
        query=True,
        verb=verb.name,
        columns=[Columns(verb.name, "\nr <- ".join(verb.example.rsplit("\n", 1)), verb.columns)],
    )
