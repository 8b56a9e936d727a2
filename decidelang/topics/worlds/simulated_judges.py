"""`simulate judges`: replaces the data with a simulated panel, and declares its judges, cues and criterion."""

from dataclasses import dataclass, field, fields
from typing import Any

import numpy as np

from decidelang.answers.combining import forget_tests
from decidelang.core.errors import DecideError, Source, Span, check_limit
from decidelang.core.result import Result
from decidelang.core.table import Table
from decidelang.core.vector import TOLERANCE, Array
from decidelang.core.words import counted, figure, listing, percent
from decidelang.data.dataset import Dataset, DataTest, Judging, RowExpression, Sheet
from decidelang.session.invocation import Invocation
from decidelang.stats.least_squares import Design
from decidelang.syntax.nodes import Name

MAX_VALUES = 50_000_000
CUE_CORRELATION = 0.3
COMMON_POLICY = 0.9
SCATTER_SHARE = 0.22


def _option(default: float, low: int, high: int, meaning: str) -> Any:
    return field(default=default, metadata={"range": (low, high), "help": f"{meaning} ({str(default).lstrip('0')})"})


@dataclass(frozen=True)
class Recipe:
    """The defaults have the shape and the size of effects of the MMPI study that Ganzach reanalysed."""

    judges: int = _option(29, 1, 1_000_000, "how many judges")
    cases: int = _option(861, 7, 1_000_000, "how many cases")
    cues: int = _option(11, 2, 200, "how many cues")
    replicates: int = _option(1, 1, 1000, "how often each judge rates each case")
    linear: float = _option(0.58, 0, 1, "the share of a rating's variance that is linear in the cues")
    communal: float = _option(0.14, 0, 1, "the share that is nonlinear and common to all judges")
    idiosyncratic: float = _option(0.1, 0, 1, "the share that is nonlinear and a judge's own")
    validity: float = _option(0.33, -1, 1, "the criterion's correlation with the common linear policy")
    residual_validity: float = _option(0.12, -1, 1, "the criterion's correlation with the communal part")

    @property
    def error(self) -> float:
        return max(1 - self.linear - self.communal - self.idiosyncratic, 0.0)

    @property
    def scatter_sets(self) -> list[range]:
        half = self.cues // 2
        return [range(half), range(half, self.cues)] if half > 1 else [range(self.cues)]


OPTIONS = {option.name: option.metadata["help"] for option in fields(Recipe)}


def simulate_judges(call: Invocation) -> Result | None:
    recipe = _recipe(call)
    table = _simulated(recipe, call.state.settings.seed)
    cues = tuple(f"X{number + 1}" for number in range(recipe.cues))
    criterion = RowExpression(Name(Span(Source("criterion"), 0, len("criterion")), "criterion"), {})
    judging = Judging(("rating",), "judge", "case", cues, criterion, simulated=True, align=None)
    from_data = [name for name, test in call.state.tests.items() if isinstance(test, DataTest)]
    forget_tests(call, from_data, "These are new data")
    call.update(data=Dataset(Sheet("the simulated panel", table, np.arange(1, len(table) + 1)), judging=judging))
    sets = listing(f"{cues[columns[0]]} to {cues[columns[-1]]}" for columns in recipe.scatter_sets)
    times = f", {recipe.replicates:,} times each" if recipe.replicates > 1 else ""
    planted = f" The communal part includes the scatter of {sets}." if recipe.communal else ""
    call.remark(
        f"Simulated, not real: {counted(recipe.judges, 'judge')} of {recipe.cases:,} cases{times}, with cues X1 to"
        f" {cues[-1]} and a criterion. A rating is {percent(recipe.linear)} linear, {percent(recipe.communal)}"
        f" communal, {percent(recipe.idiosyncratic)} idiosyncratic and {percent(round(recipe.error, 9))}"
        f" error.{planted}"
    )
    return Result(table) if call.kept else None


def _recipe(call: Invocation) -> Recipe:
    given: dict[str, Any] = {}
    for option in (option for option in fields(Recipe) if option.name in call.options):
        word, node, ends = option.name, call.options[option.name], option.metadata["range"]
        given[word] = call.whole(word, 0, *ends) if option.type is int else call.figure(node, word, *ends)
        if not isinstance(given[word], int | float):
            raise DecideError(f"`{word}` cannot follow a sweep.", "Give one number.", node.span)
    recipe = Recipe(**given)
    shares = recipe.linear + recipe.communal + recipe.idiosyncratic
    if shares > 1 + TOLERANCE:
        raise DecideError(
            f"The shares add up to {figure(shares)}: linear {figure(recipe.linear)}, communal {figure(recipe.communal)}"
            f" and idiosyncratic {figure(recipe.idiosyncratic)}.",
            "Make them add up to 1 or less; the rest is error.",
        )
    if recipe.validity**2 + recipe.residual_validity**2 > 1 + TOLERANCE:
        raise DecideError(
            f"No criterion can have validity {figure(recipe.validity)} and residual_validity"
            f" {figure(recipe.residual_validity)}.",
            "Their squares must add up to 1 or less.",
        )
    if recipe.cases < recipe.cues + 5:
        problem = f"{recipe.cases} cases are too few for {recipe.cues} cues."
        raise DecideError(problem, f"Ask for at least {recipe.cues + 5} cases, or for fewer cues.")
    rows, columns = recipe.judges * recipe.cases * recipe.replicates, recipe.cues + 5
    remedy = "Ask for fewer judges, cases, replicates or cues."
    check_limit(rows * columns, MAX_VALUES, "values", remedy, f"({rows:,} rows of {columns} columns)")
    return recipe


def _simulated(recipe: Recipe, seed: int) -> Table:
    """The parts that judges share have their planted sizes exactly in this sample; each judge's own noise is free."""
    normal, cases = np.random.default_rng(seed).standard_normal, recipe.cases
    cues = CUE_CORRELATION**0.5 * normal((cases, 1)) + (1 - CUE_CORRELATION) ** 0.5 * normal((cases, recipe.cues))
    cues = _standard(cues)

    policy = _standard(cues @ np.linspace(2, 1, recipe.cues)[:, None])
    quirks = _apart(cues @ normal((recipe.cues, recipe.judges)), policy)
    linear = _mixed(policy, quirks, COMMON_POLICY)

    cue_sds = np.sum([cues[:, columns].std(1, ddof=1, keepdims=True) for columns in recipe.scatter_sets], axis=0)
    scatter = _apart(cue_sds, cues)
    communal = _mixed(scatter, _apart(normal((cases, 1)), cues, scatter), SCATTER_SHARE)

    unknown = max(1 - recipe.validity**2 - recipe.residual_validity**2, 0.0) ** 0.5
    criterion = recipe.validity * policy + recipe.residual_validity * communal
    criterion += unknown * _apart(normal((cases, 1)), cues, communal)

    stable = recipe.linear**0.5 * linear + recipe.communal**0.5 * communal
    stable += recipe.idiosyncratic**0.5 * normal((cases, recipe.judges))
    ratings = stable.T[..., None] + recipe.error**0.5 * normal((recipe.judges, cases, recipe.replicates))

    judge, case, replicate = np.indices(ratings.shape, dtype=np.int32).reshape(3, -1)
    ids = {"judge": judge + 1, "case": case + 1, "replicate": replicate + 1}
    by_case = {**{f"X{number + 1}": cue for number, cue in enumerate(cues.T)}, "criterion": criterion}
    return Table({**ids, "rating": ratings, **{name: values[case] for name, values in by_case.items()}})


def _standard(columns: Array) -> Array:
    return (columns - columns.mean(0)) / columns.std(0, ddof=1)


def _apart(columns: Array, *others: Array) -> Array:
    """The columns made uncorrelated with the others, and standardised."""
    return _standard(Design(np.hstack(others)).residuals(columns))


def _mixed(first: Array, second: Array, share: float) -> Array:
    return share**0.5 * first + (1 - share) ** 0.5 * second
