"""A line of R: its main call, the table that it is about, and what it does to that table."""

import re
from collections.abc import Collection, Mapping
from typing import NamedTuple

from decidelang.advice.r_code import RCall, call_of, names_in, on_columns, split, strings_in
from decidelang.advice.r_habits import habit_of
from decidelang.core.result import Result
from decidelang.core.table import Table
from decidelang.core.words import as_code
from decidelang.data.dataset import Dataset
from decidelang.language.sweeps import Value

NAME = r"(?:[\w.]+|`[^`]+`)"
_WRAPPER = re.compile(r"print|summary|exp|round|plot|cbind|as\.table|suppress(?:PackageStartup)?Messages")
_VERBS_OF_ROWS = ("mutate", "filter", "select", "drop_na", "na.omit", "count", "summarise")
_NO_CALL = RCall("", [], {})


class Known(NamedTuple):
    """What a session has. `table` is that of its `data`, or an empty one."""

    variables: Mapping[str, Value]
    tests: Collection[str]
    models: Collection[str]
    data: Dataset | None
    table: Table


class Unfilled(Exception):
    """The line does not say what a reply needs."""


def provided(holds: object, text: str = "") -> str:
    if not holds:
        raise Unfilled
    return text


def _unwrapped(call: RCall) -> RCall:
    """The call inside `print(...)` and the like."""
    inner = filter(None, map(call_of, [*call.arguments, *call.named.values()]))
    known = next((each for each in inner if habit_of(each.name) or _WRAPPER.fullmatch(each.name)), None)
    return _unwrapped(known) if known and _WRAPPER.fullmatch(call.name) else call


class RLine:
    """`assigned <- text`, where the text may be a `source` and then the steps of a `pipe`."""

    def __init__(self, known: Known, assigned: str, text: str) -> None:
        self.known, self.assigned, self.text = known, assigned, text
        results = {name: each for name, each in known.variables.items() if isinstance(each, Result)}
        self.tables = {name: each.table for name, each in results.items() if each.command in ("", "load", "print")}
        self.tables.setdefault("data", known.table)
        self.source, *steps = split(text, "%>%", "|>")
        self.pipe = [call_of(step if "(" in step else f"{step}()") or _NO_CALL for step in steps]
        call = call_of(self.source) or call_of(split(self.source, "+")[0])
        if re.match(r"for\s*\(", text):
            call = RCall("for", [], {})
        elif steps and not call:
            last = self.pipe[-1]
            is_question = not steps[1:] and habit_of(last.name) and last.name not in _VERBS_OF_ROWS
            call = last._replace(arguments=[self.source, *last.arguments]) if is_question else RCall("mutate", [], {})
        elif call and call.name in _VERBS_OF_ROWS and call.arguments:
            self.source, self.pipe = call.arguments[0], [call._replace(arguments=call.arguments[1:]), *self.pipe]
        self.call = _unwrapped(call or _NO_CALL)
        self.drops_steps = bool(steps and call_of(self.source) and self.call.name not in _VERBS_OF_ROWS)

    def here(self, text: str) -> str:
        return on_columns(text, self.tables)

    def table(self) -> str:
        named = [name for name in names_in(re.sub(r"\bdata\s*=(?!=)", "", self.text)) if name in self.tables]
        return provided(self.known.data or named, as_code(named[0]) if named else "data")

    def rows(self) -> Table:
        return self.tables[self.table().strip("`")]

    def is_loaded(self) -> bool:
        loaded = self.known.table.columns
        return all(name in loaded and each.values is loaded[name].values for name, each in self.rows().columns.items())

    def load(self) -> str:
        provided(self.call.named.get("data", "data").strip("`") in self.tables)
        return "" if self.is_loaded() else f"load {self.table()}\n"

    def column(self, text: str) -> str:
        name = re.sub(r"^factor\((.*)\)$", r"\1", self.here(text)).strip("`\"'")
        return provided(name in self.rows(), as_code(name))

    def columns_in(self, *texts: str, in_quotes: bool = True) -> list[str]:
        names = (name for text in texts for name in (*names_in(text), *(strings_in(text) if in_quotes else ())))
        return [as_code(name) for name in dict.fromkeys(names) if name in self.rows()]

    def keep(self) -> str:
        return f"{self.assigned} <- " if re.fullmatch(NAME, self.assigned) else ""

    def keep_table(self) -> str:
        return "" if self.assigned == "data" else self.keep()

    def changed_column(self) -> str:
        """`d$x <- ...` or `d$x[...] <- ...`."""
        found = self._of_a_table(rf"\$({NAME})(?:\[(.*)\])?", self.assigned)
        self.text, value = f"{found[1]} {self.text}", self.here(self.text)
        if where := self.here(found[3] or ""):
            others = set(self.columns_in(where, in_quotes=False)) - {as_code(found[2].strip("`"))}
            value = f"ifelse({f'!is.na({where}) & ({where})' if others else where}, {value}, {found[2]})"
        return self._derived([f"{self.load()}derive {found[2]} = {value}"])

    def part_of_table(self) -> str:
        """`d[rows, columns]`."""
        found = self._of_a_table(r"\[(.*)\]", self.text)
        provided(len(parts := split(found[2], ",")) == 2)
        rows, columns = parts
        provided(not rows or re.search(r"[=<>]|%in%|is\.na", rows))
        provided(not columns or strings_in(columns))
        select = f"select = c({', '.join(map(self.column, strings_in(columns)))})" if columns else ""
        return self._kept_rows(f"subset({', '.join(filter(None, [found[1], self.here(rows), select]))})", [])

    def _of_a_table(self, pattern: str, text: str) -> re.Match[str]:
        """Text that is a table's name and then this pattern."""
        if not (found := re.fullmatch(f"({NAME}){pattern}", text)) or found[1].strip("`") not in self.tables:
            raise Unfilled
        return found

    def steps(self) -> str:
        """A pipe of dplyr's verbs."""
        provided(self.source.strip("`") in self.tables)
        lines, rows, by = self.load().splitlines(), "data", ""
        for step in self.pipe:
            columns = self.columns_in(*step.arguments, *step.named.values(), in_quotes=False)
            provided(not by or step.name in ("summarise", "summarize"))
            match step.name:
                case "mutate" if not step.arguments:
                    lines += [f"load {rows}"] if rows != "data" else []
                    lines += [f"derive {as_code(name)} = {self.here(text)}" for name, text in step.named.items()]
                    rows = "data"
                case "filter":
                    tests = [f"({text})" if step.arguments[1:] else text for text in map(self.here, step.arguments)]
                    rows = f"subset({rows}, {' & '.join(tests)})"
                case "drop_na" | "na.omit":
                    known = (f"!is.na({name})" for name in columns or map(as_code, self.rows().columns))
                    rows = f"subset({rows}, {' & '.join(known)})"
                case "select" if not step.named and all(re.fullmatch(NAME, text) for text in step.arguments):
                    rows = f"subset({rows}, select = c({', '.join(step.arguments)}))"
                case "head" | "tail" | "nrow" | "summary":
                    rows = f"{step.name}({', '.join([rows, *step.arguments])})"
                case "group_by":
                    by = f" by {' '.join(columns)}"
                case "summarise" | "summarize" | "count" if step is self.pipe[-1]:
                    where = re.fullmatch(r"subset\(data, ((?!select =).*)\)", rows)
                    provided(where or rows == "data")
                    counted = f"table({', '.join(f'{rows}${name}' for name in columns or by.split()[1:])})"
                    described = f"describe {' '.join(columns)}{by}{f' where ({where[1]})' if where else ''}"
                    question = counted if step.name == "count" or not columns else described
                    return "\n".join([*lines, self.keep() + question])
                case _:
                    raise Unfilled
        return self._derived(lines) if rows == "data" else self._kept_rows(rows, lines)

    def _derived(self, lines: list[str]) -> str:
        """A variable does not follow the loaded table, so it is given that again."""
        table = (self.assigned.partition("$")[0] or "data").strip("`")
        is_variable = table != "data" or "data" in self.known.variables
        return "\n".join([*lines, f"{as_code(table)} <- data"] if is_variable else lines)

    def _kept_rows(self, rows: str, lines: list[str]) -> str:
        replaces = self.assigned.strip("`") in self.tables and self.assigned == self.table()
        return "\n".join([*lines, f"{self.keep_table()}load {rows}" if replaces else f"{self.keep()}{rows}"])
