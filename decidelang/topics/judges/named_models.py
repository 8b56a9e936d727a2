"""The models that a statement names."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from decidelang.answers.combining import name_called
from decidelang.core.errors import DecideError, located, unknown
from decidelang.core.notes import assumption
from decidelang.core.table import Table
from decidelang.core.vector import POSITIVE, Array
from decidelang.judges.crossval import Candidate
from decidelang.language.coding import yes_no
from decidelang.session.invocation import Invocation
from decidelang.session.models import plain
from decidelang.syntax import nodes
from decidelang.syntax.nodes import Node
from decidelang.topics.judges.layout import Layout
from decidelang.topics.judges.named_panel import NamedPanel, panel_in
from decidelang.topics.judges.named_ratings import places_among

FORM = {"form": "a model, such as scatter or quadratic, whose terms take the place of the cues"}
_EINHORN = ("conjunctive", "disjunctive", "logarithmic", "exponential")


def candidate_of(call: Invocation, node: Node, study: NamedPanel, taken: Sequence[str] = ()) -> Candidate:
    """The model that `node` names or calls, set up on the panel's cases, under a name that is not `taken`."""
    name, models, table = name_called(call, node, "a model"), call.session.registry.models, study.layout.sheet.table
    scope = replace(call.state.scope(), table=Table({column: column for column in table.columns}), by_row=True)
    with located(node.span):
        if name not in models:
            raise _not_a_model(call, name, study)
        if not (labels := [label for label in (_label(node, True), _label(node, False)) if label not in taken]):
            raise DecideError(f"`{node.span.text}` is named twice.", "Name each one once.")
        listed, named = (node.arguments, node.keywords) if isinstance(node, nodes.Call) else ((), ())
        arguments, given = [plain(scope.vector(value)) for value in listed], {each.name: each.value for each in named}
        condition = given.pop("reference", None) if models[name].communal else None
        keywords = {keyword: plain(scope.vector(value)) for keyword, value in given.items()}
        reference = None if condition is None else _reference_residual(call, study, condition)
        return Candidate(models[name].specification(labels[0], arguments, keywords), study.panel.cases, reference)


def _not_a_model(call: Invocation, name: str, study: NamedPanel) -> DecideError:
    if name in _EINHORN:
        remedy = "In the decidelang clone, run `pip install ./plugins/decidelang-einhorn`."
        return DecideError(f"The model `{name}` comes with the plugin decidelang-einhorn.", remedy)
    if name in call.session.rules:
        otherwise = "Name a model such as `linear`, or make decisions, as in `derive yes = rating > 50`."
        remedy = f"Write `fit linear {name}`." if study.panel.yes_no else otherwise
        return DecideError(f"`{name}` is a rule. It is a model only in `fit`, and of judges who say yes or no.", remedy)
    if study.layout.sheet.table.find(name):
        remedy = f"Declare it with `cues`, and then name a model: `{call.statement.verb} linear`."
        return DecideError(f"`{name}` is a column, not a model.", remedy)
    return unknown("model", name, [*call.session.registry.models, *(call.session.rules if study.panel.yes_no else ())])


def _reference_residual(call: Invocation, study: NamedPanel, condition: Node) -> Array:
    """For each rating, the mean residual on that case of the other judges who meet the condition, in the whole file."""
    sheet, judging = study.layout.sheet.all_kept(), study.layout.judging
    with located(condition.span):
        if judging.judge is None:
            listed = condition.arguments if isinstance(condition, nodes.Call) else [condition]
            names = [call.name(node, "a judge's column") for node in listed]
            judging = judging._replace(ratings=tuple(dict.fromkeys(map(sheet.table.name_of, names))))
        else:
            expression = call.state.row_expression(condition)
            sheet = replace(sheet, keep=yes_no(sheet.all_rows(expression), expression.text) == POSITIVE)
            if sheet.keep is None or not sheet.keep.any():
                raise DecideError("No judge meets this condition.", "Check it against `summary(data)`.")
        source = panel_in(Layout(sheet, judging))
        source.needs_spare_cases()
        source.needs_one_direction()
    places = {name: place for place, name in enumerate(source.judges)}
    judge = np.array([places.get(name, -1) for name in study.judges])[study.panel.judge]
    case = places_among(source.used, study.used)[study.panel.case]
    residual = source.panel.reference_residual(judge, case)
    if not residual.any():
        problem = "No other judge in the reference group has a residual on these cases."
        raise DecideError(problem, "Name a group that rated the same cases.", condition.span)
    call.notes += [note for note in source.notes if note.kind == "warning"]
    whose = source.named(source.panel.sizes > 0)
    call.note(assumption("reference", f"The reference group is {whose}, whatever `by` or `where` keeps."))
    return residual


def in_form(call: Invocation, study: NamedPanel) -> NamedPanel:
    """The panel with the terms of the model after `form`, if there is one, in place of the cues."""
    if "form" not in call.options:
        return study
    model, cases = candidate_of(call, node := call.options["form"], study), study.panel.cases
    if model.communal or model.form.rescale:
        why = "needs other judges' ratings" if model.communal else "transforms the ratings"
        problem = f"`form` takes a model that only computes terms from the cues, but `{model.name}` {why}."
        raise DecideError(problem, "Name one such as `scatter` or `quadratic`.", node.span)
    cues = dict(zip(cases.names, cases.sources))
    sources = tuple(cues.get(name, name) for name in model.names)
    terms = replace(cases, cues=model.terms, names=tuple(model.names), sources=sources)
    call.note(assumption("form", f'"Linear" here is in the terms of {model.name}.'))
    return replace(study, panel=replace(study.panel, cases=terms))


def _label(node: Node, short: bool) -> str:
    """As written, except that in the `short` form a named list is known by its name."""
    if not isinstance(node, nodes.Call):
        return getattr(node, "name", "")
    parts = [part.span.text for part in node.arguments]
    for each in node.keywords:
        by_name = short and (isinstance(each.value, nodes.Call) or each.name == "reference")
        parts.append(each.name if by_name else each.span.text)
    return f"{node.function.name}({' '.join(', '.join(parts).split())})" if parts else node.function.name
