"""Accuracy without one clean study: from several published ones, or with no reference standard."""
