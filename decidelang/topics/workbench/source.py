from decidelang.core.errors import DecideError, Source, located
from decidelang.files.text import read_text
from decidelang.session.invocation import Invocation
from decidelang.session.statement import statement

MAX_DEPTH = 100


@statement(syntax='source "FILE.dcs"', example='source "vote_wins.dcs"', first="file")
def run(call: Invocation) -> None:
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
