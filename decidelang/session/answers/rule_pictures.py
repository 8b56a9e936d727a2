"""Pictures of the table that `combine`, `compare` and `design` share."""

from functools import partial

import numpy as np

from decidelang.accuracy.score import shares_of_everyone
from decidelang.core.result import Result
from decidelang.core.table import Table
from decidelang.core.vector import Array
from decidelang.core.words import crowd, people, percent
from decidelang.render.pictures import sweeps
from decidelang.render.pictures.lettering import short, together
from decidelang.render.pictures.parts import (
    Choices,
    alike,
    dot_picture,
    dots,
    first_rows,
    interval_of,
    intervals_note,
    label_of,
    not_drawn,
    require_figures,
    undecided_note,
)
from decidelang.render.pictures.shapes import Axis, Box, Chart, Picture, Series, Tone, Tree

_FIGURES = ("sens", "spec", "ppv", "npv", "accuracy", "lr_pos", "lr_neg", "youden", "phi", "loss")
_FURTHER = ("inconclusive", "tests_used", "cost", "total", "sens_complete", "spec_complete")
_DIFFERENCES = ("sens_diff", "spec_diff", "ppv_diff", "npv_diff", "accuracy_diff", "loss_diff")
_MOST_NAMED = 20
FALSE_ALARMS = "1 - specificity (false alarm rate)"
HITS = "Sensitivity"


def of_combine(result: Result) -> Choices:
    if sweeps.varying(result):
        rule = result.table["rule"][-1:].tolist()
        return {
            "sweep": partial(sweeps.swept, result, "rule", ["ppv", "npv"], rule, "Predictive values"),
            **_each_figure(result),
        }
    return {"roc": partial(roc_space, result), "tree": partial(frequency_tree, result), **_each_figure(result)}


def of_compare(result: Result) -> Choices:
    axes, stake = sweeps.varying(result), result.detail["stake"]
    if not axes:
        return {"roc": partial(roc_space, result), "differences": partial(_differences, result), **_each_figure(result)}
    main = partial(sweeps.winners, result) if len(axes) > 1 else partial(sweeps.swept, result, "rule", [stake])
    reference, *others = result.table.columns["rule"].levels
    differences = {
        name: partial(sweeps.swept, result, "rule", [name], others, f"{label_of(name)} from {short(reference)}")
        for name in (*_DIFFERENCES, f"{stake}_diff")
    }
    return {"sweep": main, **_each_figure(result), **differences}


def _each_figure(result: Result) -> Choices:
    names = [name for name in (*_FIGURES, *_FURTHER) if name in result.table]
    if sweeps.varying(result):
        return {name: partial(sweeps.swept, result, "rule", [name]) for name in names}
    return {name: partial(dot_picture, result, "rule", name) for name in names}


def roc_space(result: Result) -> Picture:
    require_figures(result.table["sens"] + result.table["spec"])
    known = np.isfinite(result.table["sens"] + result.table["spec"])
    table, caption = result.table.take(known), not_drawn(result.table["rule"][~known])
    single = np.isin(table["rule"], result.detail.get("tests", []))
    spots = alike(np.column_stack([table["sens"], table["spec"]]))
    spots.sort(key=lambda spot: (single[spot].all(), -table["youden"][spot[0]]))
    labels = [together(table["rule"][spot]) * (n < _MOST_NAMED) for n, spot in enumerate(spots)]
    if len(spots) > _MOST_NAMED:
        caption.append(f"Only {_MOST_NAMED} points are named: the rules first, then the best tests.")
    series = []
    for name, of_tests in (("Rule", False), ("Single test", True)):
        chosen = [n for n, spot in enumerate(spots) if single[spot].all() == of_tests]
        if chosen:
            series.append(
                _points(name, table.take(np.array([spots[n][0] for n in chosen])), [labels[n] for n in chosen])
            )
    intervals = intervals_note(result, "Lines") if interval_of(table, "sens") else ""
    caption += undecided_note(table)
    reach = _reach(table)
    chart = Chart(
        Axis(FALSE_ALARMS, (0, reach)), Axis(HITS, (1 - reach, 1)), series, diagonal="chance", about_intervals=intervals
    )
    return Picture("Sensitivity and specificity", [chart], ["Better is towards the top left.", *caption])


def _points(name: str, table: Table, labels: list[str]) -> Series:
    spec = interval_of(table, "spec")
    across = (1 - spec[1], 1 - spec[0]) if spec else None
    return Series(name, 1 - table["spec"], table["sens"], False, across, interval_of(table, "sens"), labels)


def _reach(table: Table) -> float:
    """How much of ROC space, from the perfect corner, holds every point and interval."""
    ends: Array = np.concatenate([table[name] for name in ("sens", "spec", "sens_low", "spec_low") if name in table])
    return next(reach for reach in (0.1, 0.25, 0.5, 0.6, 1.0) if 1 - np.nanmin(ends) <= 0.95 * reach or reach == 1)


def _differences(result: Result) -> Picture:
    table, caption = first_rows(result.table.take(slice(1, None)), "rules")
    stake = result.detail["stake"]
    complete = "_complete" * stake.endswith("_complete")
    names = [f"{name}_diff" for name in (f"sens{complete}", f"spec{complete}", stake)]
    require_figures(table[names[-1]])
    if interval_of(table, names[-1]):
        table = table.with_columns({f"{names[-1]}_{end}": table[f"adjusted_diff_{end}"] for end in ("low", "high")})
        caption.append(intervals_note(result, "Lines"))
    panels = [dots(table, "rule", name, reference=0) for name in names]
    caption += undecided_note(result.table)
    caption.insert(0, "Better is higher for sensitivity and specificity, and lower for loss.")
    return Picture(f"Differences from {short(result.table['rule'][0])}", panels, caption)


def frequency_tree(result: Result) -> Picture:
    """What becomes of a round number of people under the table's last rule."""
    last = result.table.take(slice(-1, None))
    require_figures(last["loss"])
    at = {name: float(last[name][0]) for name in ("sens", "spec", "inconclusive_present", "inconclusive_absent")}
    rate = float(result.detail["base_rate"][0])
    size = crowd(rate)
    present, absent = size * shares_of_everyone(at, rate)
    branches = 2 + bool(present[2] + absent[2])
    groups = [
        _group(f"have {result.detail['outcome']}", present[:branches], ("true positives", "missed")),
        _group("do not have it", absent[:branches], ("false alarms", "true negatives")),
    ]
    caption = [
        f"Of those who test {call}, {percent(share)} have {result.detail['outcome']}."
        for call, share in (("positive", last["ppv"][0]), ("negative", 1 - last["npv"][0]))
        if np.isfinite(share)
    ]
    if not np.allclose(np.r_[present, absent], np.r_[present, absent].round(), 0, 1e-6):
        caption.append("Counts are rounded, so may not add up.")
    return Picture(
        f"{size:,} people tested with {short(last['rule'][0])}", [Tree(Box(f"{size:,}\npeople", groups))], caption
    )


def _group(words: str, counts: Array, outcomes: tuple[str, str]) -> Box:
    calls: dict[str, Tone] = {"positive": "positive", "negative": "negative", "inconclusive": "neither"}
    boxes = [
        Box(f"{people(count) if count else 0}\n{outcome}", branch=call, tone=calls[call])
        for count, outcome, call in zip(counts, (*outcomes, "no answer"), calls)
    ]
    return Box(f"{people(counts.sum())}\n{words}", boxes)
