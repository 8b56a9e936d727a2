"""The picture of R2 before and after some tests are added."""

from decidelang.core.result import Result
from decidelang.core.vector import Array
from decidelang.render.pictures.lettering import line
from decidelang.render.pictures.parts import require_figures
from decidelang.render.pictures.shapes import Axis, Mark, Picture, Ranges

STAGES = {"r2_base": "Tests already in use", "r2_full": "With the added tests"}


def explained(result: Result, values: Array, label: str) -> Picture:
    require_figures(values)
    bars = Ranges(Axis(label), list(STAGES.values()), [Mark("", values)], bars=True)
    return Picture("Incremental validity", [bars], [line(sentence) for sentence in result.verdict])
