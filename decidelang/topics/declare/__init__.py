"""Declaring tests, costs, rules and sweeps."""
