"""Where a calculator's figures came from, in round numbers."""

import math
from collections.abc import Collection

from decidelang.accuracy.calibration import errors
from decidelang.answers.incorporation import incorporated
from decidelang.core.errors import DecideError
from decidelang.core.vector import folded
from decidelang.core.words import figure, fixed, listing, percent
from decidelang.data.checked_after import checked_selectively
from decidelang.engine.cases import Cases
from decidelang.engine.learner import answered
from decidelang.session.models import is_alone
from decidelang.sources.choice import evidence_for
from decidelang.sources.observed import Observed
from decidelang.topics.bedside.calculator.fields import FEWEST_PEOPLE
from decidelang.topics.bedside.finished import Finished, FinishedFormula, FinishedRule

FEWEST_IN_A_GROUP = 10
_REASONS = {
    "any": ["No test is positive.", "One positive test is enough."],
    "all": ["Every test would have to be positive.", "Every test is positive."],
    "vote": ["The call goes by a vote of the tests."] * 2,
    "design": ["The sequence of tests stops at these results."] * 2,
}


def refuse_few_people(tool: Finished) -> None:
    if (cases := tool.cases) is None or (isinstance(tool, FinishedRule) and not tool.from_data):
        return
    if (min(cases.plan.units_by_group) if cases.outcome.yes_no else cases.plan.units()) < FEWEST_IN_A_GROUP:
        problem = f"`{tool.made.name}` rests on so few people that a page's figures could point to them."
        remedy = f"It takes at least {FEWEST_IN_A_GROUP} with the outcome and {FEWEST_IN_A_GROUP} without."
        raise DecideError(problem, remedy)


def about(tool: Finished, withheld: Collection[str]) -> list[str]:
    """No sentence names one of the `withheld` values."""
    state = tool.state
    if isinstance(tool, FinishedRule) and not tool.from_data:
        assumed = [note.text for note in tool.assumptions() if note.kind in ("assumption", "warning")]
        return ["It rests on stated figures for each test.", *assumed, *_performance(tool, False)]
    cases, data, name = tool.cases, state.dataset(), state.dataset().fitting.name
    if tool.study and tool.study.by_design.bias:
        raise checked_selectively("so risks judged by these cases would be wrong")
    if cases is None or tool.study is None:
        assert isinstance(tool, FinishedRule)
        rate, proviso = percent(float(tool.evidence.base_rate[0]), 0), tool.evidence.proviso.strip(", ").lower()
        fitted = f"It comes from a model fitted to {name} with no reference standard, at a base rate of {rate}."
        holds = [f"It holds only {proviso}."] if proviso else []
        return [fitted, *holds, *tool.conditions(withheld), *_performance(tool, False)]
    only = ""
    if (where := tool.made.subset.where) is not None:
        names_one = any(folded(word) in folded(where.text) for word in withheld)
        only = ", only some of its rows" if names_one else f" where {where.text}"
    sentences = [f"It comes from {_size(cases)} in {name}{only}."]
    if isinstance(tool, FinishedRule):
        stated, calls = tool.study.rate, tool.conditions(withheld)
    else:
        stated, calls = tool.study.rate_of_risks, [f"The call is positive above {percent(tool.fit.threshold)}."]
        if tool.made.given == "risk":
            given = f"It is a model that was given, not fitted here, and was checked in {data.sheets[-1].name}{only}."
            return [given, *calls, *_performance(tool, True)] if tool.yes_no else [given]
        sentences += ["Values that some of them lacked were imputed."] if tool.fit.imputed else []
        if not tool.yes_no:
            return sentences
    rate = percent(cases.base_rate, 0) if stated is None else percent(stated.value, 0 if stated.error else 4)
    whose = "as in that study" if stated is None else "as was stated"
    if stated and stated.error:
        whose = "which follows from the base rate that was stated for everyone"
    sentences += [f"It assumes that {rate} of the people tested have {tool.outcome}, {whose}.", *calls]
    if circular := incorporated(state, tool.made.tests):
        return [*sentences, f"The outcome was computed from {listing(circular)}, so its accuracy is not known."]
    return sentences + _performance(tool, True)


def why(tool: Finished) -> list[str]:
    """The reason for a negative call, and for a positive one."""
    if isinstance(tool, FinishedRule):
        return [] if is_alone(tool.made) else _REASONS.get(tool.made.rule.name, [])
    if not tool.yes_no:
        return []
    threshold, ratio = percent(tool.fit.threshold), (1 - tool.fit.threshold) / tool.fit.threshold
    weighed = "counts the same as" if math.isclose(ratio, 1) else f"counts {figure(ratio, 2)} times as much as"
    meaning = f"the threshold when a missed case {weighed} a false alarm"
    return [f"The probability is {side} {threshold}, {meaning}." for side in ("not above", "above")]


def _size(cases: Cases) -> str:
    step = max(10, 10 ** math.floor(math.log10(cases.size)) // 2)
    return f"about {step * round(cases.size / step):,} {'records' if cases.plan.clusters else 'people'}"


def _performance(tool: Finished, private: bool) -> list[str]:
    evidence = evidence_for(tool.state, [tool.made])
    row = evidence.score(tool.made)
    at, outcome = {name: float(values[0]) for name, values in row.figures.items()}, evidence.outcome
    fewest = min(at["tp"] + at["fn"], at["tn"] + at["fp"]) if private else math.inf
    if math.isnan(at["sens"] + at["spec"]) or fewest < FEWEST_IN_A_GROUP:
        return []
    where = "On these figures"
    if private and isinstance(evidence, Observed):
        other = tool.state.dataset().sheets[-1].name
        where = "In cross-validation" if row.scored == "cross-validated" else "In that study"
        where = f"In {_size(evidence.first.cases)} from {other}" if evidence.validated else where
    sens, spec = (_share(at, *each, private) for each in (("sens", "tp", "fn"), ("spec", "tn", "fp")))
    sentences = [f"{where}, it called {sens} of those with {outcome} positive, and {spec} of the others negative."]
    if at["inconclusive"] > 0:
        sentences.append("That is among the people for whom it had an answer.")
    if "auc" in at:
        sentences.append(f"The area under its ROC curve was {fixed(at['auc'], 2)}.")
    if isinstance(tool, FinishedFormula) and isinstance(evidence, Observed) and evidence.validated:
        (known,) = answered(evidence.first.predictions(tool.made))
        ratio = errors(known, evidence.first.rate_of_risks).point["observed_expected"]
        sentences.append(f"There, {100 * ratio:,.0f} cases occurred for every 100 that it predicted.")
    given = isinstance(tool, FinishedFormula) and tool.made.given
    unvalidated = private and not given and tool.state.dataset().validation is None
    return [*sentences, "No second study was used to check it."] if unvalidated else sentences


def _share(at: dict[str, float], name: str, right: str, wrong: str, private: bool) -> str:
    """One that a few cases would change is given by the far end of its interval."""
    if private and at[wrong] < FEWEST_PEOPLE:
        return f"at least {5 * math.floor(20 * at[f'{name}_low'])}%"
    if private and at[right] < FEWEST_PEOPLE:
        return f"at most {5 * math.ceil(20 * at[f'{name}_high'])}%"
    return percent(at[name], 0)
