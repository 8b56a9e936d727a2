"""Looks up what a column of a result means."""

import re
from collections.abc import Iterator

from decidelang.core.quantities import Columns
from decidelang.plugin.registry import Registry
from decidelang.session.statement import statement_of

_ENDINGS = {
    "_low": "The lower end of the confidence interval of `{}`; `set level` gives its level.",
    "_high": "The upper end of the confidence interval of `{}`; `set level` gives its level.",
    "_diff": "This row's `{}` minus that of the reference, which is the first row.",
}


class Glossary:
    def __init__(self, registry: Registry) -> None:
        self.kinds = list(
            {id(each): each for verb in registry.verbs.values() for each in statement_of(verb).described}.values()
        )

    @property
    def names(self) -> list[str]:
        return sorted({name for kind in self.kinds for name in kind.help})

    def meanings(self, name: str) -> Iterator[tuple[Columns, str]]:
        return ((kind, kind.help[name]) for kind in self.kinds if name in kind.help)

    def compound(self, name: str) -> str:
        """The meaning of a name that is built from another, such as `sens_diff_low` or `vote.ppv`; or nothing."""
        for ending, meaning in _ENDINGS.items():
            if name.endswith(ending) and (inner := self._meaning(stem := name.removesuffix(ending))):
                return f"{meaning.format(stem)}\n\n{stem}: {inner}"
        if re.fullmatch(r"[A-Z]\.validity|[A-Z]_[A-Z]\.phi", name):
            return self._meaning("A_B.phi" if "_" in name else "A.validity")
        if (parts := re.fullmatch(r"(.+)\.(\w+)", name)) and (inner := self._meaning(parts[2])):
            return f"In `details()` of simulated worlds, the `{parts[2]}` of {parts[1]}.\n\n{parts[2]}: {inner}"
        return ""

    def _meaning(self, name: str) -> str:
        return next((meaning for _, meaning in self.meanings(name)), "") or self.compound(name)
