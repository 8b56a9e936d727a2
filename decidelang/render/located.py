"""The line of a script that an error points to."""

from decidelang.core.errors import Span
from decidelang.core.words import visible
from decidelang.render.cells import width_of

_WIDEST = 100


def excerpt(span: Span) -> tuple[str, str]:
    """The line (or the part of a long line around the cause), and carets to go under the cause."""
    text, start = span.source.text, span.start
    line_start, line_end = start - span.column + 1, (text + "\n").index("\n", start)
    before = text[line_start:start]
    cause = text[start : min(span.end, line_end)]
    after = text[min(span.end, line_end) : line_end]
    if line_end - line_start > _WIDEST:
        room = _WIDEST // 3
        before = before if len(before) <= room else f"...{before[-room:]}"
        cause, after = (cause, after) if len(cause) <= room else (cause[:room], "...")
        after = after if len(after) <= room else f"{after[:room]}..."
    before, cause, after = map(visible, (before, cause, after))
    return (before + cause + after).rstrip(), " " * width_of(before) + "^" * max(1, width_of(cause))
