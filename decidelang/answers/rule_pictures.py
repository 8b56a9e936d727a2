"""Pictures of the table that `combine`, `compare` and `design` share."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from decidelang.accuracy.score import COMPARED, STATISTICS, UNANSWERED, shares_of_everyone
from decidelang.core.result import Result
from decidelang.core.table import Table
from decidelang.core.vector import Array, Vector
from decidelang.core.words import crowd, people, percent
from decidelang.render.pictures import parts, sweeps
from decidelang.render.pictures.lettering import short, together
from decidelang.render.pictures.parts import Choices, interval_of, require_figures, undecided_note
from decidelang.render.pictures.shapes import Axis, Box, Mark, Picture, Ranges, Series, Tone, Tree
from decidelang.session.models import is_alone
from decidelang.sources.evidence import COMPLETE, Evidence, Row

_FIGURES = (*(name for name in STATISTICS if name not in UNANSWERED), "total", "sens_complete", "spec_complete")
_MOST_NAMED = 20


class About(NamedTuple):
    """What a picture needs beyond the table: the rows that are single tests, the base rate and the outcome's name."""

    tests: list[str]
    base_rate: float
    outcome: str

    @staticmethod
    def of(evidence: Evidence, rows: Sequence[Row]) -> "About":
        return About([row.name for row in rows if is_alone(row.model)], float(evidence.base_rate[0]), evidence.outcome)


def of_combine(about: About, result: Result) -> Choices:
    each, rule = sweeps.each_figure(result, "rule", _FIGURES), result.table["rule"][-1:].tolist()
    if sweeps.varying(result):
        return {"sweep": partial(sweeps.swept, result, "rule", ["ppv", "npv"], rule, "Predictive values"), **each}
    return {"roc": partial(_roc_space, about, result), "tree": partial(_frequency_tree, about, result), **each}


def of_compare(about: About, objective: str, winners: Vector | None, result: Result) -> Choices:
    """`objective` is the column that the verdict rests on, and `winners` has who wins at each point of a sweep."""
    each = sweeps.each_figure(result, "rule", _FIGURES, decides=objective)
    if not (axes := sweeps.varying(result)):
        return {
            "roc": partial(_roc_space, about, result),
            "differences": partial(_differences, result, objective),
            **each,
        }
    swept = partial(sweeps.swept, result, "rule", decides=objective)
    main = partial(sweeps.winners, result, winners) if len(axes) > 1 and winners else partial(swept, [objective])
    reference, *others = result.table.columns["rule"].levels
    titles = {f"{name}_diff": parts.label_of(f"{name}_diff") for name in (*COMPARED, objective)}
    changes = {name: partial(swept, [name], others, f"{one} from {short(reference)}") for name, one in titles.items()}
    return {"sweep": main, **each, **changes}


def _roc_space(about: About, result: Result) -> Picture:
    require_figures(result.table["sens"] + result.table["spec"])
    known = np.isfinite(result.table["sens"] + result.table["spec"])
    table, caption = result.table.take(known), parts.not_drawn(result.table["rule"][~known])
    single = np.isin(table["rule"], about.tests)
    spots = parts.alike(np.column_stack([table["sens"], table["spec"]]))
    spots.sort(key=lambda spot: (single[spot].all(), -table["youden"][spot[0]]))
    labels = [together(table["rule"][spot]) if n < _MOST_NAMED else "" for n, spot in enumerate(spots)]
    if len(spots) > _MOST_NAMED:
        caption.append(f"Only {_MOST_NAMED} points are named: the rules first, then the best tests.")
    series = []
    for name, of_tests in (("Rule", False), ("Single test", True)):
        if chosen := [n for n, spot in enumerate(spots) if single[spot].all() == of_tests]:
            rows = np.array([spots[n][0] for n in chosen])
            series.append(_points(name, table.take(rows), [labels[n] for n in chosen]))
    caption = ["Better is towards the top left.", *caption, *undecided_note(table)]
    return Picture("Sensitivity and specificity", [parts.roc_chart(series, _extent(table))], caption)


def _points(name: str, table: Table, labels: list[str]) -> Series:
    spec = interval_of(table, "spec")
    across = (1 - spec[1], 1 - spec[0]) if spec else None
    return Series(name, 1 - table["spec"], table["sens"], False, across, interval_of(table, "sens"), labels)


def _extent(table: Table) -> float:
    """How much of ROC space, from the perfect corner, holds every point and interval."""
    ends: Array = np.concatenate([table[name] for name in ("sens", "spec", "sens_low", "spec_low") if name in table])
    return next(extent for extent in (0.1, 0.25, 0.5, 0.6, 1.0) if 1 - np.nanmin(ends) <= 0.95 * extent or extent == 1)


def _differences(result: Result, objective: str) -> Picture:
    table = result.table.take(slice(1, None)).without("inconclusive")
    complete = COMPLETE if objective.endswith(COMPLETE) else ""
    names = [f"{name}_diff" for name in (f"sens{complete}", f"spec{complete}", objective)]
    require_figures(table[names[-1]])
    names = [name for name in names if np.isfinite(table[name]).any()]
    if interval_of(table, names[-1]):
        table = table.with_columns({f"{names[-1]}_{end}": table[f"adjusted_diff_{end}"] for end in ("low", "high")})
    title = f"Differences from {short(result.table['rule'][0])}"
    caption = ["Better is higher for sensitivity and specificity, and lower for loss.", *undecided_note(result.table)]
    return parts.dot_picture(result, "rule", *names, table=table, title=title, caption=caption, reference=0)


def _frequency_tree(about: About, result: Result) -> Picture:
    """What becomes of a round number of people under the table's last rule."""
    last = result.table.take(slice(-1, None))
    require_figures(last["loss"])
    at = {name: float(last[name][0]) for name in ("sens", "spec", *UNANSWERED)}
    size = crowd(about.base_rate)
    present, absent = size * shares_of_everyone(at, about.base_rate)
    branches = 2 + bool(present[2] + absent[2])
    groups = [
        _group(f"have {about.outcome}", present[:branches], ("true positives", "missed")),
        _group("do not have it", absent[:branches], ("false alarms", "true negatives")),
    ]
    caption = [
        f"Of those who test {call}, {percent(share)} have {about.outcome}."
        for call, share in (("positive", last["ppv"][0]), ("negative", 1 - last["npv"][0]))
        if np.isfinite(share)
    ]
    if not np.allclose(np.r_[present, absent], np.r_[present, absent].round(), 0, 1e-6):
        caption.append("Counts are rounded, so may not add up.")
    tree = Tree(Box(f"{size:,}\npeople", groups))
    return Picture(f"{size:,} people tested with {short(last['rule'][0])}", [tree], caption)


def _group(words: str, counts: Array, outcomes: tuple[str, str]) -> Box:
    calls: dict[str, Tone] = {"positive": "positive", "negative": "negative", "inconclusive": "neither"}
    boxes = [
        Box(f"{people(count) if count else 0}\n{outcome}", branch=call, tone=calls[call])
        for count, outcome, call in zip(counts, (*outcomes, "no answer"), calls)
    ]
    return Box(f"{people(counts.sum())}\n{words}", boxes)


STAGES = {"r2_base": "Tests already in use", "r2_full": "With the added tests"}


def explained(result: Result, values: Array, label: str) -> Picture:
    bars = Ranges(Axis(label), list(STAGES.values()), [Mark("", values)], bars=True)
    return Picture("Incremental validity", [bars], result.verdict)
