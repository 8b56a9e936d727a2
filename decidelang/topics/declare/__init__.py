"""Declaring tests, costs, rules and sweeps."""

from decidelang.session.topic import Topic

TOPIC = Topic(__name__, "Declare", 10, ("base_rate", "test", "joint", "correlate", "costs", "rule", "sweep"))
