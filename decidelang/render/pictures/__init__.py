"""Pictures of results. Each is described once, as plain data, and painted by matplotlib or as text."""

from dataclasses import replace

from decidelang.core.errors import DecideError
from decidelang.core.result import Result
from decidelang.core.words import listing
from decidelang.render.pictures.lettering import line, short
from decidelang.render.pictures.parts import MOST_PANELS, Choices, nothing_to_draw
from decidelang.render.pictures.shapes import Picture, reworded


def picture_text(result: Result) -> str:
    from decidelang.render.pictures.paint.text import as_text

    return as_text(picture_of(result))


def picture_names(result: Result) -> list[str]:
    """What a result can be drawn as; nothing if it has no picture."""
    return list(dict.fromkeys(name for part in (result, *_groups(result).values()) for name in _choices(part)))


def picture_of(result: Result) -> Picture:
    result = result.drawn or result
    names = picture_names(result)
    if not names:
        subject = "This result" if result.command in ("", "print") else f"`{result.command}`"
        remedy = "`plot` draws the answer to a question, such as `compare`. To draw an earlier one, keep it with"
        raise DecideError(f"{subject} has no picture.", f"{remedy} `r <- ...` and write `plot r`.")
    name = result.drawing.name or names[0]
    picture = _drawn(result, name) if name in _choices(result) else _side_by_side(_groups(result), name)
    caption = [*picture.caption, *(note.caption for note in result.notes if note.caption)]
    if len(picture.panels) > MOST_PANELS:
        caption.insert(0, f"Only the first {MOST_PANELS} of {len(picture.panels):,} panels are drawn.")
    title, caption = line(result.drawing.title or picture.title), [*dict.fromkeys(map(line, caption))]
    return Picture(title, picture.panels[:MOST_PANELS], caption, result.drawing.width, result.level)


def _drawn(result: Result, name: str) -> Picture:
    """In its readers' words, as the verdict already is."""
    picture, naming = _choices(result)[name](), result.naming
    if picture.is_blank:
        raise nothing_to_draw()
    return reworded(picture, naming.phrase, lambda text: text if text in result.verdict else naming.sentence(text))


def _groups(result: Result) -> dict[str, Result]:
    groups = {short(result.naming.phrase(label)): part for label, part in result.groups.items()}
    return {label: replace(part, command=result.command, level=result.level) for label, part in groups.items()}


def _choices(result: Result) -> Choices:
    return dict(result.pictures(result)) if result.pictures and len(result.table) else {}


def _side_by_side(groups: dict[str, Result], name: str) -> Picture:
    pictures, failures = {}, []
    for label, part in groups.items():
        try:
            if name in _choices(part):
                pictures[label] = _drawn(part, name)
        except DecideError as error:
            failures.append(error)
    if not pictures:
        raise failures[0]
    panels, caption = [], []
    for place, (label, picture) in enumerate(pictures.items()):
        panels += [each._replace(title=f"{label}: {each.title}" if each.title else label) for each in picture.panels]
        for text in picture.caption if place < MOST_PANELS else ():
            caption.append(text if all(text in other.caption for other in pictures.values()) else f"{label}: {text}")
    if lacking := [label for label in groups if label not in pictures]:
        caption.append(f"There is nothing to draw for {listing(lacking, most=5)}.")
    return Picture(next(iter(pictures.values())).title, panels, caption)
