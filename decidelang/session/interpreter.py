"""Runs scripts, one statement at a time. A statement that fails changes nothing."""

from dataclasses import replace

from decidelang.core.errors import DecideError, IncompleteInput, Source, UnknownName, closest, located
from decidelang.core.result import Remark, Result
from decidelang.language.sweeps import Swept, Value
from decidelang.session import driver, runs
from decidelang.session.binding import bind
from decidelang.session.invocation import Invocation, Workspace
from decidelang.session.naming import for_readers
from decidelang.session.statement import other_names, unknown_verb
from decidelang.syntax import nodes
from decidelang.syntax.nodes import Node
from decidelang.syntax.parser import parse


class Interpreter(Workspace):
    def run(self, source: Source) -> None:
        """Run a script up to its first error. If it does not parse, none of it runs."""
        try:
            for node in parse(source, self.verbs):
                self.execute(node)
        except DecideError as error:
            if error.span and error.span.source is source and not isinstance(error, IncompleteInput):
                from decidelang.advice.rewording import Known, advise

                state = self.state
                known = Known(state.variables, state.tests, state.models, state.data, state.table)
                advise(error, error.span, known, set(self.verbs))
            raise

    def run_cell(self, source: Source) -> None:
        """As `run`, for output that must stand alone: it repeats the assumptions that have been shown before."""
        self.state = replace(self.state, told=frozenset())
        self.run(source)

    def execute(self, node: Node) -> None:
        before = self.state
        try:
            with located(node.span):
                shown = self._guarded(node)
        except BaseException:
            self.state = before
            raise
        if not self.sourcing:
            self.history.append(node)
        for item in shown:
            self.output(item)

    def _guarded(self, node: Node) -> list[Result | Remark]:
        try:
            return self._execute(node)
        except UnknownName as error:
            from decidelang.data.shapes import advice_on

            verb = node.verb.name if isinstance(node, nodes.Command) else ""
            error.remedy = (self.state.data and advice_on(error, verb, self.state.data)) or error.remedy
            raise
        except RecursionError:
            raise DecideError("This statement is too long or too deeply nested.", "Split it up with `<-`.") from None
        except MemoryError:
            remedy = "Try fewer rows, tests or sweep points."
            raise DecideError("There is not enough memory for this.", remedy) from None

    def _execute(self, node: Node) -> list[Result | Remark]:
        kept = isinstance(node, nodes.Assignment)
        body = runs.in_calls(node.value if isinstance(node, nodes.Assignment) else node, self.state)
        if isinstance(body, nodes.Command) and self._names_variable(body):
            body = body.verb
        value, said = self._command(body, kept) if isinstance(body, nodes.Command) else (self._value(body, kept), [])
        if isinstance(node, nodes.Assignment):
            if value is None:
                raise DecideError("This statement gives no table to keep.", f"Leave out `{node.target.name} <-`.")
            return [*map(Remark, [*said, *self._assign(node.target.name, value)])]
        return [*map(Remark, said), *([] if value is None else self._shown(node, self.state.scope().as_result(value)))]

    def _shown(self, node: Node, result: Result) -> list[Result]:
        """With the assumptions that its reader already knows; its own then replace those on their subjects."""
        if not (result.table.columns or result.sentences or result.shown):
            return []
        result = replace(result, command=result.command or "print", line=node.span.line, statement=node.span.text)
        if result.table.columns:
            self.state = replace(self.state, last=result)
        result, told = for_readers(result, self.state), self.state.told
        assumed = {note for note in result.notes if note.kind == "assumption"}
        if subjects := {note.key for note in assumed}:
            self.state = replace(self.state, told=frozenset(assumed | {n for n in told if n.key not in subjects}))
        return [replace(result, told=told)]

    def _names_variable(self, command: nodes.Command) -> bool:
        """A verb by itself is the variable of that name, unless that holds the verb's own result."""
        verb = command.verb.name
        held = self.state.variables.get(verb)
        return held is not None and command.span == command.verb.span and getattr(held, "command", None) != verb

    def _value(self, node: Node, kept: bool) -> Value:
        scope = replace(self.state.scope(), keeps_weights=True)
        if not kept and isinstance(node, nodes.Name) and node.name not in (*scope.variables, "data"):
            likeliest = other_names(self.verbs).get(node.name) or closest(node.name, [*scope.variables, *self.verbs])
            if likeliest and likeliest not in scope.variables and scope.column_named(node) is None:
                raise unknown_verb(node, self.verbs)
        return scope.value(node)

    def _command(self, command: nodes.Command, kept: bool) -> tuple[Result | None, list[str]]:
        call = Invocation(self, command, kept)
        result = driver.answer(call)
        if result and kept and (call.counting or call.scope.has_rows_of(result.table)):
            result = replace(result, table=(call.counting or call.scope.weights).carried_by(result.table))
        if result is None or not call.statement.query:
            said = [*call.remarks, *(note.text for note in call.notes)]
            return result and replace(result, command=result.command or command.verb.name), said
        notes, methods = list(dict.fromkeys([*call.notes, *result.notes])), list(dict.fromkeys(result.methods))
        result = replace(result, notes=notes, methods=methods, level=call.level, digits=call.digits)
        result = replace(result, command=command.verb.name, line=command.span.line, statement=command.span.text)
        self.state = replace(self.state, last=result)
        return result, list(dict.fromkeys(call.remarks))

    def _assign(self, name: str, value: Value) -> list[str]:
        if isinstance(value, Swept) and name in value.axes:
            problem = f"`{name}` is an axis, so it cannot be defined by itself."
            raise DecideError(problem, "Give the result another name.")
        self.state = replace(self.state, variables={**self.state.variables, name: value})
        if name in ("base_rate", "outcome", "criterion"):
            return [f"This makes a variable and declares nothing. To declare, leave out the arrow: `{name} ...`."]
        if name in self.state.axes and name in self.state.axes_in_use:
            return [f"What was declared with the axis `{name}` still varies along it; declare it again to fix it."]
        return []


def errors_in(source: Source, session: Interpreter) -> list[DecideError]:
    """The first error that running the script meets, and every misspelt verb or option after it.

    Other errors after the first are not listed, because most would only follow from it.
    """
    errors: list[DecideError] = []
    statements = parse(source, session.verbs)
    assigned = {node.target.name for node in statements if isinstance(node, nodes.Assignment)}
    for node in statements:
        body = node.value if isinstance(node, nodes.Assignment) else node
        try:
            with located(node.span):
                if not errors:
                    session.execute(node)
                elif isinstance(body, nodes.Command) and (body.items or body.verb.name not in assigned):
                    bind(body, session.state, session.verbs)
        except DecideError as error:
            errors.append(error)
    return errors
