"""Pictures of summaries over simulated worlds."""

from dataclasses import replace
from functools import partial

import numpy as np

from decidelang.accuracy.score import COMPARED
from decidelang.answers.rule_pictures import explained
from decidelang.core.result import Result
from decidelang.core.table import Table
from decidelang.core.vector import Array
from decidelang.render.pictures import sweeps
from decidelang.render.pictures.lettering import short
from decidelang.render.pictures.parts import Choices, first_rows, label_of, require_figures
from decidelang.render.pictures.shapes import Axis, Chart, Mark, Picture, Ranges, Series, Shares

_OUTCOMES = ("worse", "same", "better")
_TWIN = " if independent"
_MOST_RIVALS = 4
_MOST_CURVES = 12
_BINS = 8
_FEWEST_WORLDS = 30


def of_increment(result: Result) -> Choices:
    return {"r2": partial(explained, result, result.table["mean"][:2], "Mean R2 over the simulated worlds")}


def of_rules(objective: str, result: Result) -> Choices:
    if sweeps.varying(result):
        each = {name: partial(_along, result, name) for name in (*COMPARED, objective)}
        return {"sweep": each[objective], **each}
    distributions = {name: partial(_distribution, result, name) for name in (*COMPARED, objective)}
    return {"shares": partial(_shares, result, objective), "validity": partial(_by_validity, result), **distributions}


def _rivals(result: Result) -> list[str]:
    """The rules that were asked about: for `combine`, not its tests."""
    names = list(result.table.columns["rule"].levels[1:])
    return names[-2:] if result.command == "combine" else names


def _caption(result: Result) -> list[str]:
    twins = any(name.endswith(_TWIN) for name in _rivals(result))
    worlds = (result.table["worlds"] + result.table["undefined"] + result.table["infinite"]).max()
    independent = '"If independent" is the same rule on tests with the same figures but no dependence.'
    return [f"Over {worlds:,.0f} simulated worlds.", *([independent] if twins else [])]


def _shares(result: Result, objective: str) -> Picture:
    table, rivals, caption = result.table, _rivals(result), _caption(result)

    def bars(part: Table, rows: list[str], title: str) -> Shares:
        return Shares("Share of worlds", rows, _OUTCOMES, np.column_stack([part[name] for name in _OUTCOMES]), title)

    if len(rivals) <= _MOST_RIVALS:
        shown = table.take(np.isin(table["statistic"], [*COMPARED, objective]))
        parts = {name: shown.take(shown["rule"] == name) for name in rivals}
        panels = [bars(part, [*map(label_of, part["statistic"])], short(name)) for name, part in parts.items()]
    else:
        shown = table.take((table["statistic"] == objective) & np.isin(table["rule"], rivals))
        losses, more = first_rows(shown, "rules")
        panels, caption = [bars(losses, [*map(short, losses["rule"])], label_of(objective))], caption + more
    return Picture(f"How often each rule does worse or better than {short(result.table['rule'][0])}", panels, caption)


def _worlds(result: Result) -> Table:
    assert result.details is not None
    return result.details()


def _differences(result: Result, statistic: str) -> dict[str, Array]:
    """Each rival's difference from the reference in every world."""
    worlds = _worlds(result)
    columns = {name: f"{name.replace(_TWIN, '_if_independent')}.{statistic}_diff" for name in _rivals(result)}
    return {short(name): worlds[column] for name, column in list(columns.items())[:_MOST_CURVES]}


def _title(result: Result, statistic: str) -> str:
    return f"{label_of(f'{statistic}_diff')} from {short(result.table['rule'][0])}"


def _distribution(result: Result, statistic: str) -> Picture:
    clouds = {name: values[np.isfinite(values)] for name, values in _differences(result, statistic).items()}
    require_figures(*clouds.values())
    means = np.array([values.mean() if len(values) else np.nan for values in clouds.values()])
    axis = Axis(label_of(f"{statistic}_diff"))
    panel = Ranges(axis, list(clouds), [Mark("", means)], clouds=list(clouds.values()), reference=0)
    caption = ["The dot is the mean, with the spread behind it.", *_caption(result)]
    return Picture(_title(result, statistic), [panel], caption)


def _by_validity(result: Result) -> Picture:
    """McGrath's question: how valid must the weakest test be for adding tests to pay?"""
    worlds = _worlds(result)
    weakest = np.min([worlds[name] for name in worlds.columns if name.endswith(".validity")], axis=0)
    band = np.digitize(weakest, np.linspace(weakest.min(), weakest.max(), _BINS + 1)[1:-1])
    series = []
    for name, gains in _differences(result, "accuracy").items():
        known = np.isfinite(gains)
        counts, xs, ys = (np.bincount(band[known], weights, _BINS) for weights in (None, weakest[known], gains[known]))
        full = counts >= max(1, min(_FEWEST_WORLDS, counts.max()))
        series.append(Series(name, xs[full] / counts[full], ys[full] / counts[full], joined=True))
    chart = Chart(Axis("Validity of the weakest test"), Axis("Mean difference in accuracy"), series, baseline=0)
    caption = ["Each point is the mean of the worlds in a band of validity.", *_caption(result)]
    return Picture(_title(result, "accuracy"), [chart], caption)


def _along(result: Result, statistic: str) -> Picture:
    rows = result.table.take(result.table["statistic"] == statistic)
    means = rows.select([*result.axes, "rule"]).with_columns({statistic: rows["mean"]})
    picture = sweeps.swept(replace(result, table=means), "rule", [statistic])
    return picture._replace(caption=["Figures are means.", *_caption(result), *picture.caption])
