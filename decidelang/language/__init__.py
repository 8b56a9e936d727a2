"""Expressions, operators, functions and sweeps."""
