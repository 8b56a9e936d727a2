"""The panel that the declarations and the kept rows make, with the names and notes that every answer needs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from decidelang.core.errors import DecideError
from decidelang.core.notes import Note, assumption, method, warning
from decidelang.core.table import Table
from decidelang.core.vector import MISSING, TOLERANCE, Array, Vector, cell_text
from decidelang.core.words import as_code, counted, listing
from decidelang.data.clusters import cluster_columns
from decidelang.judges.crossval import MAX_TERMS, median_size
from decidelang.judges.panel import Panel
from decidelang.judges.profiles import Profiles
from decidelang.judges.scales import Alignment, aligned
from decidelang.session.invocation import Invocation
from decidelang.stats.least_squares import Design
from decidelang.topics.judges.layout import Layout
from decidelang.topics.judges.named_ratings import AVERAGE, COMPOSITE, NamedRatings, declared_layout, named_ratings

MOST_JUDGES_SHOWN = 15
MAX_CUES = MAX_TERMS - 50
_MOST_IN_A_REMEDY = 12
_QUARTILES = "lowest", "lower quartile", "median", "upper quartile", "highest"
MAY_BE_A_CUE = assumption(
    "may_be_a_cue", "What the judges share may be a nonlinear use of these cues, or a cue that they saw and you lack."
)
LIKE_FOR_LIKE = assumption("like_for_like", "Whatever is set against a judge says yes as often as that judge did.")
CHECK_CUES = "Check the columns named in `judges` and `cues` with `summary(data)`."
CHECK_CRITERION = CHECK_CUES.replace("`cues`", "`criterion`")


@dataclass(frozen=True, eq=False)
class NamedPanel(NamedRatings):
    """`panel` has every judge on one scale, and `alignment` says what was done to put them there."""

    panel: Panel
    alignment: Alignment

    @property
    def case_ids(self) -> Vector:
        return self.layout.cases.values.take(self.used)

    @property
    def divided(self) -> bool:
        return bool(self.alignment.opposed.any())

    @property
    def row_names(self) -> Vector:
        return Vector("text", np.arange(len(self.judges) + 2), (*self.judges, AVERAGE, COMPOSITE))

    def on_screen(self, columns: Mapping[str, Array], among: Array) -> Table:
        """Columns with the `row_names` as they are or, with many judges, the spread of those `among` in their place."""
        if len(among) <= MOST_JUDGES_SHOWN:
            return Table({"judge": self.row_names, **columns})
        figures: dict[str, Any] = {"judge": [*_QUARTILES, AVERAGE, COMPOSITE]}
        for name, column in columns.items():
            known = column[:-2][among & ~np.isnan(column[:-2])]
            figures[name] = np.r_[np.quantile(known if len(known) else np.nan, np.linspace(0, 1, 5)), column[-2:]]
        return Table(figures)

    def named(self, marked: Array) -> str:
        return f"{counted(marked.sum(), 'judge')} ({listing((self.judges[j] for j in np.flatnonzero(marked)), most=5)})"

    def naming(self, key: str, text: str, marked: Array) -> list[Note]:
        """A note that ends with the judges marked, if there are any."""
        return [assumption(key, f"{text}: {self.named(marked)}.")] if marked.any() else []

    def needs_spare_cases(self, panel: Panel | None = None) -> None:
        panel = panel or self.panel
        if not panel.linear.spare.any():
            raise DecideError(
                f"No judge has enough cases: the most is {panel.sizes.max():,}, and"
                f" {counted(len(panel.cases.names), 'cue')} would fit so few exactly.",
                "Declare fewer cues, or collect more cases.",
            )

    def needs_one_direction(self) -> None:
        if self.divided:
            raise DecideError(f"{_opposed(self)}, so the judges cannot be pooled.", _either_way(self))


def named_panel(
    call: Invocation, needs_cues: bool = True, further: Sequence[Profiles] = (), in_file_order: bool = False
) -> NamedPanel:
    """Of the cases that have every cue, and every column of `further` too."""
    layout = declared_layout(call)
    if needs_cues and not layout.judging.cues:
        raise DecideError("No cues are declared.", "Name the columns that the judges saw, as in `cues age score`.")
    study = panel_in(layout, further, in_file_order)
    refuse_clusters(call, study)
    call.notes += study.notes
    if call.state.dataset().validation:
        text = f"Judges are modelled on {layout.sheet.name} alone; `validate` applies to tests."
        call.note(warning("not_validated", text))
    return study


def refuse_clusters(call: Invocation, study: NamedPanel) -> None:
    if study.clusters(call.state) is not None:
        columns = listing(f"`{name}`" for name in cluster_columns(call.state.dataset(), study.layout.sheet))
        raise DecideError(
            f"Several cases have the same {columns}, and models of judges take every case to be independent.",
            "Keep one case of each with `where`. If those rows are repeats of one case, add `of` and that column to"
            " `judges`. If the cases are unrelated, add `cluster none` to `load`.",
        )


def panel_in(layout: Layout, further: Sequence[Profiles] = (), in_file_order: bool = False) -> NamedPanel:
    cases = cases_of(layout)
    wanted, gaps = _with_every_cue(layout, [cases, *further])
    ratings = named_ratings(layout, wanted)
    if not ratings.entries.any():
        raise DecideError("No rating is left to model.", " ".join(note.text for note in gaps))
    if not (layout.judging.case or in_file_order):
        ratings = ratings.by_content(cases)
    panel = Panel.of(len(ratings.judges), cases.take(ratings.used), ratings.judge, ratings.case, ratings.numbers)
    panel = replace(panel, yes_no=layout.yes_no)
    criterion = None if layout.judging.align else layout.judging.criterion
    truth = None if criterion is None else layout.criterion(criterion)[ratings.used]
    alignment = Alignment.none(panel) if layout.judging.align is False else aligned(panel, truth)
    study = NamedPanel(**vars(ratings), panel=alignment.panel.with_levels_out(), alignment=alignment)
    return replace(study, notes=[_shape(panel), *ratings.notes, *gaps, *_redundant(panel.cases), *_scale_notes(study)])


def _scale_notes(study: NamedPanel) -> list[Note]:
    notes, (_, factor, rescaled, _, borne_out) = [], study.alignment
    keep = f"To use them as they are: `{study.layout.judging.typed} align no`."
    if study.layout.yes_no:
        yes = set(study.layout.answers.take(study.layout.numbers == 1).take(slice(1)).as_text()) - {"1", "TRUE"}
        notes += [assumption("two_values", f"The ratings take two values, and {each} counts as yes.") for each in yes]
    elif study.layout.graded:
        notes.append(assumption("graded_ratings", "The grades of the rating are taken as equal steps."))
    if (factor < 0).any():
        text = f"The ratings of {study.named(factor < 0)} run against the others', and are turned round"
        text += " in the composite and all other figures of the panel"
        notes.append(warning("backwards", f"{text}. {keep}", f"{text}."))
    if borne_out.any():
        text = f"The ratings of {study.named(borne_out)} run against the others' but with the criterion, and are used"
        turn = f"If they were written backwards: `{study.layout.judging.typed} align yes`."
        notes.append(warning("borne_out", f"{text} as they are. {turn}", f"{text} as they are."))
    if rescaled.any():
        text = f"The ratings of {study.named(rescaled)} are on another range, and are put on the others' scale"
        notes.append(warning("other_range", f"{text}. {keep}", f"{text}."))
    if not study.panel.complete and np.ptp(study.panel.levelled - study.panel.rating) > TOLERANCE:
        notes.append(method("levels", "Judges saw different cases, so each one's level is taken out of the composite."))
    if study.divided:
        notes.append(warning("opposed", f"{_opposed(study)}, so there is no composite. {_either_way(study)}"))
    return notes


def _opposed(study: NamedPanel) -> str:
    return f"The ratings of {study.named(study.alignment.opposed)} run against those of about as many others"


def _either_way(study: NamedPanel) -> str:
    judging, opposed = study.layout.judging, study.alignment.opposed
    real = f"If they truly disagree: `{judging.typed} align no`."
    if opposed.sum() > _MOST_IN_A_REMEDY or study.layout.answers.kind != "number":
        return f"If one side read the scale backwards, turn its ratings round in the file. {real}"
    ids = study.layout.judges.values.take(study.present[opposed]).cells()
    given = study.layout.answers.values[study.entries]
    ends = f"{given.min() + given.max():.12g}"
    if judging.judge is None:
        turn = "; ".join(f"derive {as_code(str(name))} = {ends} - {as_code(str(name))}" for name in ids)
    else:
        rating, typed = as_code(judging.ratings[0]), (f'"{i}"' if isinstance(i, str) else cell_text(i) for i in ids)
        among = f"{as_code(judging.judge)} %in% c({', '.join(typed)})"
        turn = f"derive {rating} = ifelse({among}, {ends} - {rating}, {rating})"
    return f"If they read the scale backwards: `{turn}`. {real}"


def cases_of(layout: Layout) -> Profiles:
    """The cues of every case in the file, with any gaps."""
    columns = [(cue, name, values) for cue in layout.judging.cues for name, values in layout.columns(cue).items()]
    if len(columns) > MAX_CUES:
        raise DecideError(f"The cues make {len(columns):,} terms; the limit is {MAX_CUES}.", "Declare fewer cues.")
    if not columns:
        return Profiles(np.zeros((len(layout.cases.values), 0)), (), ())
    sources, names, values = zip(*columns)
    return Profiles(np.column_stack(values), names, sources)


def _with_every_cue(layout: Layout, parts: Sequence[Profiles]) -> tuple[Array | None, list[Note]]:
    lacking, sources = np.isnan(np.hstack([part.cues for part in parts])), sum((part.sources for part in parts), ())
    if not lacking.any():
        return None, []
    case = layout.entries[1]
    lacking &= np.bincount(case[~layout.answers.missing & (case != MISSING)], minlength=len(lacking))[:, None] > 0
    cues = listing(dict.fromkeys(sources[column] for column in np.flatnonzero(lacking.any(0))), "or", most=6)
    note = assumption("no_cue", f"Left out for having no {cues}: {counted(lacking.any(1).sum(), 'case')}.")
    return lacking.sum(1) == 0, [note] if cues else []


def _shape(panel: Panel) -> Note:
    cues = [counted(len(set(panel.cases.sources)), "cue")] if panel.cases.sources else []
    said = listing([counted(panel.judges, "judge"), counted(len(panel.cases), "case"), *cues])
    if not panel.complete:
        said += f"; the median judge rated {median_size(panel):,}"
    if (most := panel.replicates.max()) > 1:
        said += f"; up to {most:,} ratings of a case by one judge are taken as replicates"
        if panel.replicates.min() == 1:
            said += f" ({counted((panel.replicates - 1).sum(), 'repeat')} in all)"
    return assumption("panel", f"{said}.")


def _redundant(cases: Profiles) -> list[Note]:
    design = Design(cases.cues)
    constant = design.squares == 0
    reasons = {
        "constant_cue": ("the same in every case", constant),
        "redundant_cue": ("fixed by the cues before it", ~design.kept & ~constant),
    }
    return [
        assumption(key, f"Left out for being {reason}: {listing(cases.names[c] for c in np.flatnonzero(marked))}.")
        for key, (reason, marked) in reasons.items()
        if marked.any() and design.parameters < len(cases)
    ]
