"""A study of accuracy: how large it must be, and what a paper reports of it."""
