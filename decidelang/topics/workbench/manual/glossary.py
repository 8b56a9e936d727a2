"""Looks up what a column of a result means."""

import re
from collections.abc import Iterator

from decidelang.session.column_help import ColumnHelp
from decidelang.session.topic import topics

COLUMNS = [described for topic in topics() for described in topic.offers("columns", "COLUMNS", ())]
_ENDINGS = {
    "_low": "The lower end of the confidence interval of `{}`; `set level` gives its level.",
    "_high": "The upper end of the confidence interval of `{}`; `set level` gives its level.",
    "_diff": "This row's `{}` minus that of the reference, which is the first row.",
}


def column_names() -> list[str]:
    return sorted({name for described in COLUMNS for name in described.columns})


def meanings(name: str) -> Iterator[tuple[ColumnHelp, str]]:
    return ((described, described.columns[name]) for described in COLUMNS if name in described.columns)


def compound(name: str) -> str:
    """The meaning of a name that is built from another, such as `sens_diff_low` or `vote.ppv`; empty if it is not."""
    for ending, meaning in _ENDINGS.items():
        if name.endswith(ending) and (inner := _meaning(stem := name.removesuffix(ending))):
            return f"{meaning.format(stem)}\n\n{stem}: {inner}"
    if re.fullmatch(r"[A-Z]\.validity|[A-Z]_[A-Z]\.phi", name):
        return _meaning("A_B.phi" if "_" in name else "A.validity")
    if (parts := re.fullmatch(r"(.+)\.(\w+)", name)) and (inner := _meaning(parts[2])):
        return f"In `details()` of simulated worlds, the `{parts[2]}` of {parts[1]}.\n\n{parts[2]}: {inner}"
    return ""


def _meaning(name: str) -> str:
    return next((meaning for _, meaning in meanings(name)), "") or compound(name)
