"""Rows of a table that only sum up other rows: totals, means and counts."""

import re
from collections.abc import Iterator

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
SPREADS = r"sd|se|sem|std?\.? ?dev\.?|std|standard (?:deviation|error)|variance|min(?:imum)?|max(?:imum)?|iqr|range|%"
_LABEL = re.compile(
    rf"(?:[^\n]* )?(?:(?P<total>{TOTALS})\b[^\n]*|(?:(?P<count>{COUNTS})|{SPREADS})(?: ?\([^\n]*\)| valid)? ?[:=]?)",
    re.IGNORECASE,
)
_NAMES_OF_THINGS = ("rule", "test", "marker", "column", "cue", "term", "model", "source", "measure")
_DIGIT = re.compile("[0-9]")


def summary_rows(table: Table) -> Array:
    """A row is one if its label says so and its figures bear that out, or if it says "Mean" among ids such as P17."""
    found = np.zeros(0, dtype=int)
    for at, (name, column) in enumerate(table.columns.items()):
        labels = _labels(column) if column.kind == "text" and not column.scale else {}
        labels = {code: label for code, label in labels.items() if not names_a_result(name, label.string)}
        if not labels:
            continue
        holds_ids = _holds_ids(column.take(~np.isin(column.values, list(labels))))
        # Among other words, N or Max is a value like them if it recurs.
        labels = {c: one for c, one in labels.items() if holds_ids or one["total"] or (column.values == c).sum() == 1}
        rows = np.flatnonzero(np.isin(column.values, list(labels)))
        if not 0 < len(rows) <= min(MOST_SUBTOTALS, len(table) // 3):
            continue
        others = [other for label, other in table.columns.items() if label != name]
        is_summary = np.isin(np.arange(len(table)), rows)
        leads = all(other.take(rows).missing.all() or _counts_rows(other) for other in others[:at])
        figures = np.column_stack([np.zeros((len(table), 0)), *(_figures(other, is_summary) for other in others)])
        said = {row: labels[column.values[row]] for row in rows.tolist()}
        evidence = {row: _evidence(figures, is_summary, row, label) for row, label in said.items()}
        chosen = set()
        for code in labels:
            alike = [row for row in said if column.values[row] == code]
            if all(evidence[row] >= 0 for row in alike) and sum(max(e, 0) for e in evidence.values()) > 1:
                chosen.update(alike)
        if leads and holds_ids:
            plain = {row for row in said if not np.isinf(figures[row]).any()}
            sure = {row for row in plain if said[row]["total"] or len(said[row].string) > 3}
            chosen |= sure | {
                row for row in said if column.doubt and said[row].string.lower().rstrip(":").endswith("total")
            }
            for row in (*sorted(plain), *sorted(plain, reverse=True)):
                if row - 1 in chosen or row + 1 in chosen:
                    chosen.add(row)
        if chosen:
            return np.array(sorted(chosen))
    return found


def names_a_result(column: str, label: str) -> bool:
    """Whether this is a row of one of decidelang's own tables, which load whole."""
    return (column, label) == ("judge", "average") or (column in _NAMES_OF_THINGS and label.islower())


def _labels(column: Vector) -> dict[int, re.Match[str]]:
    """Among very many values, only those of a few words and no digits are looked at."""
    many = len(column.levels) > 1000
    texts = re.findall(r"\n([^\n0-9]{1,24})(?=\n)", "\n".join(["", *column.levels, ""])) if many else column.levels
    labels = {text: label for text in texts if len(text) < 60 and (label := _LABEL.fullmatch(text))}
    return {code: labels[text] for code, text in enumerate(column.levels) if text in labels} if labels else {}


def _counts_rows(column: Vector) -> bool:
    """Whether these are the row numbers that R and pandas write."""
    return column.kind == "number" and column.values[0] in (0, 1) and bool((np.diff(column.values) == 1).all())


def _holds_ids(column: Vector) -> bool:
    sample = [cell for cell in column.take(slice(1000)).as_text() if cell]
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
            weight = 2 if len(cases) > 9 else 1
            rounded = label["total"] and len(cases) > 9 and (np.ptp(np.nan_to_num(cases, posinf=0), axis=0) > 5)
            return int((unlike * weight + (~unlike & rounded if label["total"] else 0)).sum())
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
