"""Trees on matplotlib axes: downwards while they fit a page, and otherwise from left to right. Units are inches."""

from collections.abc import Iterator

from matplotlib.axes import Axes
from matplotlib.patches import FancyBboxPatch

from decidelang.render.pictures.lettering import folded_to, widest
from decidelang.render.pictures.paint.style import LETTER_WIDTH, LINE_HEIGHT, MUTED, SMALL_SIZE, TONES
from decidelang.render.pictures.shapes import Box, Tone

_LETTERS, _LETTERS_WITH_ROOM = 20, 24
_FEW_LEAVES = 3
_ARM = 0.45
_PAGE_WIDTH = 7.5


def _walk(box: Box, depth: int = 0) -> Iterator[tuple[Box, int]]:
    yield box, depth
    for child in box.children:
        yield from _walk(child, depth + 1)


def _extent(text: str) -> tuple[float, float]:
    return widest([text]) * LETTER_WIDTH + 0.18, (text.count("\n") + 1) * LINE_HEIGHT + 0.14


class _Layout:
    """Every box has one size. Each leaf has a slot of its own, and a parent sits midway between its children."""

    def __init__(self, root: Box) -> None:
        boxes = list(_walk(root))
        self.letters = _LETTERS if root.leaves > _FEW_LEAVES else _LETTERS_WITH_ROOM
        self.width, self.height = map(max, zip(*(_extent(folded_to(box.text, self.letters)) for box, _ in boxes)))
        self.downwards = root.leaves * (self.width + 0.14) <= _PAGE_WIDTH
        branch = widest(box.branch for box, _ in boxes) * LETTER_WIDTH
        self.slot = max(self.width, branch) + 0.14 if self.downwards else self.height + 0.08
        self.level = self.height + (0.5 if branch else 0.3) if self.downwards else self.width + branch + 0.35
        self.aside = folded_to(root.aside, _LETTERS_WITH_ROOM)
        aside_width, aside_height = _extent(self.aside)
        self.drop = aside_height if root.aside else 0.0
        deep = max(depth for _, depth in boxes) * self.level + (self.height if self.downwards else self.width)
        across = max(
            root.leaves * self.slot, root.leaves * self.slot / 2 + (_ARM + aside_width + 0.05) * bool(root.aside)
        )
        self.size = self.point(across, deep + self.drop + 0.06)

    def point(self, across: float, along: float) -> tuple[float, float]:
        return (across, along) if self.downwards else (along, across)

    def along(self, depth: int) -> float:
        """Where the boxes at a depth begin."""
        return 0.03 + depth * self.level + self.drop * bool(depth)


def size(root: Box) -> tuple[float, float]:
    return _Layout(root).size


def paint(axes: Axes, root: Box) -> None:
    layout = _Layout(root)
    across = _paint(axes, layout, root, 0, 0)
    if root.aside:
        y, extent = (layout.along(0) + layout.height + layout.along(1)) / 2, _extent(layout.aside)
        axes.plot([across, across + _ARM], [y, y], color=MUTED, linewidth=0.8, zorder=1)
        _box(axes, layout.aside, (across + _ARM + extent[0] / 2, y), extent, "neither")
    axes.set(xlim=(0, layout.size[0]), ylim=(layout.size[1], 0), aspect="equal")
    axes.set_anchor("NW" if axes.get_title("left") else "C")
    axes.set_axis_off()


def _paint(axes: Axes, layout: _Layout, box: Box, first_slot: int, depth: int) -> float:
    """Paint a box and all below it, and give its place across the tree."""
    half_box = (layout.height if layout.downwards else layout.width) / 2
    along, places = layout.along(depth) + half_box, []
    for child in box.children:
        places.append(_paint(axes, layout, child, first_slot, depth + 1))
        first_slot += child.leaves
    across = (places[0] + places[-1]) / 2 if places else (first_slot + 0.5) * layout.slot
    fork, end = along + half_box + 0.13, layout.along(depth + 1)
    for child, place in zip(box.children, places):
        corners = [(across, along + half_box), (across, fork), (place, fork), (place, end)]
        axes.plot(*zip(*(layout.point(*corner) for corner in corners)), color=MUTED, linewidth=0.8, zorder=1)
        if child.branch:
            _label(axes, child.branch, layout.point(place, (fork + end) / 2), layout.downwards)
    _box(
        axes, folded_to(box.text, layout.letters), layout.point(across, along), (layout.width, layout.height), box.tone
    )
    return across


def _box(axes: Axes, text: str, centre: tuple[float, float], extent: tuple[float, float], tone: Tone) -> None:
    corner, (fill, edge) = (centre[0] - extent[0] / 2, centre[1] - extent[1] / 2), TONES[tone]
    axes.add_patch(FancyBboxPatch(corner, *extent, "round,pad=0,rounding_size=0.05", fc=fill, ec=edge, linewidth=0.9))
    axes.text(*centre, text, ha="center", va="center")


def _label(axes: Axes, branch: str, at: tuple[float, float], downwards: bool) -> None:
    """Across a line that runs down, and above one that runs sideways, where a minus sign would be lost in it."""
    text, size = "\N{MINUS SIGN}" if branch == "-" else branch, SMALL_SIZE if len(branch) > 1 else 11
    behind = {"facecolor": "white", "edgecolor": "none", "pad": 1} if downwards else None
    axes.text(*at, text, size=size, ha="center", va="center" if downwards else "bottom", bbox=behind)
