"""Apostrophes that stop a spreadsheet from running text as a formula, and that `load` takes off again.

A spreadsheet may split a line at a separator other than the file's own, so a cell can start after any of them.
"""

import re

_SEPARATORS = ",;\t|\n"
_SIGN = "[-+=@－＋＝＠]"
_START, _INSIDE = rf"""(?=[\s'"]*{_SIGN})""", rf"""(?=[ '"]*{_SIGN})"""
_GUARDS = re.compile(f"^'{_START}|(?<=[{_SEPARATORS}])'{_INSIDE}")
_UNGUARDED = {own: re.compile(f"^(?!'){_START}|(?<=[{_SEPARATORS.replace(own, '')}])(?!'){_INSIDE}") for own in ",\t"}
_NUMBER = re.compile(r"-[0-9]*\.?[0-9]+")


def guarded(text: str, separator: str) -> str:
    """Text for a file with this separator, from which its quotation marks already protect it."""
    return text if _NUMBER.fullmatch(text) else _UNGUARDED[separator].sub("'", own_apostrophes_doubled(text))


def own_apostrophes_doubled(text: str) -> str:
    """Text whose own apostrophes will not be taken for guards."""
    return _GUARDS.sub("''", text)


def unguarded(text: str) -> str:
    return _GUARDS.sub("", text) if "'" in text else text
