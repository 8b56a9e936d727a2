from decidelang.core.bundled import bundled
from decidelang.core.errors import Source
from decidelang.core.result import Remark, Result
from decidelang.core.table import Table
from decidelang.session.invocation import Invocation, Workspace
from decidelang.session.state import State
from decidelang.session.statement import statement
from decidelang.syntax.parser import parse
from decidelang.topics.workbench.manual.examples import Example, examples


@statement(syntax="example [NAME]", example="example vote_wins", first="topic", optional=True)
def run(call: Invocation) -> Result:
    """Show and run a worked example, or with no name list them.

    The example runs apart from your session: it sees none of your declarations, changes none, and writes no files.
    """
    known = examples()
    if not call.names:
        table = Table({"example": list(known), "shows": [example.summary for example in known.values()]})
        return Result(table, remarks=[f"`example NAME` runs one. They and their data are in {bundled('scripts')}."])
    example = known[call.choice(call.names[0], "example", list(known))]
    _run_apart(example, call.session)
    afterword = f'Your own session is as it was. To go on from this example, type\n  source "{example.path}"'
    return Result(Table(), views=(), blocks=[afterword])


def _run_apart(example: Example, session: Workspace) -> None:
    """Run the script in an empty state, showing its lines just before whatever they print."""
    state, output, dry_run = session.state, session.output, session.dry_run
    lines, shown, reached = example.text.splitlines(), 0, 0

    def show_lines() -> None:
        nonlocal shown
        if text := "\n".join(f"> {line}" for line in lines[shown:reached] if line.strip()):
            output(Result(Table(), views=(), blocks=[text], command="example"))
        shown = reached

    def show(item: Result | Remark) -> None:
        show_lines()
        output(item)

    session.state, session.output, session.dry_run = State(), show, True
    session.sourcing.append(example.path)
    try:
        for node in parse(Source(example.text, example.path.name, example.path.parent), session.verbs):
            reached = node.span.line + node.span.text.count("\n")
            session.execute(node)
        reached = len(lines)
        show_lines()
    finally:
        session.sourcing.pop()
        session.state, session.output, session.dry_run = state, output, dry_run
