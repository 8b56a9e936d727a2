"""A study of accuracy: how large it must be, and what a paper reports of it."""

from decidelang.session.topic import Topic

TOPIC = Topic(
    __name__,
    "One test",
    35,
    ("evaluate", "recruit"),
    other_names=dict.fromkeys(["accuracy", "stard", "flow_diagram", "confusion_matrix", "2x2"], "evaluate")
    | dict.fromkeys(["power", "sample_size", "study_size"], "recruit"),
)
