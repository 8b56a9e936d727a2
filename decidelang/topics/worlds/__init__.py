"""Simulated worlds of tests, and simulated panels."""

from decidelang.session.invocation import Invocation
from decidelang.session.topic import Topic


def _worlds_stand(call: Invocation) -> bool:
    return call.state.worlds is not None


def _names_their_tests(call: Invocation) -> bool:
    named = (getattr(node, "name", "") for node in [*call.names, *call.lists.get("over", [None])])
    return call.state.worlds is not None and set(named) <= set(call.state.worlds.tests)


TOPIC = Topic(
    __name__,
    "Dependence",
    51,
    ("simulate",),
    {"combine": _worlds_stand, "compare": _worlds_stand, "increment": _names_their_tests},
)
