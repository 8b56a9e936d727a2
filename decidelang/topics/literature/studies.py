"""Reads the loaded table as a review: a row a study, with its four counts."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from decidelang.accuracy.pooling.fitting import Reviews
from decidelang.core.errors import DecideError
from decidelang.core.notes import warning
from decidelang.core.vector import Array, cell_text, folded
from decidelang.core.words import counted, listing
from decidelang.data.dataset import Sheet
from decidelang.language.coding import labelled, numbers
from decidelang.session.invocation import Invocation

MAX_STUDIES = 500
MAX_COUNT = 100_000_000
COUNTS = {"tp": "true positives", "fp": "false positives", "fn": "false negatives", "tn": "true negatives"}
_NAMES_STUDY = re.compile(
    r"(study|trial|paper|article|publication|(first)?authors?(year)?|ref(erence)?|citation)(id|name|label|no|number)?"
    r"|studlab|id|names?|pmid|doi"
)
_NAMES_YEAR = re.compile(r"(pub(lication)?|study)?year")


class Studies(NamedTuple):
    """In the file's order. `right` and `total` are (studies, 2), as in `Reviews`."""

    names: list[str]
    right: Array
    total: Array

    @property
    def review(self) -> Reviews:
        """In an order that the file's does not change."""
        order = np.lexsort([*self.right.T, *self.total.T])
        return Reviews(self.right[None, order], self.total[None, order])


def studies_of(call: Invocation) -> Studies:
    data = call.state.dataset()
    sheet = data.fitting
    if stated := ("`weights`" if sheet.weights else "") or ("`sampling`" if sheet.sampling else ""):
        problem = f"`pool` weighs each study by its own counts, so it cannot use {stated}."
        raise DecideError(problem, "Load the table without it.")
    if data.validation:
        raise DecideError(
            "`pool` has no use for a validation file.", "Put all the studies in one table, and load that."
        )
    columns = [_column(call, sheet, word) for word in COUNTS]
    if len(set(columns)) < len(columns):
        raise DecideError(
            "One column is named for two of the counts.", "`tp`, `fp`, `fn` and `tn` each need their own."
        )
    tp, fp, fn, tn = (_counts(sheet, column) for column in columns)
    if len(tp) > MAX_STUDIES:
        problem = f"{len(tp):,} studies are past the limit of {MAX_STUDIES}."
        raise DecideError(problem, "`pool` takes a row a study. For a row a person, use `outcome` and `test`.")
    right, total = np.column_stack([tp, tn]), np.column_stack([tp + fn, tn + fp])
    gaps = np.isnan(total)
    right[gaps] = total[gaps] = 0
    for side, (who, cells) in enumerate((("with", "tp + fn"), ("without", "tn + fp"))):
        if not total[:, side].any():
            problem = f"No study has anyone {who} the condition."
            raise DecideError(problem, f"`{cells}` must be above 0 in at least one row.")
    used, naming = total.sum(1) > 0, _naming_columns(sheet)
    names = _names(sheet, naming)
    if naming and sheet.cluster != "":
        _refuse_repeats([name for name, kept in zip(names, used.tolist()) if kept], naming)
    said = {
        "Left out for having no counts": ~used,
        "Used for sens alone, for lack of counts": used & (total[:, 1] == 0),
        "Used for spec alone, for lack of counts": used & (total[:, 0] == 0),
    }
    for what, rows in said.items():
        if rows.any():
            call.note(warning("missing_counts", f"{what}: {listing(np.array(names)[rows], most=5)}."))
    return Studies(np.array(names)[used].tolist(), right[used], total[used])


def _column(call: Invocation, sheet: Sheet, word: str) -> str:
    if node := call.options.get(word):
        return call.column(node, sheet.table)
    spelt_out = (name for name in sheet.table.columns if _letters(name).rstrip("s") == _letters(COUNTS[word][:-1]))
    if found := sheet.table.find(word) or next(spelt_out, None):
        return found
    raise DecideError(
        f"`pool` needs a row a study, and {sheet.name} has no column `{word}`.",
        f"Name the column of {COUNTS[word]}, as in `pool {word} COLUMN`, or compute it with `derive`.",
    )


def _counts(sheet: Sheet, column: str) -> Array:
    counts = numbers(sheet.column(column), f"`{column}`")
    near = counts.round()
    fit = (np.abs(counts.clip(-1, 2 * MAX_COUNT) - near) < 1e-6) & (near >= 0) & (near <= MAX_COUNT)
    remedy = f"Give counts of people: whole numbers from 0 to {MAX_COUNT:,}, with nothing added to a zero."
    sheet.refuse(~fit & ~np.isnan(counts), column, remedy)
    return near


def _naming_columns(sheet: Sheet) -> list[str]:
    """The first column that names studies, with any year; or the column that `cluster` gave."""
    if sheet.cluster:
        return [sheet.cluster]
    letters = {name: _letters(name) for name in sheet.table.columns}
    named = [name for name in letters if _NAMES_STUDY.fullmatch(letters[name])]
    named.sort(key=lambda name: letters[name] in ("id", "ref", "reference", "name"))
    return named[:1] + [name for name in letters if named and _NAMES_YEAR.fullmatch(letters[name])][:1]


def _names(sheet: Sheet, naming: Sequence[str]) -> list[str]:
    rows = sheet.row_numbers if sheet.keep is None else sheet.row_numbers[sheet.keep]
    names = []
    for row, *cells in zip(rows.tolist(), *(labelled(sheet.column(column)).cells() for column in naming)):
        texts = [cell_text(cell) for cell in cells if cell is not None]
        if not cells or cells[0] is None:
            names.append(f"row {row}")
        else:
            word = [] if isinstance(cells[0], str) else [naming[0]]
            names.append(" ".join([*word, texts[0], *(text for text in texts[1:] if text not in texts[0])]))
    return names


def _refuse_repeats(names: Sequence[str], naming: Sequence[str]) -> None:
    keys = [folded(name) for name in names]
    if repeated := next((name for name, key in zip(names, keys) if keys.count(key) > 1), None):
        raise DecideError(
            f"{repeated} has {counted(keys.count(folded(repeated)), 'row')} (by `{naming[0]}`), and"
            " rows about the same people are not separate studies.",
            "Keep a row a study with `where`, or pool each test or cut-off with `by`. If the rows are about different"
            " people, say so with `load ... cluster none`.",
        )


def _letters(name: str) -> str:
    return re.sub(r"[\W_]", "", name.casefold())
