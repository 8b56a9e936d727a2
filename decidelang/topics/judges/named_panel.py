"""The panel that the declarations and the kept rows make, with the names and notes that every answer needs."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import compress
from typing import Any

import numpy as np

from decidelang.answers.incorporation import unless_circular
from decidelang.core.errors import DecideError, check_limit
from decidelang.core.notes import Note, assumption, method, warning
from decidelang.core.result import Result
from decidelang.core.table import Table
from decidelang.core.vector import TOLERANCE, Array, Vector, cell_text, folded
from decidelang.core.words import as_code, code_listing, counted, listing
from decidelang.data.clusters import cluster_columns
from decidelang.judges.crossval import MAX_TERMS, median_size
from decidelang.judges.panel import Panel
from decidelang.judges.profiles import Profiles
from decidelang.judges.scales import Alignment
from decidelang.judges.validity import Criterion
from decidelang.session.invocation import Invocation
from decidelang.stats.least_squares import Design, correlation
from decidelang.stats.tails import two_sided_p
from decidelang.topics.judges.layout import Layout, declared_layout, places_among

AVERAGE, COMPOSITE = "average", "composite"
MOST_JUDGES_SHOWN = 15
MAX_CUES = MAX_TERMS - 50
_MOST_IN_A_REMEDY = 12
_BY_CHANCE = 0.01
_QUARTILES = "lowest", "lower quartile", "median", "upper quartile", "highest"
MAY_BE_A_CUE = assumption(
    "may_be_a_cue", "What the judges share may be a nonlinear use of these cues, or a cue that they saw and you lack."
)
_LIKE_FOR_LIKE = assumption("like_for_like", "Whatever is set against a judge says yes as often as that judge did.")
CHECK_CUES = "Check the columns named in `judges` and `cues` with `summary(data)`."


class NamedPanel:
    """Of the cases that have every cue, and every column of `further` too.

    `panel` has the judges `as_rated` put on one scale, and `alignment` says what that took. `present` and `used` have
    the places of its judges and cases among the layout's. `entries` marks the ratings there, and `numbers` has them.
    """

    def __init__(self, layout: Layout, further: Sequence[Profiles] = (), in_file_order: bool = False) -> None:
        self.layout, judging, cases = layout, layout.judging, cases_of(layout)
        self.entries, self.notes = layout.usable()
        self._leave_out_gaps([cases, *further])
        judge, case = layout.entries
        self.present = np.flatnonzero(np.bincount(judge + 1)[1:])
        kept = slice(None) if self.entries.all() else self.entries
        judge, case, self.numbers = places_among(self.present, judge[kept]), case[kept], layout.numbers[kept]
        self.judges, self.used = self._judge_names(), np.flatnonzero(np.bincount(case))

        if not (judging.case or in_file_order):  # Cases with no ids go in an order that the rows' does not change.
            total = np.bincount(case, self.numbers / (np.pi + judge))
            keys = [*cases.cues.T, total] if self.truth is None else [self.truth, *cases.cues.T, total]
            self.used = self.used[np.lexsort([key[self.used] for key in keys])]
        panel = Panel.of(len(self.judges), cases.take(self.used), judge, places_among(self.used, case), self.numbers)
        self.as_rated = panel = replace(panel, yes_no=layout.yes_no)
        deciding = None if judging.align or self.truth is None else self.truth[self.used]
        self.alignment = Alignment(panel, deciding, wanted=judging.align is not False)
        self.panel, self.divided = self.alignment.panel.with_levels_out(), bool(self.alignment.opposed.any())
        self.notes = [_shape(panel), *self.notes, *_redundant(panel.cases), *_scale_notes(self)]

    @cached_property
    def truth(self) -> Array | None:
        """Any criterion, in every case of the layout."""
        criterion = self.layout.judging.criterion
        return None if criterion is None else self.layout.criterion(criterion)

    def _leave_out_gaps(self, parts: Sequence[Profiles]) -> None:
        lacking, sources = np.isnan(np.hstack([part.cues for part in parts])), sum((part.sources for part in parts), ())
        if not lacking.any():
            return
        case = self.layout.entries[1]
        lacking &= np.bincount(case[self.entries], minlength=len(lacking))[:, None] > 0
        self.entries &= ~lacking.any(1)[case]
        if cues := listing(dict.fromkeys(compress(sources, lacking.any(0))), "or", most=6):
            text = f"Left out for having no {cues}: {counted(lacking.any(1).sum(), 'case')}."
            if not self.entries.any():
                raise DecideError("No rating is left to model.", text)
            self.notes.append(assumption("no_cue", text))

    def _judge_names(self) -> list[str]:
        names = [cell_text(cell) for cell in self.layout.judges.values.take(self.present).cells()]
        for place, name in enumerate(names):
            if folded(name) in (AVERAGE, COMPOSITE):
                label = f"{name} (judge)"
                while label in names:
                    label += "'"
                names[place] = label
                self.notes.append(method("renamed_judge", f'The judge called "{name}" is shown as "{label}".'))
        return names

    @property
    def case_ids(self) -> Vector:
        return self.layout.cases.values.take(self.used)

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
        return f"{counted(marked.sum(), 'judge')} ({listing(compress(self.judges, marked), most=5)})"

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
    layout = declared_layout(call)
    if needs_cues and not layout.judging.cues:
        raise DecideError("No cues are declared.", "Name the columns that the judges saw, as in `cues age score`.")
    return taken_up(call, NamedPanel(layout, further, in_file_order))


def taken_up(call: Invocation, study: NamedPanel) -> NamedPanel:
    """The panel, once it is known to have independent cases and its notes are the answer's."""
    data = call.state.dataset()
    if (cluster := study.layout.clusters(data, study.used)) is not None and np.bincount(cluster).max() > 1:
        raise DecideError(
            f"Several cases have the same {code_listing(cluster_columns(data, data.fitting))}, and models of judges"
            " take every case to be independent.",
            "Keep one case of each with `where`. If those rows are repeats of one case, add `of` and that column to"
            " `judges`. If the cases are unrelated, add `cluster none` to `load`.",
        )
    call.notes += study.notes
    if data.validation:
        call.warn("not_validated", f"Judges are modelled on {data.fitting.name} alone; `validate` applies to tests.")
    return study


def _scale_notes(study: NamedPanel) -> Iterator[Note]:
    layout, found, panel = study.layout, study.alignment, study.panel
    if layout.yes_no:
        for yes in set(layout.answers.take(layout.numbers == 1).take(slice(1)).as_text()) - {"1", "TRUE"}:
            yield assumption("two_values", f"The ratings take two values, and {yes} counts as yes.")
    elif layout.graded:
        yield assumption("graded_ratings", "The grades of the rating are taken as equal steps.")
    keep = f"To use them as they are: `{layout.judging.typed} align no`."
    turn = f"If they were written backwards: `{layout.judging.typed} align yes`."
    turned = "run against the others', and are turned round in the composite and all other figures of the panel"
    borne_out = "run against the others' but with the criterion, and are used as they are"
    for key, marked, what, remedy in (
        ("backwards", found.factor < 0, turned, keep),
        ("borne_out", found.borne_out, borne_out, turn),
        ("other_range", found.rescaled, "are on another range, and are put on the others' scale", keep),
    ):
        if marked.any():
            text = f"The ratings of {study.named(marked)} {what}."
            yield warning(key, f"{text} {remedy}", text)
    if not panel.complete and np.ptp(panel.levelled - panel.rating) > TOLERANCE:
        yield method("levels", "Judges saw different cases, so each one's level is taken out of the composite.")
    if study.divided:
        yield warning("opposed", f"{_opposed(study)}, so there is no composite. {_either_way(study)}")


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
    check_limit(len(columns), MAX_CUES, "terms of the cues", "Declare fewer cues.")
    if not columns:
        return Profiles(np.zeros((len(layout.cases.values), 0)), (), ())
    sources, names, values = zip(*columns)
    return Profiles(np.column_stack(values), names, sources)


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


def _redundant(cases: Profiles) -> Iterator[Note]:
    design = Design(cases.cues)
    if design.parameters < len(cases):
        if constant := listing(compress(cases.names, design.squares == 0)):
            yield assumption("constant_cue", f"Left out for being the same in every case: {constant}.")
        if redundant := listing(compress(cases.names, ~design.kept & (design.squares > 0))):
            yield assumption("redundant_cue", f"Left out for being fixed by the cues before it: {redundant}.")


class PanelCriterion:
    """If it is known mainly for the cases rated high, or for those rated low, `selection` says so. A question that
    `compares` the judges with something is corrected for that."""

    CHECK = CHECK_CUES.replace("`cues`", "`criterion`")

    def __init__(self, call: Invocation, study: NamedPanel, compares: bool = True) -> None:
        study.needs_one_direction()
        if study.truth is None:
            raise DecideError("No criterion is declared.", "Say what the judges tried to predict: `criterion COLUMN`.")
        self.criterion = Criterion.of(study.truth[study.used])
        self._call, known = call, self.criterion.known
        if not known.any() or not np.ptp(self.criterion.values[known]):
            problem = "is the same in every case" if known.any() else "is missing in every case"
            raise DecideError(f"The criterion {problem}.", "Accuracy needs a criterion that varies; check `criterion`.")
        r = float(np.nan_to_num(correlation(study.panel.composite.rating[:, None], known[:, None] * 1.0)[0]))
        df, cases, self.selection = len(known) - 2, f"{known.sum():,} of {counted(len(known), 'case')}", ""
        if df > 0 and two_sided_p(r * np.sqrt(df / max(1 - r * r, 1e-12)), df) < _BY_CHANCE:
            self.selection = f"The criterion is known for {cases}, mainly those rated {'high' if r > 0 else 'low'}"

        if self.selection and compares and study.panel.yes_no:
            raise DecideError(
                f"{self.selection}, and no correction for that applies to yes/no answers.",
                "A judge's accuracy takes the criterion of cases with either answer. Find it for a random sample of all"
                " the cases, and keep those with `where`. `policy` and `fit` need no criterion.",
            )
        if self.selection and compares:
            text = f"{self.selection}, which restricts the range. Lawley's correction takes it that they were chosen on"
            text += " the ratings, and that the criterion is linear in those."
            call.warn("restricted_range", text, "Corrected for restriction of range.")
        elif self.selection:
            call.warn("selected", f"{self.selection}. The figures speak of those cases alone.")
        elif lacking := (~known).sum():
            call.note(assumption("no_criterion", f"Left out for having no criterion: {counted(lacking, 'case')}."))
        if compares and study.panel.yes_no:
            call.note(_LIKE_FOR_LIKE)

    def too_few_to_correct(self) -> DecideError:
        problem = f"{self.selection}, and no judge rated enough of those to correct for that."
        return DecideError(problem, "Declare fewer cues, or find the criterion of more cases.")

    def unless_made_of_ratings(self, result: Result) -> Result:
        """Judges are bound to agree with a criterion that is their own consensus, so that gets no verdict."""
        data = self._call.state.dataset()
        state = replace(self._call.state, data=replace(data, outcome=data.judging.criterion), tests={})
        return unless_circular(result, state, data.judging.ratings)


def backwards_verdict(accuracy: str) -> list[str]:
    """With a criterion that runs the other way, every comparison would come out upside down."""
    return [
        f"Ratings fall as the criterion rises: {accuracy}. The judges are worse than chance, or the two are coded in"
        " opposite directions.",
        "If it is the coding, turn the criterion round, as in `criterion -score` or `criterion !ill`.",
    ]
