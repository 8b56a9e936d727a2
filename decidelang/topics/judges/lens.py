from collections.abc import Callable

import numpy as np

from decidelang.core.errors import DecideError
from decidelang.core.notes import method, warning
from decidelang.core.result import Result, View
from decidelang.core.table import Table, interval_columns
from decidelang.core.vector import TOLERANCE, Array
from decidelang.core.words import fixed
from decidelang.engine.estimate import Family
from decidelang.judges.gain import paired_test
from decidelang.judges.lens import ACCURACIES, FIGURES, LENS_MODEL, LENS_OF_CALLS, Lens, difference, lens
from decidelang.judges.logistic_policy import LOGISTIC_RESIDUALS
from decidelang.judges.panel import Panel
from decidelang.judges.restriction import CORRECTED, RANGE, corrected_lens
from decidelang.judges.variance import sharing_p
from decidelang.session.invocation import Invocation, statement
from decidelang.topics.judges.named_models import FORM, panel_in_form
from decidelang.topics.judges.named_panel import MAY_BE_A_CUE, NamedPanel, PanelCriterion, backwards_verdict
from decidelang.topics.judges.pictures import of_lens

_ACHIEVEMENT, _LINEAR, _RESIDUAL = ACCURACIES
_SHORT = {_LINEAR: "linear", _RESIDUAL: "residual"}
_SHOWN = (_ACHIEVEMENT, "g", "rs", "re", "cv_re", "c", _LINEAR, _RESIDUAL)
_UNSIGNED = ("rs", "re", "cv_re")
_MODEL, _SHARED, _FORMULA = "model - judge", "communal residual - 0", "criterion's model - judge"


@statement(
    syntax="lens [form MODEL]", example="simulate judges judges 8 cases 400 cues 4\nlens", options=FORM, query=True
)
def run_lens(call: Invocation) -> Result:
    """How accurate each judge is, and how much of that is owed to the linear use of the cues.

    `achievement` is the correlation of ratings with the criterion, `linear_accuracy` that of the judge's fitted values,
    and `residual_accuracy` that of the residuals. The extra table `comparisons` sets the model of the judge against
    the judge, and the composite against the judges. Where the criterion is known mainly for the cases rated high, such
    as those hired, figures corrected for that stand beside the raw ones.
    """
    study = panel_in_form(call)
    declared, level = PanelCriterion(call, study), call.level
    truth, known, composite = declared.criterion.values, declared.criterion.known, study.panel.composite.rating
    panel = study.panel.only(known[study.panel.case])
    final = raw = _Lenses(panel, lambda judged: lens(judged, truth[known]))
    if not (among := ~np.isnan(raw.judges.figures[_ACHIEVEMENT])).any():
        study.needs_spare_cases(panel)
        problem = "No judge has an accuracy: in each judge's cases the ratings or the criterion do not vary."
        raise DecideError(problem, declared.CHECK)
    if np.isnan(raw.judges.mean(_LINEAR)):
        raise DecideError("No judge's ratings vary with the cues.", "Check the columns named in `judges` and `cues`.")

    columns = raw.columns(study, level) | {"n": np.r_[panel.sizes, panel.sizes[among].mean(), len(panel.cases)]}
    shown, compared = {_SHORT.get(name, name): name for name in _SHOWN}, raw.compared(level)
    title = "The lens model, with linear and residual accuracy"
    methods = [LENS_OF_CALLS, LOGISTIC_RESIDUALS] if panel.yes_no else [LENS_MODEL]
    if declared.selection:
        final = _Lenses(study.panel, lambda judged: corrected_lens(judged, truth, composite), CORRECTED)
        if np.isnan(final.judges.mean(_ACHIEVEMENT)):
            raise declared.too_few_to_correct()
        columns |= final.columns(study, level)
        compared |= {name: compared[name] | row for name, row in final.compared(level).items()}
        marks = {"": "", "*": CORRECTED}
        shown = {_SHORT.get(name, name) + mark: name + marks[mark] for name in ACCURACIES for mark in marks}
        title, methods = f"{title} (* corrected for range)", [*methods, RANGE]
    family = call.family(2 if declared.selection else 3)
    for name in final.differences.keys() & {_MODEL, _SHARED, _FORMULA}:
        compared[name]["p_adjusted"] = family.adjusted_p(final.differences[name].p_value())

    text = "NA, and left out of the average, for too few cases or for ratings or a criterion that do not vary"
    call.notes += study.naming("no_accuracy", text, ~among)
    if any(np.isnan(raw.judges.figures[name][among]).any() for name in FIGURES):
        text = "A correlation is NA where the cues explain all, or none, of the ratings or of the criterion."
        call.note(method("no_correlation", text))
    screen = study.on_screen({label: columns[name] for label, name in shown.items()}, among)
    result = Result(
        Table({"judge": study.row_names, **columns}),
        {"comparisons": Table.from_rows([{"comparison": name, **row} for name, row in compared.items()])},
        [View(screen, title, title)],
        verdict=_verdict(call, final, family),
        methods=methods,
        pictures=of_lens,
    )
    return declared.unless_made_of_ratings(result)


class _Lenses:
    """Of each judge, of the composite, and of the judges' mean residual. Their columns end in the `suffix`."""

    def __init__(self, panel: Panel, view: Callable[[Panel], Lens], suffix: str = "") -> None:
        self.panel, self.suffix = panel, suffix
        self.judges, self.composite = judges, composite = view(panel), view(panel.composite)
        self.shared = view(panel.as_one_judge(np.nan_to_num(panel.communal_residual)))
        self.pairs = {
            _MODEL: (judges, _LINEAR, judges, _ACHIEVEMENT),
            "linear: composite - judges": (composite, _LINEAR, judges, _LINEAR),
            "residual: composite - judges": (composite, _RESIDUAL, judges, _RESIDUAL),
            _SHARED: None,
            **({_FORMULA: (judges, "cv_re", judges, _ACHIEVEMENT)} if "cv_re" in judges.figures else {}),
        }
        residual = self.shared.estimate(_RESIDUAL)
        self.differences = {name: difference(*pair) if pair else residual for name, pair in self.pairs.items()}

    def columns(self, study: NamedPanel, level: float) -> dict[str, Array]:
        """A judge who was turned round for the panel's figures is shown as that judge rated."""
        judges, composite, signs = self.judges, self.composite, np.sign(study.alignment.factor)
        columns: dict[str, Array] = {}
        for name, values in judges.figures.items():
            found = [np.r_[values * (1 if name in _UNSIGNED else signs), judges.mean(name), composite.figures[name]]]
            if name in ACCURACIES:
                own, average = np.sort(judges.intervals(name, level) * signs, 0), judges.estimate(name).limits(level)
                found += [*np.column_stack([own, np.clip(average, -1, 1), composite.intervals(name, level)])]
            columns |= interval_columns(name + self.suffix, found)
        return columns

    def compared(self, level: float) -> dict[str, dict[str, float]]:
        rows, suffix = {}, self.suffix
        for name, pair in self.pairs.items():
            found = self.differences[name]
            first, second = (pair[0].mean(pair[1]), pair[2].mean(pair[3])) if pair else (found.value, 0.0)
            rows[name] = row = {f"first{suffix}": first, f"second{suffix}": second}
            row |= found.columns(f"difference{suffix}", level) | {f"p_value{suffix}": found.p_value()}
            if pair and not suffix:
                each = pair[0].figures[pair[1]] - pair[2].figures[pair[3]]
                each = each[~np.isnan(each)]
                row.update(higher=(each > TOLERANCE).sum(), judges=len(each), descriptive_t=paired_test(each)["t"])
        return rows


def _verdict(call: Invocation, lenses: _Lenses, family: Family) -> list[str]:
    judges, differences, panel = lenses.judges, lenses.differences, lenses.panel
    achievement = family.claim(_ACHIEVEMENT, "judges", judges.estimate(_ACHIEVEMENT))
    if achievement.side < 0:
        return backwards_verdict(f"r = {achievement.quoted(call.digits)}")
    alone = np.isfinite(judges.figures[_ACHIEVEMENT]).sum() == 1
    judge = "the judge" if alone else "the average judge"

    def against(subject: str, name: str, figure: str) -> str:
        found = family.claim(figure, name.partition(" - ")[0], differences[name], "judge")
        claims = {1: "does better", -1: "does worse", 0: "does not clearly differ"}
        claim, own = claims[found.side], fixed(judges.mean(figure), call.digits)
        return f"{subject} {claim}: {own}, a difference of {found.quoted(call.digits)}."

    start = f"Corrected for range, {judge}" if lenses.suffix else judge.capitalize()
    said = [f"{start} correlates {achievement.quoted(call.digits)} with the criterion."]
    if achievement.estimate > 0:
        said.append(against("The model of the judge", _MODEL, _LINEAR))
    if _FORMULA in differences:
        said.append(against("A model of the criterion, cross-validated,", _FORMULA, "cv_re"))
    if np.isnan(lenses.shared.mean("c")):
        return [*said, "The cues leave nothing of the criterion, or of the ratings, for a residual to predict."]
    residual = family.claim(_RESIDUAL, "communal residual", differences[_SHARED])
    shared, side = panel.overlaps and family.test("communal", "judges", sharing_p(panel)).clear, residual.side
    adds = f"What {'the judge adds' if alone else 'the judges together add'} to the cues"
    subject = "What the judges share beyond their models" if shared else adds
    claim = {1: "predicts", -1: "points away from", 0: "does not clearly predict"}[side]
    if side and panel.overlaps:
        text = "There is no clear sign that the judges share it: see each judge's residual accuracy."
        call.note(MAY_BE_A_CUE if shared else warning("not_shared", text))
    return [*said, f"{subject} {claim} the criterion: r = {residual.quoted(call.digits)}."]
