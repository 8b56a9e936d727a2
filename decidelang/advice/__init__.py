"""Replies to a line of R, and to a name that lacks its quotes."""
