"""A small language for combining imperfect tests and for modelling expert judgment.

The public names are imported when first used, so that the command line starts quickly.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from decidelang.core.version import __version__

if TYPE_CHECKING:
    from decidelang.accuracy.costs import Costs
    from decidelang.accuracy.formulas.examples import Examples, Score
    from decidelang.accuracy.joint import Joint
    from decidelang.accuracy.strategy import INCONCLUSIVE, Decisions, Fitted
    from decidelang.core.errors import DecideError, NotApplicable
    from decidelang.core.vector import MISSING, NEGATIVE, POSITIVE
    from decidelang.front.api import Answer, Answers, Session, run
    from decidelang.judges.profiles import Form
    from decidelang.judges.profiles import Profiles as Cases
    from decidelang.plugin.hooks import hookimpl
    from decidelang.plugin.method import method
    from decidelang.plugin.model import model
    from decidelang.plugin.rule import rule
    from decidelang.plugin.statement import statement

    pass
    from decidelang.core.quantities import Quantity
    from decidelang.engine.estimate import Estimate

_HOMES = {
    "accuracy.costs": ["Costs"],
    "accuracy.formulas.examples": ["Examples", "Score"],
    "accuracy.joint": ["Joint"],
    "accuracy.strategy": ["INCONCLUSIVE", "Decisions", "Fitted"],
    "front.api": ["Answer", "Answers", "Session", "run"],
    "core.errors": ["DecideError", "NotApplicable"],
    "judges.profiles": ["Cases", "Form"],
    "front.notebook": ["load_ipython_extension"],
    "plugin.hooks": ["hookimpl"],
    "plugin.method": ["method"],
    "plugin.model": ["model"],
    "plugin.rule": ["rule"],
    "plugin.statement": ["statement"],
    "answers.question": ["Question"],
    "engine.estimate": ["Estimate"],
    "core.quantities": ["Quantity"],
    "core.vector": ["MISSING", "NEGATIVE", "POSITIVE"],
}

__all__ = [
    "INCONCLUSIVE",
    "MISSING",
    "NEGATIVE",
    "POSITIVE",
    "Answer",
    "Answers",
    "Cases",
    "Costs",
    "DecideError",
    "Decisions",
    "Estimate",
    "Examples",
    "Fitted",
    "Form",
    "Joint",
    "NotApplicable",
    "Quantity",
    "Question",
    "Score",
    "Session",
    "__version__",
    "hookimpl",
    "method",
    "model",
    "rule",
    "run",
    "statement",
]


def __getattr__(name: str) -> Any:
    for home, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"{__name__}.{home}"), "Profiles" if name == "Cases" else name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
