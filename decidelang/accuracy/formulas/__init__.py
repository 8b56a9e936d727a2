"""Scores learned from predictors as they were measured."""
