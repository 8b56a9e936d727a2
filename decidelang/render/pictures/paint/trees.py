"""Trees on matplotlib axes: downwards while they fit a page, and otherwise from left to right. Units are inches."""

from matplotlib.axes import Axes
from matplotlib.patches import FancyBboxPatch

from decidelang.render.pictures.lettering import folded_to, widest
from decidelang.render.pictures.paint.style import BLUE, LETTER_WIDTH, LINE_HEIGHT, MUTED, SMALL_SIZE, VERMILION, Key
from decidelang.render.pictures.shapes import Box, Tone, Tree

_LETTERS, _LETTERS_WITH_ROOM, _FEW_LEAVES = 20, 24, 3
_ARM, _PAGE_WIDTH = 0.45, 7.5
_FILLS = {"plain": "#ffffff", "positive": "#fbe3d0", "negative": "#d9ebf7", "neither": "#eeeeee"}
_EDGES = {"plain": MUTED, "positive": VERMILION, "negative": BLUE, "neither": "#888888"}


def _walk(box: Box, depth: int = 0) -> list[tuple[Box, int]]:
    return [(box, depth), *(each for child in box.children for each in _walk(child, depth + 1))]


def _extent(text: str) -> tuple[float, float]:
    return widest([text]) * LETTER_WIDTH + 0.18, (text.count("\n") + 1) * LINE_HEIGHT + 0.14


class Layout:
    """Every box has one size. Each leaf has a slot of its own, and a parent sits midway between its children."""

    def __init__(self, root: Box) -> None:
        boxes, depths = zip(*_walk(root))
        self.letters = _LETTERS if root.leaves > _FEW_LEAVES else _LETTERS_WITH_ROOM
        self.extent = width, height = tuple(map(max, zip(*(_extent(folded_to(b.text, self.letters)) for b in boxes))))
        self.downwards = root.leaves * (width + 0.14) <= _PAGE_WIDTH
        branch = widest(box.branch for box in boxes) * LETTER_WIDTH
        self.slot, self.depth = (max(width, branch) + 0.14, height) if self.downwards else (height + 0.08, width)
        self.level = self.depth + ((0.5 if branch else 0.3) if self.downwards else branch + 0.35)
        self.aside = folded_to(root.aside, _LETTERS_WITH_ROOM)
        aside_width, aside_height = _extent(self.aside)
        self.drop = aside_height if root.aside else 0.0
        span = root.leaves * self.slot
        across = max(span, span / 2 + _ARM + aside_width + 0.05) if root.aside else span
        self.size = self.point(across, max(depths) * self.level + self.depth + self.drop + 0.06)

    def point(self, across: float, along: float) -> tuple[float, float]:
        return (across, along) if self.downwards else (along, across)

    def along(self, depth: int) -> float:
        """Where the boxes at a depth begin."""
        return 0.03 + depth * self.level + self.drop * bool(depth)

    def paint(self, axes: Axes, box: Box, first_slot: int = 0, depth: int = 0) -> float:
        """Paint a box and all below it, and give its place across the tree."""
        places = []
        for child in box.children:
            places.append(self.paint(axes, child, first_slot, depth + 1))
            first_slot += child.leaves
        across = (places[0] + places[-1]) / 2 if places else (first_slot + 0.5) * self.slot
        start, end = self.along(depth) + self.depth, self.along(depth + 1)
        for child, place in zip(box.children, places):
            corners = map(self.point, (across, across, place, place), (start, start + 0.13, start + 0.13, end))
            axes.plot(*zip(*corners), color=MUTED, zorder=1)
            _label(axes, child.branch, self.point(place, (start + 0.13 + end) / 2), self.downwards)
        _box(axes, folded_to(box.text, self.letters), self.point(across, start - self.depth / 2), self.extent, box.tone)
        return across


def paint(axes: Axes, tree: Tree, key: Key, width: float) -> None:
    layout = Layout(tree.root)
    across = layout.paint(axes, tree.root)
    if layout.aside:
        y, extent = (layout.along(0) + layout.depth + layout.along(1)) / 2, _extent(layout.aside)
        axes.plot([across, across + _ARM], [y, y], color=MUTED, zorder=1)
        _box(axes, layout.aside, (across + _ARM + extent[0] / 2, y), extent, "neither")
    axes.set(xlim=(0, layout.size[0]), ylim=(layout.size[1], 0), aspect="equal", anchor="NW" if tree.title else "C")
    axes.set_axis_off()


def _box(axes: Axes, text: str, centre: tuple[float, float], extent: tuple[float, ...], tone: Tone) -> None:
    corner, shape = (centre[0] - extent[0] / 2, centre[1] - extent[1] / 2), "round,pad=0,rounding_size=0.05"
    axes.add_patch(FancyBboxPatch(corner, extent[0], extent[1], shape, fc=_FILLS[tone], ec=_EDGES[tone], linewidth=0.9))
    axes.text(*centre, text, ha="center", va="center")


def _label(axes: Axes, branch: str, at: tuple[float, float], downwards: bool) -> None:
    """Across a line that runs down, and above one that runs sideways, where a minus sign would be lost in it."""
    text, size = "\N{MINUS SIGN}" if branch == "-" else branch, SMALL_SIZE if len(branch) > 1 else 11
    behind = {"facecolor": "white", "edgecolor": "none", "pad": 1} if downwards else None
    axes.text(*at, text, size=size, ha="center", va="center" if downwards else "bottom", bbox=behind)
