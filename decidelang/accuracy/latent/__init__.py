"""Accuracy with no reference standard: two latent classes behind the results of several tests."""
