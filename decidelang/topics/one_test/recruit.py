from dataclasses import replace

from decidelang.answers.incorporation import unless_circular
from decidelang.core.errors import DecideError
from decidelang.core.notes import assumption, warning
from decidelang.core.result import Result
from decidelang.core.words import figure
from decidelang.data.checked_after import checked_selectively
from decidelang.session.invocation import Invocation
from decidelang.session.statement import statement
from decidelang.sources.choice import evidence_for
from decidelang.topics.one_test.for_margin import for_margin
from decidelang.topics.one_test.for_power import for_power
from decidelang.topics.one_test.named import named_rules

_RANGES = {"margin": (0.001, 0.4), "power": (0.5, 0.999)}


@statement(
    syntax="recruit NAMES margin SHARE\nrecruit NAME NAME power SHARE",
    example="base_rate .1\ntest A sens .9 spec .85\ntest B sens .8 spec .9\nrecruit A margin .05\nrecruit A B power .8",
    options={
        "margin": "the widest half-width wanted for the intervals of sens and spec, from .001 to .4",
        "power": "the wanted chance of finding the difference between two tests or rules, from .5 to .999",
    },
    first="combination",
    rest="combination",
    optional=True,
    query=True,
)
def run(call: Invocation) -> Result:
    """How many people a study needs, if the tests are as declared or as they are in the loaded data.

    With `margin`, enough to estimate the sensitivity and specificity of each test or combination that closely. With
    `power`, enough to tell two apart when everyone gets both, by McNemar's test at the two-sided `set level`.
    People are recruited as they come, at the base rate.
    """
    aim, wanted = _aim(call)
    rules = named_rules(call)
    if aim == "power" and len(rules) != 2:
        raise DecideError("`power` is for comparing two tests or rules.", "Name them, as in `recruit A B power .8`.")
    evidence = evidence_for(call.state, rules)
    if evidence.is_biased:
        raise checked_selectively("which biases the figures")
    rows = [evidence.score(rule) for rule in rules]
    result = (for_margin if aim == "margin" else for_power)(evidence, rows, wanted)
    notes = [*result.notes, *(note for note in evidence.assumptions() if note.key != "intervals")]
    if any("sens_low" in row.figures for row in rows):
        text = "The plan takes these estimates as the truth; try less hopeful figures too."
        notes.append(assumption("plan_from_estimates", text))
    if any("clusters" in row.figures for row in rows):
        notes.append(warning("plan_ignores_clusters", "These sizes are for one row a person; with several, more rows."))
    return unless_circular(replace(result, notes=notes), call.state, evidence.tests)


def _aim(call: Invocation) -> tuple[str, float]:
    aims = [aim for aim in _RANGES if aim in call.options]
    if len(aims) != 1:
        remedy = "Write `recruit A margin .05` to estimate a test's accuracy, or `recruit A B power .8` to compare two."
        raise DecideError("`recruit` needs one of `margin` and `power`.", remedy)
    node, (low, high) = call.options[aims[0]], _RANGES[aims[0]]
    wanted = call.figure(node, aims[0], 0, 1)
    if not isinstance(wanted, float):
        remedy = "Give one number; `plot` then shows the size at others."
        raise DecideError(f"`{aims[0]}` cannot follow a sweep.", remedy, node.span)
    if not low <= wanted <= high:
        remedy = f"Give a share from {figure(low)} to {figure(high)}."
        raise DecideError(f"`{aims[0]}` cannot be {node.span.text}.", remedy, node.span)
    return aims[0], wanted
