"""Declaring tests, costs, rules and sweeps."""

HEADING = "Declare"
VERBS = "base_rate:settings test joint:test correlate costs:settings rule sweep:settings"
