"""A result in its readers' words. Its tables, which programs read, stay as they are."""

from collections.abc import Callable, Mapping
from dataclasses import fields, is_dataclass, replace
from functools import partial
from typing import Any

from decidelang.core.labels import Naming
from decidelang.core.notes import Note
from decidelang.core.result import Result


def in_labels(result: Result, naming: Naming) -> Result:
    """Its verdict, notes and pictures. Hints and code are for the script's author, and keep their names."""
    if not naming.labels:
        return replace(result, naming=naming)
    sentence, phrase = naming.sentence, naming.phrase

    def note(one: Note) -> Note:
        kept = one.code or one.kind == "hint"
        return one if kept else one._replace(text=sentence(one.text), caption=sentence(one.caption))

    def pictures(asked: Result) -> Mapping[str, Callable[[], Any]]:
        # A picture is drawn from the words as they were, and then reworded whole.
        own = replace(asked, verdict=result.verdict, notes=result.notes, groups=result.groups)
        drawings = result.pictures(own) if result.pictures else {}
        return {name: partial(lambda draw: within(draw(), phrase, sentence), draw) for name, draw in drawings.items()}

    groups = {phrase(name): in_labels(group, naming) for name, group in result.groups.items()}
    said = replace(result, verdict=[*map(sentence, result.verdict)], notes=[*map(note, result.notes)])
    on_paper = {sentence(screen): sentence(paper) for screen, paper in result.on_paper.items()}
    return replace(said, on_paper=on_paper, pictures=result.pictures and pictures, groups=groups, naming=naming)


def within(part: Any, say: Callable[[str], Any], sentence: Callable[[str], Any]) -> Any:
    """A picture with `say` applied to its every text, whatever its shapes, but `sentence` to its caption."""
    if isinstance(part, str):
        return say(part)
    if isinstance(part, tuple | list) and not hasattr(part, "_fields"):
        return type(part)(within(each, say, sentence) for each in part)
    names = [each.name for each in fields(part)] if is_dataclass(part) else getattr(part, "_fields", ())
    said = {name: within(getattr(part, name), sentence if name == "caption" else say, sentence) for name in names}
    return type(part)(**said) if said else part
