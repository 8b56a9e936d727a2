"""Turns scored rules into tables and plain words."""
