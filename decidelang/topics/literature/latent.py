from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from decidelang.accuracy.latent.classes import MODELS
from decidelang.accuracy.latent.goodness import goodness
from decidelang.answers.combining import refuse_name_of_rule
from decidelang.core.notes import Note, assumption, hint, method, warning
from decidelang.core.result import Result, View
from decidelang.core.table import Table, interval_columns
from decidelang.core.vector import Array
from decidelang.core.words import listing, p_phrase, percent
from decidelang.data.dataset import DataTest, LatentModel
from decidelang.engine.estimate import Estimate
from decidelang.engine.intervals import UNDEFINED
from decidelang.session.invocation import Invocation, statement
from decidelang.sources.latent_cases import LATENT_CLASSES, LatentStudy, furthest_move, latent_notes, latent_study
from decidelang.sources.notes import positive_when
from decidelang.topics.literature.pictures import of_latent

_POOR_FIT = 0.01
_FAR_FROM_EXACT = 9.2
"""With no degrees of freedom, G squared is 0 unless shares are at their limits: this is the 1% point for two."""


@statement(
    syntax="latent [TESTS] [across COLUMN] [model NAME]",
    example='load "data/villages.csv" weights n\nlatent smear antigen pcr serology\nposterior antigen+ smear-',
    options={
        "across": "a column of populations whose base rates differ, while each test's accuracy does not",
        "model": "`independent` or `correlated`, in place of the one that the data favour",
    },
    rest="test",
    query=True,
)
def run_latent(call: Invocation) -> Result:
    """Estimate each test's accuracy, and the base rate, with no reference standard.

    It takes three or more yes/no tests or columns, or two `across` populations; the limits are 12 tests and 30
    populations. Where the data can tell, it fits tests that err independently and tests that err together, and reports
    the model with the lower BIC. Where they cannot, it says how far a modest dependence would move the figures.

    While no `outcome` is declared, the fitted table stands in for one in `combine`, `compare`, `posterior` and
    `design`. The extra tables are `base_rates` and `fit`.
    """
    data = call.state.dataset()
    across = call.options.get("across")
    forced = call.choice(call.options["model"], "model", MODELS) if "model" in call.options else ""
    model = LatentModel(_tests(call), call.column(across) if across else None, forced)
    study, level = latent_study(call.state, model, data.fitting), call.level
    call.update(data=replace(data, latent=model))
    classes, at = study.classes, np.vstack([study.classes.fit.at, study.classes.refits])
    table, fits = _accuracy(study, at, level), _fits(call, study)
    rates = Table({"group": study.groups, **_columns("base_rate", classes.cells.base_rates(at), level)})
    extra = {"base_rates": rates, "fit": fits}
    if classes.if_dependent:
        extra["if_dependent"] = _accuracy(study, classes.if_dependent.at, level)
    views = [
        View(table, caption="Accuracy with no reference standard"),
        View(rates, caption="Base rates", only="" if len(rates) > 1 else "paper"),
        View(fits.select(["model", "g2", "df", "p_value", "bic", "chosen"]), "", "Fit of the latent classes", "paper"),
    ]
    if classes.model != "independent":
        apart = classes.fits["independent"].at
        shown = _accuracy(study, apart, level).with_columns({"base_rate": classes.base_rate(apart, study.sizes)})
        views.append(View(shown, "", "Accuracy if the tests were taken as independent", "paper"))
    notes = [*latent_notes(call.state, study), *_own_notes(call, study, table)]
    verdict = _verdict(study, classes.base_rate(at, study.sizes), level)
    return Result(table, extra, views, verdict=[verdict], notes=notes, methods=[LATENT_CLASSES], pictures=of_latent)


def _tests(call: Invocation) -> tuple[str, ...]:
    """A column that is named becomes a test. With no names, it is every test from the data."""
    state = call.state
    for name, node in zip(call.distinct_names(call.names, "the name of a test"), call.names):
        if name not in state.tests and state.table.find(name):
            refuse_name_of_rule(call, name, node)
            call.update(tests={**call.state.tests, name: DataTest(state.row_expression(node), learns_cut=False)})
    named = call.tests(call.names)
    return named if call.names else tuple(n for n in named if isinstance(state.tests[n], DataTest)) or named


def _accuracy(study: LatentStudy, at: Array, level: float) -> Table:
    order = [study.tests.index(test) for test in study.model.tests]
    sens, spec = (_columns(name, values[:, order], level) for name, values in study.classes.figures(at).items())
    return Table({"test": list(study.model.tests), **sens, **spec})


def _columns(name: str, values: Array, level: float) -> dict[str, Array]:
    """From an array whose first row is a fit's. Any others are its refits', and give the intervals."""
    ends = [Estimate.drawn(own[0], own[1:]).limits(level) for own in values.T if len(own) > 1]
    return interval_columns(name, (values[0], *np.transpose(ends)))


def _fits(call: Invocation, study: LatentStudy) -> Table:
    classes, rows = study.classes, []
    for name, fit in classes.fits.items():
        chosen, (g2, df, p_value, simulated) = name == classes.model, goodness(classes, fit)
        ends = Estimate.drawn(fit.loading, classes.refits[:, -1]).limits(call.level) if chosen else UNDEFINED
        rows.append(
            {"model": name, "loglik": fit.loglik, "parameters": fit.parameters, "g2": g2, "df": df, "p_value": p_value}
            | {"bic": classes.bic(name), "chosen": chosen, **interval_columns("loading", (fit.loading, *ends))}
        )
        if chosen and (p_value < _POOR_FIT or (not df and g2 > _FAR_FROM_EXACT)):
            sign = p_phrase(p_value) if df else "it should fit them exactly"
            text = f"The {name} model does not fit these results ({sign}), so the figures may be"
            call.warn("poor_fit", f"{text} further off than their intervals say.")
        if chosen and df and np.isnan(p_value):
            call.warn("fit_untested", "There are too many possible patterns to test the model's fit.")
        if chosen and simulated:
            call.note(method("sparse", "Many patterns are rare, so the p value of `g2` comes from simulation."))
    return Table.from_rows(rows)


def _own_notes(call: Invocation, study: LatentStudy, table: Table) -> Iterator[Note]:
    tests = [test for name in study.model.tests if isinstance(test := call.state.tests[name], DataTest)]
    yield assumption("positive", f"Positive: {'; '.join(positive_when(t.expression, study.sheet) for t in tests)}.")
    if backwards := listing(table["test"][table["sens_high"] + table["spec_high"] < 1]):
        yield warning("worse_than_chance", f"Worse than chance: {backwards}. Check what counts as positive.")
    if call.state.dataset().outcome is None:
        yield hint("stands_in", "`combine`, `compare`, `posterior` and `design` now work with no outcome.")
    else:
        yield assumption("outcome_unused", "The outcome plays no part here; other questions still use it.")


def _verdict(study: LatentStudy, rates: Array, level: float) -> str:
    classes, (low, high) = study.classes, Estimate.drawn(rates[0], rates[1:]).limits(level)
    found = f"{percent(rates[0])} have the condition ({percent(level)} interval {percent(low)} to {percent(high)})."
    if classes.model == "independent":
        return f"If the tests err independently, {found}"
    return f"An estimated {found} Assuming independence would move {furthest_move(study, classes.fits['independent'])}."
