"""The formats for programs. Each keeps its stream for its own document, and leaves the rest to the messages."""

import json
from typing import IO

from decidelang.core.result import Remark, Result
from decidelang.core.words import visible
from decidelang.files.writing import csv_text, json_rows
from decidelang.render.document import Room, answer
from decidelang.render.markdown import markdown
from decidelang.render.text import TextOutput


class Markdown(TextOutput):
    def show(self, item: Result | Remark) -> None:
        self.stream.write(markdown(answer(item, Room(), every_note=True)))


class Csv(TextOutput):
    """Each table in full, with an empty line between tables."""

    _separator = ""

    def show(self, item: Result | Remark) -> None:
        if isinstance(item, Result) and item.table.columns:
            self.stream.write(self._separator + visible(csv_text(item.table)))
            self._separator = "\n"
        self.aside(item.sentences if isinstance(item, Result) else [item.text])


class Json(TextOutput):
    """One document. What a statement without a result remarks joins the notes of the next result."""

    def __init__(self, stream: IO[str], messages: IO[str]) -> None:
        super().__init__(stream, messages)
        self._entries: list[dict[str, object]] = []
        self._remarks: list[str] = []

    def show(self, item: Result | Remark) -> None:
        if isinstance(item, Remark):
            self._remarks.append(item.text)
            return
        extra = {name: json_rows(table) for name, table in item.extra.items()}
        notes, self._remarks = [*item.sentences, *self._remarks], []
        tables = {"table": json_rows(item.table), "extra": extra, "claims": json_rows(item.claims)}
        self._entries.append({"command": item.command, "line": item.line, **tables, "notes": notes})

    def finish(self) -> None:
        self.aside(self._remarks)
        print(json.dumps({"results": self._entries}, allow_nan=False), file=self.stream, flush=True)


FORMATS: dict[str, type[TextOutput]] = {"text": TextOutput, "json": Json, "csv": Csv, "markdown": Markdown}
