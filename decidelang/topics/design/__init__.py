"""The best sequence of tests."""

from decidelang.session.topic import Topic

TOPIC = Topic(
    __name__, "Combine", 41, ("design",), other_names=dict.fromkeys(["flowchart", "sequence", "triage"], "design")
)
