"""Simulated worlds of tests, and simulated panels."""
