"""Where a calculator's figures came from, in round numbers."""

import math
from collections.abc import Collection

from decidelang.accuracy.formulas.calibration_curve import observed_expected
from decidelang.accuracy.formulas.validity import answered
from decidelang.accuracy.sample import Sample
from decidelang.core.errors import DecideError
from decidelang.core.words import fixed, listing, percent
from decidelang.session.evidence.base import Evidence
from decidelang.session.evidence.observed import Observed
from decidelang.session.evidence.with_formulas import WithFormulas
from decidelang.session.incorporation import incorporated
from decidelang.topics.bedside.calculator.fields import FEWEST_PEOPLE
from decidelang.topics.bedside.finished_formula import FinishedFormula
from decidelang.topics.bedside.finished_rule import FinishedRule
from decidelang.topics.bedside.finishing import refuse_biased

FEWEST_IN_A_GROUP = 10


def refuse_few_people(tool: FinishedFormula | FinishedRule) -> None:
    from_data = isinstance(tool, FinishedFormula) or tool.from_data
    if from_data and tool.sample is not None and min(tool.sample.independent) < FEWEST_IN_A_GROUP:
        raise DecideError(
            f"`{tool.made.name}` rests on so few people that a page's figures could point to them.",
            f"It takes at least {FEWEST_IN_A_GROUP} with the outcome and {FEWEST_IN_A_GROUP} without.",
        )


def about(tool: FinishedFormula | FinishedRule, withheld: Collection[str]) -> list[str]:
    """No sentence names one of the `withheld` values."""
    state = tool.state
    if isinstance(tool, FinishedRule) and not tool.from_data:
        assumed = [note.text for note in tool.assumptions() if note.kind in ("assumption", "warning")]
        return ["It rests on stated figures for each test.", *assumed, *_performance(tool, False)]
    sample, data, outcome = tool.sample, state.dataset(), tool.evidence.outcome
    if isinstance(tool.evidence, Observed):
        refuse_biased(tool.evidence.first[1].fitting)
    if sample is None:
        assert isinstance(tool, FinishedRule)
        rate, proviso = percent(float(tool.evidence.base_rate[0]), 0), tool.evidence.proviso.strip(", ").lower()
        fitted = (
            f"It comes from a model fitted to {data.fitting.name} with no reference standard, at a base rate of {rate}."
        )
        holds = [f"It holds only {proviso}."] if proviso else []
        return [fitted, *holds, *tool.conditions(withheld), *_performance(tool, False)]
    sentences = [f"It comes from {_size(sample)} in {data.fitting.name}."]
    if isinstance(tool, FinishedFormula) and not tool.yes_no:
        return sentences
    rate = (
        percent(sample.base_rate, 0)
        if state.base_rate is None
        else percent(tool.evidence.grid.numbers(state.base_rate)[0], 4)
    )
    whose = "as in that study" if state.base_rate is None else "as was stated"
    sentences.append(f"It assumes that {rate} of the people tested have {outcome}, {whose}.")
    if isinstance(tool, FinishedRule):
        sentences += tool.conditions(withheld)
    else:
        sentences.append(f"The call is positive above {percent(tool.predictor.threshold)}.")
    if circular := incorporated(state, tool.made.tests):
        return [*sentences, f"The outcome was computed from {listing(circular)}, so its accuracy is not known."]
    return sentences + _performance(tool, True)


def _size(sample: Sample) -> str:
    cases = sum(sample.cases)
    step = max(10, 10 ** math.floor(math.log10(cases)) // 2)
    return f"about {step * round(cases / step):,} cases"


def _performance(tool: FinishedFormula | FinishedRule, private: bool) -> list[str]:
    evidence = tool.evidence
    assert isinstance(evidence, Evidence)
    evidence = evidence.with_cuts_of(tool.made) if isinstance(tool, FinishedRule) else evidence
    row = evidence.score(tool.made)
    at, outcome = {name: float(values[0]) for name, values in row.figures.items()}, evidence.outcome
    if math.isnan(at["sens"] + at["spec"]) or (
        private and min(at["tp"] + at["fn"], at["tn"] + at["fp"]) < FEWEST_IN_A_GROUP
    ):
        return []
    where = "On these figures"
    if private and isinstance(evidence, Observed):
        other = tool.state.dataset().sheets[-1].name
        where = "In cross-validation" if row.scored == "cross-validated" else "In that study"
        where = f"In {_size(evidence.first[0].scored)} from {other}" if evidence.validated else where
    sens, spec = (_share(at, *each, private) for each in (("sens", "tp", "fn"), ("spec", "tn", "fp")))
    sentences = [f"{where}, it called {sens} of those with {outcome} positive, and {spec} of the others negative."]
    if at["inconclusive"] > 0:
        sentences.append("That is among the people for whom it had an answer.")
    if "auc" in at:
        sentences.append(f"The area under its ROC curve was {fixed(at['auc'], 2)}.")
    if isinstance(evidence, WithFormulas) and evidence.validated:
        calls = answered(evidence.scoring(tool.made, 0).calls)[0]
        ratio = observed_expected(calls, evidence.first[0].base_rate, evidence.settings.level)["observed_expected"]
        sentences.append(f"There, {100 * ratio:,.0f} cases occurred for every 100 that it predicted.")
    unvalidated = private and not evidence.validated
    return sentences + ["No second study was used to check it."] * unvalidated


def _share(at: dict[str, float], name: str, right: str, wrong: str, private: bool) -> str:
    """One that a few cases would change is given by the far end of its interval."""
    if private and at[wrong] < FEWEST_PEOPLE:
        return f"at least {5 * math.floor(20 * at[f'{name}_low'])}%"
    if private and at[right] < FEWEST_PEOPLE:
        return f"at most {5 * math.ceil(20 * at[f'{name}_high'])}%"
    return percent(at[name], 0)
