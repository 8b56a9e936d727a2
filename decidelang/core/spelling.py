"""Whether letter case tells a column's values apart. Nearly always it is an accident of typing."""

import re
from collections.abc import Callable, Collection

from decidelang.core.vector import Vector, folded

_GENOTYPE = re.compile(r"(?:([a-z])[/|]?\1 ?)+")
_NO_RESULT = frozenset({"na", "n/a", "nd", "nt", "nr", "nk"})


def case_matters(texts: Collection[str]) -> bool:
    """It does among genotypes (AA, Aa, aa), unless other codes of that length show them to be something else."""
    spellings = {text.strip() for text in texts}
    keys = set(map(str.casefold, spellings))
    if len(keys) == len(spellings):
        return False
    mixed = [text for text in spellings if text.lower() != text != text.upper()]
    lengths = {len(text) for text in mixed if _GENOTYPE.fullmatch(text.lower())}
    codes = [key for key in keys - _NO_RESULT if len(key) in lengths and key.isalpha()]
    return bool(lengths) and all(map(_GENOTYPE.fullmatch, codes))


def matching(texts: Collection[str]) -> Callable[[str], str]:
    """What these texts are matched by."""
    return str.strip if case_matters(texts) else folded


def matching_in(*columns: Vector) -> Callable[[str], str]:
    """What the values of these columns are matched by."""
    if any(column.cased for column in columns):
        return str.strip
    return matching([level for column in columns for level in column.levels])
