"""A report's methods: each paragraph that its results rest on, once."""

from collections.abc import Sequence

from decidelang.core.notes import Method
from decidelang.core.result import Result


def methods_of(results: Sequence[Result]) -> list[Method]:
    return list(dict.fromkeys(each for result in results for each in (result.drawn or result).methods))
