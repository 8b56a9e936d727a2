"""From a finished formula or rule to the next patient: its risks, their worth, and a calculator."""

from decidelang.core.errors import DecideError
from decidelang.session.invocation import Invocation
from decidelang.session.topic import Topic


def _to_a_web_page(call: Invocation) -> bool:
    try:
        return call.text(call.names[-1], "A file name").lower().endswith((".html", ".htm"))
    except DecideError:
        return False


TOPIC = Topic(
    __name__,
    "Formulas",
    46,
    ("calibrate", "decision_curve", "predict"),
    {"write": _to_a_web_page},
    {"calculator": "write", "calibration": "calibrate", "dca": "decision_curve"},
)
