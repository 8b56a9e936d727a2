from decidelang.core.errors import DecideError, located
from decidelang.core.words import counted
from decidelang.files.saving import refuse_overwriting, save_file
from decidelang.session.invocation import Invocation
from decidelang.session.statement import statement
from decidelang.topics.workbench.replay import replayable, script_of


@statement(
    syntax='save "FILE.dcs"',
    example='base_rate .1\ntest A B C sens .7 spec .7\ncombine vote\nsave "study.dcs"',
    first="file",
)
def run(call: Invocation) -> None:
    """Write the statements that have succeeded as a script, which gives the same results when it is run.

    File names in it are adjusted to the folder that it is saved in. It is never written over a file that this session
    has read. If a script of that name holds anything else, a copy of it is kept, ending in .bak.
    """
    node, session = call.names[0], call.session
    path, statements = call.path(node), replayable(session.history)
    with located(node.span):
        refuse_overwriting(path, call.session.files_read)
        if path.suffix.lower() != ".dcs":
            remedy = f'Write `save "{path.stem or "study"}.dcs"`; to export a table, use `write`.'
            raise DecideError("`save` writes a script, whose name ends in .dcs.", remedy)
        if not statements:
            raise DecideError("There is nothing to save yet.", "Declare or ask something first.")
        script = script_of(statements, session, path.parent).encode(errors="replace")
        if session.dry_run:
            return
        call.remarks += save_file(path, script, grows=True)
    call.remarks.insert(0, f"Saved {counted(len(statements), 'statement')} to {path.name}.")
