"""What was typed in earlier sessions. It may name patients' files and values, so only its owner can read it."""

import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from platformdirs import user_state_path
from prompt_toolkit.history import FileHistory


class PrivateHistory(FileHistory):
    """Where the file cannot be read or written, the history lasts as long as the session."""

    def __init__(self, path: Path | None = None) -> None:
        self.path = path or user_state_path("decidelang", appauthor=False) / "history"
        super().__init__(self.path)

    def load_history_strings(self) -> Iterable[str]:
        with suppress(OSError):
            return super().load_history_strings()
        return []

    def store_string(self, string: str) -> None:
        with suppress(OSError, UnicodeError):
            self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            os.close(os.open(self.path, os.O_WRONLY | os.O_CREAT, 0o600))
            self.path.chmod(0o600)
            super().store_string(string)
