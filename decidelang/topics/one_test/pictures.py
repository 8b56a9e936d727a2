"""Pictures for `evaluate` and `recruit`."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial

import numpy as np

from decidelang.answers.paired_groups import reader_lines, readers_in_groups
from decidelang.answers.rule_pictures import About, of_combine
from decidelang.core.result import Result
from decidelang.core.table import Table
from decidelang.core.vector import Array
from decidelang.core.words import figure
from decidelang.render.pictures import sweeps
from decidelang.render.pictures.lettering import short
from decidelang.render.pictures.parts import MOST_PANELS, Choices, dot_picture
from decidelang.render.pictures.shapes import Axis, Box, Chart, Guide, Picture, Series, Tone, Tree
from decidelang.topics.one_test.tables import LEFT_OUT, OUTCOMES, RESULTS

_TONES: Sequence[Tone] = ("positive", "negative", "neither")
_forest = partial(dot_picture, title="Sensitivity and specificity")
People = Callable[[float], Mapping[str, float]]
"""Those needed for each row at the first point, given what is asked for."""


def of_recruit(key: str, asked: tuple[str, float, Array], people: People, result: Result) -> Choices:
    """`key` is the column that names the table's rows; `asked` has a label, the value asked for, and others."""
    if sweeps.varying(result):
        return {"sweep": partial(sweeps.swept, result, key, ["n"], (), "People to recruit")}
    return {"sizes": partial(_sizes, people, *asked)}


def _sizes(people: People, label: str, wanted: float, others: Array) -> Picture:
    found = [people(other) for other in others.tolist()]
    curves = {name: np.array([each[name] for each in found]) for name in found[0]}
    series = [Series(short(name), others, n, joined=True) for name, n in curves.items() if np.isfinite(n).all()]
    chart = Chart(Axis(label), Axis("People to recruit"), series[:MOST_PANELS], [Guide(wanted, "as asked")], baseline=0)
    return Picture("The size of the study", [chart])


def of_evaluate(about: About, result: Result) -> Choices:
    others = of_combine(about, result)
    if sweeps.varying(result):
        return others
    flow = {"flow": partial(_flow, result, about.outcome)} if "flow" in result.extra else {}
    forest = {"forest": partial(_forest, result, "rule", "sens", "spec")}
    if "readers" in result.extra:
        forest["readers"] = partial(reader_lines, result.extra["readers"], "rule", "sens", "spec")
    return {**(flow or {"tree": others["tree"]} if len(result.table) == 1 else forest), **flow, **forest, **others}


def across_groups(result: Result) -> Choices:
    if any(sweeps.varying(group) for group in result.groups.values()):
        return {}
    several, groups = len(set(result.table["rule"])) > 1, result.groups.items()
    rows = [f"{rule}, {label}" if several else label for label, group in groups for rule in group.table["rule"]]
    forest = partial(_forest, result, "row", "sens", "spec", table=result.table.with_columns({"row": rows}))
    return {"forest": forest, **readers_in_groups(result, "rule", ["sens", "spec"])}


def _flow(result: Result, outcome: str) -> Picture:
    flow, names = result.extra["flow"], list(dict.fromkeys(result.extra["flow"]["rule"]))
    boxes = {name: _loaded(flow.take(flow["rule"] == name), outcome) for name in names[: MOST_PANELS + 1]}
    trees = [Tree(box, short(name) if len(names) > 1 else "") for name, box in boxes.items()]
    caption = ["Results are for cases held out in cross-validation, and are means over its repeats."]
    return Picture("Flow of participants", trees, caption if "cross-validated" in result.table["scored"] else [])


def _loaded(flow: Table, outcome: str) -> Box:
    count = dict(zip(flow["step"], flow["n"].tolist()))
    people = dict(zip(flow["step"], flow["people"].tolist())) if "people" in flow else {}

    def n(step: str) -> str:
        if 0 < people.get(step, 0) < count[step]:
            return f"{people[step]:,.0f} people, in {count[step]:,.0f} rows"
        return f"{count[step]:,.0f}" if count[step].is_integer() else figure(count[step], 1)

    words = f"With {short(outcome)}", f"Without {short(outcome)}", "No outcome"
    results = []
    for result, tone in zip(RESULTS, _TONES):
        steps = {word: f"{result}: {name}" for word, name in zip(words, OUTCOMES)}
        lines = [f"{word}: {n(step)}" for word, step in steps.items() if count[step] or word != words[-1]]
        if count[result] or result != RESULTS[-1]:
            results.append(Box(f"{result.capitalize()}\nn = {n(result)}", [Box("\n".join(lines))], tone=tone))
    tested = Box(f"Tested with {short(flow['rule'][0])}\nn = {n('tested')}", results)
    reasons = [f"{short(step.removeprefix(LEFT_OUT))} ({n(step)})" for step in count if step.startswith(LEFT_OUT)]
    aside = "\n".join([f"Left out, n = {count['loaded'] - count['tested']:,.0f}:", *reasons])
    return Box(f"In the data\nn = {n('loaded')}", [tested], aside=aside) if reasons else tested
