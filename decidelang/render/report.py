"""A run as a paper: results that cite their tables and figures, methods with their sources, and the script."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from decidelang.core.errors import DecideError, Source
from decidelang.core.labels import Naming
from decidelang.core.notes import Method, Note, hint
from decidelang.core.result import Result, View
from decidelang.core.version import __version__
from decidelang.core.words import listing, quoted
from decidelang.render import document
from decidelang.render.cells import estimates_in
from decidelang.render.document import Figure, Heading, Paragraph, Part, Room, Verbatim, section
from decidelang.render.findings import Findings
from decidelang.render.journal import UNDER_A_TABLE, Journal
from decidelang.render.paper_tables import arranged, joined_views, paper_table
from decidelang.render.pictures import picture_names, picture_of
from decidelang.render.pictures.shapes import reworded

_SETTINGS = ("seed", "level", "folds", "repeats", "resamples", "split")
_IN_FULL = {"seed": "random seed", "level": "confidence level", "split": "split of a judge's cases"}
_LONGEST_TITLE = 150
_MOST_ROWS, _MOST_COLUMNS = 1000, 60
_LISTINGS = ("show", "help", "rules", "models", "plugins", "example")
_LAST_METHODS = ("Intervals", "Many comparisons", "In this study")


class Shown(NamedTuple):
    """A result, with the settings at the time and the title of its section."""

    result: Result
    settings: Mapping[str, Any]
    section: str = "Results"


def report(
    entries: Sequence[Shown],
    naming: Naming,
    scripts: Sequence[Source] = (),
    remarks: Sequence[str] = (),
    files_read: Iterable[Path] = (),
    failure: str = "",
) -> list[Part]:
    """The same run always gives the same document. `naming` is that at its end. A `failure` cut it short."""
    entries = [entry for entry in entries if not entry.result.is_explanation]
    body = _Body([entry.result for entry in entries])
    for entry, later in zip(entries, [*(result.naming for result in body.results[1:]), naming]):
        body.add(_as_labelled_next(entry.result, later), entry.section)
    parts: list[Part] = [Heading(_title(scripts), 1)]
    if failure:
        parts.append(Paragraph(f"The script stopped at an error. {failure}", lead="This report is incomplete."))
    notes = dict.fromkeys([*(hint("remark", text) for text in remarks), *body.advice])
    for_the_author = section("Notes for its author", body.listings + document.listed([*notes]), 3)
    appendix = section("Appendix: the script", [*_record(scripts, entries, files_read), *for_the_author])
    return parts + body.parts + _methods(body.methods) + appendix


def _as_labelled_next(result: Result, later: Naming) -> Result:
    """A model can be labelled only after the statement that makes it."""
    if result.command not in ("formula", "combine", "design") or "rule" not in result.table:
        return result
    labels = {name: later.labels[name] for name in result.table["rule"][-1:] if name in later.labels}
    return replace(result, naming=result.naming._replace(labels={**labels, **result.naming.labels}))


def one_table(result: Result) -> list[Part]:
    """A result's main table, whole, with its footnotes."""
    view, journal = next(iter(joined_views(result)), View(result.table)), Journal(result)
    if len(view.table) > _MOST_ROWS or len(estimates_in(view.table)) > _MOST_COLUMNS:
        raise DecideError(
            f"This table is past the limit of {_MOST_ROWS:,} rows and {_MOST_COLUMNS} columns for a Word file.",
            "Write it as .xlsx or .csv, or pick some of it with `subset`.",
        )
    return arranged(paper_table(view, journal, Room())) + _small_print(journal.footnotes())


def _small_print(texts: Sequence[str]) -> list[Part]:
    return [Paragraph(" ".join(texts), "aside")] if texts else []


class _Body:
    """The results in their sections, with what they leave for the methods and for the script's author."""

    def __init__(self, results: Sequence[Result]) -> None:
        self.results, self._section = results, ""
        self.parts: list[Part] = []
        self.methods: list[Method] = []
        self.listings: list[Part] = []
        self.advice: list[Note] = []
        self._tables = self._figures = 0
        self._plotted = {_picture_key(result.drawn) for result in results if result.drawn}

    def add(self, result: Result, title: str) -> None:
        if title != self._section:
            self.parts.append(Heading(title, 2))
            self._section = title
        journal = Journal(result.drawn or result)
        if result.is_value:
            self._value(result)
        elif result.drawn:
            self._figure(journal)
            if not any(other.table is result.drawn.table for other in self.results):
                self.parts += _small_print(journal.footnotes())
                self._keep(journal, [*result.drawn.table.columns])
        elif result.command in _LISTINGS:
            self.listings += document.answer(result)
        else:
            self._answer(journal)

    def _lead_in(self) -> str:
        """Takes back the script's own words before a table or a value, if they end in a colon."""
        last = self.parts[-1]
        if isinstance(last, Paragraph) and last.role == "plain" and last.text.endswith(":"):
            del self.parts[-1]
            return last.text
        return ""

    def _value(self, result: Result) -> None:
        text = document.values_text(result)
        if result.table.columns["value"].kind == "text":
            self.parts.append(Paragraph(text))
        elif lead := self._lead_in():
            self.parts.append(Paragraph(f"{lead} {text}"))
        else:
            self.listings.append(Paragraph(f"{quoted(result.statement)}: {text}"))

    def _answer(self, journal: Journal) -> None:
        result, findings = journal.result, Findings(journal)
        notes, caption = findings.footnotes, "" if result.verdict else self._lead_in().removesuffix(":")
        place, first, drawn = len(self.parts), self._tables + 1, self._figures
        for table in findings.tables.values():
            self._tables += 1
            self.parts += arranged(table._replace(title=caption or table.title), f"Table {self._tables}")
            self.parts += _small_print([f"{table.hidden} are not shown.", *notes] if table.hidden else notes)
            notes, caption = [], ""
        self.parts += _small_print(notes)
        self._keep(journal, findings.figures)
        if picture_names(result) and _picture_key(result) not in self._plotted:
            self._figure(journal)
        if text := findings.paragraph(first, self._figures if self._figures > drawn else 0):
            self.parts.insert(place, Paragraph(text))

    def _keep(self, journal: Journal, figures: Sequence[str]) -> None:
        result = journal.result
        used = [one for one in result.methods if not one.about or any(name.startswith(one.about) for name in figures)]
        self.methods += [each._replace(text=journal.terms(each.text)) for each in used]
        plain = [note for note in result.notes if note.kind == "method" and "`" not in note.text and not note.code]
        self.methods += [Method("In this study", journal.prose(note.text)) for note in plain]
        self.listings += map(Verbatim, result.blocks)
        self.advice += [hint("remark", text) for text in result.remarks]
        self.advice += [hint("verdict", text) for text in result.verdict if "`" in text]
        self.advice += [n for n in result.notes if n not in plain and (n.kind not in UNDER_A_TABLE or "`" in n.text)]

    def _figure(self, journal: Journal) -> None:
        try:
            picture = picture_of(result := journal.result)
        except DecideError as error:
            self.advice.append(hint("no_picture", error.message))
            return
        caption = [text for text in picture.caption if text not in result.verdict]
        picture = reworded(picture._replace(caption=caption), journal.phrase, journal.prose)
        self._figures += 1
        self.parts.append(Figure(picture._replace(title=result.drawing.title or picture.title), self._figures))


def _picture_key(result: Result) -> tuple[int, str]:
    return id(result.table), result.drawing.name or picture_names(result)[0]


def _name(script: Source) -> str:
    """Only a file has one."""
    return "" if script.name.startswith("<") else Path(script.name).name


def _title(scripts: Sequence[Source]) -> str:
    """The comment that opens the script, or else its name."""
    first = scripts[0] if scripts else Source("")
    opening = first.text.lstrip().partition("\n")[0]
    is_title = opening.startswith("# ") and len(opening) <= _LONGEST_TITLE
    return (is_title and opening.strip("# \r").removesuffix(".")) or _name(first) or "decidelang report"


def _methods(used: Sequence[Method]) -> list[Part]:
    """A paragraph for each title. Each source is cited where it was used, and numbered in that order."""
    methods, numbers, parts = list(dict.fromkeys(used)), dict[str, int](), list[Part]()
    for title in sorted(dict.fromkeys(each.title for each in methods), key=lambda title: title in _LAST_METHODS):
        said = []
        for each in (each for each in methods if each.title == title and each.text):
            cited = sorted(numbers.setdefault(source, len(numbers) + 1) for source in each.sources)
            said.append(f"{each.text.removesuffix('.')} [{', '.join(map(str, cited))}]." if cited else each.text)
        parts.append(Paragraph(" ".join(said), lead=f"{title}."))
    parts += [Paragraph(f"The analyses were made with decidelang {__version__}.", lead="Software.")]
    references = [Paragraph(source, "aside", f"{number}.") for source, number in numbers.items()]
    return section("Methods", parts) + section("References", references)


def _record(scripts: Sequence[Source], entries: Sequence[Shown], files_read: Iterable[Path]) -> Iterator[Part]:
    """What it takes to repeat the run."""
    for script in scripts:
        if _name(script):
            yield Heading(_name(script), 3)
        yield Verbatim("\n".join(script.text.rstrip().splitlines()))
    if entries:
        values = {name: dict.fromkeys(str(entry.settings[name]) for entry in entries) for name in _SETTINGS}
        said = (f"{_IN_FULL.get(name, name)} {', then '.join(values[name])}" for name in _SETTINGS)
        yield Paragraph(f"{'; '.join(said)}.", lead="Settings:")
    if names := sorted({path.name for path in files_read} - {"-"}):
        yield Paragraph(f"{listing(names, most=100)}.", lead="Files read:")
