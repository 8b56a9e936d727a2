"""Looking things up: `help`, `why`, `example`, and the lists of what can be used."""

from collections.abc import Iterable
from pathlib import Path

from decidelang.core.bundled import bundled
from decidelang.core.errors import DecideError, Source, closest
from decidelang.core.notes import hint, method, warning
from decidelang.core.result import Remark, Result, View
from decidelang.core.table import Table
from decidelang.core.words import as_code, listing
from decidelang.plugin.extension import Extension
from decidelang.render.pictures import picture_names
from decidelang.session.interpreter import Interpreter
from decidelang.session.invocation import Invocation, Workspace, statement
from decidelang.syntax.parser import parse
from decidelang.topics.workbench import ideas
from decidelang.topics.workbench.manual import Manual, described, examples, summaries

_MOST_LISTED = 6
_KINDS = ("rule", "model", "method", "statement")


@statement(syntax="help [NAME]", example="help ppv", first="topic", rest="topic", optional=True)
def run_help(call: Invocation) -> Result:
    """Explain a statement, option, rule, model, function or result column, with an example that runs.

    Names known from elsewhere work too, such as `help PPP` or `help hit rate`, and so do R's: `help glm`,
    `help pROC`, `help R`.
    """
    if not call.names:
        verbs = call.session.verbs.values()
        topics = {each.topic: ", ".join(verb.name for verb in verbs if verb.topic == each.topic) for each in verbs}
        return Result(Table(), views=(), blocks=["\n".join([ideas.OPENING, described(topics), ideas.CLOSING])])
    span = call.names[0].span.through(call.names[-1].span)
    name, manual = span.text.strip("()`\"' "), Manual(call.state, call.session.registry)
    entries = manual.entries(name) or manual.entries(call.names[0].span.text.partition("(")[0])
    if not entries:
        match = closest(name, manual.names)
        remedy = f"Did you mean `help {match}`?" if match else "`help` alone lists the statements."
        raise DecideError(f"There is no help on `{name}`.", remedy, span)
    return Result(Table(), views=(), blocks=[entry.text for entry in entries])


@statement(
    syntax="why [RESULT]",
    example="base_rate .1\ntest A B C sens .7 spec .7\ncompare ttb vote\nwhy",
    first="value",
    optional=True,
)
def run_why(call: Invocation) -> Result:
    """Explain a result, or else the last one: all that it assumes, how to apply each fitted rule, and its methods.

    An answer prints its warnings, and each assumption when it first applies. `why` prints everything, and names the
    result's other tables and its pictures.
    """
    result = call.scope.result(call.names[0]) if call.names else call.state.last
    if result is None:
        raise DecideError("There is no result to explain.", "Ask a question first, such as `compare`.")
    kept = {name: value.table for name, value in call.state.variables.items() if isinstance(value, Result)}
    name = next((as_code(name) for name, table in kept.items() if table is result.table), "")
    notes = [*result.notes]
    if result.extra:
        there = "There" if name else f"After `r <- {result.command} ...`, there"
        tables = listing(f"`{name or 'r'}${table}`" for table in result.extra)
        notes.append(hint("tables", f"{there} is more in {tables}."))
    if pictures := picture_names(result):
        plots = (f"`{' '.join(filter(None, ['plot', name, picture]))}`" for picture in pictures)
        notes.append(hint("pictures", f"For a picture: {listing(plots, 'or', _MOST_LISTED)}."))
    if not notes and not result.methods:
        notes = [method("nothing_assumed", "This table is as it was computed or loaded; nothing was assumed.")]
    return Result(Table(), views=(), notes=notes, methods=result.methods, is_explanation=True)


@statement(syntax="plugins", example="plugins")
def run_plugins(call: Invocation) -> Result:
    """List the plugins, where each comes from, what it adds, and anything wrong with it.

    A plugin is a Python package installed with pip, or a file given on the command line with `--plugin FILE.py`.
    """
    registry = call.session.registry
    registry.collect_all()
    plugins = registry.plugins
    about = {"plugin": [each.name for each in plugins], "origin": [each.origin for each in plugins]}
    offers = {f"{kind}s": [", ".join(each.offers.get(kind, ())) for each in plugins] for kind in _KINDS}
    status = ["working" if not each.problems else "partly working" if each.offers else "failed" for each in plugins]
    adds = [listing((name for kind in _KINDS for name in each.offers.get(kind, ())), most=30) for each in plugins]
    notes = [warning("plugin_problem", text) for text in registry.problems]
    view = View(Table({**about, "status": status, "adds": adds}))
    return Result(Table({**about, **offers, "status": status}), views=[view], notes=notes)


@statement(syntax="rules", example="rules")
def run_rules(call: Invocation) -> Result:
    """List the rules that can combine tests: the built-in ones, those of plugins, and your own."""
    return _listed("rule", call.session.rules.values())


@statement(syntax="models", example="models")
def run_models(call: Invocation) -> Result:
    """List the models of judgment that `fit` can use: the built-in ones and those of plugins."""
    return _listed("model", call.session.registry.models.values())


def _listed(kind: str, offered: Iterable[Extension]) -> Result:
    rows = [{kind: one.name, "syntax": one.syntax, "meaning": one.summary, "origin": one.origin} for one in offered]
    table = Table.from_rows(rows)
    view = View(table.select([kind, "meaning", *(["origin"] if len(set(table["origin"])) > 1 else [])]))
    return Result(table, views=[view], remarks=[f"`help NAME` gives a {kind}'s arguments and an example."])


@statement(syntax="example [NAME]", example="example vote_wins", first="topic", optional=True)
def run_example(call: Invocation) -> Result:
    """Show and run a worked example, or with no name list them.

    The example runs apart from your session: it sees none of your declarations, changes none, and writes no files.
    """
    known = examples()
    if not call.names:
        table = Table({"example": list(known), "shows": [*summaries().values()]})
        return Result(table, remarks=[f"`example NAME` runs one. They and their data are in {bundled('scripts')}."])
    path = known[call.choice(call.names[0], "example", list(known))]
    _run_apart(path, call.session)
    afterword = f'Your own session is as it was. To go on from this example, type\n  source "{path}"'
    return Result(Table(), views=(), blocks=[afterword])


def _run_apart(path: Path, session: Workspace) -> None:
    """Run the script in an empty state, showing its lines just before whatever they print."""
    script, printed = Source(path.read_text("utf-8"), path.name, path.parent), list[Result | Remark]()
    apart, lines, shown = Interpreter(printed.append, dry_run=True), script.text.splitlines(), 0
    apart.registry, statements = session.registry, parse(script, session.verbs)
    for node in statements:
        apart.execute(node)
        if printed or node is statements[-1]:
            reached = len(lines) if node is statements[-1] else node.span.line + node.span.text.count("\n")
            if text := "\n".join(f"> {line}" for line in lines[shown:reached] if line.strip()):
                session.output(Result(Table(), views=(), blocks=[text], command="example"))
            while printed:
                session.output(printed.pop(0))
            shown = reached
