"""Functions that build and rearrange vectors."""

from dataclasses import replace

import numpy as np

from decidelang.core.errors import DecideError
from decidelang.core.scales import Scale
from decidelang.core.spelling import matching
from decidelang.core.vector import POSITIVE, TOLERANCE, Array, Vector
from decidelang.core.words import listing
from decidelang.language.coding import labelled, occurring, without_no_results, yes_no
from decidelang.language.function import function
from decidelang.language.operators import check_length, one_number, sequence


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
    return Vector.joined(list(values))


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
        raise DecideError(
            f"Steps of {step:g} never lead from {start:g} to {stop:g}.", "Check the size and sign of `by`."
        )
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
        counts = [whole_number(times.take(slice(place, place + 1)), "`times`") for place in range(len(times))]
        check_length(sum(counts))
        return x.take(np.repeat(np.arange(len(x)), counts))
    count = whole_number(times, "`times`")
    check_length(len(x) * count)
    return x.take(np.tile(np.arange(len(x)), count))


@function("which", "vectors", "which(c(.2, .8, .9) > .5)")
def which(x: Vector) -> Array:
    """The positions at which `x` is TRUE."""
    return np.flatnonzero(yes_no(x, "x") == POSITIVE) + 1


@function("unique", "vectors", "unique(c(2, 1, 2))")
def unique(x: Vector) -> Vector:
    """The distinct values, in the order they first appear."""
    return x.take(np.sort(np.unique(x.values, return_index=True)[1]))


@function("sort", "vectors", "sort(c(3, 1, 2))")
def sort(x: Vector) -> Vector:
    """The values in rising order, without the missing ones."""
    known = x.take(~x.missing)
    return known.take(np.argsort(known.values if x.scale else known.array(), kind="stable"))


@function("ordered", "vectors", 'ordered(c("mid", "high", "low"), c("low", "mid", "high")) >= "mid"')
def ordered(x: Vector, levels: Vector) -> Vector:
    """`x` as grades, which `levels` lists from lowest to highest. Grades can be compared, ranked and cut."""
    words = [word for word in levels.as_text() if word is not None]
    key = matching(words)
    spelling = {key(word): word for word in words}
    if len(spelling) < max(2, len(levels)):
        raise DecideError("`ordered` needs two or more grades, each listed once.", 'Write `c("low", "mid", "high")`.')
    text = labelled(x) if levels.kind == "text" else x
    if text.kind != "text":
        distinct, positions = np.unique(text.values, return_inverse=True)
        text = Vector.of(replace(text, values=distinct).as_text()).take(positions)
    if text.missing.all():
        return Vector("text", np.full(len(x), -1)).on(Scale.stated(words))
    graded = replace(text, levels=tuple(spelling.get(key(level), level) for level in text.levels))
    graded = graded.on(Scale.stated(words))
    if unlisted := occurring(without_no_results(text).take(graded.missing)):
        raise DecideError(
            f"{listing(unlisted, most=8)} {'is' if len(unlisted) == 1 else 'are'} not among the grades.",
            "List every grade, and give `load` any that means no result after `missing`.",
        )
    return graded
