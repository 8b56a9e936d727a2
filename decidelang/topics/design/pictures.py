"""Pictures for `design`."""

from collections.abc import Mapping
from functools import partial
from itertools import count

import numpy as np

from decidelang.answers.rule_pictures import About, of_combine
from decidelang.core.result import Result
from decidelang.core.words import counted
from decidelang.render.pictures import sweeps
from decidelang.render.pictures.lettering import short
from decidelang.render.pictures.parts import Choices, first_rows, label_of
from decidelang.render.pictures.shapes import Axis, Box, Chart, Mark, Picture, Ranges, Series, Tone, Tree
from decidelang.topics.design.chart import Flow

_TONES: dict[str, Tone] = {"positive": "positive", "negative": "negative"}
_MOST_EXITS = 16


def of_design(about: About, trees: Mapping[str, Flow], priced: bool, result: Result) -> Choices:
    flowchart: Choices = {"flowchart": partial(_flowchart, result, trees)}
    if sweeps.varying(result):
        along = partial(sweeps.swept, result, "rule", ["loss", "cost" if priced else "tests_used"], (), "The design")
        return {**flowchart, **of_combine(about, result), "sweep": along}
    tradeoffs = {"frontier": _frontier, "worth": _worth}
    drawn = {name: partial(draw, result, priced) for name, draw in tradeoffs.items() if name in result.extra}
    return {**flowchart, **drawn, **of_combine(about, result)}


def _flowchart(result: Result, trees: Mapping[str, Flow]) -> Picture:
    panels = []
    caption = ["Each exit gives the share of all people who end there, and how many of those have it."]
    for title, tree in trees.items():
        whole = _box(tree, depth=-1)
        if whole.leaves > _MOST_EXITS:
            whole = _box(tree, next(depth for depth in count() if _box(tree, depth + 1).leaves > _MOST_EXITS))
            caption.append("The deepest branches are folded; the table of exits has them all.")
        panels.append(Tree(whole, short(title) if sweeps.varying(result) else ""))
    if "designs" in result.extra and len(panels) < (forms := np.nanmax(result.extra["designs"]["number"])):
        caption.append(f"Only the first {len(panels)} of {forms:,.0f} designs are drawn.")
    return Picture("Which test to give, and when to stop", panels, caption)


def _box(flow: Flow, depth: int, branch: str = "") -> Box:
    """A test or an exit and what lies below it to this depth, or all of that if the depth is negative."""
    share = f"{flow.percent('share')} of people"
    if not flow.branches:
        having = f"\n{flow.percent('posterior')} have it" if flow.figures["share"][0] else ""
        return Box(f"{flow.label.upper()}\n{share}{having}", (), branch, _TONES.get(flow.label, "neither"))
    text = f"Give {short(flow.label)}" + (f"\n+ if {short(flow.cutoff)}" if flow.cutoff else "")
    if depth == 0:
        return Box(f"{text}\n{share}\n... {counted(_box(flow, -1).leaves, 'exit')}", (), branch)
    below = [_box(each, depth - 1, short(sign.strip().removeprefix("= "))) for sign, each in flow.branches.items()]
    return Box(f"{text}\n{share}", below, branch)


def _frontier(result: Result, priced: bool) -> Picture:
    table, spent = result.extra["frontier"], "cost" if priced else "tests_used"
    series = [
        Series("The best design for its cost", table[spent], table["loss"]),
        Series("This design", result.table[spent], result.table["loss"], labels=["This design"]),
    ]
    chart = Chart(Axis(label_of(spent)), Axis(label_of("loss")), series)
    return Picture("What more testing buys", [chart])


def _worth(result: Result, priced: bool) -> Picture:
    table, caption = first_rows(result.extra["worth"], "tests")
    aim = "loss plus cost" if "meets_targets" not in table else "cost" if priced else "tests"
    if np.isinf(table["worth"]).any():
        caption.append("Inf marks a test without which the targets cannot be met.")
    axis = Axis(f"Rise in {aim} per person without the test")
    bars = Ranges(axis, [short(name) for name in table["test"]], [Mark("", table["worth"])], bars=True)
    return Picture("What each test is worth", [bars], caption)
