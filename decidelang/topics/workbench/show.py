from contextlib import suppress

from decidelang.core.errors import DecideError
from decidelang.core.quantities import SHARED
from decidelang.core.result import Result, View
from decidelang.core.table import Table
from decidelang.core.words import counted, figure, listing, percent
from decidelang.data.dataset import DataTest
from decidelang.language.sweeps import Figure, Swept
from decidelang.session.invocation import Invocation, statement
from decidelang.session.models import Combination, Formula, alone
from decidelang.session.state import FigureTest, State, Test, ValidityTest
from decidelang.sources.choice import evidence_for
from decidelang.sources.correlations import implied_correlations
from decidelang.sources.grading import grades_of

_IMPLIED = ("sens", "spec", "ppv", "npv", "lr_pos", "lr_neg", "phi", "cost")
_MOST_PAIRS = 10


@statement(syntax="show", example="base_rate .1\ntest A sens .9 spec .8 cost 12\nshow")
def run_show(call: Invocation) -> Result:
    """What is declared, and what that implies for each test."""
    state = call.state
    table = Table.from_rows([{"test": name, **_implied(state, name, test)} for name, test in state.tests.items()])
    declared = _declarations(state) or ([] if state.tests else ["Nothing is declared yet."])
    settings = ", ".join(f"{name} {value}" for name, value in state.settings._asdict().items())
    pairs = implied_correlations(state)
    extra = {"correlations": pairs} if len(pairs) else {}
    views = [View(table), *(View(shown, "Phi with the condition, without it, and overall") for shown in extra.values())]
    return Result(table, extra, views, remarks=[*declared, f"Settings: {settings}."], quantities=SHARED)


def _implied(state: State, name: str, test: Test) -> dict[str, float | None]:
    """A test's figures at the one point declared, or as much as was stated outright if there is no such point."""
    if not state.axes_in_use:
        with suppress(DecideError):
            figures = evidence_for(state, tests=[name]).figures(alone(name))
            return {column: float(figures[column][0]) for column in _IMPLIED}
    stated = {"phi" if field == "validity" else field: value for field, value in test._asdict().items()}
    return {key: value if isinstance(value := stated[key], float) else None for key in _IMPLIED if key in stated}


def _value(value: Figure) -> str:
    return f"varying with {listing(sorted(value.axes))}" if isinstance(value, Swept) else figure(value, 6)


def _stated(fields: dict[str, Figure | None]) -> str:
    return ", ".join(f"{name} {_value(value)}" for name, value in fields.items() if value is not None)


def _declarations(state: State) -> list[str]:
    said = []
    if (rate := state.base_rate) is not None:
        said.append(f"Base rate: {_value(rate) if isinstance(rate, Swept) else percent(rate, 4)}.")
    if state.worlds is not None:
        said.append(f"Simulated worlds: {len(state.worlds):,}, each with its own base rate and figures for the tests.")
    if state.costs:
        said.append(f"Costs: {_stated(state.costs._asdict())}.")
    for name, values in state.axes.items():
        ends = f"from {figure(values[0], 6)} to {figure(values[-1], 6)}"
        said.append(f"Axis {name}: {counted(len(values), 'value')} {ends}.")
    if state.data:
        said += [f"Data: {counted(len(sheet.table), 'row')} of {sheet.name}." for sheet in state.data.sheets[:1]]
        said += [f"Validation: {counted(len(sheet.table), 'row')} of {sheet.name}." for sheet in state.data.sheets[1:]]
        said += [f"Outcome: {state.data.outcome.text}."] if state.data.outcome else []
        if after := state.data.checked_after:
            said.append(f"The outcome was checked after {listing(each.text for each in after)}.")
        said += state.data.judging.described()
    for name, test in state.tests.items():
        if grades := grades_of(state, name):
            source = f"{test.expression.text}, " if isinstance(test, DataTest) and test.expression.text != name else ""
            said.append(f"Test {name}: {source}graded {', '.join(grades.words)}.")
        elif isinstance(test, DataTest) and (test.learns_cut or test.expression.text != name):
            target = f", for {_stated({test.target: test.at_least})}" if test.target else ""
            learned = ", cut-off to be learned" if test.learns_cut else ""
            said.append(f"Test {name}: {test.expression.text}{learned}{target}.")
        elif isinstance(test, FigureTest | ValidityTest) and any(isinstance(value, Swept) for value in test):
            said.append(f"Test {name}: {_stated(test._asdict())}.")
    pairs = [*state.correlations.items()]
    said += [f"Correlation of {listing(sorted(pair))}: {_stated(phi._asdict())}." for pair, phi in pairs[:_MOST_PAIRS]]
    said += [f"{len(pairs) - _MOST_PAIRS:,} more correlations are declared."] if pairs[_MOST_PAIRS:] else []
    said += [f"Rule {name}: {rule.summary}." for name, rule in state.rules.items()]
    for name, made in state.models.items():
        kind = f"Formula {name}: {made.method.name}" if isinstance(made, Formula) else ""
        kind = f"Combination {name}: {made.rule.name}" if isinstance(made, Combination) else kind
        said.append(f"{kind} of {listing(made.tests)}{f', learned {made.subset}' if made.subset else ''}.")
    if labels := [f"{name or 'the outcome'}, {each.heading(name)}" for name, each in state.labels.items()]:
        said.append(f"Labels: {'; '.join(labels)}.")
    if variables := [name for name in state.variables if name not in state.axes]:
        said.append(f"Variables: {listing(variables, most=30)}.")
    return said
