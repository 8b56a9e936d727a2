"""From a `formula` statement to the formula that the session keeps."""

from dataclasses import replace

from decidelang.answers.combining import called, name_called, remember
from decidelang.core.errors import DecideError, located, unknown
from decidelang.core.notes import warning
from decidelang.core.table import Table
from decidelang.core.words import as_code
from decidelang.judges.profiles import Specification
from decidelang.session.invocation import Invocation
from decidelang.session.models import Formula, NamedModel
from decidelang.sources.reading import measured

_FROM_SKLEARN = ("lasso", "forest", "boosting")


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
