"""Numbers on the axes of a picture, for both painters."""

import numpy as np

from decidelang.core.vector import Array
from decidelang.core.words import fixed
from decidelang.render.pictures.shapes import Mark


def finite(values: Array) -> Array:
    return values[np.isfinite(values)]


def padded(limits: tuple[float, float], share: float) -> tuple[float, float]:
    low, high = limits
    return low - share * (high - low), high + share * (high - low)


def value_texts(mark: Mark) -> list[str]:
    """Each value as it is written beside its row."""
    digits = 3 if np.abs(finite(mark.values)).max(initial=0) < 100 else 1
    texts = [fixed(value, digits) for value in mark.values.tolist()]
    if mark.interval is None:
        return texts
    return [
        text if np.isnan(low) else f"{text} ({fixed(low, digits)} to {fixed(high, digits)})"
        for text, low, high in zip(texts, *mark.interval)
    ]
