import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import compress
from typing import Any, Self

import numpy as np

from decidelang.answers.scoreboard import as_claimed
from decidelang.core.errors import DecideError
from decidelang.core.notes import Method, Note, assumption, method, warning
from decidelang.core.quantities import Quantity
from decidelang.core.result import Result, View
from decidelang.core.table import Table, free_name, interval_columns
from decidelang.core.vector import Array, Vector
from decidelang.core.words import counted, fixed, listing, percent
from decidelang.engine.estimate import UNKNOWN, Estimate, Family
from decidelang.judges.crossval import FOLDS, LEAVE_ONE_OUT, MODELS_OF_JUDGES, Candidate, Correlations, Splitting
from decidelang.judges.decisions import MODELS_OF_DECISIONS, Record, by_logistic, clearly_ahead, majority, varying
from decidelang.judges.gain import JudgeMean, columns_by_judge, gain, group_difference, mean_score, paired_test
from decidelang.judges.logistic_policy import LOGISTIC_RESIDUALS
from decidelang.judges.panel import Panel
from decidelang.session.invocation import Invocation, distinct, statement
from decidelang.session.state import Settings
from decidelang.stats.least_squares import defined_mean
from decidelang.topics.judges.named_models import RuleModel, candidate_of, rule_of
from decidelang.topics.judges.named_panel import CHECK_CUES, MAY_BE_A_CUE, MOST_JUDGES_SHOWN, NamedPanel, named_panel
from decidelang.topics.judges.pictures import of_fit

Model = Candidate | RuleModel
_Group = tuple[Mapping[tuple[str, str], JudgeMean], float]
"""A group's means by model and figure, and its judges a case."""
_SMALL_GAIN, _ABOUT_AS_MANY, _SLIGHT_NOISE = 0.005, 1.25, 0.005
_FIGURES = {"cv_r": "R", "hit_rate": "hit rate"}
_TITLES = {"cv_r": "Cross-validated R", "hit_rate": "Hit rate on held-out cases"}
_SHOWN = ("model", "mean_cv_r", "mean_hit_rate", "gain", "gain_low", "gain_high", "improved", "judges")
_FAVOURS_RULES = assumption(
    "favours_rules",
    "With few cases, a rule can predict even a judge who weighs better than a weighted sum does. Chance alone may give"
    " one judge in twenty a clear best.",
)
METHOD = Method(
    "Groups",
    "Each group was analysed by itself and then set against the first. The standard error of a difference allows for"
    " new judges and new cases, and for the cases or judges that two groups have in common.",
)


@statement(
    syntax="fit MODELS",
    example="simulate judges judges 8 cases 200 cues 4\nfit linear scatter communal",
    first="model",
    rest="model",
    query=True,
)
def run_fit(call: Invocation) -> Result:
    """Fit models to each judge and to the composite (the mean rating), and score them on cases they have not seen.

    `r` is the correlation of fitted values with ratings, and `cv_r` that of predictions with held-out ratings. The
    extra table `gain` sets each model against the first, and under `by` the table `groups` tests whether groups of
    judges differ. `communal(reference = role == "expert")` takes the shared residual from those judges alone. `models`
    lists the models; `set split` says how cases are held out.

    Yes/no judges get logistic models, with `hit_rate` and `auc`, and any rule is a model of them too: `fit linear ttb
    tally`. The extra table `best` counts the judges whom each model clearly describes best, and
    `reads` has the cues that a rule uses.
    """
    study = named_panel(call, in_file_order=call.state.settings.split == "odd-even")
    models: list[Model] = []
    for node in call.names:
        models.append(rule_of(call, node, study) or candidate_of(call, node, study, [model.name for model in models]))
    names, panel = distinct((model.name, node) for model, node in zip(models, call.names)), study.panel
    # A rule gives only calls, so with one among the models they are all compared by their calls.
    on = "hit_rate" if any(isinstance(model, RuleModel) for model in models) else "cv_r"
    splittings = {model: _splitting(panel, model, call.state.settings) for model in models}
    communal = [model for model in models if isinstance(model, Candidate) and model.communal]
    call.notes += [*_split_notes(study, splittings), *_communal_notes(study, communal)]

    first = _Scored(panel, models[0], splittings[models[0]], on)
    own = [first, *(_Scored(panel, model, splittings[model], on, first) for model in models[1:])]
    scored: Any = np.isfinite([each.figures["cv_r"].cv_r for each in own])
    if not scored.any(1).all():
        problem = "No judge has a cross-validated R: the ratings, or the predictions of them, do not vary."
        raise DecideError(problem, CHECK_CUES)
    few = panel.sizes < max(splittings[model].fewest_cases(model.parameters) for model in models)
    vary = f"ratings that {'hardly vary' if panel.yes_no else 'do not vary'}"
    call.notes += study.naming("few_cases", "NA, and left out of the average, for too few cases", few)
    call.notes += study.naming("constant_judge", f"NA, and left out of the average, for {vary}", ~scored.all(0) & ~few)

    pooled, composites = majority(panel) if panel.yes_no else panel.composite, dict[Model, _Scored]()
    for model in models:
        if not (model.communal or study.divided):
            composites[model] = _Scored(pooled, model, splittings[model], on, composites.get(first.model))
    parts = [each.columns(composites.get(each.model), pooled, first.model in composites, call.level) for each in own]
    columns: dict[str, Any] = {name: np.array([part[name] for part in parts]) for name in parts[0]}
    if on == "hit_rate":
        columns["reads"] = [each.record.reads.get(row, "") for each in own for row in range(panel.judges + 2)]
    family = call.family(len(models) * min(call.questions, 2) - 1)
    gains = Table.from_rows(rows := [each.summary(family) for each in own])
    verdict, title = _verdict(call, rows, [each.gain.mean for each in own], family, on), _TITLES[on]
    views = [View(study.on_screen(dict(zip(names, columns[on])), scored[0]), title, f"{title} of each model")]
    if len(models) > 1 or panel.yes_no:
        views.append(as_claimed(View(gains.select(_SHOWN), "", f"Each model against {names[0]}", "paper"), family))

    if call.questions > 1:
        means = {(names[0], on): mean_score(panel, first.figures[on])}
        means |= {(each.model.name, "gain"): each.gain for each in own[1:]}
        shape = len(study.layout.judges.values), len(study.layout.cases.values)
        placed = {key: mean.placed(study.present, study.used, shape) for key, mean in means.items()}
        of_group = [model.name for model in communal if model.reference is None]
        call.compare_groups(partial(_between_groups, call, of_group), (placed, len(panel.rating) / len(panel.cases)))
    methods = [MODELS_OF_DECISIONS, *([LOGISTIC_RESIDUALS] if communal else [])] if panel.yes_no else [MODELS_OF_JUDGES]
    place, row = np.indices(columns[on].shape).reshape(2, -1)
    result = Result(
        Table({"judge": study.row_names.take(row), "model": Vector.of(names).take(place), **columns}),
        {"gain": gains},
        views,
        verdict=verdict,
        on_paper=dict.fromkeys(re.findall(r", about \d+% of their variance", verdict[0]), ""),
        quantities={name: Quantity(name) for name in names if name not in _SHOWN},
        methods=methods,
        pictures=partial(of_fit, on),
    )
    return _with_best(call, result, own, scored) if panel.yes_no and len(models) > 1 else result


class _Scored:
    """A model's `figures` in a panel, its `gain` over the `first` and, for yes and no, its `record`."""

    def __init__(self, panel: Panel, model: Model, splitting: Splitting, on: str, first: Self | None = None) -> None:
        self.panel, self.model, self.splitting, first = panel, model, splitting, first or self
        if isinstance(model, Candidate) and not panel.yes_no:
            self.figures = {on: model.scores(panel, splitting)}
        else:
            guess = model if isinstance(model, RuleModel) else partial(by_logistic, model, model.others(panel))
            self.record = Record(panel, splitting, model.name, model.parameters, guess)
            self.figures = self.record.figures
        nested = isinstance(model, Candidate) and on == "cv_r" and model.holds(first.model)
        self.gain: JudgeMean = gain(panel, first.beside(self, on), self.beside(first, on), nested)

    def beside(self, other: Self, on: str) -> Correlations:
        """Where two models are held out in different ways, they are compared by leave-one-out."""
        differently = self.splitting.method != other.splitting.method
        if isinstance(self.model, Candidate) and self.splitting.method == "random" and differently:
            return self.model.scores(self.panel, other.splitting)
        return self.figures[on]

    def columns(self, composite: Self | None, pooled: Panel, gains: bool, level: float) -> dict[str, Array]:
        """The composite `gains` only if it has the first model too."""
        panel, its = self.panel, composite.figures if composite else dict.fromkeys(self.figures, Correlations(pooled))
        scores, whole = self.figures["cv_r"], its["cv_r"]
        plain = {"n": (panel.sizes, pooled.sizes), "r": (scores.r, whole.r), "cv_r": (scores.cv_r, whole.cv_r)}
        among = ~np.isnan(scores.cv_r)
        columns = {name: np.r_[each, defined_mean(each[among]), last] for name, (each, last) in plain.items()}
        if panel.yes_no:
            for name in ("hit_rate", "auc"):
                means = mean_score(panel, self.figures[name]), mean_score(pooled, its[name])
                value, *limits = columns_by_judge(panel, name, *means, level).values()
                low, high = ends = np.clip(limits, 0, 1)
                columns |= interval_columns(name, [value, *np.where(low < high, ends, np.nan)])
            unvarying = ~varying(panel) & (panel.sizes > scores.parameters)
            columns["hit_rate"][:-2][unvarying] = panel.judge_means(self.record.hits)[unvarying]
        of_composite = composite.gain if composite and gains else None
        return columns | columns_by_judge(panel, "gain", self.gain, of_composite, level)

    def summary(self, family: Family) -> dict[str, Any]:
        figures, found = self.figures, self.gain
        values = figures["cv_r"].cv_r[~np.isnan(figures["cv_r"].cv_r)]
        return {
            "model": self.model.name,
            "mean_cv_r": float(defined_mean(values)),
            "sd_cv_r": values.std(ddof=1) if len(values) > 1 else np.nan,
            **({"mean_hit_rate": float(defined_mean(figures["hit_rate"].cv_r))} if "hit_rate" in figures else {}),
            **found.mean.columns("gain", family.level),
            "improved": (found.known > 0).sum(),
            **paired_test(found.known),
            "judges": len(found.known),
            "p_adjusted": family.adjusted_p(found.mean.p_value()),
        }


def _with_best(call: Invocation, result: Result, own: list[_Scored], scored: Array) -> Result:
    """Which model clearly describes each yes/no judge best. With a rule among them, that leads the answer."""
    panel, names = own[0].panel, [each.model.name for each in own]
    rules = [isinstance(each.model, RuleModel) for each in own]
    ahead = clearly_ahead(panel, [each.record for each in own], rules, call.level)
    wins, unbeaten = (ahead.sum(1) == len(own) - 1) & scored.all(0), ~ahead.any(0) & scored.all(0)
    best = Table({"model": names, "judges": wins.sum(1), "unbeaten": unbeaten.sum(1)})
    table = result.table.with_columns({"clearly_best": [cell for won in wins.tolist() for cell in (*won, None, None)]})
    result = replace(result, table=table).adding(extra={"best": best})
    if not any(rules):
        return result

    title = "Judges whom each model clearly describes best, and for whom no other clearly beats it"
    views, judges = [View(best, title, title), *result.shown], int(scored[0].sum())
    if panel.judges <= MOST_JUDGES_SHOWN and call.questions == 1:  # Few judges have their best model beside them.
        each, winners = result.shown[0], ["".join(compress(names, won)) for won in wins.T]
        named = each.table.with_columns({free_name("clearly best", each.table.columns): [*winners, "", ""]})
        views[:2] = each._replace(table=named), View(best, title, title, "paper")
    said = f"No model is clearly best for {'the judge' if judges == 1 else 'any judge'}."
    if counts := [f"{name} for {count:,}" for name, count in zip(names, wins.sum(1)) if count]:
        rest = "; for the rest no model is clearly ahead" if wins.sum() < judges else ""
        said = f"Of {counted(judges, 'judge')}, the model that is clearly best is {listing(counts)}{rest}."
    return replace(result, views=views, verdict=[said, *result.verdict], notes=[] if all(rules) else [_FAVOURS_RULES])


def _splitting(panel: Panel, model: Model, settings: Settings) -> Splitting:
    asked = Splitting(settings.split, settings.repeats, settings.seed, settings.folds)
    if panel.sizes.max() >= (splitting := asked.settled(panel, model.parameters)).fewest_cases(model.parameters):
        return splitting
    terms = len(model.names) + model.communal if isinstance(model, Candidate) else model.parameters - 1
    needed = splitting.fewest_cases(terms + 1 if model.parameters >= len(panel.cases) else model.parameters)
    halves = splitting.method not in (LEAVE_ONE_OUT, FOLDS)
    other = ' `set split "leave-one-out"` needs about half as many.' if halves else ""
    raise DecideError(
        f"No judge has enough cases for `{model.name}`: its {counted(terms, 'term needs', 'terms need')} {needed:,},"
        f" and the most that a judge rated is {panel.sizes.max():,}.",
        f"Declare fewer cues, or collect more cases.{other}",
    )


def _verdict(call: Invocation, rows: list[dict[str, Any]], means: list[Estimate], family: Family, on: str) -> list[str]:
    first = rows[0]
    r, alone = first["mean_cv_r"], first["judges"] == 1
    share = f", about {percent(r * r, 0)} of their variance" if r > 0.1 else ", which is to say hardly or not at all"
    what = f"ratings with R = {fixed(r, call.digits)}{share}"
    if "mean_hit_rate" in first:
        what = f"answers with a hit rate of {fixed(first['mean_hit_rate'], call.digits)}"
        what += f" and R = {fixed(r, call.digits)}" if on == "cv_r" else ""
    said = [f"The {first['model']} model predicts {'the' if alone else 'the average'} judge's held-out {what}."]
    whose = " on average" if on == "hit_rate" and not alone else ""
    for row, mean in zip(rows[1:], means[1:]):
        found = family.claim("gain", row["model"], mean, first["model"])
        side, small = found.side, abs(mean.value) < _SMALL_GAIN
        if mean.value > 0:
            claim = f"does {'only slightly ' if small else ''}better" if side else "is not clearly better"
        else:
            claim = "does worse" if side and not small else "does no better"
        count = "" if row["judges"] < 2 else f", with {row['improved']:,} of {row['judges']:,} judges improved"
        by = f"a gain in {_FIGURES[on]} of {found.quoted(call.digits)}"
        said.append(f"The {row['model']} model {claim}{whose}: {by}{count}.")
    return said


def _split_notes(study: NamedPanel, splittings: Mapping[Model, Splitting]) -> list[Note]:
    apart = [c.name for c, splitting in splittings.items() if splitting.method == LEAVE_ONE_OUT]
    if (first := next(iter(splittings.values()))).method == FOLDS:
        text = f"Each judge's cases are held out in {first.folds} folds, with yes and no dealt evenly."
        return [method("folds", text)]
    if len(apart) == len(splittings) and (first.unbiased or study.panel.yes_no):
        how = "with each prediction a standard score among its own fit's, which removes bias"
        return [method("leave_one_out", f"cv_r is by leave-one-out, {how}.")]
    if len(apart) == len(splittings):
        text = "cv_r is by leave-one-out, which understates it, most for a small model; gains are free of that."
        return [assumption("leave_one_out", text)]
    halves = next(splitting for splitting in splittings.values() if splitting.method != LEAVE_ONE_OUT)
    order = f"`{study.layout.judging.case}`" if study.layout.judging.case else "the rows"
    how = f"sets each judge's odd cases against the even ones, in order of {order}"
    if halves.method == "random":
        how = f"is the mean over {counted(halves.repeats, 'random split')} of each judge's cases into halves"
    too_large = f"Too large for halves, and so scored by leave-one-out: {listing(apart)}. Compare models by their gain."
    return [method("halves", f"cv_r {how}."), *([warning("two_methods", too_large)] if apart else [])]


def _communal_notes(study: NamedPanel, communal: Sequence[Candidate]) -> list[Note]:
    panel, notes = study.panel, [MAY_BE_A_CUE] if communal else []
    if all(candidate.reference is not None for candidate in communal):
        return notes
    study.needs_one_direction()
    if not panel.overlaps:
        why = "there is only one judge" if panel.judges == 1 else "no two judges with enough cases rated the same one"
        problem = f"A communal model needs other judges' ratings of the same cases, but {why}."
        raise DecideError(problem, "Fit a model of the cues instead, such as `scatter` or `quadratic`.")
    if (lone := np.flatnonzero(panel.per_case(panel.informative) < 2)).size:
        cases = f"{counted(len(lone), 'case')} ({listing(study.case_ids.take(lone).as_text(), most=5)})"
        notes.append(assumption("lone_cases", f"With no other judge to go by, the communal term is 0 for {cases}."))
    return notes


def _between_groups(call: Invocation, own: list[str], result: Result, groups: Mapping[str, _Group]) -> Result:
    """The `own` models take their communal residual from the group, and its noise goes as one over the judges a case.
    What rests on them is compared only where that is about the same."""
    (base, (first, raters)), *others = groups.items()
    family, (reference, _) = call.family((2 * len(first) - 1) * len(groups)), next(iter(first))
    rows, said, notes = [], [], []
    for label, (part, their_raters) in others:
        fewer, more = sorted((raters, their_raters))
        unlike = more > _ABOUT_AS_MANY * fewer and 1 / fewer - 1 / more > _SLIGHT_NOISE
        for (model, figure), mean in part.items():
            rows.append(row := dict[str, Any](group=label, against=base, model=model, figure=figure))
            if unlike and (model in own or reference in own):
                row |= UNKNOWN.columns("difference", family.level) | {"p_value": np.nan, "p_adjusted": np.nan}
                continue
            found = group_difference(mean, first[model, figure])
            claim = family.claim(figure, f"{model}, {label}", found, f"{model}, {base}")
            row |= found.columns("difference", family.level) | {"p_value": found.p_value(), "p_adjusted": claim.p_value}
            what = f"{model} model's {_FIGURES.get(figure, figure)}"
            if sign := claim.side:
                side = "higher" if sign > 0 else "lower"
                said.append(f"The {what} is {side} for {label} than for {base}, by {claim.quoted(call.digits, sign)}.")
            elif len(others) == 1:
                said.append(f"The groups do not clearly differ in the {what}: {claim.quoted(call.digits)}.")
    if unequal := len(family.claims) < len(rows):
        text = f"Groups with unequal numbers of judges a case are not compared on {listing(own)}: one with more has a"
        text += " steadier residual, and gains for that alone. Give all one source: `communal(reference = ...)`."
        notes.append(warning("unequal_groups", text))
    if family.claims and not said:
        said = [f"No group clearly differs from {base}{' in what was compared' if unequal else ''}."]
    return result.adding(extra={"groups": Table.from_rows(rows)}, verdict=said, notes=notes, methods=[METHOD])
