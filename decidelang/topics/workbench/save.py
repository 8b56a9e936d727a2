"""`save`: a session's history as a script that gives the same results."""

import os
import re
from pathlib import Path

from decidelang.core.errors import DecideError, located
from decidelang.core.version import __version__
from decidelang.core.words import counted
from decidelang.files.saving import refuse_overwriting, save_file
from decidelang.plugin.extension import BUILT_IN
from decidelang.session.invocation import Invocation, Workspace
from decidelang.session.statement import statement
from decidelang.syntax import nodes
from decidelang.syntax.nodes import Node

_TRAILING_COMMENT = re.compile(r"[ \t]*#.*")


@statement(
    syntax='save "FILE.dcs"',
    example='base_rate .1\ntest A B C sens .7 spec .7\ncombine vote\nsave "study.dcs"',
    first="file",
)
def run_save(call: Invocation) -> None:
    """Write the statements that have succeeded as a script, which gives the same results when it is run.

    File names in it are adjusted to the folder that it is saved in. It is never written over a file that this session
    has read. If a script of that name holds anything else, a copy of it is kept, ending in .bak.
    """
    node, session = call.names[0], call.session
    path, statements = call.path(node), [each for each in session.history if not _is_aside(each)]
    with located(node.span):
        refuse_overwriting(path, call.session.files_read)
        if path.suffix.lower() != ".dcs":
            remedy = f'Write `save "{path.stem or "study"}.dcs"`; to export a table, use `write`.'
            raise DecideError("`save` writes a script, whose name ends in .dcs.", remedy)
        if not statements:
            raise DecideError("There is nothing to save yet.", "Declare or ask something first.")
        plugins = "".join(f", with {each.origin}" for each in session.registry.plugins if each.origin != BUILT_IN)
        lines = [" ".join(f"# Saved by decidelang {__version__}{plugins}.".split())]
        lines += [_with_comments(each, _moved(each, session, path.parent)) for each in statements]
        if not session.dry_run:
            copied = save_file(path, "\n".join([*lines, ""]).encode(errors="replace"), grows=True)
            call.remarks += [f"Saved {counted(len(statements), 'statement')} to {path.name}.", *copied]


def _is_aside(node: Node) -> bool:
    """Whether it only looked something up or saved the history."""
    if not isinstance(node, nodes.Command):
        return False
    return node.verb.name in ("help", "save") or (node.verb.name == "example" and bool(node.items))


def _with_comments(node: Node, text: str) -> str:
    source = node.span.source.text
    *above, beside = source[: node.span.start].split("\n")
    while above and not beside.strip() and above[-1].lstrip().startswith("#"):
        text = f"{above.pop()}\n{text}"
    trailing = _TRAILING_COMMENT.match(source, node.span.end)
    return text + (trailing.group() if trailing else "")


def _moved(node: Node, session: Workspace, folder: Path) -> str:
    """The statement's text, with each file that it named as seen from `folder`."""
    command, text = node.value if isinstance(node, nodes.Assignment) else node, node.span.text
    for item in reversed(command.items if isinstance(command, nodes.Command) else ()):
        if item in session.files_named:
            name, path = session.files_named[item]
            if os.path.realpath(folder / os.path.expanduser(name)) != os.path.realpath(path):
                start, end = item.span.start - node.span.start, item.span.end - node.span.start
                text = text[:start] + _quoted(_seen_from(folder, path)) + text[end:]
    return text


def _seen_from(folder: Path, path: Path) -> str:
    start, target = folder.resolve(), path.parent.resolve() / path.name
    if start.parts[:2] != target.parts[:2]:
        return target.as_posix()
    name = Path(os.path.relpath(target, start)).as_posix()
    return f"./{name}" if name.startswith("~") else name


def _quoted(name: str) -> str:
    for quote in "\"'":
        if quote not in name and "\n" not in name:
            return f"{quote}{name}{quote}"
    raise DecideError(f"The file name {name} cannot be written in a script.", "Save the script in that file's folder.")
