"""Long work, in parts that suit memory and with its progress shown."""

from collections.abc import Callable, Iterator, Sequence
from contextvars import ContextVar
from typing import TypeVar

Step = TypeVar("Step")
Listener = Callable[[str, int, int], None]

listener: ContextVar[Listener | None] = ContextVar("listener", default=None)
_CELLS_A_CHUNK = 1 << 22


def tracked(steps: Sequence[Step], doing: str) -> Iterator[Step]:
    """Iterate over `steps`, telling the listener how many are done. Loops inside a tracked loop stay silent."""
    tell = listener.get()
    if tell is None or len(steps) < 2:
        yield from steps
        return
    listener.set(None)
    try:
        for done, step in enumerate(steps):
            tell(doing, done, len(steps))
            yield step
    finally:
        listener.set(tell)


def chunks(points: int, cells_a_point: int) -> list[slice]:
    """Slices of a batch that are each small enough to hold in memory."""
    size = max(1, _CELLS_A_CHUNK // max(1, cells_a_point))
    return [slice(start, min(start + size, points)) for start in range(0, points, size)]
