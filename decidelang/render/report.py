"""A run as a document: findings, numbered tables and figures, methods with their sources, and the script."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import count
from typing import Any, NamedTuple

from decidelang.core.errors import DecideError
from decidelang.core.notes import Method, Note
from decidelang.core.result import Remark, Result, View
from decidelang.core.version import __version__
from decidelang.core.words import listing, quoted
from decidelang.render.answer import answer, listed
from decidelang.render.cells import estimates_in
from decidelang.render.document import Figure, Heading, Notes, Paragraph, Part, Verbatim
from decidelang.render.paper_tables import MOST_COLUMNS, PaperTable, joined_views, paper_table, paper_tables
from decidelang.render.pictures import picture_names, picture_of

_SETTINGS = {
    "seed": "random seed",
    "level": "confidence level",
    "folds": "folds",
    "repeats": "repeats",
    "resamples": "resamples",
    "split": "split of a judge's cases",
}
_LONGEST_TITLE = 150
_MOST_ROWS_ALONE = 1000
_UNDER_A_TABLE = ("warning", "assumption")


class ScriptText(NamedTuple):
    """A script's text, and its file's name if it has one."""

    name: str
    text: str


class Shown(NamedTuple):
    """Something that was shown, with the settings at the time and the title of its section."""

    item: Result | Remark
    settings: Mapping[str, Any]
    section: str = ""


class ReportedRun(NamedTuple):
    """`settings` are those at the end. `failure` is the error that cut it short."""

    scripts: Sequence[ScriptText]
    entries: Sequence[Shown]
    settings: Mapping[str, Any]
    files_read: Iterable[str]
    failure: str = ""


def report(run: ReportedRun) -> list[Part]:
    """The same run always gives the same document."""
    entries = [e for e in run.entries if isinstance(e.item, Remark) or not e.item.is_explanation]
    body = _Body([entry.item for entry in entries if isinstance(entry.item, Result)])
    for item, settings, section in entries:
        if isinstance(item, Result):
            body.add(item, settings["digits"], section or "Results")
    parts: list[Part] = [Heading(_title(run.scripts), 1), Paragraph(f"Made by decidelang {__version__}", "aside")]
    if run.failure:
        parts.append(Paragraph(f"The script stopped at an error. {run.failure}", lead="This report is incomplete."))
    parts += _section("Findings", [Notes(body.findings, aside=False)] if body.findings else [])
    parts += body.parts
    parts += _methods(body, [entry.item.text for entry in entries if isinstance(entry.item, Remark)])
    return parts + _appendix(run, body)


def one_table(result: Result, digits: int) -> list[Part]:
    """A result's main table, whole, with its footnotes."""
    view = next(iter(joined_views(result)), View(result.table))
    if len(view.table) > _MOST_ROWS_ALONE or len(estimates_in(view.table)) > MOST_COLUMNS:
        raise DecideError(
            f"This table is past the limit of {_MOST_ROWS_ALONE:,} rows and {MOST_COLUMNS} columns for a Word file.",
            "Write it as .xlsx or .csv, or pick some of it with `subset`.",
        )
    return table_parts(paper_table(view, result, digits, _MOST_ROWS_ALONE)) + footnotes(result)


def methods_of(results: Sequence[Result]) -> list[Method]:
    """Each paragraph that the results rest on, once."""
    return list(dict.fromkeys(each for result in results for each in (result.drawn or result).methods))


def table_parts(table: PaperTable, number: str = "") -> list[Part]:
    first, *rest = table.pieces
    more = [piece._replace(lead=f"{number or 'Table'}, continued.") for piece in rest]
    return [first._replace(title=table.caption, lead=number and f"{number}."), *more]


def footnotes(result: Result, hidden: Sequence[str] = ()) -> list[Part]:
    notes = [note for kind in _UNDER_A_TABLE for note in result.notes if note.kind == kind]
    return listed([*(Note("hidden", "warning", text) for text in hidden), *notes])


class _Body:
    """The results in their sections. `elsewhere` has each note that is kept for later, and what it speaks of."""

    def __init__(self, results: Sequence[Result]) -> None:
        self.results, self._section = results, ""
        self.parts: list[Part] = []
        self.findings: list[str] = []
        self.elsewhere: dict[Note, list[str]] = {}
        self._tables, self._figures = count(1), count(1)
        self._plotted = {_picture_key(result.drawn) for result in results if result.drawn}
        self._verdicts = sum(bool(result.verdict) for result in results)

    def add(self, result: Result, digits: int, section: str) -> None:
        if section != self._section:
            self.parts.append(Heading(section, 2))
            self._section = section
        if result.is_value:
            is_text = result.table.columns["value"].kind == "text"
            self.parts += ([] if is_text else [Paragraph(quoted(result.statement))]) + answer(result, digits)
        elif result.drawn:
            self._figure(result.drawn, self._notes(result.drawn, []))
        else:
            self._answer(result, digits)

    def _answer(self, result: Result, digits: int) -> None:
        tables = {f"Table {next(self._tables)}": table for table in paper_tables(result, digits)}
        if result.verdict:
            self.findings.append(_citing(" ".join(result.verdict), list(tables)[:1]))
            self.parts += [Paragraph(" ".join(result.verdict), "finding")] if self._verdicts > 1 else []
        self.parts += [part for name, table in tables.items() for part in table_parts(table, name)]
        self.parts += footnotes(result, [text for table in tables.values() for text in table.hidden])
        self.parts += [*map(Verbatim, result.blocks), *map(Paragraph, result.remarks)]
        self._notes(result, list(tables)[:1])
        if picture_names(result) and _picture_key(result) not in self._plotted:
            self._figure(result)

    def _notes(self, result: Result, places: list[str]) -> list[Part]:
        """Keeps the notes that go later, and gives those of a result that has no table here to stand under."""
        for note in result.notes:
            if note.kind not in _UNDER_A_TABLE:
                self.elsewhere.setdefault(note, []).extend(places)
        return [] if any(other.table is result.table for other in self.results) else footnotes(result)

    def _figure(self, result: Result, notes: Sequence[Part] = ()) -> None:
        try:
            picture = picture_of(result)
        except DecideError as error:
            self.parts.append(Paragraph(error.message, "aside"))
        else:
            self.parts += [Figure(picture, next(self._figures)), *notes]

    def kept(self, kind: str) -> list[Part]:
        notes = [n if n.code else n._replace(text=_citing(n.text, at)) for n, at in self.elsewhere.items()]
        return listed([note for note in notes if note.kind == kind], aside=False)


def _citing(sentence: str, tables: Sequence[str]) -> str:
    return f"{sentence.removesuffix('.')} ({listing(tables)})." if tables else sentence


def _picture_key(result: Result) -> tuple[int, str]:
    return id(result.table), result.drawing.name or picture_names(result)[0]


def _section(title: str, parts: Sequence[Part], level: int = 2) -> list[Part]:
    return [Heading(title, level), *parts] if parts else []


def _title(scripts: Sequence[ScriptText]) -> str:
    """The comment that opens the script, or else its name."""
    name, text = scripts[0] if scripts else ("", "")
    opening = text.lstrip().partition("\n")[0]
    is_title = opening.startswith("# ") and len(opening) <= _LONGEST_TITLE
    return (is_title and opening.strip("# \r").removesuffix(".")) or name or "decidelang report"


def _methods(body: _Body, remarks: Sequence[str]) -> list[Part]:
    methods = methods_of(body.results)
    numbers = {source: n for n, source in enumerate(dict.fromkeys(s for each in methods for s in each.sources), 1)}
    paragraphs: list[Part] = []
    for title, text, sources in methods:
        cited = ", ".join(map(str, sorted(numbers[source] for source in sources)))
        paragraphs.append(Paragraph(f"{text.removesuffix('.')} [{cited}]." if cited else text, lead=f"{title}."))
    particulars = _section("In this study", body.kept("method"), 3)
    particulars += _section("How to apply what was fitted", body.kept("recipe"), 3)
    data = _section("Data and files", [Notes(list(dict.fromkeys(remarks)), aside=False)] if remarks else [], 3)
    references = [Paragraph(source, lead=f"{number}.") for source, number in numbers.items()]
    return _section("Methods", [*paragraphs, *particulars, *data]) + _section("References", references)


def _appendix(run: ReportedRun, body: _Body) -> list[Part]:
    parts: list[Part] = []
    for name, text in run.scripts:
        parts += ([Heading(name, 3)] if name else []) + [Verbatim("\n".join(text.rstrip().splitlines()))]
    used = [entry.settings for entry in run.entries if isinstance(entry.item, Result)] or [run.settings]
    values = {label: ", then ".join(dict.fromkeys(str(s[name]) for s in used)) for name, label in _SETTINGS.items()}
    parts.append(Paragraph("; ".join(f"{label} {value}" for label, value in values.items()) + ".", lead="Settings:"))
    if names := sorted(set(run.files_read) - {"-"}):
        parts.append(Paragraph(f"{listing(names, most=100)}.", lead="Files read:"))
    return _section("Appendix: the script", parts + _section("What could be asked next", body.kept("hint"), 3))
