"""Formulas: scores learned from predictors as they were measured."""

from decidelang.session.invocation import Invocation
from decidelang.session.topic import Topic


def _compares_numbers(call: Invocation) -> bool:
    data = call.state.data
    if data is None or data.outcome is not None or data.judging.criterion is None:
        return False
    from decidelang.session.formula import formulas_among
    from decidelang.session.measured import aim_is_number

    made = {formula.name for formula in formulas_among(call.state.combinations.values())}
    named = {node.span.text.strip("`") for node in call.names[:1]}
    return bool(made) and named <= made and aim_is_number(call.state)


TOPIC = Topic(
    __name__, "Formulas", 45, ("formula",), {"compare": _compares_numbers}, {"glm": "formula", "lm": "formula"}
)
