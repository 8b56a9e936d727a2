"""Writes docs/reference.md from the declarations that `help` reads."""

from collections.abc import Iterable, Iterator
from itertools import groupby
from pathlib import Path

from decidelang import topics
from decidelang.language.functions import FUNCTIONS
from decidelang.plugin.registry import Registry
from decidelang.session.statement import statement_of

PAGE = Path(__file__).parents[1] / "docs" / "reference.md"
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


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
