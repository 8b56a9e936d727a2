"""The answer to `agree` for numbers."""

import math

import numpy as np

from decidelang.core.errors import DecideError
from decidelang.core.notes import Note, assumption, method, warning
from decidelang.core.result import Claim, Result, View
from decidelang.core.table import Table
from decidelang.core.vector import cell_text
from decidelang.core.words import counted, figure, listing
from decidelang.engine.estimate import UNKNOWN, Estimate
from decidelang.judges import intraclass
from decidelang.judges.intraclass import Variances, of_mean
from decidelang.judges.panel import Panel
from decidelang.judges.profiles import Profiles
from decidelang.judges.scales import aligned
from decidelang.session.invocation import Invocation
from decidelang.stats.least_squares import quotient
from decidelang.topics.judges.agree_wording import KOO_AND_LI, columns_of, constant_judges, how_good, tables
from decidelang.topics.judges.methods import INTRACLASS
from decidelang.topics.judges.pictures import of_agree
from decidelang.topics.judges.rated import Rated

MAX_COUNTED = 10_000_000
_ENOUGH = 0.8
_MOST_CODES = 10
_MOST_NEEDED = 20


def in_numbers(call: Invocation, rated: Rated, stated: bool) -> Result:
    panel, plan, family = _panel(rated), rated.plan.written_out(), call.family()
    one_way, crossed = intraclass.between_and_within(panel, plan), intraclass.crossed(panel, plan)
    level, judges, noun = family.level, intraclass.judges_a_case(panel), rated.noun
    single = {
        "icc1": one_way.reliability(),
        "icc2": crossed.reliability() if crossed else UNKNOWN,
        "icc3": crossed.reliability("level") if crossed else UNKNOWN,
    }
    best, measure = (crossed, "icc2") if crossed else (one_way, "icc1")
    alpha, like = intraclass.interval_alpha(panel), single[measure]
    figures = single | {f"{name}k": of_mean(found, judges) for name, found in single.items()}
    figures["alpha"] = Estimate.with_limits(alpha, like.limits)
    main = family.claim(measure, listing(rated.names), like)
    kinds = {"1": f"if each case has its own {noun}s", "2": "absolute agreement", "3": "consistency, level aside"}
    meanings = {f"icc{number}": f"one {noun}: {kind}" for number, kind in kinds.items()}
    meanings |= {f"icc{number}k": f"mean of {figure(judges, 1)}: {kind}" for number, kind in kinds.items()}
    table, view = tables(figures, meanings | {"alpha": f"one {noun} (Krippendorff)"}, rated, family)
    noise, counts = _noise(best, level), [*range(1, _MOST_NEEDED + 1)]
    title = "Noise, in the rating's units"
    return Result(
        table,
        {
            "noise": noise,
            "needed": Table({"judges": counts, **columns_of("reliability", [of_mean(like, k) for k in counts], level)}),
        },
        [view, View(noise.select(["component", "sd", "sd_low", "sd_high", "share"]), title, title)],
        verdict=_verdict(rated, main, noise["variance"].sum(), call.digits),
        notes=[*_notes(rated, panel, stated, crossed is None), *rated.notes],
        pictures=of_agree,
        methods=[INTRACLASS],
    )


def _panel(rated: Rated) -> Panel:
    """With a case of its own for each that a count stands for."""
    if rated.plan.is_weighted:
        raise DecideError(
            "Intraclass correlations cannot take `sampling` weights.", 'Add `scale "grades"`, or load without them.'
        )
    counts, judge, case, values = rated.counts.astype(int), rated.judge, rated.case, rated.values.floats()
    if not np.ptp(values):
        raise DecideError(
            f"Every rating is {cell_text(values[0])}, so the ratings do not vary and nothing tells the cases apart.",
            "Check the columns with `summary(data)`.",
        )
    if counts.max() > 1:
        if (copies := counts[case]).sum() > MAX_COUNTED:
            raise DecideError(
                f"The counts make more than the limit of {MAX_COUNTED:,} ratings.", 'Add `scale "grades"`.'
            )
        copy = np.arange(copies.sum()) - np.repeat(copies.cumsum() - copies, copies)
        judge = judge.repeat(copies)
        case = (counts.cumsum() - counts)[case].repeat(copies)
        values = values.repeat(copies)
        case += copy
    return Panel.of(len(rated.names), Profiles(np.zeros((counts.sum(), 0)), (), ()), judge, case, values)


def _noise(found: Variances, level: float) -> Table:
    sd = columns_of("sd", map(found.deviation, found.noise.values()), level)
    variance = sd["sd"] ** 2
    return Table(
        {"component": list(found.noise), **sd, "variance": variance, "share": quotient(variance, variance.sum())}
    )


def _verdict(rated: Rated, found: Claim, noise: float, digits: int) -> list[str]:
    gap, noun = 2 * math.sqrt(noise / math.pi), rated.noun
    said = [
        f"Agreement is {how_good(found, KOO_AND_LI)}: {found.figure} {found.quoted(digits)}. Two {noun}s'"
        " ratings of a case"
        f" typically differ by {float(f'{gap:.2g}'):,g}."
    ]
    if found.low > 0 and found.estimate < _ENOUGH:
        likely, most = (math.ceil(_ENOUGH / (1 - _ENOUGH) * (1 - r) / r - 1e-9) for r in (found.estimate, found.low))
        doubt = f", or perhaps as many as {most:,}" if most > likely else ""
        said.append(f"A reliability of {_ENOUGH} takes the mean of {counted(likely, noun)}{doubt}.")
    return said


def _notes(rated: Rated, panel: Panel, stated: bool, nested: bool) -> list[Note]:
    values = rated.values.floats()
    notes = [
        *constant_judges(rated, values),
        method("bands", "The words for the ICC are Koo and Li's, and change at .5, .75 and .9."),
    ]
    if not stated and np.ptp(values) < _MOST_CODES and (values == values.round()).all():
        text = 'The ratings are taken as quantities. If they are codes, add `scale "categories"` or `scale "grades"`.'
        notes.append(assumption("as_numbers", text))
    if nested:
        text = f"Too few {rated.noun}s have two cases in common to tell their levels from the rest of the noise."
        notes.append(warning("nested", text))
    alignment = aligned(panel)
    kinds = {
        "backwards": ("run against the others'", (alignment.factor < 0) | alignment.opposed),
        "other_range": ("are on another range", alignment.rescaled),
    }
    for key, (how, marked) in kinds.items():
        if marked.any():
            names = listing((rated.names[at] for at in np.flatnonzero(marked)), most=5)
            text = f"The ratings of {names} {how}. That counts as disagreement; if it is a slip, mend it with `derive`."
            notes.append(warning(key, text))
    return notes
