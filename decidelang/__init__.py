"""A small language for combining imperfect tests and for modelling expert judgment.

The public names are imported when first used, so that the command line starts quickly.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from decidelang.core.version import __version__ as __version__

if TYPE_CHECKING:
    from decidelang.accuracy.costs import Costs as Costs
    from decidelang.accuracy.formulas.examples import Examples as Examples
    from decidelang.accuracy.formulas.examples import Score as Score
    from decidelang.accuracy.joint import Joint as Joint
    from decidelang.accuracy.strategy import INCONCLUSIVE as INCONCLUSIVE
    from decidelang.accuracy.strategy import Decisions as Decisions
    from decidelang.accuracy.strategy import Fitted as Fitted
    from decidelang.answers.question import Question as Question
    from decidelang.core.errors import DecideError as DecideError
    from decidelang.core.errors import NotApplicable as NotApplicable
    from decidelang.core.quantities import Quantity as Quantity
    from decidelang.core.vector import MISSING as MISSING
    from decidelang.core.vector import NEGATIVE as NEGATIVE
    from decidelang.core.vector import POSITIVE as POSITIVE
    from decidelang.engine.estimate import Estimate as Estimate
    from decidelang.front.api import Answer as Answer
    from decidelang.front.api import Answers as Answers
    from decidelang.front.api import Session as Session
    from decidelang.front.api import run as run
    from decidelang.judges.profiles import Form as Form
    from decidelang.judges.profiles import Profiles
    from decidelang.plugin.hooks import hookimpl as hookimpl
    from decidelang.plugin.method import method as method
    from decidelang.plugin.model import model as model
    from decidelang.plugin.rule import rule as rule
    from decidelang.plugin.statement import statement as statement

    Cases = Profiles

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
__all__ = ["__version__", *(name for home, names in _HOMES.items() if home != "front.notebook" for name in names)]


def __getattr__(name: str) -> Any:
    for home, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"{__name__}.{home}"), "Profiles" if name == "Cases" else name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
