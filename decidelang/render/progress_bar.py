"""A progress bar for work that turns out to be slow. It is drawn only on a terminal, and leaves nothing behind."""

import time
from typing import IO, TYPE_CHECKING

from decidelang.core.words import visible

if TYPE_CHECKING:
    from rich.progress import Progress

_PATIENCE_SECONDS = 0.7


class ProgressBar:
    def __init__(self, stream: IO[str]) -> None:
        self._stream = stream
        self._started = time.monotonic()
        self._progress: Progress | None = None

    def __call__(self, doing: str, done: int, total: int) -> None:
        if self._progress is None and self._stream.isatty() and time.monotonic() - self._started > _PATIENCE_SECONDS:
            self._progress = self._opened()
        if self._progress is not None:
            self._progress.update(self._progress.task_ids[0], description=visible(doing), completed=done, total=total)

    def _opened(self) -> "Progress":
        from rich.console import Console
        from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn

        columns = TextColumn("{task.description}", markup=False), BarColumn(), TaskProgressColumn()
        progress = Progress(
            *columns, console=Console(file=self._stream), transient=True, redirect_stdout=False, redirect_stderr=False
        )
        progress.add_task("")
        progress.start()
        return progress

    def clear(self) -> None:
        if self._progress is not None:
            self._progress.stop()
        self._progress, self._started = None, time.monotonic()
