"""The page itself. Users' text reaches it only as escaped HTML, or as strings in JSON that is never run."""

import base64
import hashlib
import math
from typing import Any

from jinja2 import PackageLoader
from markupsafe import Markup

from decidelang.core.errors import DecideError, check_limit, located
from decidelang.core.labels import Naming
from decidelang.core.result import Result
from decidelang.core.table import Table
from decidelang.core.version import __version__
from decidelang.core.words import as_code, counted, listing, visible
from decidelang.render.html import TEMPLATES
from decidelang.render.journal import Journal
from decidelang.session.invocation import Invocation
from decidelang.session.naming import naming_of
from decidelang.topics.bedside.calculator.about import about, refuse_few_people, why
from decidelang.topics.bedside.calculator.arithmetic import Personal
from decidelang.topics.bedside.calculator.fields import FEWEST_PEOPLE, Field
from decidelang.topics.bedside.calculator.models import formula_model, rule_model
from decidelang.topics.bedside.finished import Finished, FinishedFormula, FinishedRule, finished, kept_as, named

MAX_FIELDS = 60


def page(tool: Finished) -> tuple[str, list[Field]]:
    refuse_few_people(tool)
    model, fields = formula_model(tool) if isinstance(tool, FinishedFormula) else rule_model(tool)
    naming, withheld = naming_of(tool.state), [word for field in fields for word in field.too_rare]
    sentences = _in_labels(about(tool, withheld), naming, withheld)
    if not fields:
        problem = f"`{tool.made.name}` gives everyone the same answer, so there is nothing to enter."
        raise DecideError(problem, "Check its `costs` and its tests.")
    check_limit(len(fields), MAX_FIELDS, "entries", "Use fewer predictors.", "for a page")
    outcome, yes_no = tool.outcome, isinstance(tool, FinishedRule) or tool.yes_no
    templates = TEMPLATES.overlay(loader=(loader := PackageLoader(__package__)))
    script = "".join(loader.get_source(templates, name)[0] for name in ("arithmetic.js", "calculator.js"))
    html = templates.get_template("calculator.html").render(
        title=f"{'Probability of' if yes_no else 'Expected'} {outcome}",
        name=naming.phrase(tool.made.name),
        fields=fields,
        stepwise=model.get("stepwise", False),
        about=sentences,
        model=_as_json({**model, "outcome": outcome, "fields": [*map(_described, fields)], "why": why(tool)}, fields),
        script=Markup(script),
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        version=__version__,
    )
    return html + "\n", fields


def _in_labels(sentences: list[str], naming: Naming, withheld: list[str]) -> list[str]:
    """A code's label must not bring back a value that was withheld."""
    journal = Journal(Result(Table(), naming=naming))
    said = ((plain, journal.prose(plain)) for plain in sentences)
    return [text for plain, text in said if not any(word in text and word not in plain for word in withheld)]


def _described(field: Field) -> dict[str, Any]:
    label = field.label.text or field.name
    if field.options:
        return {"label": label, "choice": field.options}
    limits = {"low": field.low, "high": field.high, "plausible": field.plausible, "refusal": field.refusal}
    kind = {"whole": field.in_steps, "date": field.is_date, "neverNegative": field.never_negative}
    return {"label": label, "unit": field.label.unit, **limits, **kind}


def _as_json(value: Any, fields: list[Field]) -> Any:
    if isinstance(value, Personal):
        problem = "The page would hold a value that one person had, such as a column's maximum."
        raise DecideError(problem, "Type a round number in its place.")
    if isinstance(value, Field):
        return ["entry", fields.index(value)]
    if isinstance(value, dict):
        return {name: _as_json(part, fields) for name, part in value.items()}
    if isinstance(value, tuple | list):
        return [_as_json(part, fields) for part in value]
    if isinstance(value, float) and not math.isfinite(value):
        return None if math.isnan(value) else math.copysign(1e300, value)
    return visible(value) if isinstance(value, str) else value


def calculator(call: Invocation) -> tuple[str, str]:
    """The name of the model that a `write` gives, and its page."""
    *subject, target = call.names
    is_table = len(subject) == 1 and subject[0].span.text in (*call.state.variables, "data")
    if len(subject) != 1 or (is_table and not kept_as(call.state, subject[0])):
        latest = ["NAME", *call.state.models][-1]
        raise DecideError(
            "A web page is a calculator, made from the name of a formula, combination or design.",
            f"Write `write {latest} {target.span.text}`. A table goes in .csv, .xlsx or .docx, and a report in HTML"
            " comes from `--report`.",
        )
    made = named(call, subject[0])
    tool, *others = finished(call.state, made)
    if others:
        problem = f"`{made.name}` is a model {made.subset._replace(where=None)}, and a page holds just one."
        raise DecideError(problem, "Make it for one group, with `where`.", subject[0].span)
    with located(subject[0].span):
        html, fields = page(tool)
    if bare := [field.name for field in fields if not (field.options or field.is_date or field.label.range)]:
        example = f'label {as_code(bare[0])} "WORDS" unit "UNIT" range c(LOW, HIGH)'
        names = listing(bare, most=6)
        call.remark(f"It asks for {names} with no stated range; `{example}` gives a label, unit and range.")
    for field in fields:
        if field.too_rare:
            values = counted(len(field.too_rare), "value")
            call.remark(f"It leaves out {values} of {field.name} that fewer than {FEWEST_PEOPLE} people had.")
    return made.name, html
