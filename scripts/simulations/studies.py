"""What the studies of coverage share: asking, counting the intervals that held the truth, and using every core."""

import os
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from typing import Any

import numpy as np
import pandas as pd

import decidelang


def session() -> decidelang.Session:
    return decidelang.Session(installed_plugins=False)


def with_truth(script: str, question: str, study: pd.DataFrame, population: pd.DataFrame) -> list[pd.DataFrame]:
    """The answer in a study; and the answer, for the models that the study gave, in the population."""
    one, counted = session(), " weights n" if "n" in population else ""
    found = one.run(f"{script}\n{question}", data=study).table
    true = one.run(f"set resamples 200; validate everyone{counted} cluster none\n{question}", everyone=population).table
    return [found, true]


class Coverage:
    def __init__(self) -> None:
        self._seen: dict[Hashable, list[tuple[float, ...]]] = defaultdict(list)

    def add(self, key: Hashable, row: Mapping[str, Any], name: str, true: float) -> None:
        """A figure that has no interval, or no true value, makes no claim and is left out."""
        figures = *(row.get(name + end, np.nan) for end in ("", "_low", "_high")), true
        if not pd.isna(list(figures)).any():
            self._seen[key].append(figures)

    def cell(self, *keys: Hashable) -> str:
        """The lowest percentage held among these figures and, in brackets, their mean width over the width needed.

        The width needed is that of the interval about each estimate that would have held just 95% of the truths.
        """
        held, widths = [], []
        for value, low, high, true in (np.transpose(self._seen[key]) for key in keys if self._seen[key]):
            held.append(100 * np.mean((low - 1e-9 <= true) & (true <= high + 1e-9)))
            with np.errstate(invalid="ignore"):
                needed = 2 * np.quantile(np.nan_to_num(np.abs(value - true), nan=0), 0.95)
                widths += [np.median(high - low) / needed] if 0 < needed < 1e100 else []
        widths = [each for each in widths if np.isfinite(each)]
        return "" if not held else f"{min(held):.1f}" + (f" ({np.mean(widths):.1f})" if widths else "")


def on_every_core(function: Callable[..., Any], *arguments: Iterable[Any]) -> Iterable[Any]:
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    with ProcessPoolExecutor(mp_context=get_context("spawn")) as pool:
        yield from pool.map(function, *arguments)
