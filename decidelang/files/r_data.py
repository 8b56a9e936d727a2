"""A data frame or matrix in an .rds or .rda file. The file is parsed, and nothing in it is run."""

import math
import os
import re
import warnings
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import UTC, timedelta, timezone, tzinfo
from functools import cached_property
from itertools import pairwise
from typing import Any
from zoneinfo import ZoneInfo

import numpy as np
from rdata.conversion import SimpleConverter
from rdata.parser import RObject, RObjectType, parse_data

from decidelang.core.errors import DecideError, unknown
from decidelang.core.labels import Label
from decidelang.core.scales import EPOCH, Scale, days
from decidelang.core.vector import MISSING, Array, Vector
from decidelang.core.words import listing
from decidelang.core.yes_no import NOT_UNDERSTOOD, meanings
from decidelang.files.cells import Cells, plain_cell, tidy
from decidelang.files.column import Origin
from decidelang.files.columns import typed
from decidelang.files.labelled import with_labels
from decidelang.files.options import Loaded, ReadOptions

_DAYS_IN_28_YEARS = 10_227
_ATOMIC = (RObjectType.LGL, RObjectType.INT, RObjectType.REAL, RObjectType.STR)


@dataclass(frozen=True)
class _Thing:
    """An R object. Only what is asked for is converted, so a model or function beside the table does no harm."""

    parsed: RObject
    converter: SimpleConverter

    @cached_property
    def attributes(self) -> dict[str, "_Thing"]:
        return dict(self.pairs(self.parsed.attributes))

    def pairs(self, link: RObject | None) -> Iterator[tuple[str, "_Thing"]]:
        while link is not None and link.info.type == RObjectType.LIST and link.tag is not None:
            yield str(self.converter.convert(link.tag)), replace(self, parsed=link.value[0])
            link = link.value[1]

    def listed(self, attribute: str) -> list[Any]:
        return found.cells if (found := self.attributes.get(attribute)) else []

    @property
    def parts(self) -> list["_Thing"]:
        return [replace(self, parsed=part) for part in self.parsed.value] if self.is_a(RObjectType.VEC) else []

    @cached_property
    def cells(self) -> list[Any]:
        if self.is_a(RObjectType.STR):
            return [self.converter.convert(text) for text in self.parsed.value]
        return self.parsed.value.tolist() if self.is_a(*_ATOMIC) else []

    def is_a(self, *types: RObjectType) -> bool:
        return self.parsed.info.type in types

    @property
    def is_table(self) -> bool:
        is_matrix = self.is_a(*_ATOMIC) and len(self.listed("dim")) == 2 and not self.listed("class")
        return is_matrix or "data.frame" in self.listed("class")


def read_r(data: bytes, name: str, options: ReadOptions) -> Loaded:
    try:
        with warnings.catch_warnings(action="ignore"):
            parsed = parse_data(data)
            encoding = options.encoding or parsed.extra.encoding or "utf-8"
            whole = _Thing(parsed.object, SimpleConverter(default_encoding=encoding))
            chosen, table = _chosen(whole, name, options.sheet)
            loaded = _table(table, name, options)
    except (DecideError, MemoryError):
        raise
    except Exception as error:
        remedy = 'In R, save the table by itself: `saveRDS(as.data.frame(d), "study.rds")`, or use `write.csv`.'
        if re.match(r"(2[45]\d is not a valid|Type) RObjectType", str(error)):
            raise DecideError(
                f"{name} holds a fitted model, function or the like that cannot be read.", remedy
            ) from None
        raise DecideError(f"{name} is damaged, was not saved by R, or holds what cannot be read.", remedy) from None
    return loaded._replace(notes=([f"The table read is `{chosen}`."] if chosen else []) + loaded.notes)


def _chosen(whole: _Thing, name: str, sheet: str | int | None) -> tuple[str, _Thing]:
    """A table's name is given where the file holds other things too."""
    named = dict(whole.pairs(whole.parsed)) or dict(zip(whole.listed("names"), whole.parts))
    things = {"": whole} if whole.is_table else named
    tables = {label: thing for label, thing in things.items() if thing.is_table}
    if not tables:
        raise DecideError(f"{name} holds no data frame.", 'In R, save one: `saveRDS(as.data.frame(d), "study.rds")`.')
    labels = list(tables)
    if sheet is None and len(tables) > 1:
        problem = f"{name} holds {len(tables)} tables: {listing(labels)}."
        raise DecideError(problem, f'Say which to read by adding `sheet "{labels[0]}"`, for example, to `load`.')
    label = labels[0] if sheet is None else dict(enumerate(labels, 1)).get(sheet, str(sheet))  # type: ignore[arg-type]
    if label not in tables:
        raise unknown("table", label, filter(None, labels), otherwise="Leave out `sheet`." if len(tables) == 1 else "")
    return label if len(things) > 1 and sheet is None else "", tables[label]


def _table(table: _Thing, name: str, options: ReadOptions) -> Loaded:
    found = list(_columns("", table))
    height = max((len(cells) for _, _, cells in found), default=0)
    origin, columns, labels = Origin.counted(name, height, options), dict[str, Cells | Vector](), {}
    for column, thing, cells in found:
        if column in columns:
            raise DecideError(f"{name} has two columns called `{column}`.", "Give each a name of its own.")
        if len(cells) < height:
            origin.remark("the values are lists or the like, so the column is left out.", column)
            continue
        columns[column] = _column(column, thing, cells, origin)
        if text := thing.listed("label"):
            unit = [] if "difftime" in thing.listed("class") else thing.listed("units")
            labels[column] = Label(tidy(str(text[0] or "")), tidy(str(unit[0] or "")) if unit else "")
    loaded = typed(origin, columns, labels)
    ordered = {column: thing for column, thing, _ in found if column in columns and "ordered" in thing.listed("class")}
    grades = {column: _in_order(loaded.table.columns[column], thing) for column, thing in ordered.items()}
    return loaded._replace(table=loaded.table.with_columns(grades))


def _columns(name: str, thing: _Thing) -> Iterator[tuple[str, _Thing, list[Any]]]:
    """Each plain column's name, object and cells. A column can itself be a table, as `scale(x)` makes."""
    if not thing.is_table:
        yield name, thing, thing.cells
        return
    margins = found.parts if (found := thing.attributes.get("dimnames")) else []
    row_names = margins[0] if margins else thing.attributes.get("row.names")
    if not name and row_names and row_names.is_a(RObjectType.STR) and not all(map(str.isdigit, row_names.cells)):
        yield "row_name", row_names, row_names.cells
    labels = margins[1].cells if margins else thing.listed("names")
    height, width = thing.listed("dim") or (0, len(thing.parts))
    for at in range(width):
        own = tidy(labels[at] or "") if labels else ""
        label = name if name and width == 1 else ".".join(filter(None, (name, own or f"V{at + 1}")))
        if thing.is_a(RObjectType.VEC):
            yield from _columns(label, replace(thing, parsed=thing.parsed.value[at]))
        else:
            yield label, thing, thing.cells[at * height : (at + 1) * height]


def _column(name: str, thing: _Thing, cells: list[Any], origin: Origin) -> Cells | Vector:
    classes = thing.listed("class")
    if thing.is_a(RObjectType.LGL):
        return Vector("logical", np.array([MISSING if cell is None else cell for cell in cells], dtype=np.int8))
    if "factor" in classes:
        return Cells.of(["", *map(plain_cell, thing.listed("levels"))]).take(np.array([cell or 0 for cell in cells]))
    if "integer64" in classes:
        whole = thing.parsed.value.astype(np.float64).view(np.int64).tolist()
        return Cells.of("" if value == -(2**63) else plain_cell(value) for value in whole)
    if "Date" in classes:
        return Vector.dates(np.array(cells, dtype=float))
    if "POSIXct" in classes:
        return Vector.dates(_on_the_clock(cells, [*thing.listed("tzone"), ""][0]))
    if "difftime" in classes:
        origin.remark(f"times are read as {thing.listed('units')[0].replace('secs', 'seconds')}.", name)
    labels = dict(zip(found.cells, found.listed("names"))) if (found := thing.attributes.get("labels")) else {}
    ranges = [(code, code) for code in thing.listed("na_values")] + list(pairwise(thing.listed("na_range")))
    return with_labels(origin, name, cells, {code: label for code, label in labels.items() if code == code}, ranges)


def _on_the_clock(seconds: list[Any], zone: str) -> Array:
    """Days since 1970, by the clock where they were recorded. With no zone stored, R shows this computer's."""
    clock, start = _zone(zone) if zone else None, EPOCH.replace(tzinfo=UTC)

    def shown(one: float) -> float:
        # Windows knows its own clock only since 1970, and the calendar repeats every 28 years.
        cycles = 0 if clock or os.name != "nt" else max(0, math.ceil(-one / 86_400 / _DAYS_IN_28_YEARS))
        later = cycles * _DAYS_IN_28_YEARS
        return days((start + timedelta(later, one)).astimezone(clock)) - later

    known = {one: shown(one) for one in set(seconds) if one is not None and math.isfinite(one)}
    return np.array([*map(known.get, seconds)], dtype=float)


def _zone(name: str) -> tzinfo:
    """As in POSIX, GMT+2 is two hours behind."""
    if offset := re.fullmatch(r"[A-Za-z]{3,5}([+-]?)(\d{1,2})(?::(\d\d))?", name):
        return timezone(timedelta(hours=int(offset[2]), minutes=int(offset[3] or 0)) * (1 if offset[1] == "-" else -1))
    try:
        return ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        remedy = 'In R, give the times a known one, as in `attr(d$when, "tzone") <- "UTC"`.'
        raise DecideError(f'The file has times in the zone "{name}", which is not known.', remedy) from None


def _in_order(vector: Vector, factor: _Thing) -> Vector:
    """An ordered factor's words as grades, unless they were read as numbers, as yes and no, or as grades already."""
    levels = [tidy(level or "") for level in factor.listed("levels")]
    said = dict(zip(levels, meanings(levels)))
    if vector.kind != "text" or vector.scale or NOT_UNDERSTOOD not in said.values():
        return vector
    return vector.on(Scale.stated([level for level in levels if said[level] != MISSING]))
