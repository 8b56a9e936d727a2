"""A model as the page computes it: a formula as a sum, and a rule as a tree with a branch for each result."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from decidelang.accuracy.formulas.examples import Band
from decidelang.accuracy.formulas.weights import Weights
from decidelang.core.errors import DecideError, Source
from decidelang.core.labels import UNLABELLED
from decidelang.core.vector import MISSING, Array, Vector
from decidelang.core.words import as_code
from decidelang.data.dataset import DataTest, RowExpression
from decidelang.session.naming import naming_of
from decidelang.sources.grading import grades_of
from decidelang.syntax.nodes import Name
from decidelang.syntax.parser import parse
from decidelang.topics.bedside.calculator.arithmetic import Code, Translator, Unwritable, entered, fields_in
from decidelang.topics.bedside.calculator.fields import Field, sole_choice
from decidelang.topics.bedside.finished import MOST_PATTERNS, FinishedFormula, FinishedRule


def formula_model(tool: FinishedFormula) -> tuple[dict[str, Any], list[Field]]:
    """`linear` gives the log odds or the expected number, `points` any total, and `parts` its addends."""
    translator = Translator(tool.state)
    weights, terms = _terms(tool, translator)
    equation, shift, score = tool.fit.equation, tool.fit.shift, tool.fit.equation.score
    own = weights.weights[[0, *(1 + np.flatnonzero(weights.weights[1:]))]]
    if tool.yes_no and score.scale == "expected":
        risk = _sum(own, terms)
        linear: Code = "+", ("log", ("/", risk, ("-", 1, risk))), shift
        coarse = False
    else:
        line = own * equation.line[1]
        line[0] += equation.line[0] + shift * (score.scale != "log_odds")
        coarse = tool.yes_no and len(np.unique(weights.values, axis=0)) <= len(own)
        linear = _sum(line, terms, 2 if coarse else None)
    added_up = score.bands or (score.is_total and not (weights.values @ weights.weights[1:] % 1).any())
    model = {"linear": linear, "points": _sum(own, terms) if added_up else None, "coarse": coarse}
    model["parts"] = _points_of_each(weights, terms, score.bands)
    if added_up and not score.bands:
        model["parts"] = [("*", each, part) for each, term in zip(own[1:].tolist(), terms) for part in _addends(term)]
    fields = fields_in(tuple(terms))
    model["only"] = translator.condition(tool.made.subset.where, fields)
    return model | {"threshold": tool.fit.threshold if tool.yes_no else None}, fields


def _points_of_each(weights: Weights, codes: list[Code], bands: Sequence[Band]) -> list[Code]:
    """For each predictor, the points of its first band and the steps from there."""
    steps = [(term.source, weight) for term, weight in zip(weights.terms, weights.weights[1:]) if weight]
    parts = []
    for predictor, first in {band.predictor: band.points for band in reversed(bands)}.items():
        own = [(weight, code) for (source, weight), code in zip(steps, codes) if source == predictor]
        parts.append(_sum(np.array([first, *(weight for weight, _ in own)]), [code for _, code in own]))
    return parts


def _addends(code: Code) -> list[Code]:
    is_sum = isinstance(code, tuple) and code[0] in ("+", "row_sum")
    return [part for operand in code[1:] for part in _addends(operand)] if is_sum else [code]


def _terms(tool: FinishedFormula, translator: Translator) -> tuple[Weights, list[Code]]:
    """The weights, and the code of each term that has any weight."""
    made, loaded = tool.made, translator.loaded
    learner = replace(tool.fit.learner, code={key: as_code(entered(key)) for key in made.predictors}, recipe=object())
    weights, name = Weights.of(learner.fit(tool.fit.training)), made.name
    instead = f'`predict {name} on "new.csv"` still works.'
    instead += " For a calculator, use `formula logistic` or `formula points`."
    if weights is None:
        holding = "a page could only hold it as the splits or cases that it learned, which can point to people"
        raise DecideError(f"`{name}` is not a weighted sum, so {holding}.", instead)
    lineage = translator.with_entered({key: test.expression for key, test in made.predictors.items()})

    def code(text: str) -> Code:
        if not text:
            raise Unwritable
        return translator.code(RowExpression(parse(Source(f"({text})"), ())[0], {}), lineage)

    try:
        for key, test in made.predictors.items():
            if made.given or (key in tool.state.models and not loaded.table.find(key)):
                translator.code(test.expression, loaded)  # Otherwise the page would ask for its log odds.
        return weights, [code(term.code) for term, weight in zip(weights.terms, weights.weights[1:]) if weight]
    except Unwritable:
        raise DecideError(f"The terms of `{name}` are not written in arithmetic that a page can do.", instead) from None


def _sum(weights: Array, terms: list[Code], decimals: int | None = None) -> Code:
    """The terms of one choice are added up, from its first option, so that nothing is left of an option not offered.

    Where a formula only restates each group's share of cases, fewer `decimals` keep the counts from being read.
    """
    constant, rest = float(weights[0]), []
    picks: dict[Field, Array] = {}
    for weight, term in zip(weights[1:].tolist(), terms):
        while scaling := _scaling(term):
            factor, offset, term = scaling
            constant, weight = constant + weight * offset, weight * factor
        if isinstance(term, float):
            constant += weight * term
        elif isinstance(term, tuple) and term[0] == "pick":
            picks[term[1]] = picks.get(term[1], 0) + weight * np.array(term[2])
        else:
            rest.append((weight, term))

    def short(value: float) -> float:
        return float(f"{value:.13g}") if decimals is None else round(float(value), decimals)

    return (
        "row_sum",
        short(constant + sum(values[0] for values in picks.values())),
        *(("pick", field, [*map(short, values - values[0])]) for field, values in picks.items()),
        *(("*", short(weight), term) for weight, term in rest),
    )


def _scaling(term: Code) -> tuple[float, float, Code] | None:
    """A term as a factor and an offset on a simpler one, so that a constant such as a maximum joins the weight."""
    match term:
        case ("+", inner, float(by)) | ("+", float(by), inner):
            return 1.0, by, inner
        case ("-", inner, float(by)):
            return 1.0, -by, inner
        case ("-", float(by), inner):
            return -1.0, by, inner
        case ("*", inner, float(by)) | ("*", float(by), inner):
            return by, 0.0, inner
        case ("/", inner, float(by)) if by:
            return 1 / by, 0.0, inner
    return None


def rule_model(tool: FinishedRule) -> tuple[dict[str, Any], list[Field]]:
    """Each of `nodes` has a `test` and the `next` node for each result, or a `call`; any may have a `probability`.

    One of exactly 0 or 1 has the `limit` that chance allows.
    """
    nodes, patterns = _nodes(tool)
    calls, risks = tool.answers(patterns)
    for node, call, risk, low, high in zip(nodes, calls.tolist(), *(part.tolist() for part in risks[:3])):
        node |= {} if "test" in node else {"call": call}
        if not math.isnan(risk):
            node["probability"] = _coarse(risk) if tool.from_data else float(f"{risk:.10g}")
        if risk in (0, 1) and not math.isnan(low):
            node["limit"] = (math.ceil(20 * high) if risk == 0 else math.floor(20 * low)) / 20
    translator = Translator(tool.state, _listed(tool)) if tool.from_data else None
    codes = {name: _of_data(tool, name, translator) if translator else _declared(tool, name) for name in tool.read}
    fields = fields_in(tuple(codes.values()))
    naming = naming_of(tool.state)
    tests = [{"name": naming.phrase(name), "result": code, "words": _words(tool, name)} for name, code in codes.items()]
    only = translator and translator.condition(tool.made.subset.where, fields)
    return {"only": only, "tests": tests, "nodes": nodes, "stepwise": tool.stepwise, "coarse": tool.from_data}, fields


def _nodes(tool: FinishedRule) -> tuple[list[dict[str, Any]], Array]:
    """With the results that lead to each. Unless it is stepwise, a rule says nothing before it has them all."""
    tests, patterns = tool.made.tests, [np.full(len(tool.made.tests), MISSING, dtype=np.int8)]
    nodes: list[dict[str, Any]] = []
    while len(nodes) < len(patterns):
        pattern = patterns[len(nodes)]
        if (test := tool.next_test(pattern)) is None:
            nodes.append({})
            continue
        results = range(tool.rule.table.sizes[tests.index(test)])
        nodes.append({"test": tool.read.index(test), "next": [len(patterns) + result for result in results]})
        patterns += [np.where(np.equal(tests, test), np.int8(result), pattern) for result in results]
        if len(patterns) >= 2 * MOST_PATTERNS:
            problem = f"`{tool.made.name}` has more patterns of results than a page's limit of {MOST_PATTERNS:,}."
            raise DecideError(problem, "Use fewer tests, or make the page from a `design` or a `formula`.")
    if not tool.stepwise:
        patterns = [pattern if not node else patterns[0] for node, pattern in zip(nodes, patterns)]
    return nodes, np.array(patterns)


def _coarse(risk: float) -> float:
    """A share of a few cases would give their number away: whole percentages, or one digit within 1% of an end."""
    nearer = min(risk, 1 - risk)
    return round(risk, 2 if nearer == 0 or nearer >= 0.01 else -math.floor(math.log10(nearer)))


def _words(tool: FinishedRule, name: str) -> tuple[str, ...]:
    """Its results. Grades from data could be one person's value, so they go unsaid."""
    grades = tool.rule.table.grades.get(name)
    return ("negative", "positive") if grades is None else () if tool.from_data else grades.words


def _declared(tool: FinishedRule, name: str) -> Code:
    return Field(name, _words(tool, name)).labelled(tool.state.labels.get(name, UNLABELLED))


def _listed(tool: FinishedRule) -> frozenset[str]:
    """The columns whose every value is a grade."""
    tests = (test for name in tool.read if isinstance(test := tool.state.tests[name], DataTest) and test.each_grade)
    return frozenset(test.expression.node.name for test in tests if isinstance(test.expression.node, Name))


def _of_data(tool: FinishedRule, name: str, translator: Translator) -> Code:
    data, test = tool.state.dataset(), tool.state.tests[name]
    assert isinstance(test, DataTest)
    lineage = translator.with_entered({name: test.expression})
    expression = RowExpression(Name(test.expression.node.span, entered(name)), {})

    def results(values: Vector) -> list[int]:
        return tool.results({name: values}, len(values))[:, tool.made.tests.index(name)].tolist()

    if choice := sole_choice(translator.fields(expression, lineage)):
        return "pick", choice, results(tool.values(name, data.fitting).take(np.array(choice.rows)))
    code = translator.code(expression, lineage)
    if grades := grades_of(tool.state, name):
        grade = ("band", code, *grades.points[1:]) if grades.edges else ("place", code, *grades.points)
        return "pick", grade, results(Vector.of(np.array(grades.points)))
    if cutoff := tool.rule.cutoffs.get(name):
        return cutoff.direction, code, float(np.clip(cutoff.value, -1e300, 1e300))
    return code
