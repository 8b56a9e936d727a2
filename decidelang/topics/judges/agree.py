from dataclasses import replace

import numpy as np

from decidelang.core.errors import DecideError
from decidelang.core.quantities import with_intervals
from decidelang.core.result import Result, View
from decidelang.core.vector import Vector
from decidelang.core.words import listing
from decidelang.language.coding import occurring, try_yes_no
from decidelang.language.sweeps import Grid
from decidelang.session.driver import check_points, over_points
from decidelang.session.invocation import Invocation
from decidelang.session.statement import statement
from decidelang.topics.judges.agreement import in_codes, in_numbers
from decidelang.topics.judges.rated import Rated, of_columns, of_panel, tests_asked

MAX_POINTS = 1000
_SCALES = ("categories", "grades", "numbers")


@statement(
    syntax="agree [NAMES] [scale SCALE]",
    example='load "data/readers.csv"\njudges call by reader of scan\nagree',
    options={"scale": '"categories" or "grades" where numbers are codes; "numbers" to take them as quantities'},
    first="column",
    rest="column",
    optional=True,
    query=True,
)
def run_agree(call: Invocation) -> Result:
    """How far tests, columns or judges agree. With no names it asks of the panel or, if there is none, of every test.

    Yes/no and categories get `agreement`, `kappa` (two raters) or `fleiss`, `ac1` and `alpha`, and two yes/no tests
    also `positive_agreement` and `negative_agreement`. Grades add `weighted_kappa`. Numbers get `icc1`, `icc2` and
    `icc3` for one judge, `icc1k` to `icc3k` for the mean rating, and `alpha`; the extra table `noise` splits the
    disagreement by source, and `needed` gives the reliability of more judges. Gaps drop no case. The limits are 200
    categories and, for numbers with gaps, 1,500 judges or cases, whichever are fewer.
    """
    stated = call.choice(call.options["scale"], "scale", _SCALES) if "scale" in call.options else ""
    tests = tests_asked(call)
    axes = frozenset().union(*(test.expression.axes for test in (tests or {}).values()))
    check_points(Grid.crossing(call.state.axes, axes), MAX_POINTS)

    def at(point: Grid) -> Result:
        result = _answer(call, of_panel(call) if tests is None else of_columns(call, tests, point.points), stated)
        main = result.table.take(result.table["measure"] == call.families[-1].claims[0].figure)
        return (
            replace(result, views=[View(main.select(["measure", *with_intervals(["estimate"])]))]) if axes else result
        )

    return over_points(call, at, axes) if axes else at(Grid())


def _answer(call: Invocation, rated: Rated, stated: str) -> Result:
    values = rated.values
    if values.kind == "number" and not stated and (said := try_yes_no(values)) is not None:
        rated = replace(rated, values=(values := Vector("logical", said)))
    if values.kind == "text" and (stated == "numbers" or (stated == "grades" and not values.scale)):
        words = occurring(values)
        raise DecideError(
            f"The ratings are words ({listing(words, most=4)}), not {stated}.",
            "Leave `scale` out, or give each column of ratings its order, with your own words from lowest to highest:"
            ' `derive COLUMN = ordered(COLUMN, c("low", "middle", "high"))`.',
        )
    quantities = values.kind == "number" and not (values.labels and np.isin(values.values, list(values.labels)).all())
    quantities = quantities and len(np.unique(values.values)) != 2
    scale = stated or ("numbers" if quantities else "grades" if values.scale else "categories")
    return in_numbers(call, rated, bool(stated)) if scale == "numbers" else in_codes(call, rated, scale == "grades")
