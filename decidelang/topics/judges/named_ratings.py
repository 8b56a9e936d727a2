"""Who rated what, as the declarations and the kept rows have it. It needs no cues, and ratings may be words."""

from dataclasses import dataclass, replace

import numpy as np

from decidelang.core.errors import DecideError
from decidelang.core.notes import Note, assumption, method, warning
from decidelang.core.vector import MISSING, Array, Vector, cell_text, folded
from decidelang.core.words import counted
from decidelang.data.clusters import cluster_columns, clusters_of
from decidelang.engine.cases import Column
from decidelang.judges.profiles import Profiles
from decidelang.judges.variance import FEWEST_REPEATS
from decidelang.session.invocation import Invocation
from decidelang.session.state import State
from decidelang.stats.rows import distinct_rows
from decidelang.topics.judges.layout import Layout, ids_of

AVERAGE, COMPOSITE = "average", "composite"
_SIMULATED = assumption("simulated", "These data are simulated.", "The data are simulated.")


@dataclass(frozen=True, eq=False)
class NamedRatings:
    """`judge`, `case` and `numbers` have an entry for each rating given; judges and cases are numbered from 0.

    `present` and `used` have the places of those judges and cases among the layout's, and `entries` marks the ratings.
    """

    judges: list[str]
    judge: Array
    case: Array
    layout: Layout
    present: Array
    used: Array
    entries: Array
    notes: list[Note]

    @property
    def numbers(self) -> Array:
        """Yes is 1 and no is 0, and grades are equal steps. Other words are an error."""
        return self.layout.numbers[self.entries]

    def clusters(self, state: State) -> Array | None:
        """Each case's cluster, where several cases have one. A cluster of judges, or of one case's rows, is none."""
        sheet, judging = self.layout.sheet, self.layout.judging
        if cluster_columns(state.dataset(), sheet) in ((judging.judge,), (judging.case,)):
            return None
        if (column := clusters_of(state.dataset(), sheet.all_kept())) is None:
            return None
        low, high = self.layout.ranges(np.where(column.missing, np.nan, ids_of(column).codes))[:, self.used]
        known = low[~np.isnan(low)]
        return None if (low < high).any() or len(np.unique(known)) == len(known) else low

    def by_content(self, cases: Profiles) -> "NamedRatings":
        """With cases that have no ids in an order that their ratings and cues fix, so that the rows' order is lost."""
        criterion = self.layout.judging.criterion
        keys = [self.layout.criterion(criterion)[self.used]] if criterion else []
        total = np.bincount(self.case, self.numbers / (np.pi + self.judge))
        order = np.lexsort([*keys, *cases.cues[self.used].T, total])
        return replace(self, case=np.argsort(order)[self.case], used=self.used[order])


def declared_layout(call: Invocation) -> Layout:
    if call.state.data is None:
        remedy = 'Load a file, as in `load "ratings.csv"`, or try `simulate judges`.'
        raise DecideError("No ratings are loaded.", remedy)
    if not call.state.data.judging.ratings:
        long, wide = "`judges rating by rater of case` for a row a rating", "`judges J1 to J29` for a column a judge"
        raise DecideError("No judges are declared.", f"Write {long}, or {wide}.")
    return Layout(call.state.data.fitting, call.state.data.judging)


def named_ratings(layout: Layout, wanted: Array | None = None) -> NamedRatings:
    """The ratings of every case, or of those marked as `wanted`."""
    judge, case = layout.entries
    rated, identified = ~layout.answers.missing, (judge != MISSING) & (case != MISSING)
    notes = [_SIMULATED] if layout.judging.simulated else []
    if not rated.all():
        notes.append(method("no_rating", f"Left out for being missing: {counted((~rated).sum(), 'rating')}."))
    if lost := (rated & ~identified).sum():
        notes.append(assumption("no_id", f"Left out for having no judge or no case: {counted(lost, 'rating')}."))
    entries = rated & identified
    if layout.judging.case and (copies := _sent_twice(layout) & entries).any():
        text = f"Counted once, for repeating an earlier row in every column: {counted(copies.sum(), 'rating')}."
        notes.append(warning("sent_twice", f"{text} If they are second looks, number them in a column.", text))
        entries &= ~copies
    if not entries.any():
        raise DecideError("No rating is left to use.", " ".join(note.text for note in notes))
    if wanted is not None:
        entries &= wanted[case]
    present, used = np.flatnonzero(np.bincount(judge[judge != MISSING])), np.flatnonzero(np.bincount(case[entries]))
    names, renamed = _judge_names(layout.judges.values.take(present))
    places = places_among(present, judge[entries]), places_among(used, case[entries])
    return NamedRatings(names, *places, layout, present, used, entries, notes + renamed)


def places_among(among: Array, codes: Array) -> Array:
    """The place of each code in `among`, or -1."""
    places = np.full(max(among.max(initial=0), codes.max(initial=0)) + 1, -1)
    places[among] = np.arange(len(among))
    return places[codes]


def _judge_names(ids: Vector) -> tuple[list[str], list[Note]]:
    names, notes = [cell_text(cell) for cell in ids.cells()], []
    for place, name in enumerate(names):
        if folded(name) in (AVERAGE, COMPOSITE):
            label = f"{name} (judge)"
            while label in names:
                label += "'"
            names[place] = label
            notes.append(method("renamed_judge", f'The judge called "{name}" is shown as "{label}".'))
    return names, notes


def _sent_twice(layout: Layout) -> Array:
    """Marks the entries whose rows repeat an earlier one in every column.

    A true replicate can do that by chance. So they are marked only if a column such as the time sets each of a judge's
    other rows apart, or if there are many and no repeat differs in anything.
    """
    table, judging = layout.sheet.table, layout.judging
    case = layout.cases.codes + 1, len(layout.cases.values) + 1
    judge = (layout.judges.codes + 1, len(layout.judges.values) + 1) if judging.judge else (0 * case[0], 1)
    rows, copies = np.flatnonzero(case[0]), np.zeros(len(table), dtype=bool)
    group = (judge[0] * case[1] + case[0])[rows]
    repeats = np.count_nonzero(np.diff(np.sort(group)) == 0)
    for column in table.columns.values():
        if not (repeats and len(rows)):
            return np.zeros(len(layout.entries[0]), dtype=bool)
        group = distinct_rows([(group, int(group.max()) + 1), Column.of(column.take(rows)).key])[1]
        alike = np.bincount(group)[group] > 1
        rows, group = rows[alike], group[alike]
    copies[np.delete(rows, np.unique(group, return_index=True)[1])] = True

    def is_stamp(name: str) -> bool:
        values, own = Column.of(table.columns[name].take(~copies)).key, int((~copies).sum())
        by_judge, by_case = (len(distinct_rows([(ids[~copies], size), values])[0]) for ids, size in (judge, case))
        return by_judge == own >= FEWEST_REPEATS * (judge[1] - 1) and by_case > case[1]

    others = (name for name in table.columns if name not in (*judging.ratings, judging.judge, judging.case))
    only_copies = copies.sum() == repeats and repeats * len(judging.ratings) >= FEWEST_REPEATS
    copies &= only_copies or any(map(is_stamp, others))
    return np.tile(copies if layout.sheet.keep is None else copies[layout.sheet.keep], len(judging.ratings))
