"""Writing a simulation's table into the manual."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path

PAGE = Path(__file__).parents[2] / "docs" / "methods.md"


def publish(header: Sequence[str], rows: Iterable[Sequence[str]], full_size: bool) -> None:
    """Print a table; after a run at full size, also put it in place of the manual's table with this header."""
    head, *body = (f"| {' | '.join(row)} |\n" for row in (header, *rows))
    table = head + "|---" * len(header) + "|\n" + "".join(body)
    print(table, flush=True)
    if full_size:
        before, after = re.split(f"{re.escape(head)}(?:\\|.*\n)*", PAGE.read_text(encoding="utf-8"))
        PAGE.write_text(before + table + after, encoding="utf-8")
