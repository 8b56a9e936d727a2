"""`set`, `reset`, `source` and `save`: the session itself."""

import os
import re
from pathlib import Path
from typing import Any

from decidelang.core.errors import DecideError, Source, located
from decidelang.core.version import __version__
from decidelang.core.words import counted
from decidelang.files.saving import refuse_overwriting
from decidelang.files.text import read_text
from decidelang.plugin.extension import BUILT_IN
from decidelang.session.invocation import Invocation, Workspace, statement
from decidelang.session.state import State
from decidelang.syntax.nodes import Assignment, Command, Node
from decidelang.topics.workbench.write import save

_TRAILING_COMMENT = re.compile(r"[ \t]*#.*")
SPLITS = ("auto", "random", "odd-even", "leave-one-out")
_WHOLE = {
    "seed": (0, 2**32 - 1),
    "digits": (1, 15),
    "folds": (2, 10_000),
    "repeats": (1, 1000),
    "resamples": (200, 1_000_000),
}
MAX_DEPTH = 100


@statement(
    syntax="set SETTING VALUE",
    example="set level .9 digits 2\ntest D tp 670 fp 202 fn 74 tn 640\nposterior D+",
    options={
        "seed": "the seed of everything random (1)",
        "level": "the confidence level of intervals (.95)",
        "digits": "the decimals shown (3)",
        "folds": "the folds of a cross-validation (10)",
        "repeats": "how often a cross-validation or a random split is repeated (10)",
        "resamples": "the draws behind a resampled interval (2000)",
        "split": 'how a judge\'s cases are split: "auto", "random", "odd-even" or "leave-one-out"',
    },
)
def run_set(call: Invocation) -> None:
    """Change a setting. The same script with the same settings always gives the same output."""
    if not call.options:
        remedy = "Write it as `set seed 2`; `show` lists the settings."
        raise DecideError("`set` needs a setting and its value.", remedy)
    changes: dict[str, Any] = {word: call.whole(word, 0, *_WHOLE[word]) for word in call.options if word in _WHOLE}
    if "split" in call.options:
        changes["split"] = call.choice(call.options["split"], "split", SPLITS)
    if "level" in call.options:
        node = call.options["level"]
        changes["level"] = call.number(node, "`level`")
        if not 0.5 <= changes["level"] <= 0.9999:
            remedy = "Give a confidence level from 50% to 99.99%, as in `95%`."
            raise DecideError(f"`level` cannot be {node.span.text}.", remedy, node.span)
    call.update(settings=call.state.settings._replace(**changes))


@statement(syntax="reset", example="base_rate .1\nreset\nshow")
def run_reset(call: Invocation) -> None:
    """Forget every declaration, variable and setting, and any loaded data."""
    call.session.state = State()


@statement(syntax='source "FILE.dcs"', example='source "vote_wins.dcs"', first="file")
def run_source(call: Invocation) -> None:
    """Run another script here. Its paths are relative to itself; if it fails, nothing that it declared is kept."""
    node, session = call.names[0], call.session
    path = call.path_to_read(node)
    with located(node.span):
        text = read_text(path)
        if path.resolve() in session.sourcing:
            raise DecideError(f"{path.name} sources itself, so it would never end.", "Remove the loop.")
        if len(session.sourcing) >= MAX_DEPTH:
            raise DecideError(f"Scripts source one another deeper than the limit of {MAX_DEPTH}.", "Flatten them.")
    session.sourcing.append(path.resolve())
    try:
        session.run(script := Source(text, str(path), path.parent))
        session.sourced[script] = None
    finally:
        session.sourcing.pop()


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
    script = "\n".join([*lines, ""]).encode(errors="replace")
    save(call, node, lambda: script, f"Saved {counted(len(statements), 'statement')} to {path.name}.", grows=True)


def _is_aside(node: Node) -> bool:
    """Whether it only looked something up or saved the history."""
    verb, names = (node.verb.name, node.items) if isinstance(node, Command) else ("", ())
    return verb in ("help", "save") or (verb == "example" and bool(names))


def _with_comments(node: Node, text: str) -> str:
    source = node.span.source.text
    *above, beside = source[: node.span.start].split("\n")
    while above and not beside.strip() and above[-1].lstrip().startswith("#"):
        text = f"{above.pop()}\n{text}"
    trailing = _TRAILING_COMMENT.match(source, node.span.end)
    return text + (trailing.group() if trailing else "")


def _moved(node: Node, session: Workspace, folder: Path) -> str:
    """The statement's text, with each file that it named as seen from `folder`."""
    command, text = node.value if isinstance(node, Assignment) else node, node.span.text
    for item in reversed(command.items if isinstance(command, Command) else ()):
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
