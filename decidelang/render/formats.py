"""Where a run's results go, in each output format."""

from typing import IO

from decidelang.core.result import Remark, Result
from decidelang.core.words import visible
from decidelang.render.document import Room, answer
from decidelang.render.markdown import markdown
from decidelang.render.text import TextOutput


class Format(TextOutput):
    """Text, for people. The other formats keep standard output for their own document."""

    def __init__(self, stream: IO[str], messages: IO[str]) -> None:
        super().__init__(stream)
        self.messages = messages

    def finish(self) -> None:
        self.stream.flush()

    def aside(self, sentences: list[str]) -> None:
        self.messages.writelines(f"{visible(sentence)}\n" for sentence in sentences)


class Markdown(Format):
    def show(self, item: Result | Remark, digits: int) -> None:
        self.stream.write(markdown(answer(item, digits, Room(), every_note=True)))


class Csv(Format):
    """Each table in full, with an empty line between tables; the words go to standard error."""

    _separator = ""

    def show(self, item: Result | Remark, digits: int) -> None:
        from decidelang.files.writing import csv_text

        if isinstance(item, Result) and item.table.columns:
            self.stream.write(self._separator + visible(csv_text(item.table)))
            self._separator = "\n"
        self.aside(item.sentences if isinstance(item, Result) else [item.text])


class Json(Format):
    """One document. What a statement without a result remarks joins the notes of the next result."""

    def __init__(self, stream: IO[str], messages: IO[str]) -> None:
        super().__init__(stream, messages)
        self._entries: list[dict[str, object]] = []
        self._remarks: list[str] = []

    def show(self, item: Result | Remark, digits: int) -> None:
        from decidelang.files.writing import json_rows

        if isinstance(item, Remark):
            self._remarks.append(item.text)
            return
        extra = {name: json_rows(table) for name, table in item.extra.items()}
        notes, self._remarks = [*item.sentences, *self._remarks], []
        tables = {"table": json_rows(item.table), "extra": extra, "claims": json_rows(item.claims)}
        self._entries.append({"command": item.command, "line": item.line, **tables, "notes": notes})

    def finish(self) -> None:
        import json

        self.aside(self._remarks)
        self.stream.write(json.dumps({"results": self._entries}, allow_nan=False) + "\n")
        super().finish()


FORMATS: dict[str, type[Format]] = {"text": Format, "json": Json, "csv": Csv, "markdown": Markdown}
