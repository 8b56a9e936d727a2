"""From a `formula` statement to the formula that the session keeps."""

from dataclasses import replace
from typing import Any

from decidelang.core.errors import DecideError, located, unknown
from decidelang.core.notes import warning
from decidelang.core.table import Table
from decidelang.core.words import as_code
from decidelang.judges.cases import Specification
from decidelang.language.expressions import Scope
from decidelang.language.sweeps import Swept
from decidelang.session import measured
from decidelang.session.combination import Combination, plain
from decidelang.session.combining import remember
from decidelang.session.formula import KeptFormula, in_place_of_a_rule
from decidelang.session.invocation import Invocation
from decidelang.syntax import nodes
from decidelang.syntax.nodes import Node

_FROM_SKLEARN = ("lasso", "forest", "boosting")


def declared_formula(call: Invocation) -> KeptFormula:
    """It takes the method's name, and whatever else had that name is then known by its tests as well."""
    (node, *named), state = call.names, call.state
    methods, data = call.session.registry.methods, state.dataset()
    name, label, arguments, keywords = _called(call, node, "a method", state.scope(by_point=True))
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
    measured.aim_of(state)
    predictors = call.distinct_names(named, "the name of a column or test") or data.judging.cues
    if not predictors:
        raise DecideError("`formula` needs predictors.", f"Name columns or tests: `formula {label} age marker`.")
    formula = KeptFormula(
        label,
        in_place_of_a_rule(methods[name]),
        tuple(predictors),
        tuple(arguments),
        keywords,
        method=methods[name],
        form=_form(call),
        spans=tuple(each.span for each in named) or (call.span,) * len(predictors),
    )
    if "as" not in call.options:
        _make_way(call, formula)
    kept = remember(call, formula)
    assert isinstance(kept, KeptFormula)
    return kept


def _called(call: Invocation, node: Node, what: str, scope: Scope) -> tuple[str, str, list[Any], dict[str, Any]]:
    """The name of what is named or called, the call as written, and its arguments."""
    if not isinstance(node, nodes.Call):
        return call.name(node, what), call.name(node, what), [], {}

    def argument(given: Node) -> Any:
        value = scope.operand(given)
        return value if isinstance(value, Swept) else plain(value)

    name, written = node.function.name, [" ".join(part.span.text.split()) for part in (*node.arguments, *node.keywords)]
    keywords = {keyword.name: argument(keyword.value) for keyword in node.keywords}
    return name, f"{name}({', '.join(written)})" if written else name, [*map(argument, node.arguments)], keywords


def _form(call: Invocation) -> Specification | None:
    if "form" not in call.options:
        return None
    node, models, state = call.options["form"], call.session.registry.models, call.state
    names = Table({name: name for name in (*state.dataset().fitting.table.columns, *state.tests)})
    name, label, arguments, keywords = _called(call, node, "a model", replace(state.scope(), table=names, by_row=True))
    if name not in models:
        raise unknown("model", name, [each for each, model in models.items() if not model.communal], node.span)
    with located(node.span):
        return models[name].specification(label, arguments, keywords)


def _make_way(call: Invocation, formula: KeptFormula) -> None:
    made = dict(call.state.combinations)
    if formula.name in call.state.tests:
        raise DecideError(f"`{formula.name}` is already the name of a test.", "Name the formula with `as`.")
    if (holder := made.pop(formula.name, None)) is None:
        return
    if not (isinstance(holder, KeptFormula) and set(_parts(holder)) == set(_parts(formula))):
        renamed = replace(holder, name=f"{holder.name}({','.join(_parts(holder))})")
        made[renamed.name] = renamed
        call.note(warning("renamed", f"The earlier {holder.name} is now {renamed.name}; `as NAME` avoids that."))
    call.update(combinations=made)


def _parts(combination: Combination) -> list[str]:
    form = combination.form if isinstance(combination, KeptFormula) else None
    return [*combination.tests, *([form.name] if form else [])]
