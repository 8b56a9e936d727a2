"""Loading and shaping a study's rows."""

from decidelang.session.topic import Topic

TOPIC = Topic(
    __name__,
    "Use data",
    20,
    ("load", "derive", "join", "pivot_longer", "pivot_wider", "collapse", "validate", "outcome"),
)
