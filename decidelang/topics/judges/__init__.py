"""What judges do, and how well."""

from decidelang.session.invocation import Invocation
from decidelang.session.topic import Topic


def _names_the_judges(call: Invocation) -> bool:
    first = getattr(call.names[0], "name", "") if call.names else ""
    return first == "judges" and first not in (*call.state.tests, *call.state.combinations, *call.state.rules)


def _names_a_policy(call: Invocation) -> bool:
    if call.state.data is None or not call.state.data.judging.ratings:
        return False
    from decidelang.topics.judges.predict import whose_policy

    return whose_policy(call) is not None


TOPIC = Topic(
    __name__,
    "Judges",
    80,
    ("judges", "cues", "criterion", "agree", "fit", "policy", "lens", "explain", "variance"),
    {"compare": _names_the_judges, "predict": _names_a_policy},
    dict.fromkeys(["kappa", "icc", "reliability", "agreement", "krippendorff", "concordance"], "agree"),
)
