"""What `increment` found, in words."""

import math
from typing import Any

import numpy as np

from decidelang.accuracy.score import Figures
from decidelang.core.words import figure, fixed, listing, p_phrase
from decidelang.language.sweeps import Grid
from decidelang.stats.multiplicity import p_over_looks


def of_figures(row: dict[str, Any], added: str, base: str, proviso: str) -> list[str]:
    change = f"{f'{proviso}adding' if proviso else 'Adding'} {added} to {base}"
    if not row["delta_r2"]:
        return [f"{change} explains nothing more: R2 stays at {figure(row['r2_base'] or 0)}."]
    size = "below small" if row["label"] == "negligible" else row["label"]
    return [
        f"{change} raises R2 from {figure(row['r2_base'])} to {figure(row['r2_full'])}. Its f2 is {size} on Cohen's"
        " scale (small from 0.02, medium from 0.15, large from 0.35)."
    ]


def of_cases(figures: Figures, grid: Grid, added: str, base: str, level: float, looks: int) -> list[str]:
    p_values = p_over_looks(figures["lr_p_value"], looks)
    clear, allowing = p_values < 1 - level, f", allowing for {looks:,} looks" if looks > 1 else ""
    if np.isnan(p_values).all():
        return [f"Nothing can be gained by adding {added} to {base} in these cases."]
    least = int(np.nanargmin(p_values))
    p = p_phrase(p_values[least])
    alike = np.array_equal(p_values, np.full(len(grid), p_values[0]))
    if not alike:
        if not clear.any():
            return [f"At no point is there a clear sign that adding {added} to {base} helps (least {p}{allowing})."]
        some = listing((grid.label(int(point)) for point in np.flatnonzero(clear)), most=3)
        where = "at every point" if clear.all() else f"at {clear.sum():,} of the {len(grid):,} points: {some}"
        return [f"Adding {added} to {base} tells more {where} (likelihood-ratio tests{allowing})."]
    test = f"likelihood-ratio {p}{allowing}"
    measure, name = ("auc", "the AUC") if "auc_diff" in figures else ("r", "the correlation")
    before, after, change = (float(figures[f"{measure}_{part}"][0]) for part in ("base", "full", "diff"))
    low, high = float(figures["_low"][0]), float(figures["_high"][0])
    moved = f"On unseen cases {name} goes from {fixed(before)} to {fixed(after)}"
    if not clear[0]:
        none = f"There is no clear sign that adding {added} to {base} helps ({test})."
        return [none if math.isnan(change) else f"{none} {moved}."]
    found = f"Adding {added} to {base} tells more than chance would ({test})."
    if math.isnan(change) or math.isnan(low):
        return [found if math.isnan(change) else f"{found} {moved}."]
    size = (
        "a clear gain" if low > 0 else "so these cases are too few to learn to use it" if high < 0 else "no clear gain"
    )
    return [f"{found} {moved}, {size} (difference {fixed(low)} to {fixed(high)})."]
