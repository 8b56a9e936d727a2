"""`recruit formula`: how many people it takes to develop a prediction model."""

from functools import partial

import numpy as np

from decidelang.accuracy.study_size import SOUND_SLOPE, for_shrinkage, largest_r2, r2_of_area
from decidelang.core.errors import DecideError
from decidelang.core.notes import assumption, paragraph
from decidelang.core.quantities import Quantity
from decidelang.core.result import Result, View
from decidelang.core.table import Table
from decidelang.core.words import counted, figure, fixed, percent
from decidelang.language.sweeps import Grid, axes_of
from decidelang.render.pictures.parts import Choices
from decidelang.render.pictures.shapes import Axis, Mark, Picture, Ranges
from decidelang.session.driver import over_points
from decidelang.session.invocation import Invocation
from decidelang.sources.evidence import outcome_name
from decidelang.sources.study import Study

_OPTIMISM = _MARGIN = 0.05
OPTIONS = {
    "terms": "for `recruit formula`, how many weights the model may have, apart from the intercept",
    "auc": "for `recruit formula`, the area that the model is expected to reach",
    "r2": "for `recruit formula`, in place of `auc`: its expected R2, Cox and Snell's",
}
_RILEY = paragraph(
    "Study size for a prediction model",
    "The size is the largest of three (Riley et al.): for an expected shrinkage of at most 10%; for an optimism of at"
    " most .05 in Nagelkerke's R2; and to estimate the overall risk to within .05. An area was turned into Cox and"
    " Snell's R2 by taking the log odds to be normal, with equal variance, in each group.",
    "Riley RD, Ensor J, Snell KIE, et al. (2020). Calculating the sample size required for developing a clinical"
    " prediction model. BMJ 368, m441.",
)
PEOPLE = {"n": Quantity("People to recruit", "count")}
_QUANTITIES = PEOPLE | {"cases": Quantity("With the outcome", "count"), "criterion": Quantity("Criterion")}
_PURPOSES = {
    "shrinkage": "to keep its risks from being too extreme",
    "optimism": "to keep its apparent fit from flattering it",
    "overall risk": "to estimate the overall risk",
}


def for_a_formula(call: Invocation) -> Result:
    """The answer to `recruit formula`."""
    options, state = {*call.options} - {"by", "where"}, call.state
    if options not in ({"terms", "auc"}, {"terms", "r2"}):
        problem = "`recruit formula` needs `terms`, and one of `auc` and `r2`."
        raise DecideError(problem, "Write it as `recruit formula terms 11 auc .8`.")
    if state.base_rate is None and not (state.data and state.data.outcome):
        raise DecideError("No base rate is declared.", "State how common the outcome is, as in `base_rate .2`.")
    (by,) = options - {"terms"}
    stated = call.figure(call.options["terms"], "terms", 1, 10_000), call.figure(call.options[by], by, 0, 1)

    def answer(at: Grid) -> Result:
        terms, strength = (float(at.numbers(each)[0]) for each in stated)
        rate = Study(state, at=at).cases.base_rate if state.base_rate is None else float(at.numbers(state.base_rate)[0])
        if terms % 1 or terms < 1:
            raise DecideError(f"`terms` cannot be {figure(terms)}.", "Give a whole number.", call.options["terms"].span)
        if not 0 < rate < 1:
            raise DecideError("All of these cases have the same outcome.", "State a `base_rate`.")
        low, high = (0.5, 1.0) if by == "auc" else (0.0, largest_r2(rate))
        if not low + 1e-4 < strength < high:
            remedy = f"At a base rate of {percent(rate)} it lies between {figure(low)} and {figure(high)}."
            raise DecideError(f"`{by}` cannot be {figure(strength, 6)}.", remedy, call.options[by].span)
        return _sizes(terms, r2_of_area(strength, rate) if by == "auc" else strength, rate, outcome_name(state))

    return over_points(call, answer, axes_of([*stated, state.base_rate]))


def _sizes(terms: float, r2: float, rate: float, outcome: str) -> Result:
    shrinkages = SOUND_SLOPE, r2 / (r2 + _OPTIMISM * largest_r2(rate))
    sizes = np.ceil([*(for_shrinkage(terms, r2, s) for s in shrinkages), (1.96 / _MARGIN) ** 2 * rate * (1 - rate)])
    table = Table({"criterion": list(_PURPOSES), "n": sizes, "cases": np.ceil((sizes * rate).round(9))})
    most = table.rows()[int(sizes.argmax())]
    verdict = (
        f"To develop a model with {counted(terms, 'term')}, recruit {most['n']:,.0f}, of whom {most['cases']:,.0f} will"
        f" have {outcome}. It takes that many {_PURPOSES[str(most['criterion'])]}."
    )
    text = f"The base rate is {percent(rate)}, and Cox and Snell's R2 is {fixed(r2)}."
    return Result(
        table,
        views=[View(table, "", "People needed to develop the model, by each criterion")],
        verdict=[verdict],
        notes=[assumption("riley", f"{text} Count every term that will be tried.")],
        methods=[_RILEY],
        quantities=_QUANTITIES,
        pictures=_pictures,
    )


def _pictures(result: Result) -> Choices:
    table = result.table
    rows = [", ".join(map(str, row.values())) for row in table.select([*result.axes, "criterion"]).rows()]
    bars = Ranges(Axis("People to recruit"), rows, [Mark("", table["n"])], bars=True)
    return {"sizes": partial(Picture, "People needed by each criterion", [bars])}
