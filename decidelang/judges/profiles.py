"""What a model of judgment is given, and what it gives back."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from decidelang.core.errors import DecideError, unknown
from decidelang.core.vector import Array

Rescaling = Callable[[Array], tuple[Array, Callable[[Array], Array]]]


@dataclass(frozen=True, eq=False)
class Profiles:
    """`cues` has a row a case and a column a cue, with no gaps. A batched model may find a batch axis in front.

    A text cue has a 0/1 column for each value but the first. `names` names the columns, and `sources` the cue that each
    came from. `composite`, the judges' mean rating of each case, is given only in training, to a model that learns.
    """

    cues: Array
    names: tuple[str, ...]
    sources: tuple[str, ...]
    composite: Array | None = None

    def __len__(self) -> int:
        return self.cues.shape[-2]

    @property
    def ordered(self) -> list[int]:
        """The columns that run from low to high: all but those of a text cue with three or more values."""
        return [column for column, source in enumerate(self.sources) if self.sources.count(source) == 1]

    @property
    def text_cues(self) -> list[slice]:
        """The columns of each text cue with three or more values."""
        spans = {(self.sources.index(source), self.sources.count(source)) for source in self.sources}
        return [slice(first, first + count) for first, count in sorted(spans) if count > 1]

    def columns(self, cues: str | Iterable[str]) -> list[int]:
        """The columns of the cues that a user named in a model's arguments."""
        found: list[int] = []
        for cue in cues if isinstance(cues, list | tuple) else [cues]:
            if cue not in self.sources:
                raise unknown("cue", str(cue), dict.fromkeys(self.sources), otherwise="Declare it with `cues`.")
            if self.sources.count(cue) > 1:
                remedy = f'Make a yes/no cue of it, as in `derive kind = {cue} == "..."`, or leave it out.'
                raise DecideError(f"`{cue}` is text with several values, so it has no high and low.", remedy)
            if self.sources.index(cue) in found:
                raise DecideError(f"`{cue}` is named twice.", "Name each one once.")
            found.append(self.sources.index(cue))
        return found

    def take(self, rows: Array | slice | int, with_composite: bool = False) -> "Profiles":
        composite = self.composite[rows] if with_composite and self.composite is not None else None
        return replace(self, cues=self.cues[rows], composite=composite)


class Form(NamedTuple):
    """`features` takes cases and gives a row a case and a column a term; the intercept is added. `names` names them.

    `rescale` is for a model of transformed ratings. It takes training ratings, a row a case and a column a judge, and
    gives them transformed, with the function that brings predictions (laid out likewise) back to the rating's scale.

    `code` takes each cue column as a script writes it and gives each term likewise, so that a formula can be printed.
    """

    features: Callable[[Profiles], Array]
    names: Iterable[str] = ()
    rescale: Rescaling | None = None
    code: Callable[[Sequence[str]], Sequence[str]] | None = None


class Specification(NamedTuple):
    """A model with its arguments settled. If it `learns`, `form` takes training cases with a batch axis or without."""

    name: str
    form: Callable[[Profiles], Form]
    learns: bool = True
    batched: bool = False
    communal: bool = False
