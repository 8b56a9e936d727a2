"""The two lines under the prompt: what is declared, and how to write the statement being typed."""

from collections.abc import Mapping

from decidelang.core.words import counted, percent
from decidelang.front.repl.scanning import drafts, pieces
from decidelang.language.sweeps import Swept
from decidelang.plugin.statement import Verb
from decidelang.session.state import State

KEYS = "Tab completes, Ctrl-R searches history, Ctrl-C cancels, Ctrl-D leaves"
_MOST_NAMES = 5


def declared(state: State) -> str:
    parts = []
    if state.data:
        parts.append(f"{state.data.fitting.name} ({counted(len(state.data.fitting.table), 'row')})")
        parts += [f"validating on {state.data.validation.name}"] if state.data.validation else []
        parts += [f"outcome {state.data.outcome.text}"] if state.data.outcome else []
        parts += ["judges"] if state.data.judging.ratings else []
        parts += _named("cues", list(state.data.judging.cues))
    if state.worlds is not None:
        parts.append(counted(len(state.worlds), "simulated world"))
    if state.base_rate is not None:
        parts.append(f"base rate {'varies' if isinstance(state.base_rate, Swept) else percent(state.base_rate, 4)}")
    parts += _named("tests", list(state.tests))
    parts += [counted(len(state.correlations), "correlation")] if state.correlations else []
    parts += ["costs"] if state.costs else []
    parts += _named("sweep", [axis for axis in state.axes if axis != "base_rate"])
    parts += _named("combined", list(state.models))
    return " | ".join(parts) or "Nothing is declared yet"


def _named(kind: str, names: list[str]) -> list[str]:
    more = f" and {len(names) - _MOST_NAMES} more" if len(names) > _MOST_NAMES else ""
    return [f"{kind} {' '.join(names[:_MOST_NAMES])}{more}"] if names else []


def hint(text: str, verbs: Mapping[str, Verb]) -> str:
    """The form of the statement that shares the most words with what is typed."""
    draft = drafts(pieces(text), verbs)[-1]
    if draft.statement is None:
        return KEYS
    typed = {piece.text for piece in draft.body}
    forms = draft.statement.syntax.splitlines()
    return max(forms, key=lambda form: len(typed & {word.strip("[]") for word in form.split()}))
