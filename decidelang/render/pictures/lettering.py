"""Users' names, made safe and short enough for a picture or a table."""

from collections.abc import Iterable

from decidelang.core.words import listing, visible

_LONGEST_NAME = 60


def line(text: str) -> str:
    """Text on one line, with nothing in it that an SVG file may not hold."""
    return visible(text).replace("\n", " ")


def short(name: object) -> str:
    """A very long name loses its middle, since names that start alike often differ at the end."""
    text = line(str(name))
    half = _LONGEST_NAME // 2 - 1
    return text if len(text) <= _LONGEST_NAME else f"{text[:half]}...{text[-half:]}"


def together(names: Iterable[object], most: int = 6) -> str:
    words = [short(name) for name in names]
    return ", ".join(words) if len(words) <= most else listing(words, most=most)


def width_of(text: str) -> int:
    """In a terminal's columns, where a Chinese or Japanese letter takes two."""
    if text.isascii():
        return len(text)
    from rich.cells import cell_len

    return cell_len(text)


def wrapped(text: str, width: int) -> list[str]:
    """Lines of at most `width` columns."""
    if widest([text]) <= width:
        return text.split("\n")
    from rich.cells import chop_cells

    lines: list[str] = []
    for paragraph in text.split("\n"):
        pieces = [piece for word in paragraph.split(" ") for piece in chop_cells(word, width) or [""]]
        lines.append(pieces[0])
        for piece in pieces[1:]:
            if width_of(lines[-1]) + 1 + width_of(piece) <= width:
                lines[-1] += f" {piece}"
            else:
                lines.append(piece)
    return lines


def folded_to(text: str, width: int) -> str:
    return "\n".join(wrapped(text, width))


def widest(lines: Iterable[str]) -> int:
    return max((width_of(part) for text in lines for part in text.split("\n")), default=0)
