from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from decidelang.answers.scoreboard import as_claimed
from decidelang.core.errors import DecideError
from decidelang.core.notes import Method, Note, assumption, method, warning
from decidelang.core.result import Result, View
from decidelang.core.table import Table
from decidelang.core.vector import Array, Vector
from decidelang.core.words import counted, fixed, listing, percent
from decidelang.engine.estimate import Estimate, Family
from decidelang.judges.crossval import Candidate, Correlations
from decidelang.judges.gain import JudgeMean, gain, group_difference, paired_test
from decidelang.judges.panel import Panel
from decidelang.judges.splitting import LEAVE_ONE_OUT, Splitting, alternating, automatic_method
from decidelang.session.invocation import Invocation
from decidelang.session.state import Settings
from decidelang.session.statement import statement
from decidelang.stats.least_squares import defined_mean
from decidelang.stats.tails import t_quantiles
from decidelang.topics.judges.methods import MODELS_OF_JUDGES
from decidelang.topics.judges.named_models import candidate_of
from decidelang.topics.judges.named_panel import MAY_BE_A_CUE, NamedPanel, named_panel, shortened
from decidelang.topics.judges.pictures import of_fit

_SMALL_GAIN = 0.005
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
    """
    study = named_panel(call, in_file_order=call.state.settings.split == "odd-even")
    candidates: list[Candidate] = []
    for node in call.names:
        candidates.append(candidate_of(call, node, study, [c.specification.name for c in candidates]))
    return fits(call, study, candidates)


def fits(call: Invocation, study: NamedPanel, candidates: Sequence[Candidate]) -> Result:
    settings, panel, first = call.state.settings, study.panel, candidates[0]
    splittings = {candidate: _splitting(study, candidate, settings) for candidate in candidates}
    notes = [*_split_notes(study, splittings), *_communal_notes(study, candidates)]
    scores, gains = _scored(panel, splittings)
    composite, composite_gains = _scored(
        panel.composite, {c: s for c, s in splittings.items() if not (c.specification.communal or study.divided)}
    )
    if any(np.isnan(score.cv_r).all() for score in scores.values()):
        raise DecideError(
            "No judge has a cross-validated R: the ratings, or the predictions of them, do not vary.",
            "Check the columns named in `judges` and `cues` with `summary(data)`.",
        )
    tables = {}
    for candidate, score in scores.items():
        pooled = composite.get(candidate, Correlations.missing(panel.composite))
        table = study.table(_figures(panel, score), _figures(panel.composite, pooled), ~np.isnan(score.cv_r))
        pooled_gain = composite_gains.get(candidate) if first in composite else None
        tables[candidate.specification.name] = table.with_columns(
            _gain_columns(panel, gains[candidate], pooled_gain, settings.level)
        )
    notes += _unscored_notes(study, scores, splittings)
    family = call.family(len(candidates) - 1 if call.questions == 1 else 2 * len(candidates) - 1)
    rows = [_gain_row(c, scores[c], gains[c], family) for c in candidates]
    side_by_side = Table({"judge": study.row_names, **{name: table["cv_r"] for name, table in tables.items()}})
    compared = Table.from_rows(rows)
    views = [
        View(
            shortened(side_by_side, ~np.isnan(scores[first].cv_r)),
            "Cross-validated R",
            "Cross-validated R of each model",
        ),
        View(
            compared.select(["model", "mean_cv_r", "gain", "gain_low", "gain_high", "improved", "judges"]),
            caption=f"Each model against {first.specification.name}",
            only="paper",
        ),
    ]
    means = {(first.specification.name, "cv_r"): gain(panel, Correlations.of_nothing(panel), scores[first])}
    means |= {(candidate.specification.name, "gain"): gains[candidate] for candidate in candidates[1:]}
    placed = {key: mean.placed(study.ratings.present, study.ratings.used) for key, mean in means.items()}
    among_themselves = [c.specification.name for c in candidates if c.specification.communal and c.reference is None]
    call.compare_groups(partial(between_groups, call, among_themselves), placed)
    verdict = _verdict(call, rows, [found.mean for found in gains.values()], family)
    return Result(
        _stacked(study, tables),
        {"gain": compared},
        [as_claimed(view, family) for view in views[: len(candidates)]],
        verdict=verdict,
        notes=notes,
        methods=[MODELS_OF_JUDGES],
        pictures=of_fit,
    )


def _splitting(study: NamedPanel, candidate: Candidate, settings: Settings) -> Splitting:
    panel = study.panel
    method = automatic_method(panel, candidate.parameters) if settings.split == "auto" else settings.split
    splitting = Splitting(method, settings.repeats, settings.seed)
    if panel.sizes.max() < splitting.fewest_cases(candidate.parameters):
        raise _too_few_cases(study, candidate, splitting)
    if method == "odd-even" and (marked := alternating(panel)).any():
        cues = dict.fromkeys(f"`{panel.cases.sources[column]}`" for column in np.flatnonzero(marked))
        raise DecideError(
            f"{listing(cues)} {'alternates' if len(cues) == 1 else 'alternate'} with the order of the cases, so the odd"
            " cases are unlike the even ones.",
            'Split them at random: `set split "random"`.',
        )
    return splitting


def _scored(
    panel: Panel, splittings: Mapping[Candidate, Splitting]
) -> tuple[dict[Candidate, Correlations], dict[Candidate, JudgeMean]]:
    """Each model's scores, and its gain over the first. Where their methods differ, the gain is by leave-one-out."""
    scores = {candidate: candidate.scores(panel, splitting) for candidate, splitting in splittings.items()}
    gains = {}
    for candidate in scores:
        pair = next(iter(scores)), candidate
        alike = splittings[pair[0]] == splittings[candidate]
        both = (
            scores[c] if alike or splittings[c].method == LEAVE_ONE_OUT else c.scores(panel, Splitting(LEAVE_ONE_OUT))
            for c in pair
        )
        gains[candidate] = gain(panel, next(both), next(both), candidate.holds(pair[0]))
    return scores, gains


def _figures(panel: Panel, scores: Correlations) -> dict[str, Array]:
    return {"n": panel.sizes, "r": scores.r, "cv_r": scores.cv_r}


def _gain_columns(panel: Panel, judges: JudgeMean, composite: JudgeMean | None, level: float) -> dict[str, Array]:
    margins = judges.errors * t_quantiles(level, panel.sizes - 1)
    pooled = composite.mean.columns("gain", level).values() if composite else [np.nan] * 3
    each = judges.each, judges.each - margins, judges.each + margins
    average = judges.mean.columns("gain", level)
    return {name: np.r_[own, average[name], last] for name, own, last in zip(average, each, pooled)}


def _stacked(study: NamedPanel, tables: Mapping[str, Table]) -> Table:
    rows, names = np.arange(len(study.row_names)), list(next(iter(tables.values())).columns)[1:]
    model = Vector("text", np.repeat(np.arange(len(tables)), len(rows)), tuple(tables))
    figures = {name: np.concatenate([table[name] for table in tables.values()]) for name in names}
    return Table({"judge": study.row_names.take(np.tile(rows, len(tables))), "model": model, **figures})


def _gain_row(candidate: Candidate, scores: Correlations, found: JudgeMean, family: Family) -> dict[str, Any]:
    values = scores.cv_r[~np.isnan(scores.cv_r)]
    return {
        "model": candidate.specification.name,
        "mean_cv_r": float(defined_mean(values)),
        "sd_cv_r": values.std(ddof=1) if len(values) > 1 else np.nan,
        **found.mean.columns("gain", family.level),
        "improved": (found.known > 0).sum(),
        **paired_test(found.known)._asdict(),
        "judges": len(found.known),
        "p_adjusted": family.adjusted_p(found.mean.p_value()),
    }


def _verdict(call: Invocation, rows: list[dict[str, Any]], means: list[Estimate], family: Family) -> list[str]:
    first = rows[0]
    r, alone = first["mean_cv_r"], first["judges"] == 1
    share = f", about {percent(r * r, 0)} of their variance" if r > 0.1 else ", which is to say hardly or not at all"
    said = [
        f"The {first['model']} model predicts {'the' if alone else 'the average'} judge's held-out ratings with R ="
        f" {fixed(r, call.digits)}{share}."
    ]
    for row, mean in zip(rows[1:], means[1:]):
        found = family.claim("gain", row["model"], mean, first["model"])
        side, small = found.side, abs(mean.value) < _SMALL_GAIN
        if mean.value > 0:
            claim = f"does {'only slightly ' if small else ''}better" if side else "is not clearly better"
        else:
            claim = "does worse" if side and not small else "does no better"
        count = "" if row["judges"] < 2 else f", with {row['improved']:,} of {row['judges']:,} judges improved"
        said.append(f"The {row['model']} model {claim}: a gain in R of {found.quoted(call.digits)}{count}.")
    return said


def _too_few_cases(study: NamedPanel, largest: Candidate, splitting: Splitting) -> DecideError:
    terms, name = len(largest.names) + largest.specification.communal, largest.specification.name
    saturated = largest.parameters >= len(study.panel.cases)
    needed = splitting.fewest_cases(terms + 1 if saturated else largest.parameters)
    halves = "" if splitting.method == LEAVE_ONE_OUT else ' `set split "leave-one-out"` needs about half as many.'
    return DecideError(
        f"No judge has enough cases for `{name}`: its {counted(terms, 'term')} {'needs' if terms == 1 else 'need'}"
        f" {needed:,}, and the most that a judge rated is {study.panel.sizes.max():,}.",
        f"Declare fewer cues, or collect more cases.{halves}",
    )


def _split_notes(study: NamedPanel, splittings: Mapping[Candidate, Splitting]) -> list[Note]:
    apart = [c.specification.name for c, splitting in splittings.items() if splitting.method == LEAVE_ONE_OUT]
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


def _unscored_notes(
    study: NamedPanel, scores: Mapping[Candidate, Correlations], splittings: Mapping[Candidate, Splitting]
) -> list[Note]:
    few = study.panel.sizes < max(s.fewest_cases(c.parameters) for c, s in splittings.items())
    flat = np.any([np.isnan(score.cv_r) for score in scores.values()], axis=0) & ~few
    reasons = (("few_cases", few, "too few cases"), ("constant_judge", flat, "ratings that do not vary"))
    return [
        assumption(key, f"NA, and left out of the average, for {why}: {study.named(marked)}.")
        for key, marked, why in reasons
        if marked.any()
    ]


def _communal_notes(study: NamedPanel, candidates: Sequence[Candidate]) -> list[Note]:
    communal, panel = [candidate for candidate in candidates if candidate.specification.communal], study.panel
    notes = [MAY_BE_A_CUE] if communal else []
    if all(candidate.reference is not None for candidate in communal):
        return notes
    study.needs_one_direction()
    if not panel.overlaps:
        reason = (
            "there is only one judge" if panel.judges == 1 else "no two judges with enough cases rated the same one"
        )
        raise DecideError(
            f"A communal model needs other judges' ratings of the same cases, but {reason}.",
            "Fit a model of the cues instead, such as `scatter` or `quadratic`.",
        )
    if (lone := np.flatnonzero(panel.per_case(panel.informative) < 2)).size:
        cases = f"{counted(len(lone), 'case')} ({listing(study.case_ids.take(lone).as_text(), most=5)})"
        notes.append(assumption("lone_cases", f"With no other judge to go by, the communal term is 0 for {cases}."))
    return notes


def between_groups(
    call: Invocation, own: list[str], result: Result, means: Mapping[str, Mapping[tuple[str, str], JudgeMean]]
) -> Result:
    """`means` has each group's figures by model. The `own` models take their communal residual from the group."""
    (base, first), *others = means.items()
    family = call.family((2 * len(first) - 1) * len(means))
    rows, said = [], []
    for label, part in others:
        for (model, figure), mean in part.items():
            found = group_difference(mean, first[model, figure])
            claim = family.claim(figure, f"{model}, {label}", found, f"{model}, {base}")
            rows.append(
                {"group": label, "against": base, "model": model, "figure": figure}
                | found.columns("difference", family.level)
                | {"p_value": found.p_value(), "p_adjusted": claim.p_value}
            )
            what = f"{model} model's {'R' if figure == 'cv_r' else 'gain'}"
            if sign := claim.side:
                side = "higher" if sign > 0 else "lower"
                said.append(f"The {what} is {side} for {label} than for {base}, by {claim.quoted(call.digits, sign)}.")
            elif len(others) == 1:
                said.append(f"The groups do not clearly differ in the {what}: {claim.quoted(call.digits)}.")
    sizes = [len(next(iter(part.values())).known) for part in means.values()]
    notes = list(result.notes)
    if own and max(sizes) > 1.25 * min(sizes):
        text = f"A larger group has more judges to take the residual from, and gains more from {listing(own)} for that"
        notes.append(warning("unequal_groups", f"{text} alone. Give all one source: `communal(reference = ...)`."))
    verdict = [*result.verdict, *(said or [f"No group clearly differs from {base}."])]
    extra = {**result.extra, "groups": Table.from_rows(rows)}
    return replace(result, extra=extra, verdict=verdict, notes=notes, methods=[*result.methods, METHOD])
