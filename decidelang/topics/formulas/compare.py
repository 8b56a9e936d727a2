"""`compare`, where the aim is a number and only formulas can predict it."""

from dataclasses import replace
from typing import Any

from decidelang.core.errors import DecideError, unknown
from decidelang.core.result import Result
from decidelang.core.words import fixed, listing, percent
from decidelang.session import measured
from decidelang.session.combination import tests_of
from decidelang.session.evidence.of_numbers import OfNumbers
from decidelang.session.formula import formulas_among
from decidelang.session.incorporation import unless_circular
from decidelang.session.invocation import Invocation
from decidelang.topics.formulas.numbers import scores


def run(call: Invocation) -> Result:
    made = {"".join(formula.name.split()): formula for formula in formulas_among(call.state.combinations.values())}
    named = {"".join(node.span.text.strip("`\"'").split()): node for node in call.names}
    for name, node in named.items():
        if name not in made:
            raise unknown("formula", name, made, node.span, "Only formulas predict a number; make one with `formula`.")
    formulas = [made[name] for name in dict.fromkeys([*named, *(made if len(named) < 2 else ())])]
    if len(formulas) < 2:
        raise DecideError(f"There is nothing to set against `{formulas[0].name}`.", "Make another `formula` first.")
    evidence = OfNumbers(call.state, formulas)
    result = scores(evidence, formulas, call.looks)
    verdict = _verdict(result, evidence.outcome, evidence.settings.level, call.looks) if len(evidence.grid) == 1 else []
    return unless_circular(replace(result, verdict=verdict), measured.with_aim(call.state), tests_of(formulas))


def _verdict(result: Result, aim: str, level: float, groups: int) -> list[str]:
    rows: list[dict[str, Any]] = result.table.rows()
    first, *others = rows
    allowing = ", allowing for every comparison" if len(others) * groups > 1 else ""
    clear = [row for row in others if row["p_adjusted"] is not None and row["p_adjusted"] < 1 - level]
    sentences = [
        f"{row['rule']} predicts {aim} {'better' if row['r_diff'] > 0 else 'worse'} than {first['rule']}: its"
        f" correlation differs by {fixed(row['r_diff'])} ({percent(level)} interval {fixed(row['adjusted_diff_low'])}"
        f" to {fixed(row['adjusted_diff_high'])}{allowing})."
        for row in clear
    ]
    rest = [row["rule"] for row in others if row not in clear]
    return sentences + [f"There is no clear difference between {first['rule']} and {listing(rest, 'or')}."] * bool(rest)
