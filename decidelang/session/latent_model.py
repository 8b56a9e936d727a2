"""The latent classes that stand in for an outcome where there is none."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from decidelang.accuracy.latent.classes import Classes


@dataclass(frozen=True, eq=False)
class LatentModel:
    """What `latent` asked for. It is fitted to whichever rows a question is about, and remembers its fits."""

    tests: tuple[str, ...]
    across: str | None = None
    forced: str = ""
    fitted: "dict[object, Classes]" = field(default_factory=dict)
