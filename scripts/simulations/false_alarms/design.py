"""Targets just past what equal tests can reach; with a real effect, one test is past them."""

from scripts.simulations.false_alarms import Trial
from scripts.simulations.false_alarms.compare import study

_MET_BEYOND_DOUBT = r"seen, [\w ]+ has sens at least 0.755 and spec at least 0.755\."

TRIALS = [
    Trial(
        "design",
        "targets met beyond doubt, 300 people, one repeat",
        study,
        "set repeats 1; outcome ill; test A B; design sens .755 spec .755",
        _MET_BEYOND_DOUBT,
    )
]
