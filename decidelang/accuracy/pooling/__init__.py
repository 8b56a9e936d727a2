"""Pooling the 2 by 2 tables of several studies of one test."""
