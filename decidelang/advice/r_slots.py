"""Fills the slots of a habit's replies with the user's own names, from a line of R."""

import re
from contextlib import suppress

from decidelang.advice.r_code import call_of, names_in, split, strings_in
from decidelang.advice.r_habits import habit_of, habits
from decidelang.advice.r_line import NAME, RLine, Unfilled, provided
from decidelang.core.result import Result
from decidelang.core.vector import Vector, cell_text
from decidelang.core.words import as_code
from decidelang.language.coding import occurring, try_yes_no

_OF_ONE_COLUMN = ("factor", "log", "log2", "log10", "sqrt")


def _first(found: list[str]) -> str:
    provided(found)
    return found[0]


class Slots(RLine):
    """Each method fills the slot of its name, given any word after that name, or raises `Unfilled`. A slot that gives
    no text is only a condition."""

    either: dict[str, str]
    """Where the reply had to choose which value is positive: its choice, and the other."""

    def reply(self) -> str:
        habit = habit_of(self.call.name)
        for form in habit.replies if habit else ["{changed_column}", "{part_of_table}"]:
            with suppress(Unfilled):
                self.either = {}
                filled = re.sub(r"\{(\w+)(.*?)\}", lambda slot: getattr(self, slot[1])(*slot[2].split()), form)
                return "\n".join(filter(None, filled.splitlines())).strip()
        return ""

    def _argument(self, place: int, *names: str) -> str:
        by_name = [self.call.named[name] for name in names if name in self.call.named]
        return _first(by_name + self.call.arguments[place:])

    # What is kept.

    def named(self) -> str:
        return f" as {self.assigned}" if self.keep() and self.assigned not in self.rows() else ""

    def target(self) -> str:
        return provided(self.keep(), self.assigned)

    def result(self) -> str:
        name = self.first()
        return provided(name not in self.tables and isinstance(self.known.variables.get(name), Result), name)

    def test(self) -> str:
        return provided(self.first() in self.known.tests and not self.call.arguments[1:], self.first())

    def model(self) -> str:
        return provided(self.first() in self.known.models, self.first())

    def markers(self) -> str:
        kept = [self.known.variables.get(name) for name in self.call.arguments]
        curves = [each for each in kept if isinstance(each, Result) and each.command == "roc"]
        return provided(curves[1:]) + " ".join(as_code(name) for each in curves for name in each.table["test"])

    # Plain arguments.

    def first(self) -> str:
        return self._argument(0)

    def file(self) -> str:
        given = [self.call.named.get(name, "") for name in ("file", "path")] + self.call.arguments
        path = _first([name for text in given for name in strings_in(text)][-1:] or [*filter(None, given)])
        if path in self.known.variables:
            return path
        provided("." in path and "(" not in path)
        return '"{}"'.format(path.rpartition("/")[2] if "://" in path else path.replace("\\\\", "/"))

    def option(self, word: str) -> str:
        """An argument that is an option here too. Anything but a plain value goes in brackets."""
        value = self.call.named.get(word, "")
        return value and (f" {word} {value}" if re.fullmatch(rf"{NAME}|([\"']).*\1", value) else f" {word} ({value})")

    def package(self) -> str:
        name = self.first().strip("\"'")
        return provided(any(name in each.packages.split() for each in habits()), name)

    def loop(self) -> str:
        heading = _first(re.findall(rf"^for\s*\(({NAME} in (?:[^()]|\([^()]*\))*)\)", self.text))
        return provided(not strings_in(heading), heading)

    def has(self, argument: str) -> str:
        return provided(argument in (text.strip("\"'") for text in (*self.call.arguments, *self.call.named.values())))

    def binomial(self) -> str:
        has_other_link = re.search(r"probit|cloglog|link *= *.?(log|identity)\b", self.text)
        return provided("binomial" in self.text and not has_other_link)

    def gaussian(self) -> str:
        has_family = self.call.arguments[2:] or re.search("family|binomial|poisson", self.text)
        return provided("gaussian" in self.text or not has_family)

    def unweighted(self) -> str:
        return provided({"squared", "equal"}.isdisjoint(strings_in(self.text)) and "weights" not in self.call.named)

    def new_data(self) -> str:
        return self._argument(1, "newdata") if self.call.arguments[1:] or "newdata" in self.call.named else "data"

    def where(self) -> str:
        condition = self.here(self.call.named.get("subset", ""))
        return f" where ({condition})" if condition else ""

    def counts(self) -> str:
        """From four numbers, laid out as in epiR: a row for each result, and the condition in the first column."""
        kept, inner = self.known.variables.get(self._argument(0, "dat")), call_of(self._argument(0, "dat"))
        four = inner.arguments if inner and inner.name == "c" else []
        four = [*map(cell_text, kept.cells())] if isinstance(kept, Vector) else four
        provided(len(four) == 4 and self.call.name in ("epi.tests", "matrix") and all(map(str.isdigit, four)))
        by_row = self.call.name != "matrix" or self.call.named.get("byrow") in ("TRUE", "T")
        return "tp {} fp {} fn {} tn {}".format(*(four if by_row else [four[n] for n in (0, 2, 1, 3)]))

    # Columns.

    def first_column(self) -> str:
        return self.column(self.first())

    def crossed(self) -> str:
        counts, *names = split(self.first(), "~", "+")
        return provided(names and not counts) + ", ".join(map(self.column, names))

    def columns(self) -> str:
        """Those that are named, or else all."""
        named = self.columns_in(self.text if self.pipe else self.text.partition("(")[2])
        provided(named or self.first() == self.table())
        return " ".join(named or map(as_code, self.rows().columns))

    def described(self) -> str:
        grouping = [self.call.named[name] for name in ("by", "strata", "group") if name in self.call.named]
        if self.call.name in ("boxplot", "aggregate", "table1") and "~" in self.first():
            grouping = split(self._sides()[1], "|")[1:] if self.call.name == "table1" else [self._sides()[1]]
        grouping += self.call.arguments[1:2] if self.call.name in ("tapply", "describeBy") else []
        groups = self.columns_in(*grouping)
        named = [name for name in self.columns_in(self.text) if name not in groups]
        return " ".join([*named, "by", *groups] if groups else named)

    def aes(self, axis: str) -> str:
        aes = call_of(_first(re.findall(r"aes\([^()]*\)", self.text)))
        given = [aes.named[axis]] if aes and axis in aes.named else aes.arguments["xy".index(axis) :] if aes else []
        column = self.column(_first(given))
        return provided(self.rows().columns[column.strip("`")].kind == "number", column)

    # Outcomes and predictors, from `y ~ a + b` or from two arguments.

    def _sides(self) -> list[str]:
        first = self._argument(0, "formula", "response")
        if len(sides := split(first, "~")) == 2:
            return sides
        second_marker = self.call.arguments[2:3] if self.call.name == "roc.test" else []
        return [first, " + ".join([self._argument(1, "predictor"), *second_marker])]

    def response(self) -> str:
        return self.column(self._sides()[0])

    def predictors(self) -> str:
        left, right = self._sides()
        if right == ".":
            return " ".join(as_code(name) for name in self.rows().columns if name not in names_in(left))
        return " ".join(self._term(self.here(term)) for term in split(right, "+"))

    def _term(self, text: str) -> str:
        if (call := call_of(text)) and call.name in _OF_ONE_COLUMN and len(call.arguments) == 1 and not call.named:
            return f"{call.name}({self.column(call.arguments[0])})"
        return self.column(text)

    def _as_yes_no(self, column: str) -> str:
        """Of two values that are not plainly yes and no, the user is asked which is meant."""
        vector = self.rows().columns[column.strip("`")]
        if try_yes_no(vector) is not None:
            return column
        provided(len(values := occurring(vector)) == 2)
        one, other = (f"{column} == {value}" for value in sorted(values))
        self.either[one] = other
        return one

    def _outcome(self, text: str) -> str:
        """One that is already declared of this column stands."""
        if len(sides := split(text := self.here(text), "==", "!=", "<", ">", "<=", ">=")) == 2:
            return provided(self.column(sides[0]), f"outcome {text}")
        column, declared = self.column(text), self.known.data and self.known.data.outcome
        if declared and column.strip("`") in names_in(declared.text):
            return "" if self.is_loaded() else f"outcome {declared.text}"
        return f"outcome {self._as_yes_no(column)}"

    def outcome(self, place: str = "first") -> str:
        return self.load() + self._outcome(self._argument(1) if place == "second" else self._sides()[0])

    def criterion(self) -> str:
        """An outcome would take its place as the aim, and is forgotten by loading."""
        load = self.load() or ("load data\n" if self.known.data and self.known.data.outcome else "")
        return f"{load}criterion {self.response()}"

    def test_then_outcome(self) -> str:
        if (inner := call_of(self._argument(0, "data", "dat"))) and inner.name == "table":
            pair = inner.arguments
        else:
            pair = [self._argument(0, "data"), self._argument(1 - ("data" in self.call.named), "reference")]
        provided(len(pair) == 2)
        test, truth = map(self.column, pair)
        load, said = "" if self.is_loaded() else f"load {self.table()}\n", self.call.named.get("positive")
        provided(said is None or said.strip("\"'") != "0")
        if said and not said.strip("\"'").isdigit():
            rule, outcome = f"{test} == {said}", f"outcome {truth} == {said}"
        else:
            rule, outcome = self._as_yes_no(test), self._outcome(truth)
        return f"{load}{outcome}\ntest {test}{'' if rule == test else f' = {rule}'}\n{self.keep()}evaluate {test}"
