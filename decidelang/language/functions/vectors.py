"""Functions that build and rearrange vectors."""

from dataclasses import replace

import numpy as np

from decidelang.core.errors import DecideError
from decidelang.core.scales import Scale, ScaleName, place_by_rule
from decidelang.core.spelling import matching
from decidelang.core.vector import MISSING, POSITIVE, TOLERANCE, Array, Vector, firsts_and_places, folded
from decidelang.core.words import listing
from decidelang.language.coding import (
    comparable_text,
    labelled,
    occurring,
    says_nothing_new,
    without_no_results,
    yes_no,
)
from decidelang.language.function import function
from decidelang.language.grouping import ranks
from decidelang.language.operators import check_length, one_number, sequence
from decidelang.language.weights import end_to_end, of_cases, side_by_side, weighted


def whole_number(vector: Vector, what: str) -> int:
    number = one_number(vector, what)
    check_length(number)
    if number < 0 or number != int(number):
        raise DecideError(f"{what} must be a whole number, 0 or more, not {number:g}.", "Give a count.")
    return int(number)


@function("c", "vectors", "c(.1, .3)")
def combine(*values: Vector) -> Vector:
    """The values, end to end, as one vector."""
    check_length(sum(map(len, values)))
    return weighted(Vector.joined(list(values)), end_to_end(values))


@function("seq", "vectors", "seq(.5, .9, by = .1)")
def seq(
    from_: Vector, to: Vector | None = None, by: Vector | None = None, length_out: Vector | None = None
) -> Array | Vector:
    """Evenly spaced numbers from `from` to `to`: in steps of `by`, or `length.out` of them."""
    if to is None:
        if by is not None or length_out is not None:
            raise DecideError("`seq` needs both ends.", "Write it as `seq(.5, .9, by = .1)`.")
        return sequence(Vector.of(1), from_)
    if by is not None and length_out is not None:
        raise DecideError("`seq` takes `by` or `length.out`, not both.", "Remove one.")
    start, stop = one_number(from_, "`from`"), one_number(to, "`to`")
    if not np.isfinite(stop - start):
        raise DecideError("`seq` needs finite ends.", "Write it as `seq(.5, .9, by = .1)`.")
    if length_out is not None:
        return _tidied(np.linspace(start, stop, whole_number(length_out, "`length.out`")))
    if by is None:
        return sequence(from_, to)
    step = one_number(by, "`by`")
    if step == 0 or not np.isfinite(step) or (stop - start) / step < 0:
        problem = f"Steps of {step:g} never lead from {start:g} to {stop:g}."
        raise DecideError(problem, "Check the size and sign of `by`.")
    check_length((stop - start) / step + 1)
    return _tidied(start + step * np.arange(int((stop - start) / step + TOLERANCE) + 1))


def _tidied(values: Array) -> Array:
    """Without the rounding error that would make the seventh step of .1 print as .7000000000000001."""
    largest = np.abs(values[[0, -1]]).max() if len(values) else 0
    return values.round(14 - int(np.ceil(np.log10(largest))), out=values) if 1e-8 < largest < 1e8 else values


@function("rep", "vectors", "rep(c(1, 0), 3)")
def rep(x: Vector, times: Vector) -> Vector:
    """`x` repeated; with one count for each value, each value that many times."""
    if len(times) == len(x) > 1:
        for row in np.sort(firsts_and_places(times.values)[0]):
            whole_number(times.take(slice(row, row + 1)), "`times`")
        check_length(times.values.sum())
        x = weighted(x, end_to_end([side_by_side(Vector.of(np.zeros(len(x))), [x, times])]))
        return x.take(np.repeat(np.arange(len(x)), times.values.astype(int)))
    count = whole_number(times, "`times`")
    check_length(len(x) * count)
    return x.take(np.tile(np.arange(len(x)), count))


@function("which", "vectors", "which(c(.2, .8, .9) > .5)")
def which(x: Vector) -> Vector:
    """The positions at which `x` is TRUE."""
    positions = weighted(Vector.of(np.arange(1, len(x) + 1)), end_to_end([x]))
    return positions.take(yes_no(x, "x") == POSITIVE)


@function("unique", "vectors", "unique(c(2, 1, 2))")
def unique(x: Vector) -> Vector:
    """The distinct values, in the order they first appear. Each then counts once, whatever its rows weigh."""
    x = of_cases(x)
    return x.take(np.sort(firsts_and_places(x.values)[0]))


@function("fill_down", "columns", "fill_down(c(2011, NA, 2015))")
def fill_down(x: Vector) -> Vector:
    """Each blank or ditto mark replaced by the last value above it, as where a sheet names a study once."""
    return x.looked_up(np.maximum.accumulate(np.where(says_nothing_new(x), MISSING, np.arange(len(x)))))


@function("sort", "vectors", "sort(c(3, 1, 2))")
def sort(x: Vector) -> Vector:
    """The values in rising order, without the missing ones."""
    known = x.take(~x.missing)
    return known.take(np.argsort(ranks(known) if x.kind == "text" else known.values, kind="stable"))


def as_factor(x: Vector, reference: Vector | None = None) -> Vector:
    """`x` as categories, even if it holds number codes or grades. A formula sets the others against the `reference`,
    or else against the first code or, for plain text, the first in the alphabet."""
    x.refuse_doubt()
    spelt = categories(x)
    if reference is not None:
        wanted = reference.as_text()[0] if len(reference) == 1 else None
        if wanted is None:
            raise DecideError("`reference` takes one value.", 'Write it as `factor(smoking, reference = "Never")`.')
        wanted = x.labels.get(reference.values[0], wanted) if reference.kind == "number" else wanted
        match = matching(words := spelt.values())
        if (first := next((key for key, word in spelt.items() if match(word) == match(wanted)), None)) is not None:
            spelt = {first: spelt[first], **spelt}
        elif words:
            raise DecideError(f'"{wanted}" is not one of the categories.', f"They are {listing(words, most=12)}.")
    codes = comparable_text(_as_words(x)).among(spelt)
    return Vector("text", codes, tuple(spelt.values()), real=x.real, cased=x.cased, is_factor=True, label=x.label)


factor = function("factor", "columns", "factor(c(3, 1, 2), reference = 2)")(as_factor)


def categories(x: Vector) -> dict[str, str]:
    """Those that occur, each as it is matched and as it is most often spelt. Codes, grades and factors keep their
    order, and plain text takes the alphabet's."""
    words = _as_words(x)
    counts = np.bincount(words.values + 1, minlength=len(words.levels) + 1)[1:]
    keys = comparable_text(replace(words, values=np.arange(len(counts)))).as_text()
    spellings = sorted(zip((-counts).tolist(), words.levels, keys), reverse=True)
    commonest = {key: word for count, word, key in spellings if count and key is not None}
    has_order = x.kind != "text" or x.scale or x.is_factor
    order = keys if has_order else sorted(commonest, key=lambda key: (folded(key), key))
    return {key: commonest[key] for key in order if key in commonest}


def _as_words(x: Vector) -> Vector:
    return replace(x, scale=None) if x.kind == "text" else labelled(x) if x.labels else x.worded()


@function("grade", "columns", 'grade(c("1:20", "1:80"), lowest = "1:20")')
def grade(x: Vector, lowest: Vector | None = None) -> Array:
    """Grades as the numbers that a formula weighs: so many pluses or, for titres, doublings with the `lowest` as 1."""
    from decidelang.accuracy.formulas.encoding import grade_numbers

    name: ScaleName = "pluses" if lowest is None else "titres"
    start = None if lowest is None else place_by_rule(name, str(lowest.as_text()[0]) if len(lowest) == 1 else "")
    if lowest is not None and not (start and start.point):
        raise DecideError("`lowest` must be one titre.", 'Write it as `grade(titre, lowest = "1:20")`.')
    if not (x.scale and x.scale.graded):
        words = without_no_results(_as_words(x)).worded()
        places = {word: place for word in words.levels if (place := place_by_rule(name, word))}
        if strays := [word for word in words.levels if word not in places]:
            problem = f"These are not {name}: {listing(strays, most=4)}."
            raise DecideError(problem, "Give other grades an order with `ordered`.")
        x = words.on(Scale.of(name, places))
    return grade_numbers(x.ranked().values, x.scale, start.point if start else 0)


@function("ordered", "columns", 'ordered(c("mid", "high", "low"), c("low", "mid", "high")) >= "mid"')
def ordered(x: Vector, levels: Vector) -> Vector:
    """`x` as grades, which `levels` lists from lowest to highest. Grades can be compared, ranked and cut."""
    words = [word for word in levels.as_text() if word is not None]
    key = matching(words)
    spelling = {key(word): word for word in words}
    if len(spelling) < max(2, len(levels)):
        raise DecideError("`ordered` needs two or more grades, each listed once.", 'Write `c("low", "mid", "high")`.')
    text = labelled(x) if levels.kind == "text" else x
    text = text if text.kind == "text" else text.worded()
    graded = replace(text, levels=tuple(spelling.get(key(level), level) for level in text.levels))
    graded = graded.on(Scale.stated(words))
    if unlisted := occurring(without_no_results(text).take(graded.missing)):
        problem = f"{listing(unlisted, most=8)} {'is' if len(unlisted) == 1 else 'are'} not among the grades."
        raise DecideError(problem, "List every grade, and give `load` any that means no result after `missing`.")
    return graded
