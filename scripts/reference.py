"""Writes docs/reference.md, and the table in docs/from-r.md, from the declarations that `help` reads."""

import re
from collections.abc import Iterable, Iterator
from itertools import groupby
from pathlib import Path

from decidelang import topics
from decidelang.advice.r_habits import habits
from decidelang.language.functions import FUNCTIONS
from decidelang.plugin.registry import Registry
from decidelang.session.statement import statement_of

PAGE = Path(__file__).parents[1] / "docs" / "reference.md"
FROM_R = PAGE.with_name("from-r.md")
OPENING = """# Reference

What `help` says of each statement, rule, method, model and function; at the prompt it adds an example, and explains
every column. A question also takes `by` and `where`. `python scripts/reference.py` writes this page."""


def paragraphs(text: str) -> list[str]:
    return [" ".join(part.split()) for part in text.split("\n\n")]


def table(header: tuple[str, str], rows: Iterable[tuple[str, str]]) -> str:
    cells = [header, ("---", "---"), *((f"`{name}`", " ".join(meaning.split())) for name, meaning in rows)]
    return "\n".join("| " + " | ".join(cell.replace("|", "\\|") for cell in row) + " |" for row in cells)


def sections() -> Iterator[str]:
    registry = Registry(topics, installed=False)
    for title, verbs in groupby(registry.verbs.values(), lambda verb: verb.topic):
        yield f"## {title}"
        for statement in map(statement_of, verbs):
            yield f"### `{statement.verb}`" + " (a question)" * statement.query
            yield f"```text\n{statement.syntax}\n```"
            yield from paragraphs(statement.doc)
            if statement.options:
                yield table(("option", "meaning"), statement.options.items())
    kinds = {"rule": registry.rules, "method": registry.methods, "model": registry.models, "function": FUNCTIONS}
    for kind, named in kinds.items():
        yield f"## {kind.title()}s"
        yield table((kind, "meaning"), ((each.syntax, each.doc) for each in named.values()))


def page() -> str:
    return "\n\n".join([OPENING, *sections()]) + "\n"


def from_r() -> str:
    """The page as it stands, with its table written from R's habits."""
    rows = ["| in R | in decidelang | what R has that this does not |", "|---|---|---|"]
    for each in (each for each in habits() if each.lacks is not None):
        calls = ", ".join(f"`{name}`" for name in each.calls.split()[:4])
        packages = f"{', '.join(each.packages.split())}: " if each.packages else ""
        rows.append(f"| {packages}{calls} | {each.here} | {each.lacks} |")
    table = re.compile(r"^\| in R \|.*\n(?:\|.*\n)+", re.MULTILINE)
    return table.sub(lambda _: "\n".join(rows) + "\n", FROM_R.read_text(encoding="utf-8"))


if __name__ == "__main__":
    FROM_R.write_text(from_r(), encoding="utf-8")
    PAGE.write_text(page(), encoding="utf-8")
