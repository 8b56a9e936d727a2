"""Rows of a table that only sum up other rows: totals, means and counts."""

import re
from collections.abc import Iterator, Sequence
from itertools import takewhile

import numpy as np

from decidelang.core.table import Table
from decidelang.core.vector import Array, Vector
from decidelang.files.numerals import numeral

MOST_SUBTOTALS = 5000
TOTALS = (
    r"(?:sub-?)?total[es]?|totaal|sums?|(?:zwischen)?summe|gesamt|somme|suma|means?|averages?|avg|mittelwert|moyenne"
    r"|media|promedio|gemiddelde|median[ae]?"
)
COUNTS = r"n|counts?|anzahl|aantal|effectif|number(?: of \w+)?|no\. of \w+|obs(?:ervations)?|valid"
SPREADS = (
    r"sd|se|sem|std?\.? ?dev\.?|std|standard (?:deviation|error)|var(?:iance)?|min(?:imum)?|max(?:imum)?|iqr|range|%"
    r"|(?:(?:lower|upper|1st|3rd) )?quartile"
)
_LABEL = re.compile(
    rf"(?:[^\n]* )?(?:(?P<total>{TOTALS})\b[^\n]*|(?:(?P<count>{COUNTS})|{SPREADS})(?: ?\([^\n]*\)| valid)? ?[:=]?)",
    re.IGNORECASE,
)
_NAMES_OF_THINGS = ("rule", "test", "marker", "column", "cue", "term", "model", "source", "measure")
_DIGIT = re.compile("[0-9]")

Labels = dict[int, re.Match[str]]


def summary_rows(table: Table) -> Array:
    """A row is one if its label says so and its figures bear that out, or if it says "Mean" among ids such as P17."""
    for at, (name, column) in enumerate(table.columns.items()):
        labels = _labels(name, column)
        rows = np.flatnonzero(np.isin(column.values, list(labels))).tolist() if labels else []
        if not 0 < len(rows) <= min(MOST_SUBTOTALS, len(table) // 3):
            continue
        said, is_summary = {row: labels[column.values[row]] for row in rows}, np.isin(np.arange(len(table)), rows)
        others = [other for label, other in table.columns.items() if label != name]
        figures = np.column_stack([np.zeros((len(table), 0)), *(_figures(other, is_summary) for other in others)])
        chosen = _borne_out(said, figures, is_summary)
        leads = all(other.take(is_summary).missing.all() or _counts_rows(other) for other in others[:at])
        if leads and _holds_ids(column, labels):
            chosen = _out_of_place(said, figures, chosen, among_numbers=bool(column.doubt))
        if chosen:
            return np.array(sorted(chosen))
    return np.zeros(0, dtype=int)


def _borne_out(said: Labels, figures: Array, is_summary: Array) -> set[int]:
    """The rows of each label that always holds figures of other rows, unless that could be a coincidence."""
    chosen, total = set[int](), 0
    for word in {label.string for label in said.values()}:
        rows = [row for row, label in said.items() if label.string == word]
        evidence = list(takewhile(lambda found: found >= 0, (_evidence(figures, is_summary, r, said[r]) for r in rows)))
        if len(evidence) == len(rows):
            chosen, total = chosen | set(rows), total + sum(evidence)
    return chosen if total > 1 else set()


def _out_of_place(said: Labels, figures: Array, chosen: set[int], among_numbers: bool) -> set[int]:
    """Among ids, a label is enough. A short one, such as N or Max, must stand beside another summary."""
    wordless = [row for row in said if not np.isinf(figures[row]).any()]
    chosen = chosen | {row for row in wordless if said[row]["total"] or len(said[row].string) > 3}
    if among_numbers:
        chosen |= {row for row, label in said.items() if label.string.lower().rstrip(":").endswith("total")}
    for row in wordless + wordless[::-1]:
        if row - 1 in chosen or row + 1 in chosen:
            chosen.add(row)
    return chosen


def names_a_result(column: str, label: str) -> bool:
    """Whether this is a row of one of decidelang's own tables, which load whole."""
    return (column, label) == ("judge", "average") or (column in _NAMES_OF_THINGS and label.islower())


def _labels(name: str, column: Vector) -> Labels:
    """The labels among a column's levels. Among other words, N or Max is a value like them if it recurs."""
    if column.kind != "text" or column.scale:
        return {}
    texts: Sequence[str] = column.levels
    if len(texts) > 1000:
        texts = re.findall(r"\n([^\n0-9]{1,24})(?=\n)", "\n".join(["", *texts, ""]))
    found = {text: _LABEL.fullmatch(text) for text in texts if len(text) < 60 and not names_a_result(name, text)}
    if not any(found.values()):
        return {}
    labels = {code: label for code, text in enumerate(column.levels) if (label := found.get(text))}
    if _holds_ids(column, labels):
        return labels
    return {code: label for code, label in labels.items() if label["total"] or (column.values == code).sum() == 1}


def _counts_rows(column: Vector) -> bool:
    """Whether these are the row numbers that R and pandas write."""
    return column.kind == "number" and column.values[0] in (0, 1) and bool((np.diff(column.values) == 1).all())


def _holds_ids(column: Vector, labels: Labels) -> bool:
    sample = [column.levels[code] for code in column.values[:1000].tolist() if code >= 0 and code not in labels]
    return len(set(sample)) > 2 and sum(bool(_DIGIT.search(cell)) for cell in sample) >= 0.9 * len(sample)


def _figures(column: Vector, is_summary: Array) -> Array:
    """A column as numbers. A word is infinite, and so is never a summary's figure."""
    if column.kind != "text":
        return np.full(len(column), np.nan) if _counts_rows(column) else column.floats()
    wanted = set(column.values[is_summary].tolist()) if len(column.levels) > 10_000 else range(len(column.levels))
    values = np.full(len(column.levels), np.inf)
    for code in wanted:
        if code >= 0 and (found := numeral(column.levels[code].split(" (")[0].removeprefix("n=").removeprefix("N="))):
            values[code] = found.value
    return column.by_level(values)


def _evidence(figures: Array, is_summary: Array, row: int, label: re.Match[str]) -> int:
    """How many of a row's figures are those of other rows beyond coincidence, or -1 if any is not."""
    given = ~np.isnan(figures[row])
    own = figures[row, given]
    if not len(own) or np.isinf(own).any() or not (label["total"] or label["count"]):
        return -1
    for block in _blocks(is_summary, row):
        cases = figures[block][~is_summary[block]][:, given]
        if len(cases) > 2 and _sums_up(cases, own, bool(label["count"])):
            unlike = (cases != own).all(0)
            if len(cases) < 10:
                return int(unlike.sum())
            widely_spread = np.ptp(np.nan_to_num(cases, posinf=0), axis=0) > 5
            return int(np.where(unlike, 2, widely_spread).sum())
    return -1


def _blocks(is_summary: Array, row: int) -> Iterator[slice]:
    """The rows that a summary may be of: those since the last summary, all above it, or the whole table."""
    last_case = np.flatnonzero(~is_summary[:row]).max(initial=0)
    yield slice(np.flatnonzero(is_summary[:last_case]).max(initial=-1) + 1, row)
    yield slice(row)
    yield slice(None)


def _sums_up(cases: Array, figures: Array, counts: bool) -> bool:
    known = ~np.isnan(cases)
    with np.errstate(all="ignore"):
        sums, medians = np.nansum(cases, 0), np.ma.median(np.ma.masked_invalid(cases), axis=0).filled(np.nan)
        means = sums / known.sum(0)
        statistics = [known.sum(0), np.full(len(figures), len(cases))] + ([sums] if counts else [sums, means, medians])
        last_digit = np.array([10.0 ** -len(f"{figure:.9f}".rstrip("0").partition(".")[2]) for figure in figures])
        slack = (last_digit / 2 + 1e-9) * np.where(figures % 1 == 0, len(cases) > 9, 1) + 1e-9
        return bool((np.abs(np.array(statistics) - figures) <= slack).any(0).all())


def unlabelled_summary(table: Table) -> str | None:
    """The word sum or mean, if the last row holds nothing but that figure of each column, beyond any coincidence."""
    filled = [vector for vector in table.columns.values() if not vector.take(slice(-1, None)).missing.any()]
    if len(table) < 6 or len(table.columns) < 2 or any(vector.kind != "number" for vector in filled):
        return None
    parts: list[tuple[Array, float]] = [(vector.values[:-1], float(vector.values[-1])) for vector in filled]
    with np.errstate(all="ignore"):
        if any(len(repr(last)) > 9 for _, last in parts) and all(
            np.isclose(last, np.nansum(above) / np.isfinite(above).sum(), rtol=1e-8, atol=0) for above, last in parts
        ):
            return "mean"
        outside = (not (above[:1000] >= last).any() and np.count_nonzero(above > 0) > 2 for above, last in parts)
        if any(outside) and all(np.isclose(last, np.nansum(above), rtol=1e-9, atol=0) for above, last in parts):
            return "sum"
    return None
