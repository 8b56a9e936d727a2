"""A rule's figures as whole people."""

import math

from decidelang.accuracy.score import shares_of_everyone
from decidelang.core.words import crowd, people, percent
from decidelang.sources.evidence import Evidence, Row


def _of_those(have: float, lack: float) -> str:
    if not have + lack:
        return ""
    if have and lack and people(have) == people(have + lack):
        return f" and {percent(have / (have + lack))} of those have it"
    return f" and {people(have)} of those {'has' if 0 < have < 1.5 else 'have'} it"


def rough_range(low: float, high: float) -> str:
    ends = ("nearly 0%" if end < 0.005 else "nearly 100%" if end > 0.995 else percent(end, 0) for end in (low, high))
    return f"from {' to '.join(ends)}"


def in_new_setting(at: dict[str, float], level: float) -> str:
    if math.isnan(at.get("sens_next_low", math.nan) + at.get("spec_next_low", math.nan)):
        return ""
    sens, spec = (rough_range(at[f"{side}_next_low"], at[f"{side}_next_high"]) for side in ("sens", "spec"))
    return (
        f" That is on average; in a new setting, expect sensitivity {sens} and specificity {spec}"
        f" ({percent(level)} prediction)."
    )


def frequencies(evidence: Evidence, row: Row, name: str = "") -> list[str]:
    """The sentence for one point; none for a sweep, or where the figures are unknown.

    A cross-validated figure belongs to the way of learning, and not to the cut-offs or weights that are printed.
    """
    at = {column: float(values[0]) for column, values in row.figures.items()}
    if len(evidence.grid) > 1 or math.isnan(at["loss"]):
        return []
    rate = float(evidence.base_rate[0])
    size = crowd(rate)
    (tp, fn, _), (fp, tn, _) = size * shares_of_everyone(at, rate)
    positive = f"{people(tp + fp)} test positive" + _of_those(tp, fp)
    negative = f"{people(fn + tn)} test negative" + _of_those(fn, tn)
    undecided = f"; {people(size * at['inconclusive'])} get no answer" if at["inconclusive"] else ""
    who = f"{row.name} learned this way" if row.scored == "cross-validated" and not name else name or row.name
    elsewhere = in_new_setting(at, evidence.settings.level)
    return [f"With {who}, of {size:,} people, {positive}; {negative}{undecided}.{elsewhere}"]
