"""A formula in words: its weights, its `derive` lines, and how well it does."""

import math
import re
import textwrap
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import cached_property

import numpy as np

from decidelang.accuracy.formulas.formula import FormulaFit
from decidelang.accuracy.formulas.weights import PROFILE, Weights
from decidelang.accuracy.study_size import SOUND_SLOPE, for_shrinkage
from decidelang.core.notes import Method, Note, method, warning
from decidelang.core.quantities import ENDS, with_intervals
from decidelang.core.result import View
from decidelang.core.table import Table
from decidelang.core.vector import TOLERANCE, Array
from decidelang.core.words import counted, figure, fixed, listing, percent, significant
from decidelang.engine.discrimination import CHANCE, measure_of
from decidelang.engine.estimate import Estimate, Family
from decidelang.session.invocation import Invocation
from decidelang.session.models import Formula
from decidelang.sources.evidence import outcome_name
from decidelang.sources.study import Study
from decidelang.stats.logistic import deviance, logit, probability
from decidelang.topics.formulas.methods import FIRTH, FITTING, SANDWICH, WALD

_WIDTH, _MOST_LINES, _MOST_TERMS_SHOWN = 78, 8, 14
_CLOSE_ENOUGH = 1e-5
_MOST_TOTALS = 100
_AFTER_GRADE = re.compile(r'(?<="\) \+) ')
_EVENTS_A_TERM = 10
"""Peduzzi et al.'s (1996). With so many, a formula that is no better than chance does not lack cases."""


class Printed:
    def __init__(self, formula: Formula, fit: FormulaFit, level: float) -> None:
        self.formula, self._name, self._fit, self._level = formula, formula.name, fit, level
        self._equation, self._score = fit.equation, fit.equation.score
        self._weights = None if formula.given == "risk" else Weights.of(fit)

    @property
    def methods(self) -> list[Method]:
        found, weights = [FITTING[name]] if (name := self.formula.method.name) in FITTING else [], self._weights
        if weights is None or not self._score.estimated:
            return found
        cases = self._fit.encoded.cases
        is_linear = cases.outcome.yes_no and self._score.scale != "log_odds"
        wald = [WALD, SANDWICH] if cases.plan.is_weighted or cases.plan.clusters or is_linear else [WALD]
        return [
            *found,
            *([FIRTH] if self._score.separated else []),
            *([PROFILE] if weights.profiled(self._fit) else wald),
        ]

    @cached_property
    def tables(self) -> dict[str, Table]:
        tables = {} if self._weights is None else {"weights": self._weights_table(self._weights)}
        if self._score.bands:
            tables["points"] = Table.from_rows([band._asdict() for band in self._score.bands])
        if self._score.bands or self._score.is_total:
            tables["totals"] = Table({"total_points": self._totals, self._expected: self._at(self._totals)})
        return tables | ({"derive": Table({"line": self._code})} if self._code else {})

    @property
    def views(self) -> list[View]:
        if self._is_added_up:
            captions = {"points": "Points for each predictor", "totals": "What each total means"}
            return [
                View(self.tables[name], "", text, "paper", essential=True)
                for name, text in captions.items()
                if name in self.tables
            ]
        if not self._score.estimated or self._weights is None:
            return []
        table, odds = self.tables["weights"], self._score.scale == "log_odds"
        columns = ["weight", "se", *with_intervals(["odds_ratio"])] if odds else [*with_intervals(["weight"]), "se"]
        shown = table.select(["term", "reference", *columns, "p_value"])
        return [View(shown, "", "Coefficients of the model", "" if len(table) <= _MOST_TERMS_SHOWN else "paper", True)]

    @property
    def blocks(self) -> list[str]:
        if self._is_added_up:
            return [self._points_block]
        return ["\n".join(self._code)] if self._code and self._fits else []

    @property
    def notes(self) -> list[Note]:
        notes, weights = [], self._weights
        if self._score.separated:
            text = "The predictors separate the two groups, so no ordinary weights exist; these are Firth's."
            if weights and self._score.estimated and not weights.profiled(self._fit):
                text += " Their intervals are Wald's, which are rough for the terms that separate."
            notes.append(warning("firth", text))
        terms, values = self._fit.examples.terms, self._fit.examples.values
        idle = [
            term.name for term, spread in zip(terms, np.ptp(values, axis=0)) if not spread and not self.formula.given
        ]
        idle += [term.name for term, kept in zip(weights.terms, _weighed(weights)[1:]) if not kept] if weights else []
        if idle:
            names = listing(dict.fromkeys(idle), most=6)
            notes.append(
                warning("redundant", f"Given no weight, as constant or fixed by the other predictors: {names}.")
            )
        if self.formula.given == "score" and self._equation.line[1] < 0:
            text = f"Here the outcome goes with lower totals of {self._name}; if it should, give it with a minus."
            notes.append(warning("falling_score", text))
        if self._code and (self._is_added_up or not self._fits):
            notes.append(Note(f"derive:{self._name}", "recipe", "\n".join(self._code), code=True))
        if self._code and not self._is_added_up and not self._fits:
            notes.append(
                warning("long_formula", "The formula is too long to print here: `why` gives its `derive` line.")
            )
        if weights and not self._code:
            notes.append(
                method("no_derive", "The model does not say how its terms are written, so there is no `derive`.")
            )
        return notes

    @property
    def _is_added_up(self) -> bool:
        return bool(self._score.bands) or self._score.is_total

    @property
    def _expected(self) -> str:
        return "probability" if self._equation.yes_no else "expected"

    @property
    def _fits(self) -> bool:
        return sum(line.count("\n") + 1 for line in self._code) <= _MOST_LINES

    def _weights_table(self, found: Weights) -> Table:
        weight = np.where(_weighed(found), found.weights, np.nan)
        weight = np.where(np.abs(weight) * np.append(1, np.abs(found.values).max(0)) < 1e-12 * self._size, 0.0, weight)
        estimates = [replace(each, value=value) for each, value in zip(found.estimates(self._fit), weight.tolist())]
        ends = dict(zip(ENDS, (weight, *np.transpose([each.limits(self._level) for each in estimates]))))
        odds = np.where((np.arange(len(weight)) > 0) & found.kept & (self._score.scale == "log_odds"), 0, np.nan)
        with np.errstate(over="ignore"):
            ratios = {f"odds_ratio{end}": np.exp(values + odds) for end, values in ends.items()}
        against = {term.name: each.reference for each in self._fit.encoded.encoding.each for term in each.terms}
        references = ["", *(against.get(term.name, "") for term in found.terms)]
        return Table(
            {
                "term": ["(intercept)", *(term.name for term in found.terms)],
                **({"reference": references} if any(references) else {}),
                **{f"weight{end}": values for end, values in ends.items()},
                "se": found.errors,
                **ratios,
                "p_value": np.array([each.p_value() for each in estimates]),
            }
        )

    @cached_property
    def _size(self) -> float:
        """About how much the score varies."""
        assert self._weights is not None
        return float(np.std(self._weights.values @ self._weights.weights[1:])) or 1.0

    @cached_property
    def _code(self) -> list[str]:
        """A line for the score, and one for the probability or the expected number."""
        found, (intercept, slope), yes_no = self._weights, self._equation.line, self._equation.yes_no
        if found is None or not all(term.code for term, weight in zip(found.terms, found.weights[1:]) if weight):
            return []
        name = (
            "".join(c if c.isalnum() else "_" for c in self._name.partition("(")[0]).lstrip("0123456789_") or "formula"
        )
        score = f"{name}_score"
        lines = [_derive(score, _sum(found.weights, [term.code for term in found.terms], found.values, self._size))]
        scores = (found.weights[0] + found.values @ found.weights[1:])[:, None]
        if self._score.scale == "any":
            line = np.array([intercept + self._fit.shift, slope])
            linear = " ".join(_sum(line, [score], scores, 1.0 if yes_no else abs(slope) * self._size or 1.0))
            lines.append(
                f"derive {name}_risk = 1 / (1 + exp(-({linear})))" if yes_no else f"derive {name}_expected = {linear}"
            )
        elif self._score.scale == "log_odds":
            lines.append(f"derive {name}_risk = 1 / (1 + exp(-{score}))")
        return lines

    @cached_property
    def _totals(self) -> Array:
        if not self._score.bands:
            seen = np.unique(self._score.of(self._fit.examples.values).round(9))
            if (seen % 1 == 0).all() and np.ptp(seen) < _MOST_TOTALS:
                return np.arange(seen[0], seen[-1] + 1)
            return seen if len(seen) <= _MOST_TOTALS else seen[np.linspace(0, len(seen) - 1, 21).round().astype(int)]
        totals = {0}
        for predictor in dict.fromkeys(band.predictor for band in self._score.bands):
            totals = {total + b.points for total in totals for b in self._score.bands if b.predictor == predictor}
        return np.array(sorted(totals), dtype=float)

    def _at(self, totals: Array) -> Array:
        linear = self._equation.linear(totals) + self._fit.shift
        return probability(linear) if self._equation.yes_no else linear

    @property
    def _points_block(self) -> str:
        bands = self._score.bands
        rows = {
            predictor: [f"{band.band}: {band.points}" for band in bands if band.predictor == predictor]
            for predictor in dict.fromkeys(band.predictor for band in bands)
        }
        yes_no, width = self._equation.yes_no, max(map(len, rows), default=0) + 2
        lines = ["Points", *(_filled(name.ljust(width), " " * width, parts, ";") for name, parts in rows.items()), ""]
        if not bands:
            items = (
                [term.name for term, used in zip(self._fit.examples.terms, self._weights.weights[1:]) if used]
                if self._weights
                else []
            )
            lines = [] if self.formula.given else [_filled("Add up ", "  ", items, " +"), ""]
        shown = [percent(value, 0) if yes_no else figure(value, 2) for value in self._at(self._totals)]
        totals = [f"{significant(total, 4)}: {value}" for total, value in zip(self._totals, shown)]
        lines += [f"{'Risk' if yes_no else 'Expected'} at each total", _filled("", "", totals, ";")]
        return "\n".join([*lines, *self._cut_off])

    @property
    def _cut_off(self) -> list[str]:
        if not (self._equation.yes_no and self._score.is_total):
            return []
        totals = np.union1d(self._totals, self._score.of(self._fit.examples.values).round(9))
        if not len(positive := totals[self._at(totals) > self._fit.threshold + TOLERANCE]):
            return ["No total is positive."]
        rising = self._equation.line[1] >= 0
        return [
            f"Positive at a total of {significant(positive[0 if rising else -1])} or {'more' if rising else 'less'}."
        ]


def _weighed(weights: Weights) -> Array:
    """Marks the weights that were learned or fixed in advance, and not dropped."""
    return weights.kept | (weights.weights != 0)


def _filled(first: str, rest: str, parts: Iterable[str], between: str = "") -> str:
    """Parts in lines that break only between them."""
    text = f"{between} ".join(part.replace(" ", "\0") for part in parts)
    wrapper = textwrap.TextWrapper(_WIDTH, first, rest, break_long_words=False, break_on_hyphens=False)
    return wrapper.fill(text).replace("\0", " ")


def _derive(name: str, parts: list[str]) -> str:
    """The term of a graded predictor is a sum too, and may break between its grades."""
    return _filled(f"derive {name} = ", "  ", [piece for part in parts for piece in _AFTER_GRADE.split(part)])


def _sum(weights: Array, code: list[str], values: Array, size: float) -> list[str]:
    """A weighted sum in the fewest digits that reproduce it. Each part but the last ends in the next one's sign."""
    for digits in range(3, 18):
        short = np.array([float(f"{weight:.{digits}g}") for weight in weights])
        if np.abs((short - weights)[0] + values @ (short - weights)[1:]).max() <= _CLOSE_ENOUGH * size:
            break
    spans = np.append(1, np.abs(values).max(0))
    kept = [
        (weight, text) for weight, text, span in zip(short, ["", *code], spans) if abs(weight) * span > 1e-12 * size
    ]
    signs = ["-" if weight < 0 else "+" for weight, _ in kept]
    parts = [text if text and abs(w) == 1 else f"{abs(w):.{max(digits, 6)}g}{text and ' * '}{text}" for w, text in kept]
    joined = [f"{part} {sign}" for part, sign in zip(parts, signs[1:])] + parts[-1:]
    return [signs[0].strip("+") + joined[0], *joined[1:]] if joined else ["0"]


def verdict_on(
    call: Invocation, family: Family, study: Study, formula: Formula, found: Mapping[str, Estimate]
) -> list[str]:
    measure, outcome = measure_of(study.cases), outcome_name(study.state)
    if math.isnan(found[measure].value):
        return []
    claim = family.claim(measure, formula.name, found[measure], null=CHANCE[measure])
    allowing = f", allowing for {call.questions} groups" if call.questions > 1 else ""
    if measure == "auc":
        size = f"{percent(claim.estimate)} of the time ({percent(claim.low)} to {percent(claim.high)}{allowing})"
        does = f"ranks a person with {outcome} ahead of one without {size}"
    else:
        does = (
            f"correlates {fixed(claim.estimate)} with {outcome} ({fixed(claim.low)} to {fixed(claim.high)}{allowing})"
        )
    useful, (encoding, _, _, cases) = claim.low > CHANCE[measure], study.fit(formula).encoded
    ample = min(filter(None, cases.plan.units_by_group)) >= _EVENTS_A_TERM * len(encoding.terms)
    slope = [] if ample and not useful else _on_slope(call, study, formula, found["calibration_slope"])
    lead = (
        "In these cases"
        if formula.given
        else "On unseen cases"
        if study.centres is None
        else "In centres that it had not seen"
    )
    ending = "" if useful else ": worse than chance" if claim.clear else ": not clearly better than chance"
    return [f"{lead}, {formula.name} {does}{ending}.", *_on_average(call, study, formula, found), *slope]


def _on_average(call: Invocation, study: Study, formula: Formula, found: Mapping[str, Estimate]) -> list[str]:
    if formula.given != "risk" or not study.cases.outcome.yes_no:
        return []
    claim = call.family().claim("observed_expected", formula.name, found["observed_expected"], null=1)
    if not claim.clear:
        return []
    occurred = f"{100 * claim.estimate:,.0f} cases occurred for every 100 predicted"
    interval = f"{100 * claim.low:,.0f} to {100 * claim.high:,.0f}"
    return [f"Its risks are too {'high' if claim.estimate < 1 else 'low'}: {occurred} ({interval})."]


def _on_slope(call: Invocation, study: Study, formula: Formula, slope: Estimate) -> list[str]:
    if not slope.value < SOUND_SLOPE:
        return []
    fit, clear = study.fit(formula), call.family().claim("calibration_slope", formula.name, slope, null=1).clear
    extreme = f"its predictions {'are' if clear else 'are likely to be'} too extreme"
    extreme += f" (calibration slope {fixed(slope.value, 2)}, where 1 is right)"
    cases = fit.encoded.cases.size
    few = f"{cases:,} cases are too few for {counted(len(formula.tests), 'predictor')}"
    if formula.given == "risk" or formula.method.name == "shift":
        return [f"Here {extreme}."] if clear else []
    if study.centres is not None:
        return [f"In those centres {extreme}: {few}, or the centres differ."] if clear else []
    if study.validated:
        return [f"In the second file {extreme}: {few}, or the two files differ."] if clear else []
    if not cases < (needed := cases_needed(fit)) < math.inf:
        return [f"{few}: {extreme}."] if clear or needed == math.inf else []
    unit = 10 ** max(1, math.floor(math.log10(needed)) - 1)
    return [f"{few}: {extreme}. It would take about {math.ceil(needed / unit) * unit:,}."]


def cases_needed(fit: FormulaFit) -> float:
    """For SOUND_SLOPE, from Cox and Snell's R2 after van Houwelingen's shrinkage. NaN but for an ordinary
    regression."""
    score, examples = fit.equation.score, fit.examples
    if not score.estimated or score.kept is None:
        return math.nan
    terms, outcome, weight, fitted = int(score.kept.sum()) - 1, examples.aim, examples.weight, score.of(examples.values)
    mean, cases = np.average(outcome, weights=weight), float(weight.sum())
    if score.scale == "log_odds":
        chi2 = float(
            np.subtract(
                *(deviance(x, weight * outcome, weight * (1 - outcome)) for x in (fitted * 0 + logit(mean), fitted))
            )
        )
    else:
        chi2 = cases * math.log(weight @ (outcome - mean) ** 2 / max(weight @ (outcome - fitted) ** 2, 1e-300))
    if chi2 <= terms:
        return math.inf
    return float(for_shrinkage(terms, (1 - terms / chi2) * -math.expm1(-chi2 / cases), SOUND_SLOPE))
