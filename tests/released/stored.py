"""Reading what the releases left."""

import json
from pathlib import Path

from tests.support import ROOT

RELEASES = Path(__file__).parent


def text_of(path):
    return path.read_text(encoding="utf-8")


def as_written(path):
    written = json.loads(text_of(path.with_suffix(".json")))
    return [{name: float(cell) if cell == "Inf" else cell for name, cell in row.items()} for row in written]


def since_changed(example):
    """An example that is as it was runs with the current ones."""
    current = ROOT / "scripts" / example.name
    return not current.exists() or text_of(current) != text_of(example)
