"""Which of a result's tables a paper needs, and which of them each finding cites."""

import math
import re
from collections.abc import Iterable, Sequence
from itertools import groupby
from typing import NamedTuple

from decidelang.core.result import Claim
from decidelang.core.words import fixed, listing, p_figure, percent
from decidelang.render.cells import Column
from decidelang.render.document import Tabulation
from decidelang.render.journal import Journal, sentences_of
from decidelang.render.paper_tables import joined_views, paper_table
from decidelang.render.pictures.lettering import line

_NUMBER = re.compile(r"(?<![\w.])(?<![^\W\d]-)([-−]?(?:\d{1,3}(?:,\d{3})+|\d+)(?:\.(\d+))?)(?![\d^\w])(%?)")
_NOT_A_FIGURE = re.compile(r"[\d.]+% (?:CI|PI|prediction)|[\d,]+ (?:comparisons|groups)|than 1 in 20")


class Number(NamedTuple):
    """`step` is the place of its last digit."""

    value: float
    step: float
    is_percentage: bool = False

    def is_among(self, others: Iterable["Number"]) -> bool:
        """To the precision that it has, as a share or as a percentage. A small count must be there exactly."""
        if self.step == 1 and abs(self.value) < 100 and not self.is_percentage:
            return any(abs(other.value - self.value) < 0.005 and not other.is_percentage for other in others)
        return any(self._rounds(other) for other in others)

    def _rounds(self, other: "Number") -> bool:
        scales = {1.0, 100.0 ** (self.is_percentage - other.is_percentage)}
        return any(math.isclose(other.value * scale, self.value) for scale in scales) or any(
            abs(self.value - other.value * scale) <= self.step / 2 + 1e-12 and other.step * scale <= self.step * 1.001
            for scale in scales
        )


def numbers_in(text: str) -> list[Number]:
    return [
        Number(float(whole.replace(",", "").replace("−", "-")), 10.0 ** -len(part), bool(sign))
        for whole, part, sign in _NUMBER.findall(_NOT_A_FIGURE.sub("", text))
    ]


def _numbers_of(table: Tabulation, footnotes: Sequence[str]) -> list[Number]:
    texts = [text for column in table.columns for text in (column.name, *column.with_under(" ; "))]
    return numbers_in(" ; ".join([table.title, *texts, *footnotes]))


class Findings:
    """`tables` are the main one, those that are `essential`, and any other that holds a figure of the verdict.

    A sentence cites tables only if they hold all its numbers. The footnotes count as part of the main table.
    """

    def __init__(self, journal: Journal) -> None:
        result, views, self.footnotes = journal.result, joined_views(journal.result), journal.footnotes()
        self._sentences = [one for text in result.verdict for one in sentences_of(journal.prose(text))]
        every = [paper_table(view, journal) for view in views]
        if every and 0 < len(result.claims) <= 20 and not result.axes:
            every.append(_of_claims(journal, numbers_in(" ".join(self._sentences))))
        held = [_numbers_of(table, () if n else self.footnotes) for n, table in enumerate(every)]
        self._cited: list[list[int]] = []
        for numbers in (numbers_in(_without_labels(text, journal)) for text in self._sentences):
            as_before = self._cited[-1] if self._cited else [0] if held else []
            self._cited.append(_holding(numbers, held) if numbers else as_before)
        kept = {n for n, view in enumerate(views) if view.essential or not n}.union(*self._cited)
        self.tables = {n: every[n] for n in sorted(kept)}
        self.figures = [name for n, view in enumerate(views) if n in kept for name in view.table.columns]

    def paragraph(self, first_number: int, figure: int = 0) -> str:
        """Sentences that follow one another to the same tables cite them once. The rest, and any figure, come last."""
        number, said = {place: first_number + n for n, place in enumerate(self.tables)}, []
        for places, run in groupby(zip(self._cited, self._sentences), lambda pair: pair[0]):
            text = " ".join(sentence for _, sentence in run)
            cited = f"Table{'s' if places[1:] else ''} {listing(number[place] for place in places)}"
            said.append(f"{text.removesuffix('.')} ({cited})." if places else text)
        others = [f"Table {number[place]}" for place in self.tables if not any(place in each for each in self._cited)]
        others += [f"Figure {figure}"] if figure else []
        return " ".join([*said, f"See also {listing(others)}."] if said and others else said)


def _without_labels(text: str, journal: Journal) -> str:
    """A number in a label, as in "death at 6 months", is no figure."""
    for label in sorted((each.text for each in journal.naming.labels.values()), key=len, reverse=True):
        if re.search(r"[^\W\d]", label) and numbers_in(label):
            text = re.sub(re.escape(label), "", text, flags=re.IGNORECASE)
    return text


def _holding(numbers: list[Number], held: Sequence[Sequence[Number]]) -> list[int]:
    """The places of few tables that between them hold the numbers; none if there are no such tables."""
    places: list[int] = []
    while numbers:
        left = [[number for number in numbers if not number.is_among(table)] for table in held]
        if not left or len(fewest := min(left, key=len)) == len(numbers):
            return []
        places, numbers = [*places, left.index(fewest)], fewest
    return sorted(places)


def _of_claims(journal: Journal, quoted: list[Number]) -> Tabulation:
    """Each difference is taken the way round that the verdict has it."""

    def in_verdict(ends: Sequence[float]) -> int:
        return sum(number.is_among([Number(end, 0) for end in ends]) for number in quoted)

    result, rows = journal.result, []
    for claim in map(Claim._make, zip(*(result.claims[name].tolist() for name in Claim._fields))):
        names = [journal.cell("rule", name) for name in (claim.rule, claim.against) if isinstance(name, str)]
        sign = -1 if names[1:] and in_verdict(claim.turned(-1)) > in_verdict(claim.turned(1)) else 1
        estimate, low, high = (fixed(end + 0.0, result.digits).replace("-", "−") for end in claim.turned(sign))
        figures = estimate.replace("NA", "–") if low == "NA" else f"{estimate} ({low} to {high})"
        rows.append([journal.heading(claim.figure), " minus ".join(names[::sign]), figures, p_figure(claim.p_value)])
    heads = ["Figure", "Of", f"Estimate ({percent(result.level)} CI)", "P value"]
    columns = [Column(heads[n], [*map(line, cells)], False, label=n < 2) for n, cells in enumerate(zip(*rows))]
    return Tabulation(columns, "Comparisons, allowing for their number")
