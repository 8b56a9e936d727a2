"""Formulas: scores learned from predictors as they were measured."""
