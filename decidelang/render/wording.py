"""A result in its readers' words. Its tables, which programs read, stay as they are."""

from dataclasses import replace

from decidelang.core.labels import Naming
from decidelang.core.notes import Note
from decidelang.core.result import Result


def in_labels(result: Result, naming: Naming) -> Result:
    """Its verdict and notes. Hints and code are for the script's author, and keep their names."""
    sentence = naming.sentence

    def note(one: Note) -> Note:
        kept = one.code or one.kind == "hint"
        return one if kept else one._replace(text=sentence(one.text), caption=sentence(one.caption))

    groups = {name: in_labels(group, naming) for name, group in result.groups.items()}
    said = replace(result, verdict=[*map(sentence, result.verdict)], notes=[*map(note, result.notes)])
    on_paper = {sentence(screen): sentence(paper) for screen, paper in result.on_paper.items()}
    return replace(said, on_paper=on_paper, groups=groups, naming=naming)
