"""From the words of a `formula` statement to the model that it names."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from decidelang.answers.combining import called, name_called, remember
from decidelang.core.errors import DecideError, Source, located, unknown
from decidelang.core.table import Table
from decidelang.core.vector import POSITIVE
from decidelang.core.words import as_code
from decidelang.data.dataset import DataTest, RowExpression
from decidelang.judges.profiles import Specification
from decidelang.language.coding import numbers, try_yes_no
from decidelang.language.functions.vectors import categories
from decidelang.plugin.method import FormulaMethod
from decidelang.session.invocation import Invocation, distinct
from decidelang.session.models import Formula, NamedModel
from decidelang.session.state import State
from decidelang.sources.reading import measured, measured_values, predicts_number
from decidelang.syntax.nodes import Call, Group, Literal, Name, Node
from decidelang.syntax.parser import parse
from decidelang.topics.bedside.finished import FinishedFormula, finished

MAX_IMPUTATIONS = 200
_FROM_SKLEARN = ("lasso", "forest", "boosting")


def declared_formula(call: Invocation) -> Formula:
    """It takes the method's name, and whatever else had that name is then known by its tests as well."""
    (node, *named), data = call.names, call.state.dataset()
    method, _ = _method(call, node), data.target
    if (imputations := call.whole("impute", 20, 0, MAX_IMPUTATIONS)) == 1:
        problem = "One imputation cannot show how uncertain the gaps are."
        raise DecideError(problem, "Give 2 or more, or 0 for the complete cases.", call.options["impute"].span)
    formula = Formula(name=method.name, tests=(), method=method, predictors={}, data=data, imputations=imputations)
    if method.name == "given":
        formula = _given(call, formula, [*node.arguments, *node.keywords, *named] if isinstance(node, Call) else named)
    else:
        label, arguments, keywords = called(call, node, call.state.scope(by_point=True))
        with located(node.span):
            method.check_arguments(arguments, keywords)
        formula = replace(formula, name=label, arguments=arguments, keywords=keywords, form=_form(call))
        formula = _with_predictors(call, formula, named or [Name(call.span, each) for each in data.judging.cues])
    if "as" not in call.options:
        _make_way(call, formula)
    return remember(call, formula)


def _method(call: Invocation, node: Node) -> FormulaMethod:
    methods, name = call.session.registry.methods, name_called(call, node, "a method")
    if name in methods:
        return methods[name]
    if name in call.state.tests or call.state.dataset().fitting.table.find(name):
        problem = f"`{name}` is a predictor, not a method."
        raise DecideError(problem, f"Name a method first: `formula logistic {as_code(name)} ...`.", node.span)
    if name in _FROM_SKLEARN:
        remedy = "In the decidelang clone, run `pip install ./plugins/decidelang-sklearn`."
        raise DecideError(f"The method `{name}` comes with the plugin decidelang-sklearn.", remedy, node.span)
    raise unknown("method", name, methods, node.span)


def _given(call: Invocation, formula: Formula, named: Sequence[Node]) -> Formula:
    """Its one predictor has the formula's own name: a risk's log odds, or a score as it is."""
    if len(named) != 1 or "form" in call.options:
        remedy = "Write it as `formula given (plogis(-4.37 + .04 * age)) as old`."
        raise DecideError("`formula given` takes one expression, in brackets.", remedy)
    (node,), state = named, call.state
    while isinstance(node, Group):
        node = node.inner
    with located(node.span):
        expression = state.row_expression(node)
        values = numbers(formula.data.fitting.all_rows(expression), "This model")
        if np.isnan(values).all():
            raise DecideError("This model has no value in any row.", "Check its columns with `summary(data)`.")
    is_score = not predicts_number(formula.data) and (np.nanmin(values) < 0 or np.nanmax(values) > 1)
    if isinstance(node, Call) and node.function.name == "plogis" and len(node.arguments) == 1 and not node.keywords:
        expression = replace(expression, node=node.arguments[0]) if not predicts_number(formula.data) else expression
    elif not (is_score or predicts_number(formula.data)):
        expression = _written(state, f"qlogis(pmin(pmax({node.span.text}, 1e-9), 1 - 1e-9))")
    name = formula.name
    if "as" in call.options:
        name = str(own.value) if isinstance(own := call.options["as"], Literal) else call.name(own)
    predictors = {name: DataTest(expression, True)}
    return replace(formula, tests=(name,), predictors=predictors, given="score" if is_score else "risk")


def _written(state: State, code: str) -> RowExpression:
    return state.bracketed(parse(Source(f"({code})"), ())[0])


def _with_predictors(call: Invocation, formula: Formula, named: Sequence[Node]) -> Formula:
    state, sheet = call.state, formula.data.fitting
    if not named:
        remedy = f"Name columns or tests: `formula {formula.name} age marker`."
        raise DecideError("`formula` needs predictors.", remedy)
    names = distinct((_name(call, node), node) for node in named)
    predictors: dict[str, DataTest] = {}
    parts: list[Formula | str] = []
    for name, node in zip(names, named):
        with located(node.span):
            found, made = _predictor(state, name, node), _formula_called(state, name)
            if formula.method.name == "shift" and (len(named) > 1 or made is None or made.given == "score"):
                remedy = "For a score, or to add predictors, use `formula logistic`."
                raise DecideError("`shift` takes one formula that gives risks, such as a `formula given`.", remedy)
            parts.append(found if isinstance(found, Formula) else name)
            for each, test in found.predictors.items() if isinstance(found, Formula) else [(name, found)]:
                if predictors.setdefault(each, test).expression.text != test.expression.text:
                    raise DecideError(f"`{each}` is taken in two ways here.", "Give one of them a name with `derive`.")
    spellings = {}
    for name, test in predictors.items():
        point = state.first_point(test.expression)
        if measured_values(name, test, sheet, point).kind == "text":
            spellings[name] = categories(sheet.all_rows(test.expression, point))
    nested = tuple(parts) if any(isinstance(each, Formula) for each in parts) else ()
    return replace(formula, tests=tuple(predictors), predictors=predictors, spellings=spellings, parts=nested)


def _name(call: Invocation, node: Node) -> str:
    """`factor(site)` goes by the column's name, and any other call by its text."""
    if not isinstance(node, Call | Group):
        return call.name(node, "the name of a column or test")
    if isinstance(node, Call) and node.function.name == "factor" and isinstance([*node.arguments, None][0], Name):
        return call.name(node.arguments[0])
    return " ".join(node.span.text.split())


def _formula_called(state: State, name: str) -> Formula | None:
    """A column of the same name comes first."""
    made = None if state.dataset().fitting.table.find(name) else state.models.get(name)
    return made if isinstance(made, Formula) else None


def _predictor(state: State, name: str, node: Node) -> DataTest | Formula:
    """A formula of these same cases stays one, to be learned anew in each fold. One of other cases is its equation."""
    sheet = state.dataset().fitting
    if (made := _formula_called(state, name)) is None:
        if isinstance(node, Name):
            return measured(state, name, node.span)
        expression = state.bracketed(node)
        values = sheet.all_rows(expression, state.first_point(expression))
        return DataTest(expression, values.kind == "number" or try_yes_no(values) is None)
    if made.given:
        return made.predictors[made.tests[0]]
    if str(made.subset) == str(state.subset):
        return made
    if not made.subset.by and not ((made.subset.met(sheet) == POSITIVE) & sheet.chosen).any():
        (tool,) = finished(replace(state, base_rate=None), made)
        assert isinstance(tool, FinishedFormula)
        if code := tool.fit.equation.code(tool.fit.examples.terms):
            return DataTest(_written(state, code), True)
        raise DecideError(f"`{name}` has no equation to carry to other cases.", "Name its predictors instead.")
    problem = f"`{name}` was learned from some of these cases but not the same ones, so it cannot be scored fairly."
    raise DecideError(problem, "Make both with the same `where` and `by`, or from cases that do not overlap.")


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
        call.warn("renamed", f"The earlier {holder.name} is now {renamed.name}; `as NAME` avoids that.")
    call.update(models=made)


def _parts(combination: NamedModel) -> list[str]:
    form = combination.form if isinstance(combination, Formula) else None
    return [*combination.tests, *([form.name] if form else [])]
