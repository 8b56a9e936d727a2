"""The answer to `fit`."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from decidelang.core.errors import DecideError
from decidelang.core.result import Result, View
from decidelang.core.table import Table
from decidelang.core.vector import TOLERANCE, Array, Vector
from decidelang.core.words import counted, fixed, listing, percent
from decidelang.judges.crossval import (
    CASES_A_PARAMETER,
    LEAVE_ONE_OUT,
    Candidate,
    Scores,
    Splitting,
    automatic_method,
    median_size,
)
from decidelang.session.state import Settings
from decidelang.stats.paired import paired_test
from decidelang.topics.judges.named_panel import MAY_BE_A_CUE, NamedPanel, shortened

_SMALL_GAIN = 0.005


def fits(study: NamedPanel, candidates: Sequence[Candidate], settings: Settings) -> Result:
    panel, largest = study.panel, max(candidates, key=lambda candidate: candidate.parameters)
    method = automatic_method(panel, largest.parameters) if settings.split == "auto" else settings.split
    splitting = Splitting(method, settings.repeats, settings.seed)
    enough = panel.sizes >= splitting.fewest_cases(largest.parameters)
    if not enough.any():
        raise _too_few_cases(study, largest, splitting)
    communal = any(candidate.specification.communal for candidate in candidates)
    notes = [_split_note(study, splitting, largest, settings), *(_communal_notes(study) if communal else ())]

    scores = {c.specification.name: c.scores(panel, splitting) for c in candidates}
    among = np.all([~np.isnan(score.cv_r) for score in scores.values()], axis=0)
    if not among.any():
        raise DecideError(
            "No judge has a cross-validated R: the ratings, or the predictions of them, do not vary.",
            "Check the columns named in `judges` and `cues` with `summary(data)`.",
        )
    tables = {}
    for candidate, (name, score) in zip(candidates, scores.items()):
        composite = Scores.missing(1)
        if not candidate.specification.communal:
            composite = candidate.scores(panel.composite, splitting)
        tables[name] = study.table(
            {"n": panel.sizes, **score._asdict()}, {"n": panel.composite.sizes, **composite._asdict()}, among
        )
    gains = _gains(scores, among)
    for marked, why in ((~enough, "too few cases"), (enough & ~among, "ratings or predictions that do not vary")):
        if marked.any():
            notes.append(f"NA, and left out of every model's average, for {why}: {study.named(marked)}.")
    several = len(gains) > 1
    if several and among.sum() > 1:
        notes.append("The p values are over judges, so they speak of other judges of these cases, not of new cases.")
    tested = ["improved", "t", "df", "p_value"]
    if several and method == LEAVE_ONE_OUT:
        tested = ["fair_gain", "fair_p_value"]
        notes.append(
            "Leave-one-out understates R, and most for the model with fewest terms. fair_gain is free of that, and the"
            " verdict rests on it."
        )
    side_by_side = Table({"judge": study.row_names, **{name: table["cv_r"] for name, table in tables.items()}})
    gain = Table.from_rows(gains)
    compact = gain.take(slice(1, None)).select(["model", "gain", *tested])
    views = [View(shortened(side_by_side, among), "Cross-validated R")]
    views += [View(compact, f"Against {gains[0]['model']}")] * several
    return Result(_stacked(study, tables), {"gain": gain}, views, verdict=_verdict(gains, settings), notes=notes)


def _stacked(study: NamedPanel, tables: Mapping[str, Table]) -> Table:
    rows = np.arange(len(study.row_names))
    model = Vector("text", np.repeat(np.arange(len(tables)), len(rows)), tuple(tables))
    figures = {name: np.concatenate([table[name] for table in tables.values()]) for name in ("n", "r", "cv_r")}
    return Table({"judge": study.row_names.take(np.tile(rows, len(tables))), "model": model, **figures})


def _gains(scores: Mapping[str, Scores], among: Array) -> list[dict[str, Any]]:
    first, rows = next(iter(scores.values())), []
    for name, score in scores.items():
        values, gains, fair = score.cv_r[among], (score.cv_r - first.cv_r)[among], (score.fair_r - first.fair_r)[among]
        rows.append(
            {
                "model": name,
                "mean_cv_r": values.mean(),
                "sd_cv_r": values.std(ddof=1) if len(values) > 1 else np.nan,
                "gain": _mean_gain(gains),
                "improved": (gains > TOLERANCE).sum(),
                **paired_test(gains)._asdict(),
                "judges": len(values),
                "fair_gain": _mean_gain(fair),
                "fair_p_value": paired_test(fair).p_value,
            }
        )
    return rows


def _mean_gain(gains: Array) -> float:
    return float(gains.mean()) if np.abs(gains).max() > TOLERANCE else 0.0


def _verdict(gains: list[dict[str, Any]], settings: Settings) -> list[str]:
    first, *others = gains
    r, alone = first["mean_cv_r"], first["judges"] == 1
    reach = f", about {percent(r * r, 0)} of their variance" if r > 0.1 else ", which is to say hardly or not at all"
    said = [
        f"The {first['model']} model predicts {'the' if alone else 'the average'} judge's held-out ratings with R ="
        f" {fixed(r, settings.digits)}{reach}."
    ]
    for row in others:
        clear, both = row["fair_p_value"] < 1 - settings.level, (row["gain"], row["fair_gain"])
        if min(both) <= 0 or row["mean_cv_r"] <= 0:
            claim = "does worse" if clear and max(both) < -_SMALL_GAIN else "does no better"
            claim += " once the bias of leave-one-out is allowed for" * (row["gain"] > 0 >= row["fair_gain"])
        elif not clear:
            claim = "is higher" if alone else "is not clearly better"
        else:
            claim = "does better" if min(both) >= _SMALL_GAIN else "does only slightly better"
        count = "" if alone else f", higher for {row['improved']:,} of {row['judges']:,} judges"
        said.append(f"The {row['model']} model {claim}: R = {fixed(row['mean_cv_r'], settings.digits)}{count}.")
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


def _split_note(study: NamedPanel, splitting: Splitting, largest: Candidate, settings: Settings) -> str:
    if splitting.method == "random":
        return f"cv_r is the mean over {counted(splitting.repeats, 'random split')} of each judge's cases into halves."
    if splitting.method == "odd-even":
        order = f"`{study.layout.judging.case}`" if study.layout.judging.case else "the rows"
        return f"cv_r sets each judge's odd cases against the even ones, in order of {order}."
    why = (
        f", because half of {counted(median_size(study.panel), 'case')} is under {CASES_A_PARAMETER} for each of the"
        f" {largest.parameters} parameters of {largest.specification.name}"
    )
    return f"cv_r is by leave-one-out{why * (settings.split == 'auto')}."


def _communal_notes(study: NamedPanel) -> list[str]:
    panel = study.panel
    raters = panel.per_case(panel.informative)
    if not panel.overlaps:
        reason = (
            "there is only one judge" if panel.judges == 1 else "no two judges with enough cases rated the same one"
        )
        raise DecideError(
            f"A communal model needs other judges' ratings of the same cases, but {reason}.",
            "Fit a model of the cues instead, such as `scatter` or `quadratic`.",
        )
    notes = [
        f"{MAY_BE_A_CUE} A communal model needs other judges' ratings of a case, so it cannot predict new cases, and"
        " the composite has none."
    ]
    if (lone := np.flatnonzero(raters < 2)).size:
        ids = listing(study.case_ids.take(lone).as_text(), most=5)
        notes.append(f"With no other judge to go by, the communal term is 0 for {counted(len(lone), 'case')} ({ids}).")
    return notes
