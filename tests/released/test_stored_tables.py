"""Every table that a release wrote opens as the JSON that it wrote beside it."""

import pytest

from tests.released.stored import RELEASES, as_written
from tests.support import run

STORED = sorted(RELEASES.glob("*/stored/*"))
TABLES = [path for path in STORED if path.suffix != ".json" and path.with_suffix(".json").exists()]


@pytest.mark.parametrize("path", TABLES, ids=lambda path: f"{path.parts[-3]}-{path.name}")
def test_a_written_table_opens_whole(path):
    opened = run(f'load "{path.name}"; data', folder=path.parent).table.rows()
    for row, written in zip(opened, as_written(path), strict=True):
        in_words = {name: str(cell).upper() for name, cell in written.items() if isinstance(cell, bool)}
        assert row == pytest.approx(written | in_words)
