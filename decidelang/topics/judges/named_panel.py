"""The panel that the declarations and the kept rows make, with the names and notes that every answer needs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from decidelang.core.errors import DecideError
from decidelang.core.notes import assumption
from decidelang.core.table import Table
from decidelang.core.vector import MISSING, Array, Vector, cell_text, folded
from decidelang.core.words import counted, listing
from decidelang.judges.cases import Cases
from decidelang.judges.crossval import MAX_TERMS, median_size
from decidelang.judges.misfits import TIMES_AS_WIDE, contrary, far_wider
from decidelang.judges.panel import Panel
from decidelang.session.invocation import Invocation
from decidelang.stats.least_squares import Design, defined_mean
from decidelang.topics.judges.layout import Layout

AVERAGE, COMPOSITE = "average", "composite"
MOST_JUDGES_SHOWN = 30
MAX_CUES = MAX_TERMS - 50
NONLINEAR_OR_A_CUE = "may be a nonlinear use of these cues, or a cue that they saw and the model lacks"
MAY_BE_A_CUE = f"What the judges share {NONLINEAR_OR_A_CUE}."


@dataclass(frozen=True, eq=False)
class NamedPanel:
    """`used` has the place of each of the panel's cases among the layout's."""

    panel: Panel
    judges: list[str]
    layout: Layout
    used: Array

    @property
    def case_ids(self) -> Vector:
        return self.layout.cases.values.take(self.used)

    def table(self, by_judge: Mapping[str, Array], composite: Mapping[str, Array], among: Array) -> Table:
        """A row a judge, then the average of those marked `among`, then the composite."""
        columns = {name: np.r_[v, defined_mean(v[among]), composite[name]] for name, v in by_judge.items()}
        return Table({"judge": self.row_names, **columns})

    @property
    def row_names(self) -> Vector:
        return Vector("text", np.arange(len(self.judges) + 2), (*self.judges, AVERAGE, COMPOSITE))

    def named(self, marked: Array) -> str:
        return f"{counted(marked.sum(), 'judge')} ({listing((self.judges[j] for j in np.flatnonzero(marked)), most=5)})"

    def needs_spare_cases(self) -> None:
        if not self.panel.linear.spare.any():
            raise DecideError(
                f"No judge has enough cases: the most is {self.panel.sizes.max():,}, and"
                f" {counted(len(self.panel.cases.names), 'cue')} would fit so few exactly.",
                "Declare fewer cues, or collect more cases.",
            )


def shortened(table: Table, among: Array) -> Table:
    """A table from `NamedPanel.table` as it is or, with many judges, their spread in place of their rows."""
    if len(among) <= MOST_JUDGES_SHOWN:
        return table
    names = ["lowest", "lower quartile", "median", "upper quartile", "highest", AVERAGE, COMPOSITE]
    figures = {name: np.r_[_quartiles(table[name][:-2][among]), table[name][-2:]] for name in list(table.columns)[1:]}
    return Table({"judge": names, **figures})


def _quartiles(values: Array) -> Array:
    ordered = np.sort(values[~np.isnan(values)])
    if not len(ordered):
        return np.full(5, np.nan)
    return np.interp(np.linspace(0, len(ordered) - 1, 5), np.arange(len(ordered)), ordered)


def named_panel(call: Invocation) -> NamedPanel:
    if call.state.data is None:
        raise DecideError(
            "No ratings are loaded.", 'Load a file, as in `load "ratings.csv"`, or try `simulate judges`.'
        )
    sheet, judging = call.state.data.fitting, call.state.data.judging
    if not judging.ratings:
        remedy = (
            "Write `judges rating by rater of case` for a row a rating, or `judges J1 to J29` for a column a judge."
        )
        raise DecideError("No judges are declared.", remedy)
    if not judging.cues:
        raise DecideError("No cues are declared.", "Name the columns that the judges saw, as in `cues age score`.")
    layout = Layout(sheet, judging)
    cases = _cases(layout)
    judge, case, rating = layout.ratings
    present = np.flatnonzero(np.bincount(judge[judge != MISSING], minlength=1))
    usable, gaps = _usable(layout, cases)
    if not usable.any():
        raise DecideError("No rating is left to model.", " ".join(gaps))
    used = np.flatnonzero(np.bincount(case[usable]))
    places = _place(judge[usable], present), _place(case[usable], used)
    panel = Panel.of(len(present), cases.take(used), *places, rating[usable])
    names, renamed = _judge_names(layout.judges.values.take(present))
    call.notes += [assumption("simulated", "These data are simulated.", "The data are simulated.")] * judging.simulated
    call.notes += [_shape(panel), *gaps, *renamed, *_redundant(panel.cases)]
    if call.state.data.validation:
        call.note(f"Judges are modelled on {sheet.name} alone; `validate` applies to tests.")
    study = NamedPanel(panel, names, layout, used)
    call.notes += _misfits(study)
    return study


def _misfits(study: NamedPanel) -> list[str]:
    notes = []
    if (wide := far_wider(study.panel)).any():
        notes.append(
            f"The ratings of {study.named(wide)} spread more than {TIMES_AS_WIDE} times as widely as the median"
            " judge's, and weigh that much more in the composite and in what judges share. Look for another scale, or"
            " for a code such as 99 that means no rating."
        )
    if (against := contrary(study.panel)).any():
        notes.append(
            f"The ratings of {study.named(against)} run against the others', and cancel some of what judges share."
            " Check whether the scale was read the other way round."
        )
    return notes


def _place(codes: Array, among: Array) -> Array:
    places = np.zeros(among[-1] + 1, dtype=int)
    places[among] = np.arange(len(among))
    return places[codes]


def _cases(layout: Layout) -> Cases:
    columns = [(cue, name, values) for cue in layout.judging.cues for name, values in layout.columns(cue).items()]
    if len(columns) > MAX_CUES:
        raise DecideError(f"The cues make {len(columns):,} terms; the limit is {MAX_CUES}.", "Declare fewer cues.")
    sources, names, values = zip(*columns)
    return Cases(np.column_stack(values), names, sources)


def _usable(layout: Layout, cases: Cases) -> tuple[Array, list[str]]:
    judge, case, rating = layout.ratings
    rated, identified, gaps = ~np.isnan(rating), (judge != MISSING) & (case != MISSING), []
    if not rated.all():
        gaps.append(f"Left out for being missing: {counted((~rated).sum(), 'rating')}.")
    if (rated & ~identified).any():
        gaps.append(f"Left out for having no judge or no case: {counted((rated & ~identified).sum(), 'rating')}.")
    seen = np.bincount(case[rated & identified], minlength=len(cases)) > 0
    lacking = np.isnan(cases.cues) & seen[:, None]
    if lacking.any():
        cues = listing(dict.fromkeys(cases.sources[column] for column in np.flatnonzero(lacking.any(0))), "or", most=6)
        gaps.append(f"Left out for having no {cues}: {counted(lacking.any(1).sum(), 'case')}.")
    return rated & identified & ~np.append(lacking.any(1), True)[case], gaps


def _judge_names(ids: Vector) -> tuple[list[str], list[str]]:
    names, notes = [cell_text(cell) for cell in ids.cells()], []
    for place, name in enumerate(names):
        if folded(name) in (AVERAGE, COMPOSITE):
            label = f"{name} (judge)"
            while label in names:
                label += "'"
            names[place] = label
            notes.append(f'The judge called "{name}" is shown as "{label}", to keep it apart from the summary row.')
    return names, notes


def _shape(panel: Panel) -> str:
    cues = counted(len(set(panel.cases.sources)), "cue")
    said = f"{counted(panel.judges, 'judge')}, {counted(len(panel.cases), 'case')} and {cues}"
    if not panel.complete:
        said += f"; not every judge rated every case (the median judge rated {median_size(panel):,})"
    if (most := panel.replicates.max()) > 1:
        said += f"; up to {most:,} ratings of a case by one judge are taken as replicates"
        if panel.replicates.min() == 1:
            said += f" ({counted((panel.replicates - 1).sum(), 'repeat')} in all)"
    return f"{said}."


def _redundant(cases: Cases) -> Sequence[str]:
    design = Design(cases.cues)
    if design.parameters >= len(cases):
        return []
    constant = design.squares == 0
    reasons = {"the same in every case": constant, "fixed by the cues before it": ~design.kept & ~constant}
    return [
        f"Left out of the linear model for being {reason}: {listing(cases.names[c] for c in np.flatnonzero(marked))}."
        for reason, marked in reasons.items()
        if marked.any()
    ]
