"""A picture as an SVG, PNG, TIFF or PDF file. The same picture always gives the same bytes."""

import io
import math
import warnings
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

import matplotlib
from matplotlib import font_manager
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine
from PIL import Image

from decidelang.core.words import listing
from decidelang.render.pictures.lettering import folded_to, widest, wrapped
from decidelang.render.pictures.paint import forests, panels, style, trees
from decidelang.render.pictures.paint.labels import place_labels
from decidelang.render.pictures.paint.style import LETTER_WIDTH, LINE_HEIGHT, MARGIN, MUTED, SMALL_SIZE, Key
from decidelang.render.pictures.shapes import Chart, Forest, HeatMap, Panel, Picture, Ranges, Shares, Tree, reworded

_UNDATED = {"svg": "Date Creator Format Type", "png": "Software", "pdf": "CreationDate Creator Producer"}
_CM = 2.54
_NARROWEST_CHART, _NARROWEST_ROWS = 2.7, 3.1
_USUAL = "DejaVu Sans"
_PAINTERS: dict[type, Callable[..., None]] = {
    Chart: panels.chart,
    Ranges: panels.ranges,
    Shares: panels.shares,
    HeatMap: panels.heat_map,
    Forest: forests.paint,
    Tree: trees.paint,
}


def painted(picture: Picture, file_format: str, bare: bool = False, page: float = math.inf) -> bytes:
    """A `bare` picture leaves its title and caption to a document, which has `page` centimetres for it."""
    out = io.BytesIO()
    if file_format in ("tif", "tiff"):  # Compressed without loss and with no transparency, as journals ask.
        image = Image.open(io.BytesIO(painted(picture, "png", bare, page))).convert("RGB")
        image.save(out, "TIFF", compression="tiff_lzw", dpi=(style.DOTS_AN_INCH, style.DOTS_AN_INCH))
        return out.getvalue()
    if inches_wide(picture) > page / _CM:
        picture = picture._replace(width=max(page, narrowest(picture)))
    undated = dict.fromkeys(_UNDATED[file_format].split())
    defaults: Any = {name: value for name, value in matplotlib.rcParamsDefault.items() if name != "backend"}
    with matplotlib.rc_context(defaults), warnings.catch_warnings():
        style.set_style(_fonts_for(picture)[0])
        warnings.filterwarnings("ignore", "Glyph .* missing from|Matplotlib currently does not support")
        if file_format == "pdf":
            from matplotlib.backends.backend_pdf import PdfPages

            with PdfPages(out, metadata=undated) as document:
                for each in pages_of(picture):
                    document.savefig(figure_of(each, bare))
        else:
            figure_of(picture, bare).savefig(out, format=file_format, metadata=undated)
    return out.getvalue()


def pages_of(picture: Picture) -> list[Picture]:
    """A long forest plot in parts that each fit a page; any other picture whole."""
    if len(picture.panels) > 1 or not isinstance(forest := picture.panels[0], Forest):
        return [picture]
    first, *rest = (picture._replace(panels=[part]) for part in forests.pages(forest))
    return [first, *(page._replace(title=f"{picture.title} (continued)") for page in rest)]


def narrowest(picture: Picture) -> float:
    """The centimetres that the picture needs, as its lettering keeps its size."""
    return math.ceil(10 * _CM * max(_size(panel)[0] for panel in picture.panels)) / 10


def inches_wide(picture: Picture) -> float:
    return picture.width / _CM if picture.width else _arrangement(picture.panels)[1]


def figure_of(picture: Picture, bare: bool = False) -> Figure:
    columns, width, height = _arrangement(picture.panels, picture.width and picture.width / _CM)
    figure, key = Figure(dpi=100, layout=(layout := ConstrainedLayoutEngine(w_pad=MARGIN, h_pad=0.07))), Key()
    FigureCanvasAgg(figure)
    heights = [_size(panel)[2] for panel in picture.panels] if columns == 1 else None
    grid = figure.add_gridspec(math.ceil(len(picture.panels) / columns), columns, height_ratios=heights)
    drawn = [(figure.add_subplot(grid[n]), panel) for n, panel in enumerate(picture.panels)]
    for axes, panel in drawn:
        axes.set_title(folded_to(panel.title, int((width / columns - 0.9) / (1.15 * LETTER_WIDTH))))
        _PAINTERS[type(panel)](axes, panel, key, width / columns)
    panels.share_scales(drawn)
    entries = {name: key[name] for name in key if name} if len(key) > 1 or any(map(_needs_key, picture.panels)) else {}
    title = [] if bare else wrapped(picture.title, int((width - 0.2) / (1.35 * LETTER_WIDTH)))
    caption = wrapped(picture.legend, int((width - 0.2) / (0.8 * LETTER_WIDTH))) if picture.legend and not bare else []
    names, across, key_height = _key_layout([*entries], width)
    bottom = 1.4 * MARGIN + 0.9 * LINE_HEIGHT * len(caption) + key_height
    total = MARGIN + 0.22 * len(title) + height + bottom
    figure.set_size_inches(width, total)
    figure.text(MARGIN / width, 1 - MARGIN / total, "\n".join(title), size=11, weight="bold", va="top")
    figure.text(MARGIN / width, 0.8 * MARGIN / total, "\n".join(caption), size=SMALL_SIZE, color=MUTED, va="bottom")
    if entries:
        box = figure.legend(entries.values(), ["key"] * len(names), bbox_to_anchor=(0.5, bottom / total), ncols=across)
        for text, name in zip(box.get_texts(), names):
            text.set_text(name)  # Set afterwards, because a legend drops a name that starts with an underscore.
    layout.set(rect=(0.0, bottom / total, 1.0, height / total))
    layout.execute(figure)
    figure.set_layout_engine(None)  # With any engine, even "none", saving draws the figure twice.
    for axes, panel in drawn:
        if isinstance(panel, Chart):
            if panel.diagonal:
                panels.diagonal(axes, panel.diagonal)
            place_labels(axes, panel)
    return figure


def _needs_key(panel: Panel) -> bool:
    """Even with one entry, as an area or a curve has no label beside it."""
    has_curve = isinstance(panel, Chart) and any(one.joined and not one.labels for one in panel.series)
    return has_curve or isinstance(panel, HeatMap)


def _key_layout(names: list[str], width: float) -> tuple[list[str], int, float]:
    """The names folded to fit, how many stand side by side, and the inches that they are high."""
    room = int((width - 1) / LETTER_WIDTH)
    names = [folded_to(name if widest([name]) <= room else name.replace(" (", "\n(", 1), room) for name in names]
    widths = [widest([name]) * LETTER_WIDTH + 0.65 for name in names]
    across = max(1, len(names) if sum(widths) < width else int((width - 0.2) / max(widths)))
    lines = math.ceil(len(names) / across) + sum(name.count("\n") for name in names)
    return names, across, 0.19 * lines + 0.08 if names else 0


def _size(panel: Panel) -> tuple[float, float, float]:
    """In inches: the least width of a panel, and the width and height that it would like if it stood alone."""
    title = 0.3 if panel.title else 0
    if isinstance(panel, Tree):
        width, height = trees.Layout(panel.root).size
        return width + 0.2, max(width + 0.2, 5.0), height + 0.15 + title
    if isinstance(panel, Forest):
        return forests.narrowest(panel), max(6.65, forests.narrowest(panel)), forests.height(panel) + 0.14 + title
    if isinstance(panel, Ranges | Shares):
        lines = max(len(wrapped(row, panels.ROW_LETTERS)) for row in panel.rows)
        marks, cloud = (len(panel.marks), 0.55 if panel.clouds else 0) if isinstance(panel, Ranges) else (1.3, 0)
        each = max(0.12 + 0.14 * marks, LINE_HEIGHT * lines + 0.08, cloud)
        return _NARROWEST_ROWS, 6.5, 0.7 + each * len(panel.rows) + title
    return (_NARROWEST_CHART, 5.0, 4.85 + title) if _is_square(panel) else (_NARROWEST_CHART, 6.0, 3.8 + title)


def _is_square(panel: Panel) -> bool:
    return isinstance(panel, Chart) and bool(panel.diagonal)


def _arrangement(every: Sequence[Panel], width: float | None = None) -> tuple[int, float, float]:
    """How many columns of panels, and the inches that they take."""
    if len(every) == 1 or not all(isinstance(panel, Chart | HeatMap) for panel in every):
        _, widths, heights = zip(*map(_size, every))
        if width and isinstance(every[0], Chart | HeatMap):
            return 1, width, max(sum(heights) * width / max(widths), 2.5)
        return 1, width or max(widths), sum(heights)
    columns, each = (2, 3.75) if len(every) in (2, 4) else (3, 3.3)
    if width:
        columns = max(1, min(columns, int(width / _NARROWEST_CHART)))
        each = width / columns
    height = each + 0.25 * bool(every[0].title) - 0.15 if _is_square(every[0]) else 0.85 * each
    return columns, columns * each, math.ceil(len(every) / columns) * height


def undrawable(*pictures: Picture) -> str:
    """What to say if no installed font has some of their letters. An SVG file leaves those to its viewer."""
    letters = listing(_fonts_for(*pictures)[1], most=6)
    return letters and f"No font on this computer has {letters}, so boxes stand in for those letters."


def _fonts_for(*pictures: Picture) -> tuple[list[str], list[str]]:
    """The font families to try in turn, and the letters that none of them has."""
    families, letters = [_USUAL], set[str]()
    reworded(pictures, letters.update, letters.update)
    lacking = {letter for letter in letters if not letter.isascii()}
    installed = font_manager.fontManager.ttflist
    for font in sorted(installed, key=lambda font: (font.name != _USUAL, "Sans" not in font.name, font.name)):
        if lacking and font.style == "normal" and font.weight in (400, "normal") and "Last" not in font.name:
            with suppress(OSError, RuntimeError):
                glyph_of = font_manager.get_font(font.fname).get_char_index
                found = {letter for letter in lacking if glyph_of(ord(letter))}
                families += [font.name] if found and font.name not in families else []
                lacking -= found
    return [*families, "sans-serif"], sorted(lacking)
