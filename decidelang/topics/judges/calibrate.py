"""`calibrate judges`: are the judges' probabilities right?"""

from dataclasses import replace

import numpy as np

from decidelang.answers.scoreboard import as_claimed
from decidelang.core.errors import DecideError
from decidelang.core.notes import assumption, paragraph, warning
from decidelang.core.result import Result, View
from decidelang.core.table import Table, interval_columns
from decidelang.core.vector import Array, cell_text
from decidelang.core.words import fixed, listing
from decidelang.engine.estimate import Estimate, Family
from decidelang.judges.gain import JudgeMean, columns_by_judge
from decidelang.judges.panel import Panel
from decidelang.session.invocation import Invocation
from decidelang.stats.least_squares import quotient
from decidelang.topics.judges.layout import Layout, declared_layout
from decidelang.topics.judges.named_panel import NamedPanel, PanelCriterion, taken_up
from decidelang.topics.judges.pictures import of_calibrate

_MOST_CLASSES = 11
BRIER = paragraph(
    "Calibration of judges",
    "Each judge's Brier score was divided into reliability, resolution and uncertainty, over the probabilities"
    " that the judge used or, with more than eleven, by the nearest tenth; what varies within a tenth counts as"
    " resolution. Intervals are by the delta method, and the lower limits of reliability and resolution allow"
    " for their upward bias. The average's allow for new judges as well as new cases.",
    "Murphy AH (1973). A new vector partition of the probability score. Journal of Applied Meteorology 12, 595-600.",
    "Stephenson DB, Coelho CAS, Jolliffe IT (2008). Two extra components in the Brier score decomposition."
    " Weather and Forecasting 23, 752-757.",
    "Ferro CAT, Fricker TE (2012). A bias-corrected decomposition of the Brier score. Quarterly Journal of"
    " the Royal Meteorological Society 138, 1954-1960.",
)


def calibrated_judges(call: Invocation) -> Result:
    if call.names[1:]:
        raise DecideError("`calibrate judges` takes no other names.", "Calibrate those separately.", call.names[1].span)
    layout = declared_layout(call)
    study = taken_up(call, NamedPanel(Layout(layout.sheet, layout.judging._replace(cues=(), align=False))))
    declared, family = PanelCriterion(call, study, compares=False), call.family(3)
    if not (criterion := declared.criterion).yes_no:
        remedy = "Say what they are probabilities of, as in `criterion grade >= 5`."
        raise DecideError("Probabilities are judged against a criterion that is yes or no.", remedy)
    stated = study.panel.transformed(np.full(study.panel.judges, 1 / _out_of(study)), np.zeros(study.panel.judges))
    stated, known, truth = stated.with_levels_out(), criterion.known, criterion.values[criterion.known]
    panel = stated.only(known[stated.case])
    if not (among := panel.sizes > 1).any():
        raise DecideError("No judge has two cases with a criterion.", "Check the columns with `summary(data)`.")
    pooled, happened = replace(panel.composite, rating=panel.composite.rating.clip(0, 1)), truth[panel.case]
    (own, own_bias), (together, its_bias) = _brier_parts(panel, happened), _brier_parts(pooled, truth)
    by_chance, columns = np.r_[own_bias, own_bias[among].mean(), its_bias], dict[str, Array]()
    for name in own:
        value, low, high = columns_by_judge(panel, name, own[name], together[name], family.level).values()
        low -= by_chance if name in ("reliability", "resolution") else 0
        columns |= interval_columns(name, [value, *np.clip([low, high], np.minimum(value, 0), 1)])
    sizes = np.r_[panel.sizes, panel.sizes[among].mean(), len(panel.cases)]
    table = Table({"judge": study.row_names, **columns, "by_chance": by_chance, "n": sizes})
    verdict, overall = _verdict(call, panel, happened, table, family)
    text = "Chance alone adds `by_chance` to reliability and to resolution: take it off before you compare rows."
    notes = [assumption("by_chance", text)]
    if study.panel.yes_no:
        notes.append(warning("only_certainties", "Every rating is 0 or 1. If they are decisions: `compare judges`."))
    notes += study.naming("few_cases", "NA, and left out of the average, for too few cases", ~among)
    title = "Brier score = reliability - resolution + uncertainty; lower is better"
    views = [
        View(study.on_screen({name: table[name] for name in (*own, "by_chance")}, among), title, title),
        as_claimed(View(overall, caption="The average judge's probabilities", only="paper"), family, "estimate"),
    ]
    _, tenth, n = np.unique(_tenth(panel.rating), return_inverse=True, return_counts=True)
    curve = {"predicted": np.bincount(tenth, panel.rating) / n, "observed": np.bincount(tenth, happened) / n, "n": n}
    extra = {"overall": overall, "curve": Table(curve)}
    result = Result(table, extra, views, verdict=verdict, notes=notes, methods=[BRIER], pictures=of_calibrate)
    return declared.unless_made_of_ratings(result)


def _out_of(study: NamedPanel) -> float:
    judging, low, high = study.layout.judging, study.numbers.min(), study.numbers.max()
    if study.panel.yes_no and study.layout.answers.kind != "number":
        raise DecideError("The ratings are yes or no, not probabilities.", "For their accuracy: `compare judges`.")
    if study.layout.graded:
        remedy = "Give each grade its probability with `derive`."
        raise DecideError("The ratings are grades, not probabilities.", remedy)
    if low < 0 or high > judging.out_of:
        percentages = f"If they are percentages: `{judging.typed} out_of 100`."
        raise DecideError(
            f"The ratings run from {cell_text(low)} to {cell_text(high)}, and probabilities from 0 to"
            f" {cell_text(judging.out_of)}.",
            percentages if low >= 0 and high <= 100 and judging.out_of == 1 else "Correct them with `derive`.",
        )
    if judging.out_of > 1 >= high > 0:
        raise DecideError(f"No rating is above 1 out of {judging.out_of}.", "Leave `out_of` out of `judges`.")
    return judging.out_of


def _verdict(call: Invocation, panel: Panel, happened: Array, table: Table, family: Family) -> tuple[list[str], Table]:
    """Reliability is above 0 by chance alone, so the findings rest on figures that true probabilities leave at 0."""
    stated, sizes = panel.rating, panel.sizes[panel.judge]
    rate, error = panel.judge_means(happened)[panel.judge], stated - happened
    by_cell = {
        "skill": quotient((rate - happened) ** 2 * sizes, sizes - 1) - error**2,
        "bias": error,
        "overconfidence": 2 * panel.deviations * (error - panel.judge_means(error)[panel.judge]),
    }
    found: dict[str, Estimate] = {name: _mean_of_cells(panel, values).mean for name, values in by_cell.items()}
    skill, bias, spread = (family.claim(name, "judges", each) for name, each in found.items())
    judge = "The judge" if (panel.sizes > 1).sum() == 1 else "The average judge"
    against = {1: "better than", -1: "worse than", 0: "not clearly different from"}[skill.side]
    faults = [("too high", "too low")[bias.side < 0]] if bias.side else []
    faults += [("too extreme", "too timid")[spread.side < 0]] if spread.side else []
    figures = [f"the mean stated less the share that happened is {bias.quoted(call.digits)}"]
    figures += [f"overconfidence is {spread.quoted(call.digits)}"] if spread.side else []
    said = [
        f"{judge} has a Brier score of {fixed(table['brier'][-2], call.digits)}. That is {against} always stating the"
        f" base rate: a {'loss' if skill.side < 0 else 'gain'} of {skill.quoted(call.digits, skill.side or 1)}.",
        f"The probabilities are {listing(faults) or 'not clearly off'}: {', and '.join(figures[::-1])}.",
    ]
    rows = [{"measure": name, **each.columns("estimate", family.level)} for name, each in found.items()]
    return said, Table.from_rows(rows)


def _mean_of_cells(panel: Panel, values: Array, added: Array | float = 0.0) -> JudgeMean:
    """Each judge's mean of a value that the cells have. `added` is any further variance of a judge's."""
    each = quotient(panel.per_judge(values), panel.sizes * (panel.sizes > 1))
    sizes, judges = panel.sizes[panel.judge], max(np.isfinite(each).sum(), 1)
    influence = np.nan_to_num(quotient(values - each[panel.judge], np.sqrt(sizes * (sizes - 1))))
    errors = np.sqrt(panel.per_judge(influence**2) + added) + 0 * each
    return JudgeMean(each, errors, panel.per_case(influence) / judges, float(np.mean(added)) / judges)


def _brier_parts(panel: Panel, happened: Array) -> tuple[dict[str, JudgeMean], Array]:
    """From what `happened` in each cell; and how far chance alone raises each judge's reliability and resolution,
    taken under true probabilities for a class of one case."""
    stated, used = panel.rating, np.unique(panel.judge * 2 + panel.rating.round(9))
    many = np.bincount(used.astype(int) // 2, minlength=panel.judges) > _MOST_CLASSES
    classes = np.where(many[panel.judge], _tenth(stated), stated.round(9))
    group = np.unique(panel.judge * 2 + classes, return_inverse=True)[1]
    size = np.bincount(group)[group]
    said, seen = (np.bincount(group, each)[group] / size for each in (stated, happened))
    rate = panel.judge_means(happened)[panel.judge]
    noise = np.where(size > 1, quotient(seen * (1 - seen), size - 1), said * (1 - said))
    variance = quotient(2 * panel.per_judge(size * noise**2), panel.sizes**2, 0.0)
    brier, uncertainty = (stated - happened) ** 2, (rate - happened) ** 2
    reliability = (said - seen) * (2 * (stated - happened) - (said - seen))
    found = {
        "brier": _mean_of_cells(panel, brier),
        "reliability": _mean_of_cells(panel, reliability, variance),
        "resolution": _mean_of_cells(panel, uncertainty + reliability - brier, variance),
        "uncertainty": _mean_of_cells(panel, uncertainty),
    }
    return found, panel.judge_means(noise)


def _tenth(stated: Array) -> Array:
    return np.floor(stated * 10 + 0.5 + 1e-9) / 10
