from collections.abc import Mapping
from dataclasses import replace
from functools import partial

import numpy as np

from decidelang.answers.combining import called, name_called, remember
from decidelang.answers.incorporation import unless_circular
from decidelang.answers.scoreboard import as_claimed, scoreboard
from decidelang.core.errors import DecideError, located, unknown
from decidelang.core.notes import Method, warning
from decidelang.core.quantities import with_intervals
from decidelang.core.result import Result, View
from decidelang.core.table import Table
from decidelang.core.words import as_code, percent
from decidelang.engine.estimate import Estimate
from decidelang.engine.learner import answered
from decidelang.judges.profiles import Specification
from decidelang.language.sweeps import Grid
from decidelang.session.driver import over_points, some_points
from decidelang.session.invocation import Invocation
from decidelang.session.models import Formula, NamedModel
from decidelang.session.statement import statement
from decidelang.sources.choice import evidence_for
from decidelang.sources.evidence import outcome_name
from decidelang.sources.observed import Observed
from decidelang.sources.reading import measured, predicts_number
from decidelang.sources.study import Study
from decidelang.topics.formulas.numbers import scores
from decidelang.topics.formulas.pictures import along_sweep, of_formula, of_numbers
from decidelang.topics.formulas.printed import Printed, verdict_on

_FITTING = Method(
    "Fitting a formula",
    "`logistic` is maximum likelihood, or Firth's penalised likelihood where the cases separate; `regression`"
    " is least squares; `equal` sums standard scores, each turned to point the right way; `points` rounds the"
    " weights of a regression on bands of each predictor; `best` takes the predictor that correlates most with"
    " the aim. Weights have Wald intervals, with sandwich standard errors where those are larger for sampling"
    " weights, clusters, or least squares on a yes/no aim. The cases were called too few where the calibration"
    " slope was below .9, and either clearly below 1 or the cases fewer than Riley's first criterion asks.",
    (
        "Riley RD, Snell KIE, Ensor J, et al. (2019). Minimum sample size for developing a multivariable"
        " prediction model: part II. Statistics in Medicine 38, 1276-1296.",
        "Firth D (1993). Bias reduction of maximum likelihood estimates. Biometrika 80, 27-38.",
        "Dawes RM (1979). The robust beauty of improper linear models in decision making. American Psychologist"
        " 34, 571-582.",
        "Sullivan LM, Massaro JM, D'Agostino RB (2004). Presentation of multivariate data for clinical use: the"
        " Framingham Study risk score functions. Statistics in Medicine 23, 1631-1660.",
    ),
)
_FROM_SKLEARN = ("lasso", "forest", "boosting")


@statement(
    syntax="formula METHOD [PREDICTORS] [form MODEL] [as NAME]",
    example='load "data/clinic.csv"\noutcome ill\nformula logistic marker score sex',
    options={
        "form": "a model, such as spline or interactions, whose terms take the place of the predictors",
        "as": "a name for this formula",
    },
    first="method",
    rest="column",
    query=True,
)
def run_formula(call: Invocation) -> Result:
    """Learn a score from predictors as they were measured, and show how it does on cases that it has not seen.

    The methods are `logistic`, `regression`, `equal`, `points` and `best`, and any that plugins add. Predictors are
    columns or tests; with none named they are a panel's cues. The aim is the `outcome` or, if there is none, the
    `criterion`, which may be a number. The formula is kept, under the method's name unless `as` gives another, for
    `compare` and `roc`. The extra table `weights` has its terms. There may be up to 200, a text predictor having one
    for each of its values but the first.
    """
    formula, state = declared_formula(call), call.state
    if predicts_number(state.dataset()):
        result = over_points(call, partial(_of_a_number, call, formula), formula.axes, formula.axes)
    else:
        result = _of_yes_no(call, formula)
    return unless_circular(replace(result, methods=[_FITTING, *result.methods]), state, formula.tests)


def _printed(study: Study, formula: Formula) -> Printed:
    return Printed(formula.name, study.fit(formula), study.state.settings.level)


def _in_words(
    call: Invocation, study: Study, formula: Formula, result: Result, found: Mapping[str, Estimate]
) -> Result:
    """At one point: with the equation, the verdict and the pictures."""
    printed, family = _printed(study, formula), call.family()
    verdict, (known,) = verdict_on(call, family, study, formula, found), answered(study.predictions(formula))
    views = [as_claimed(view, family) for view in result.shown]
    pictures = partial(of_formula, known, outcome_name(study.state))
    return replace(result, views=[*views, *printed.views], blocks=printed.blocks, verdict=verdict, pictures=pictures)


def _of_a_number(call: Invocation, formula: Formula, at: Grid) -> Result:
    study = Study(call.state, [formula], at=at)
    (result, (found,)), printed = scores(call, study, [formula]), _printed(study, formula)
    result = replace(result, extra=printed.tables, notes=[*printed.notes, *result.notes], pictures=of_numbers)
    return result if at.points else _in_words(call, study, formula, result, found)


def _of_yes_no(call: Invocation, formula: Formula) -> Result:
    evidence = evidence_for(call.state, [formula])
    assert isinstance(evidence, Observed)
    board = scoreboard(evidence, [evidence.score(formula)])
    printed = {point: _printed(evidence.study(point), formula) for point in evidence.points}
    first = printed[evidence.points[0]]
    extra = {
        name: Table.stacked([_at(evidence, point, each.tables[name]) for point, each in printed.items()])
        for name in first.tables
        if all(name in each.tables for each in printed.values())
    }
    notes, views = [*first.notes, *board.notes, evidence.cost_note()], _views(evidence, board, call.questions)
    result = replace(board, extra={**board.extra, **extra}, views=views, notes=notes, pictures=along_sweep)
    return (
        result
        if len(evidence.grid) > 1
        else _in_words(call, evidence.first, formula, result, evidence.estimates(formula, 0))
    )


def _at(evidence: Observed, point: int, table: Table) -> Table:
    return evidence.grid.table(table.columns, np.full(len(table), point))[0]


def _views(evidence: Observed, board: Result, groups: int) -> list[View]:
    (table, title), lead = some_points(board.table, len(evidence.grid)), [*board.axes, "rule"]
    fit = table.select([*lead, *with_intervals(["auc", "brier", "calibration_slope"])])
    gaps = ["inconclusive"] if (table["inconclusive"] > 0).any() else []
    calls = table.select([*lead, *with_intervals(["sens", "spec", *([] if gaps else ["ppv"])]), *gaps])
    threshold = evidence.costs(evidence.tests, evidence.grid).threshold
    above = percent(threshold[0]) if np.ptp(threshold) == 0 else "the costs' threshold"
    brier = ["brier"] if groups == 1 and not board.axes else []
    brief = table.select([*lead, *with_intervals(["auc", *brier, "calibration_slope", "sens", "spec"])])
    return [
        View(brief, "; ".join(filter(None, [f"Calling positive above {above}", title])), only="screen"),
        View(fit, title, "Discrimination and calibration of the formula", "paper"),
        View(calls, "", f"Accuracy when a probability above {above} is positive", "paper"),
    ]


def declared_formula(call: Invocation) -> Formula:
    """It takes the method's name, and whatever else had that name is then known by its tests as well."""
    (node, *named), state = call.names, call.state
    methods, data = call.session.registry.methods, state.dataset()
    name = name_called(call, node, "a method")
    label, arguments, keywords = called(call, node, state.scope(by_point=True))
    if name not in methods:
        if name in state.tests or data.fitting.table.find(name):
            problem = f"`{name}` is a predictor, not a method."
            raise DecideError(problem, f"Name a method first: `formula logistic {as_code(name)} ...`.", node.span)
        if name in _FROM_SKLEARN:
            remedy = "In the decidelang clone, run `pip install ./plugins/decidelang-sklearn`."
            raise DecideError(f"The method `{name}` comes with the plugin decidelang-sklearn.", remedy, node.span)
        raise unknown("method", name, methods, node.span)
    with located(node.span):
        methods[name].check_arguments(arguments, keywords)
    _ = data.target
    predictors = call.distinct_names(named, "the name of a column or test") or data.judging.cues
    if not predictors:
        raise DecideError("`formula` needs predictors.", f"Name columns or tests: `formula {label} age marker`.")
    spans = [each.span for each in named] or [call.span] * len(predictors)
    formula = Formula(
        name=label,
        tests=tuple(predictors),
        arguments=arguments,
        keywords=keywords,
        method=methods[name],
        predictors={each: measured(state, each, span) for each, span in zip(predictors, spans)},
        data=data,
        form=_form(call),
    )
    if "as" not in call.options:
        _make_way(call, formula)
    return remember(call, formula)


def _form(call: Invocation) -> Specification | None:
    if "form" not in call.options:
        return None
    node, models, state = call.options["form"], call.session.registry.models, call.state
    names = Table({name: name for name in (*state.dataset().fitting.table.columns, *state.tests)})
    name = name_called(call, node, "a model")
    label, arguments, keywords = called(call, node, replace(state.scope(), table=names, by_row=True))
    if name not in models:
        raise unknown("model", name, [each for each, model in models.items() if not model.communal], node.span)
    with located(node.span):
        return models[name].specification(label, arguments, keywords)


def _make_way(call: Invocation, formula: Formula) -> None:
    made = dict(call.state.models)
    if formula.name in call.state.tests:
        raise DecideError(f"`{formula.name}` is already the name of a test.", "Name the formula with `as`.")
    if (holder := made.pop(formula.name, None)) is None:
        return
    if not (isinstance(holder, Formula) and set(_parts(holder)) == set(_parts(formula))):
        renamed = replace(holder, name=f"{holder.name}({','.join(_parts(holder))})")
        made[renamed.name] = renamed
        call.note(warning("renamed", f"The earlier {holder.name} is now {renamed.name}; `as NAME` avoids that."))
    call.update(models=made)


def _parts(combination: NamedModel) -> list[str]:
    form = combination.form if isinstance(combination, Formula) else None
    return [*combination.tests, *([form.name] if form else [])]
