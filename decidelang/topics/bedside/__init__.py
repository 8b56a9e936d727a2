"""From a finished formula or rule to the next patient: its risks, their worth, and a calculator."""

from decidelang.session.topic import Topic

TOPIC = Topic(
    __name__,
    "Formulas",
    46,
    ("calibrate", "decision_curve", "predict"),
    other_names={"calibration": "calibrate", "dca": "decision_curve"},
)
