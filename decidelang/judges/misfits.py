"""Judges who seem to use another scale, or to use it the other way round."""

from statistics import median_low

import numpy as np

from decidelang.core.vector import Array
from decidelang.judges.panel import Panel
from decidelang.stats.least_squares import quotient

TIMES_AS_WIDE = 4


def far_wider(panel: Panel) -> Array:
    """The judges whose ratings spread several times as widely as the median judge's."""
    return panel.spreads > TIMES_AS_WIDE * median_low(panel.spreads[panel.spreads > 0].tolist() or [np.inf])


def contrary(panel: Panel) -> Array:
    """The judges who correlate negatively with the rest, by more than chance would give in a panel of this size."""
    means = quotient(panel.per_judge(panel.rating), panel.sizes)
    own = quotient(panel.rating - means[panel.judge], panel.spreads[panel.judge], 0.0)
    others = panel.per_case(own)[panel.case] - own
    r = quotient(panel.per_judge(own * others), np.sqrt(panel.sizes * panel.per_judge(others**2)), 0.0)
    return r * np.sqrt(panel.sizes) < -np.sqrt(2 * np.log(20 * panel.judges))
