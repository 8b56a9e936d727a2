import pytest

from decidelang.core.errors import DecideError
from decidelang.files.options import ReadOptions
from decidelang.files.reading import read_table


@pytest.fixture
def read(tmp_path):
    """Save text or bytes as a file and read it."""

    def read(content, name="study.csv", **options):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(tmp_path / name, ReadOptions(**options))

    return read


@pytest.fixture
def refusal(read):
    """What the user is told about a file that cannot be read."""

    def refusal(content, name="study.csv", **options):
        with pytest.raises(DecideError) as caught:
            read(content, name, **options)
        assert caught.value.remedy
        return str(caught.value)

    return refusal


@pytest.fixture
def cells():
    """A table as lists of values by column."""
    return lambda table: {name: vector.cells() for name, vector in table.columns.items()}
