"""Colours (Okabe and Ito's, which colour-blind readers can tell apart), always doubled by a shape or a dash."""

from typing import Any, NamedTuple

from matplotlib import rc
from matplotlib.axes import Axes
from matplotlib.text import Annotation

INK, MUTED, GREY, PALE, FAINT = "#1a1a1a", "#595959", "#bbbbbb", "#dddddd", "#e6e6e6"
BLUE, VERMILION, GREEN, PURPLE, ORANGE, SKY = "#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9"
SMALL_SIZE, DOTS_AN_INCH = 8.0, 300
LETTER_WIDTH, LINE_HEIGHT, MARGIN = 0.075, 0.155, 0.1
"""In inches, at the usual size of type."""

_COLOURS = (BLUE, VERMILION, GREEN, PURPLE, ORANGE, SKY, "#333333", "#999933")
_AREAS = (BLUE, ORANGE, GREEN, "#f0e442", PURPLE, SKY, VERMILION, "#333333", "#882255", "#999933", "#332288", "#aaeecc")
_MARKERS = "osD^vPX<>ph*"
_DASHES = ("-", (0, (4, 1.5)), (0, (1, 1.2)), (0, (5, 1.2, 1, 1.2)), (0, (8, 2)))


def set_style(fonts: list[str]) -> None:
    rc("font", size=9, family=fonts)
    rc("text", parse_math=False, color=INK)
    rc("axes", titlesize=9, titleweight="bold", titlelocation="left", labelcolor=INK, edgecolor=MUTED, axisbelow=True)
    rc("axes.spines", top=False, right=False)
    rc("axes.formatter", useoffset=False, limits=(-6, 9))
    rc("xtick", color=MUTED, labelcolor=INK)
    rc("ytick", color=MUTED, labelcolor=INK)
    rc("grid", color=FAINT, linewidth=0.6)
    rc("lines", linewidth=0.8, markersize=6.5)
    rc("hatch", linewidth=0.5)
    rc("image", origin="lower", aspect="auto", interpolation="nearest")
    rc("legend", loc="upper center", frameon=False, borderaxespad=0, handlelength=2.8, columnspacing=1.5)
    rc("savefig", dpi=DOTS_AN_INCH)
    rc("svg", fonttype="none", hashsalt="decidelang")
    rc("pdf", fonttype=42)


def small_print(axes: Axes, text: str, at: Any, offset: Any, within: Any = "data", **style: Any) -> Annotation:
    """The `offset` is in points."""
    return axes.annotate(text, at, offset, within, "offset points", size=SMALL_SIZE, **style)


class Look(NamedTuple):
    colour: str
    marker: str
    dashes: Any
    area: str


class Key(dict[str, Any]):
    """A legend's entries: an artist for each name. A name has one look in all panels."""

    def __init__(self) -> None:
        self._places: dict[str, int] = {}

    def look(self, name: str) -> Look:
        place = self._places.setdefault(name, len(self._places))
        return Look._make(choices[place % len(choices)] for choices in (_COLOURS, _MARKERS, _DASHES, _AREAS))
