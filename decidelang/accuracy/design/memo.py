"""Keeping the last few things worked out from some arrays, without keeping the arrays."""

from collections.abc import Callable, Hashable, Iterable
from hashlib import blake2b
from typing import Any, Generic, TypeVar

import numpy as np

Kept = TypeVar("Kept")


class Memo(Generic[Kept]):
    def __init__(self, size: int) -> None:
        self._size = size
        self._kept: dict[Hashable, Kept] = {}

    def recall(self, label: Hashable, arrays: Iterable[Any], work_out: Callable[[], Kept]) -> Kept:
        parts = (None if part is None else np.ascontiguousarray(part) for part in arrays)
        key = label, *(None if part is None else (part.shape, blake2b(part.data).digest()) for part in parts)
        found = self._kept[key] = self._kept.pop(key) if key in self._kept else work_out()
        if len(self._kept) > self._size:
            del self._kept[next(iter(self._kept))]
        return found
