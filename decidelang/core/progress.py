"""Long computations report how far they are; whoever runs the session decides whether to show it."""

from collections.abc import Callable, Iterator, Sequence
from contextvars import ContextVar
from typing import TypeVar

Step = TypeVar("Step")
Listener = Callable[[str, int, int], None]

listener: ContextVar[Listener | None] = ContextVar("listener", default=None)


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
