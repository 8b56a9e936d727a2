"""A formula in words: its weights, its `derive` lines, and how it was fitted."""

import re
import textwrap
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import compress

import numpy as np

from decidelang.accuracy.formulas.formula import FormulaFit
from decidelang.accuracy.formulas.weights import PROFILE, Weights, negligible
from decidelang.core.notes import Method, Note, method, paragraph, warning
from decidelang.core.result import View
from decidelang.core.table import Table, interval_columns, with_intervals
from decidelang.core.vector import TOLERANCE, Array
from decidelang.core.words import figure, listing, percent, significant
from decidelang.session.models import Formula
from decidelang.sources.study import Study
from decidelang.stats.logistic import probability

_WIDTH, _MOST_LINES, _MOST_TERMS_SHOWN = 78, 8, 14
_CLOSE_ENOUGH = 1e-5
_MOST_TOTALS = 100
_AFTER_GRADE = re.compile(r'(?<="\) \+) ')

_FITTING = {
    "logistic": Method("Model", "The model was a logistic regression."),
    "regression": Method("Model", "The model was a linear regression, by least squares."),
    "equal": paragraph(
        "Model",
        "The score was the sum of the predictors' standard scores, each turned to point the right way.",
        "Dawes RM (1979). The robust beauty of improper linear models in decision making. American Psychologist"
        " 34, 571-582.",
    ),
    "points": paragraph(
        "Model",
        "Points were the rounded coefficients of a regression on bands of each predictor. Where their number was"
        " limited, predictors were chosen by a beam search on the deviance, anew in each fold.",
        "Sullivan LM, Massaro JM, D'Agostino RB (2004). Presentation of multivariate data for clinical use: the"
        " Framingham Study risk score functions. Statistics in Medicine 23, 1631-1660.",
    ),
    "short": Method(
        "Model",
        "The score was a plain sum of items. Where their number was limited, a beam search chose those whose sum"
        " correlated most with the outcome, anew in each fold.",
    ),
    "best": Method("Model", "The score was the one predictor that correlated most with the outcome."),
    "given": Method("Model", "The model was stated in advance, and its coefficients were not changed."),
    "shift": Method("Model", "The model's intercept was estimated anew, with its other coefficients held fixed."),
}
_FIRTH = Method(
    "Model",
    "No maximum of the likelihood existed, so it was penalised by Firth's method.",
    ("Firth D (1993). Bias reduction of maximum likelihood estimates. Biometrika 80, 27-38.",),
)
_WALD = Method("Model", "Coefficients have Wald intervals.")
_SANDWICH = Method("Model", "Sandwich standard errors were used where those were larger.")


class Printed:
    def __init__(self, study: Study, formula: Formula) -> None:
        fit: FormulaFit = study.fit(formula)
        self.formula, self._name, self._fit, self._level = formula, formula.name, fit, study.state.settings.level
        self._equation, self._score = fit.equation, fit.equation.score
        self._is_added_up = bool(self._score.bands) or self._score.is_total
        self._weights = None if formula.given == "risk" else Weights.of(fit)
        self._code = self._derive_lines(self._weights) if self._weights else []
        self._is_long = sum(line.count("\n") + 1 for line in self._code) > _MOST_LINES
        bands = self._score.bands
        self._bands = {each.predictor: [band for band in bands if band.predictor == each.predictor] for each in bands}

    @property
    def methods(self) -> list[Method]:
        found, weights = [_FITTING[name]] if (name := self.formula.method.name) in _FITTING else [], self._weights
        if weights is None or not self._score.estimated:
            return found
        found += [_FIRTH] if self._score.separated else []
        if weights.profiled:
            return [*found, PROFILE]
        plan, is_linear = self._fit.cases.plan, self._equation.yes_no and self._score.scale != "log_odds"
        return [*found, _WALD, *([_SANDWICH] if is_linear or plan.is_weighted or plan.clusters else [])]

    @cached_property
    def tables(self) -> dict[str, Table]:
        tables = {} if self._weights is None else {"weights": self._weights_table(self._weights)}
        if self._score.bands:
            tables["points"] = Table.from_rows([band._asdict() for band in self._score.bands])
        if self._is_added_up:
            expected = "probability" if self._equation.yes_no else "expected"
            tables["totals"] = Table({"total_points": self._totals, expected: self._at(self._totals)})
        return tables | ({"derive": Table({"line": self._code})} if self._code else {})

    @property
    def views(self) -> list[View]:
        if self._is_added_up:
            captions = {"points": "Points for each predictor", "totals": "What each total means"}
            tables = [name for name in captions if name in self.tables]
            return [View(self.tables[name], "", captions[name], "paper", essential=True) for name in tables]
        if not self._score.estimated or self._weights is None:
            return []
        hidden = ["weight_low", "weight_high"] if self._score.scale == "log_odds" else with_intervals(["odds_ratio"])
        shown = self.tables["weights"].without(*hidden)
        return [View(shown, "", "Coefficients of the model", "" if len(shown) <= _MOST_TERMS_SHOWN else "paper", True)]

    @property
    def blocks(self) -> list[str]:
        if self._is_added_up:
            return [self._points_block]
        return ["\n".join(self._code)] if self._code and not self._is_long else []

    def notes(self) -> Iterator[Note]:
        weights = self._weights
        if self._score.separated:
            text = "The predictors separate the two groups, so no ordinary weights exist; these are Firth's."
            if weights and self._score.estimated and not weights.profiled:
                text += " Their intervals are Wald's, which are rough for the terms that separate."
            yield warning("firth", text)
        constant = compress(self._fit.examples.terms, np.ptp(self._fit.examples.values, axis=0) == 0)
        idle = [] if self.formula.given else [term.name for term in constant]
        idle += [term.name for term in compress(weights.terms, weights.dropped[1:])] if weights else []
        if names := listing(dict.fromkeys(idle), most=6):
            yield warning("redundant", f"Given no weight, as constant or fixed by the other predictors: {names}.")
        if self.formula.given == "score" and self._equation.line[1] < 0:
            text = f"Here the outcome goes with lower totals of {self._name}; if it should, give it with a minus."
            yield warning("falling_score", text)
        if self._code and (self._is_added_up or self._is_long):
            yield Note(f"derive:{self._name}", "recipe", "\n".join(self._code), code=True)
        if self._is_long and not self._is_added_up:
            yield warning("long_formula", "The formula is too long to print here: `why` gives its `derive` line.")
        if weights and not self._code:
            yield method("no_derive", "The model does not say how its terms are written, so there is no `derive`.")

    def _weights_table(self, found: Weights) -> Table:
        estimates = found.estimates()
        ends = np.transpose([(each.value, *each.limits(self._level)) for each in estimates])
        ends[:, found.dropped] = np.nan
        has_odds = (np.arange(len(estimates)) > 0) & found.kept & (self._score.scale == "log_odds")
        with np.errstate(over="ignore"):
            ratios = np.where(has_odds, np.exp(ends), np.nan)
        against = {term.name: each.reference for each in self._fit.encoding.each for term in each.terms}
        references = ["", *(against.get(term.name, "") for term in found.terms)]
        columns = {"term": ["(intercept)", *(term.name for term in found.terms)]}
        columns |= {"reference": references} if any(references) else {}
        figures = interval_columns("weight", ends) | {"se": found.errors} | interval_columns("odds_ratio", ratios)
        return Table(columns | figures | {"p_value": np.array([each.p_value() for each in estimates])})

    def _derive_lines(self, found: Weights) -> list[str]:
        """A line for the score, and one for the probability or the expected number."""
        (intercept, slope), yes_no = self._equation.line, self._equation.yes_no
        if not all(term.code for term in compress(found.terms, found.weights[1:])):
            return []
        name = re.sub(r"\W", "_", self._name.partition("(")[0]).lstrip("0123456789_") or "formula"
        score = f"{name}_score"
        parts = _sum(found.weights, [term.code for term in found.terms], found.values, found.spread)
        # The term of a graded predictor is a sum too, and may break between its grades.
        lines = [_filled(f"derive {score} = ", "  ", [piece for part in parts for piece in _AFTER_GRADE.split(part)])]
        if self._score.scale == "any":
            scores = (found.weights[0] + found.values @ found.weights[1:])[:, None]
            line = np.array([intercept + self._fit.shift, slope])
            linear = " ".join(_sum(line, [score], scores, 1.0 if yes_no else abs(slope) * found.spread or 1.0))
            result = f"risk = 1 / (1 + exp(-({linear})))" if yes_no else f"expected = {linear}"
            lines.append(f"derive {name}_{result}")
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
        for bands in self._bands.values():
            totals = {total + band.points for total in totals for band in bands}
        return np.array(sorted(totals), dtype=float)

    def _at(self, totals: Array) -> Array:
        linear = self._equation.linear(totals) + self._fit.shift
        return probability(linear) if self._equation.yes_no else linear

    @property
    def _points_block(self) -> str:
        yes_no, width, lines = self._equation.yes_no, max(map(len, self._bands), default=0) + 2, []
        if self._bands:
            rows = {name: [f"{band.band}: {band.points}" for band in own] for name, own in self._bands.items()}
            lines = ["Points", *(_filled(name.ljust(width), " " * width, row, ";") for name, row in rows.items()), ""]
        elif not self.formula.given:
            weighed = zip(self._fit.examples.terms, self._weights.weights[1:] if self._weights else ())
            lines = [_filled("Add up ", "  ", (term.name for term, weight in weighed if weight), " +"), ""]
        shown = [percent(value, 0) if yes_no else figure(value, 2) for value in self._at(self._totals)]
        totals = [f"{significant(total, 4)}: {value}" for total, value in zip(self._totals, shown)]
        lines += [f"{'Risk' if yes_no else 'Expected'} at each total", _filled("", "", totals, ";")]
        return "\n".join([*lines, self._cut_off()] if yes_no and self._score.is_total else lines)

    def _cut_off(self) -> str:
        totals = np.union1d(self._totals, self._score.of(self._fit.examples.values).round(9))
        if not len(positive := totals[self._at(totals) > self._fit.threshold + TOLERANCE]):
            return "No total is positive."
        total, side = (positive[0], "more") if self._equation.line[1] >= 0 else (positive[-1], "less")
        return f"Positive at a total of {significant(total)} or {side}."


def _filled(first: str, rest: str, parts: Iterable[str], between: str = "") -> str:
    """Parts in lines that break only between them."""
    text = f"{between} ".join(part.replace(" ", "\0") for part in parts)
    wrapper = textwrap.TextWrapper(_WIDTH, first, rest, break_long_words=False, break_on_hyphens=False)
    return wrapper.fill(text).replace("\0", " ")


def _sum(weights: Array, code: list[str], values: Array, spread: float) -> list[str]:
    """A weighted sum in the fewest digits that reproduce it. Each part but the last ends in the next one's sign."""
    for digits in range(3, 18):
        short = np.array([float(f"{weight:.{digits}g}") for weight in weights])
        if np.abs((short - weights)[0] + values @ (short - weights)[1:]).max() <= _CLOSE_ENOUGH * spread:
            break
    kept = list(compress(zip(short, ["", *code]), ~negligible(short, values, spread)))
    signs = ["-" if weight < 0 else "+" for weight, _ in kept]
    parts = [text if text and abs(w) == 1 else f"{abs(w):.{max(digits, 6)}g}{text and ' * '}{text}" for w, text in kept]
    joined = [f"{part} {sign}" for part, sign in zip(parts, signs[1:])] + parts[-1:]
    return [signs[0].strip("+") + joined[0], *joined[1:]] if joined else ["0"]
