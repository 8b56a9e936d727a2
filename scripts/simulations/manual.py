"""Writing a simulation's table into the manual."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path

DOCS = Path(__file__).parents[2] / "docs"


def publish(header: Sequence[str], rows: Iterable[Sequence[str]], full_size: bool, page: str = "methods") -> None:
    """Print a table; after a run at full size, also put it in place of the manual's table with this header."""
    head, *body = (f"| {' | '.join(row)} |\n" for row in (header, *rows))
    table = head + "|---" * len(header) + "|\n" + "".join(body)
    print(table, flush=True)
    if full_size:
        path = DOCS / f"{page}.md"
        before, after = re.split(f"{re.escape(head)}(?:\\|.*\n)*", path.read_text(encoding="utf-8"))
        path.write_text(before + table + after, encoding="utf-8")
