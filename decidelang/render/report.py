"""A run as a paper: results that cite their tables and figures, methods with their sources, and the script."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple, cast

from decidelang.core.errors import DecideError
from decidelang.core.labels import Naming
from decidelang.core.notes import Method, Note
from decidelang.core.result import Remark, Result, View
from decidelang.core.version import __version__
from decidelang.core.words import listing, quoted
from decidelang.render import document
from decidelang.render.cells import estimates_in
from decidelang.render.document import Figure, Heading, Notes, Paragraph, Part, Room, Verbatim, section
from decidelang.render.findings import Findings
from decidelang.render.journal import UNDER_A_TABLE, Journal
from decidelang.render.paper_tables import joined_views, paper_table
from decidelang.render.pictures import picture_names, picture_of
from decidelang.render.wording import within

_SETTINGS = ("seed", "level", "folds", "repeats", "resamples", "split")
_IN_FULL = {"seed": "random seed", "level": "confidence level", "split": "split of a judge's cases"}
_LONGEST_TITLE = 150
_MOST_ROWS, _MOST_COLUMNS = 1000, 60
_LISTINGS = ("show", "help", "rules", "models", "plugins", "example")
_LAST_METHODS = ("Intervals", "Many comparisons", "In this study")


class Shown(NamedTuple):
    """Something that was shown, with the settings at the time and the title of its section."""

    item: Result | Remark
    settings: Mapping[str, Any]
    section: str = ""


class ReportedRun(NamedTuple):
    """`scripts` are names and texts. `settings` and `naming` are those at the end. `failure` cut the run short."""

    scripts: Sequence[tuple[str, str]]
    entries: Sequence[Shown]
    settings: Mapping[str, Any]
    files_read: Iterable[str]
    failure: str = ""
    naming: Naming = Naming()


def report(run: ReportedRun) -> list[Part]:
    """The same run always gives the same document."""
    shown = [
        (r, settings, title) for r, settings, title in run.entries if isinstance(r, Result) and not r.is_explanation
    ]
    body = _Body([result for result, *_ in shown])
    for (result, settings, title), later in zip(shown, [*(each.naming for each in body.results[1:]), run.naming]):
        body.add(_as_labelled_next(result, later), settings["digits"], title or "Results")
    parts: list[Part] = [Heading(_title(run.scripts), 1)]
    if run.failure:
        parts.append(Paragraph(f"The script stopped at an error. {run.failure}", lead="This report is incomplete."))
    return parts + body.parts + _methods(body) + _appendix(run, body)


def _as_labelled_next(result: Result, later: Naming) -> Result:
    """A model can be labelled only after the statement that makes it."""
    makes_one = result.command in ("formula", "combine", "design") and "rule" in result.table
    labels = (
        {name: later.labels[name] for name in result.table["rule"][-1:] if name in later.labels} if makes_one else {}
    )
    return replace(result, naming=result.naming._replace(labels={**labels, **result.naming.labels}))


def one_table(result: Result, digits: int) -> list[Part]:
    """A result's main table, whole, with its footnotes."""
    view, journal = next(iter(joined_views(result)), View(result.table)), Journal(result)
    if len(view.table) > _MOST_ROWS or len(estimates_in(view.table)) > _MOST_COLUMNS:
        raise DecideError(
            f"This table is past the limit of {_MOST_ROWS:,} rows and {_MOST_COLUMNS} columns for a Word file.",
            "Write it as .xlsx or .csv, or pick some of it with `subset`.",
        )
    return paper_table(view, journal, digits, Room()).parts() + _small_print(journal.footnotes())


def _small_print(texts: Sequence[str]) -> list[Part]:
    return [Paragraph(" ".join(texts), "aside")] if texts else []


class _Body:
    """The results in their sections, with what they leave for the methods and for the script's author."""

    def __init__(self, results: Sequence[Result]) -> None:
        self.results, self._section = results, ""
        self.parts: list[Part] = []
        self.methods: list[Method] = []
        self.for_the_author: list[Part] = []
        self._tables = self._figures = 0
        self._plotted = {_picture_key(result.drawn) for result in results if result.drawn}

    def add(self, result: Result, digits: int, title: str) -> None:
        if title != self._section:
            self.parts.append(Heading(title, 2))
            self._section = title
        journal = Journal(result.drawn or result)
        if result.is_value:
            self._value(result, digits)
        elif result.drawn:
            self._figure(journal)
            if not any(other.table is result.drawn.table for other in self.results):
                self.parts += _small_print(journal.footnotes())
                self._keep(journal, [*result.drawn.table.columns])
        elif result.command in _LISTINGS:
            self.for_the_author += document.answer(result, digits)
        else:
            self._answer(journal, digits)

    def _lead_in(self) -> str:
        """Takes back the script's own words before a table or a value, if they end in a colon."""
        last = self.parts[-1]
        if isinstance(last, Paragraph) and last.role == "plain" and last.text.endswith(":"):
            return cast(Paragraph, self.parts.pop()).text
        return ""

    def _value(self, result: Result, digits: int) -> None:
        text = document.values_text(result.table.columns["value"], digits)
        if result.table.columns["value"].kind == "text":
            self.parts.append(Paragraph(text))
        elif lead := self._lead_in():
            self.parts.append(Paragraph(f"{lead} {text}"))
        else:
            self.for_the_author.append(Paragraph(f"{quoted(result.statement)}: {text}"))

    def _answer(self, journal: Journal, digits: int) -> None:
        result, findings = journal.result, Findings(journal, digits)
        notes, caption = findings.footnotes, "" if result.verdict else self._lead_in().removesuffix(":")
        place, first, drawn = len(self.parts), self._tables + 1, self._figures
        for table in findings.tables.values():
            self._tables += 1
            self.parts += table._replace(caption=caption or table.caption).parts(f"Table {self._tables}")
            self.parts += _small_print([*table.hidden, *notes])
            notes, caption = [], ""
        self.parts += _small_print(notes)
        self._keep(journal, [name for table in findings.tables.values() for name in table.figures])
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
        with_code = [Note("verdict", "hint", text) for text in result.verdict if "`" in text]
        with_code += [n for n in result.notes if n not in plain and (n.kind not in UNDER_A_TABLE or "`" in n.text)]
        self.for_the_author += [*map(Verbatim, result.blocks), *map(Paragraph, result.remarks)]
        self.for_the_author += [part for note in with_code for part in document.listed([note])]

    def _figure(self, journal: Journal) -> None:
        try:
            picture = picture_of(result := journal.result)
        except DecideError as error:
            self.for_the_author.append(Notes([error.message]))
            return
        caption = [text for text in picture.caption if text not in result.verdict]
        picture = within(picture._replace(caption=caption), journal.phrase, journal.prose)
        self._figures += 1
        self.parts.append(Figure(picture._replace(title=result.drawing.title or picture.title), self._figures))


def _picture_key(result: Result) -> tuple[int, str]:
    return id(result.table), result.drawing.name or picture_names(result)[0]


def _title(scripts: Sequence[tuple[str, str]]) -> str:
    """The comment that opens the script, or else its name."""
    name, text = scripts[0] if scripts else ("", "")
    opening = text.lstrip().partition("\n")[0]
    is_title = opening.startswith("# ") and len(opening) <= _LONGEST_TITLE
    return (is_title and opening.strip("# \r").removesuffix(".")) or name or "decidelang report"


def _methods(body: _Body) -> list[Part]:
    """A paragraph for each title. Each source is cited where it was used, and numbered in that order."""
    methods, numbers, parts = list(dict.fromkeys(body.methods)), dict[str, int](), list[Part]()
    for title in sorted(dict.fromkeys(each.title for each in methods), key=lambda title: title in _LAST_METHODS):
        said = []
        for each in (each for each in methods if each.title == title and each.text):
            cited = sorted(numbers.setdefault(source, len(numbers) + 1) for source in each.sources)
            said.append(f"{each.text.removesuffix('.')} [{', '.join(map(str, cited))}]." if cited else each.text)
        parts.append(Paragraph(" ".join(said), lead=f"{title}."))
    parts += [Paragraph(f"The analyses were made with decidelang {__version__}.", lead="Software.")]
    references = [Paragraph(source, "aside", f"{number}.") for source, number in numbers.items()]
    return section("Methods", parts) + section("References", references)


def _appendix(run: ReportedRun, body: _Body) -> list[Part]:
    parts: list[Part] = []
    for name, text in run.scripts:
        parts += ([Heading(name, 3)] if name else []) + [Verbatim("\n".join(text.rstrip().splitlines()))]
    used = [entry.settings for entry in run.entries if isinstance(entry.item, Result)] or [run.settings]
    values = {_IN_FULL.get(name, name): ", then ".join(dict.fromkeys(str(s[name]) for s in used)) for name in _SETTINGS}
    parts.append(Paragraph("; ".join(f"{label} {value}" for label, value in values.items()) + ".", lead="Settings:"))
    if names := sorted(set(run.files_read) - {"-"}):
        parts.append(Paragraph(f"{listing(names, most=100)}.", lead="Files read:"))
    notes: list[Part] = [Notes([entry.item.text]) for entry in run.entries if isinstance(entry.item, Remark)]
    notes += [part for n, part in enumerate(body.for_the_author) if part not in body.for_the_author[:n]]
    listed: list[Part] = []
    for part in notes:
        if isinstance(part, Notes) and listed and isinstance(listed[-1], Notes):
            part = Notes([*cast(Notes, listed.pop()).items, *part.items])
        listed.append(part)
    return section("Appendix: the script", parts + section("Notes for its author", listed, 3))
