"""`agree`: for codes and grades, and for numbers."""

import math
import re
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import compress

import numpy as np

from decidelang.answers.scoreboard import as_claimed
from decidelang.core.errors import DecideError, check_limit
from decidelang.core.notes import Note, assumption, method, warning
from decidelang.core.result import Claim, Result, View
from decidelang.core.scales import Scale
from decidelang.core.table import Table, interval_columns
from decidelang.core.vector import Array, Vector, cell_text
from decidelang.core.words import counted, figure, listing, percent
from decidelang.engine.estimate import UNKNOWN, Estimate, Family
from decidelang.judges import intraclass
from decidelang.judges.intraclass import CRONBACH, INTRACLASS, of_mean
from decidelang.judges.kappas import KAPPAS, WEIGHTED_KAPPA, Codes, Kappas
from decidelang.judges.panel import Panel
from decidelang.judges.profiles import Profiles
from decidelang.judges.scales import Alignment
from decidelang.language.coding import comparable_text, occurring, try_yes_no
from decidelang.language.grouping import ranks
from decidelang.language.sweeps import Grid
from decidelang.session.driver import check_points, over_points
from decidelang.session.invocation import Invocation, statement
from decidelang.stats.least_squares import quotient
from decidelang.topics.judges.pictures import of_agree
from decidelang.topics.judges.rated import Rated, of_columns, of_panel, tests_asked

MAX_POINTS = 1000
_SCALES = ("categories", "grades", "numbers", "items")
_ITEM = re.compile(r"(?P<stem>[^\W\d]*?)[\W_]*[0-9]+[a-z]?")
_RATERS = re.compile(r"|j|r|dr|t|.*(judge|rater|read|expert|obs|assessor|review|coder|doctor|time|test|rating|score).*")
MAX_CATEGORIES = 200
_LOPSIDED = 0.85
_MEANINGS = {
    "agreement": "pairs of ratings that match",
    "kappa": "beyond chance (Cohen)",
    "fleiss": "beyond chance (Fleiss's kappa)",
    "weighted_kappa": "beyond chance, with credit for being near",
    "ac1": "beyond guessing (Gwet)",
    "alpha": "beyond chance (Krippendorff)",
    "positive_agreement": "one's positives that the other shares",
    "negative_agreement": "one's negatives that the other shares",
}
_NAMES = {"kappa": "kappa", "fleiss": "Fleiss's kappa", "weighted_kappa": "weighted kappa"}
MAX_COUNTED = 10_000_000
_ENOUGH = 0.8
_MOST_CODES = 10
_MOST_NEEDED = 20
Bands = tuple[Sequence[float], Sequence[str]]
ALTMAN: Bands = (0.2, 0.4, 0.6, 0.8), ("poor", "fair", "moderate", "good", "very good")
KOO_AND_LI: Bands = (0.5, 0.75, 0.9), ("poor", "moderate", "good", "excellent")
_FEWEST_TO_BE_CONSTANT = 10
_NOISE = "Noise, in the rating's units"


@statement(
    syntax="agree [NAMES] [scale SCALE]",
    example='load "data/readers.csv"\njudges call by reader of scan\nagree',
    options={
        "scale": '"categories" or "grades" where numbers are codes; "numbers" to take them as quantities; "items" for'
        " the items of one questionnaire"
    },
    rest="column",
    query=True,
)
def run_agree(call: Invocation) -> Result:
    """How far tests, columns or judges agree. With no names it asks of the panel or, if there is none, of every test.

    Yes/no and categories get `agreement`, `kappa` (two raters) or `fleiss`, `ac1` and `alpha`, and two yes/no tests
    also `positive_agreement` and `negative_agreement`. Grades add `weighted_kappa`. Numbers get `icc1`, `icc2` and
    `icc3` for one judge, `icc1k` to `icc3k` for the mean rating, and `alpha`; the extra table `noise` splits the
    disagreement by source, and `needed` gives the reliability of more judges. Items of one scale get
    `cronbach`. Gaps drop no case. The limits are 200
    categories and, for numbers with gaps, 1,500 judges or cases, whichever are fewer.
    """
    stated = call.choice(call.options["scale"], "scale", _SCALES) if "scale" in call.options else ""
    tests = tests_asked(call)
    axes = frozenset().union(*(test.expression.axes for test in (tests or {}).values()))
    check_points(Grid.crossing(call.state.axes, axes), MAX_POINTS)

    def at(point: Grid) -> Result:
        codes = stated == "categories"
        rated = of_panel(call, codes) if tests is None else of_columns(call, tests, point.points, codes)
        result = _answer(call, rated, stated)
        main = result.table.take(result.table["measure"] == call.families[-1].claims[0].figure)
        return replace(result, views=[View(main.figures("measure", "estimate"))]) if axes else result

    return over_points(call, at, axes) if axes else at(Grid())


def _answer(call: Invocation, rated: Rated, stated: str) -> Result:
    values = rated.values
    if values.kind == "number" and not stated and (said := try_yes_no(values)) is not None:
        rated.values = values = Vector("logical", said)
    if values.kind == "text" and (stated == "numbers" or (stated in ("grades", "items") and not values.scale)):
        raise DecideError(
            f"The ratings are words ({listing(occurring(values), most=4)}), not {stated}.",
            "Leave `scale` out, or give each column of ratings its order, with your own words from lowest to highest:"
            ' `derive COLUMN = ordered(COLUMN, c("low", "middle", "high"))`.',
        )
    two = values.kind != "text" and len(np.unique(values.values)) == 2
    labelled = values.labels and np.isin(values.values, list(values.labels)).all()
    quantities = values.kind == "number" and not labelled and not two
    scale = stated.replace("items", "") or ("numbers" if quantities else "grades" if values.scale else "categories")
    result = _in_numbers(call, rated, bool(stated)) if scale == "numbers" else _in_codes(call, rated, scale == "grades")
    if stated == "items" or ((two or scale != "categories") and not rated.plan.is_weighted and _may_be_items(rated)):
        return _with_cronbach(call, rated, result, stated == "items")
    return result


def _may_be_items(rated: Rated) -> bool:
    """Three columns or more that are named as items are, or named here as no raters would be."""
    stems = {(found := _ITEM.fullmatch(name.casefold())) and found["stem"] for name in rated.names}
    raters = rated.noun == "test" or any(_RATERS.fullmatch(stem) for stem in stems if stem is not None)
    if raters or len(rated.names) < 3:
        return False
    return rated.noun == "rater" or (len(stems) == 1 and str(*stems) in ("q", "i", "item", "question"))


def _with_cronbach(call: Invocation, rated: Rated, result: Result, stated: bool) -> Result:
    """The reliability of the items' total, with Feldt's interval. Krippendorff's `alpha` is easily taken for it."""
    crossed, family = intraclass.crossed(_panel(rated), rated.plan.written_out()), call.families[-1]
    found = of_mean(crossed.reliability("level"), len(rated.names)) if crossed else UNKNOWN
    if stated:
        family.claims.clear()
    row = {"measure": "cronbach", **found.columns("estimate", family.level), "n": rated.cases}
    row |= {"meaning": f"total of {len(rated.names):,} items (Cronbach's alpha)"}
    table = Table.stacked([result.table, Table(row).without("meaning")])
    shown = Table.stacked([result.shown[0].table, Table(row).without("n")])
    quoted = family.claim("cronbach", listing(rated.names), found).quoted(call.digits)
    said = f"{'As' if stated else 'If these are'} items of one scale, their total has a Cronbach's alpha of {quoted}."
    views, verdict = ([], []) if stated else (result.shown[1:], result.verdict)
    views, methods = [result.shown[0]._replace(table=shown), *views], [*result.methods, CRONBACH]
    return replace(result, table=table, views=views, verdict=[*verdict, said], methods=methods)


def _in_codes(call: Invocation, rated: Rated, graded: bool) -> Result:
    (code, steps), family = _coded(rated.values), call.family()
    codes = Codes(rated.case, rated.judge, code, steps, rated.plan)
    kappas = Kappas(codes, rated.plan, graded, rated.values.kind == "logical")
    figures = {name: kappas.figure(name) for name in kappas.found}
    measure = [name for name in _NAMES if name in figures][-1]
    main = family.claim(measure, listing(rated.names), figures[measure])
    notes = [*_constant_judges(rated, code), *rated.notes]
    table, view = _tables(figures, _MEANINGS, rated, family)
    share = percent(figures["agreement"].value, 0)
    pair = f"{'Judges ' if rated.noun == 'judge' else ''}{listing(rated.names)}"
    subject = pair if len(rated.names) == 2 else f"Two {rated.noun}s"
    verdict = f"{subject} give the same {'grade' if graded else 'answer'} in {share} of cases."
    if np.isnan(main.estimate):
        verdict += " As every case got that one answer, nothing shows whether they would agree on any other."
    else:
        verdict += f" Agreement is {_how_good(main, ALTMAN)}: {_NAMES[measure]} {main.quoted(call.digits)}."
        notes.append(method("bands", "The words for kappa are Altman's, and change at .2, .4, .6 and .8."))
        if (commonest := codes.shares(codes.share).max()) > _LOPSIDED:
            text = f"One answer makes up {percent(commonest, 0)} of the ratings, so most matches, and a high ac1, come"
            notes.append(warning("rare_category", f"{text} easily. Kappa shows agreement on the rarer answers."))
    if (np.bincount(np.unique(code * len(rated.names) + rated.judge) // len(rated.names)) < 2).all():
        notes.append(warning("no_common_answer", "No answer is used by two of them. Check that they are coded alike."))
    if rated.values.kind == "text" and not graded and not rated.values.scale and len(steps) > 2:
        text = "The answers are taken to have no order, so being near earns nothing; see `help ordered`."
        notes.append(assumption("unordered", text))
    table = table.with_columns({"se": [kappas.error(name) for name in figures]})
    methods = [KAPPAS, *([WEIGHTED_KAPPA] if graded else [])]
    return Result(table, views=[view], verdict=[verdict], notes=notes, methods=methods, pictures=of_agree)


def _coded(values: Vector) -> tuple[Array, Array]:
    """Each rating's place among the categories that are used, and where each of those lies on the scale."""
    if values.kind == "logical":
        return values.values.astype(int), np.arange(2.0)
    code = ranks(comparable_text(values))
    remedy = "For measurements leave `scale` out; otherwise group the values with `derive`."
    check_limit(code.max() + 1, MAX_CATEGORIES, "categories of rating", remedy)
    steps = np.zeros(code.max() + 1)
    steps[code] = values.by_level(_steps(values.scale)) if values.scale else values.values
    return code, steps


def _steps(scale: Scale) -> Array:
    """A grade is a step from the next, and a titre a doubling. One that nobody used still takes its step."""
    points = scale.points
    if scale.name == "titres":
        points = np.log2(np.maximum(points, points[points > 0].min(initial=np.inf) / 2))
    gaps = np.nan_to_num(np.diff(points), nan=1, posinf=1)
    return np.r_[0, np.maximum(gaps.round(), 1).cumsum()] if scale.graded else np.arange(len(points), dtype=float)


def _in_numbers(call: Invocation, rated: Rated, stated: bool) -> Result:
    panel, plan, family, noun = _panel(rated), rated.plan.written_out(), call.family(), rated.noun
    one_way, crossed = intraclass.between_and_within(panel, plan), intraclass.crossed(panel, plan)
    judges = float(1 / (1 / np.bincount(panel.case)).mean())  # The noise in mean ratings goes by the harmonic mean.
    single = {
        "icc1": one_way.reliability(),
        "icc2": crossed.reliability() if crossed else UNKNOWN,
        "icc3": crossed.reliability("level") if crossed else UNKNOWN,
    }
    figures = single | {f"{name}k": of_mean(found, judges) for name, found in single.items()}
    figures["alpha"], measure = intraclass.interval_alpha(panel, plan), "icc2" if crossed else "icc1"
    main, best = family.claim(measure, listing(rated.names), single[measure]), crossed or one_way
    kinds = {"1": f"if each case has its own {noun}s", "2": "absolute agreement", "3": "consistency, level aside"}
    meanings = {f"icc{number}": f"one {noun}: {kind}" for number, kind in kinds.items()}
    meanings |= {f"icc{number}k": f"mean of {figure(judges, 1)}: {kind}" for number, kind in kinds.items()}
    table, view = _tables(figures, meanings | {"alpha": f"one {noun} (Krippendorff)"}, rated, family)
    sd = _columns_of("sd", map(best.deviation, best.noise.values()), family.level)
    variance, counts = sd["sd"] ** 2, [*range(1, _MOST_NEEDED + 1)]
    noise = {"component": list(best.noise), **sd, "variance": variance, "share": quotient(variance, variance.sum())}
    needed = _columns_of("reliability", [of_mean(single[measure], count) for count in counts], family.level)
    extra = {"noise": Table(noise), "needed": Table({"judges": counts, **needed})}
    verdict, meaning = _in_practice(main, variance.sum(), noun, call.digits)
    views = [
        view,
        View(Table(meaning), "", f"What agreement means, and the {noun}s for a reliability of {_ENOUGH}", "paper"),
        View(extra["noise"].without("variance"), _NOISE, _NOISE),
    ]
    notes = [*_notes(rated, panel, stated, crossed is None), *rated.notes]
    return Result(table, extra, views, verdict=verdict, notes=notes, pictures=of_agree, methods=[INTRACLASS])


def _panel(rated: Rated) -> Panel:
    """With a case of its own for each that a count stands for."""
    if rated.plan.is_weighted:
        remedy = 'Add `scale "grades"`, or load without them.'
        raise DecideError("Intraclass correlations cannot take `sampling` weights.", remedy)
    counts, judge, case, values = rated.plan.counts.astype(int), rated.judge, rated.case, rated.values.floats()
    if not np.ptp(values):
        same = f"Every rating is {cell_text(values[0])}, so the ratings do not vary and nothing tells the cases apart."
        raise DecideError(same, "Check the columns with `summary(data)`.")
    if counts.max() > 1:
        copies = counts[case]
        check_limit(copies.sum(), MAX_COUNTED, "counted ratings", 'Add `scale "grades"`.')
        copy = np.arange(copies.sum()) - np.repeat(copies.cumsum() - copies, copies)
        judge, values = judge.repeat(copies), values.repeat(copies)
        case = (counts.cumsum() - counts)[case].repeat(copies) + copy
    return Panel.of(len(rated.names), Profiles(np.zeros((counts.sum(), 0)), (), ()), judge, case, values)


def _in_practice(found: Claim, noise: float, noun: str, digits: int) -> tuple[list[str], dict[str, float]]:
    """The verdict, and the figures that it gives beside the ICC."""
    gap = float(f"{2 * math.sqrt(noise / math.pi):.2g}")
    said = f"Agreement is {_how_good(found, KOO_AND_LI)}: {found.figure} {found.quoted(digits)}."
    said += f" Two {noun}s' ratings of a case typically differ by {gap:,g}."
    if not (found.low > 0 and found.estimate < _ENOUGH):
        return [said], {"typical_difference": gap}
    likely, most = (math.ceil(_ENOUGH / (1 - _ENOUGH) * (1 - r) / r - 1e-9) for r in (found.estimate, found.low))
    doubt = f", or perhaps as many as {most:,}" if most > likely else ""
    takes = f"A reliability of {_ENOUGH} takes the mean of {counted(likely, noun)}{doubt}."
    return [said, takes], {"typical_difference": gap, "number_needed": likely, "at_most": most}


def _notes(rated: Rated, panel: Panel, stated: bool, nested: bool) -> Iterator[Note]:
    values, found = rated.values.floats(), Alignment(panel)
    yield from _constant_judges(rated, values)
    yield method("bands", "The words for the ICC are Koo and Li's, and change at .5, .75 and .9.")
    if not stated and np.ptp(values) < _MOST_CODES and (values == values.round()).all():
        text = 'The ratings are taken as quantities. If they are codes, add `scale "categories"` or `scale "grades"`.'
        yield assumption("as_numbers", text)
    if nested:
        text = f"Too few {rated.noun}s have two cases in common to tell their levels from the rest of the noise."
        yield warning("nested", text)
    counts = "That counts as disagreement; if it is a slip, mend it with `derive`."
    if names := listing(compress(rated.names, (found.factor < 0) | found.opposed), most=5):
        yield warning("backwards", f"The ratings of {names} run against the others'. {counts}")
    if names := listing(compress(rated.names, found.rescaled), most=5):
        yield warning("other_range", f"The ratings of {names} are on another range. {counts}")


def _columns_of(name: str, figures: Iterable[Estimate], level: float) -> dict[str, Array]:
    return interval_columns(name, np.transpose([(each.value, *each.limits(level)) for each in figures]))


def _tables(figures: dict[str, Estimate], meanings: dict[str, str], rated: Rated, family: Family) -> tuple[Table, View]:
    table = Table({"measure": list(figures), **_columns_of("estimate", figures.values(), family.level)})
    shown = table.with_columns({"meaning": [meanings[name] for name in figures]})
    return table.with_columns({"n": rated.cases}), as_claimed(View(shown, caption="Agreement"), family, "estimate")


def _how_good(claim: Claim, bands: Bands) -> str:
    """As much as the whole interval allows."""
    if not claim.low > 0:
        return "worse than chance" if claim.high < 0 else "not clearly better than chance"
    return listing(dict.fromkeys(bands[1][bisect_left(bands[0], end)] for end in (claim.low, claim.high)), "to")


def _constant_judges(rated: Rated, values: Array) -> Iterator[Note]:
    first = np.zeros(len(rated.names))
    first[rated.judge] = values
    varies = np.bincount(rated.judge, values != first[rated.judge]) > 0
    flat = ~varies & (np.bincount(rated.judge, rated.plan.counts[rated.case]) >= _FEWEST_TO_BE_CONSTANT)
    if np.ptp(values) and (names := listing(compress(rated.names, flat), most=5)):
        yield warning("constant_judge", f"Counted, though giving every case the same rating: {names}.")
