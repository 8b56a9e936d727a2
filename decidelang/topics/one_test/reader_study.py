"""`recruit` for a study with several readers, from a pilot."""

import math

import numpy as np

from decidelang.accuracy.study_size import whole
from decidelang.core.errors import DecideError
from decidelang.core.notes import assumption, paragraph
from decidelang.core.result import Result, View
from decidelang.core.table import Table
from decidelang.core.vector import Array
from decidelang.core.words import fixed, percent
from decidelang.data.dataset import DataTest
from decidelang.engine.discrimination import difference
from decidelang.engine.estimate import Estimate
from decidelang.session.invocation import Invocation
from decidelang.session.models import alone
from decidelang.sources.choice import evidence_for
from decidelang.sources.evidence import outcome_name
from decidelang.sources.notes import study_notes
from decidelang.sources.reading import Reading, measured
from decidelang.sources.study import Study
from decidelang.stats.arithmetic import ratio
from decidelang.stats.tails import t_quantile

_READERS = (3, 4, 5, 6, 8, 10, 15, 20, 30)
_FEWEST_CASES, _MOST_CASES = 20, 100_000
_READER_STUDY = paragraph(
    "Study size with several readers",
    "Power is that of Obuchowski and Rockette's two-sided test, with the pilot's variances between readers and over"
    " cases. Each reader reads the same share of the cases as in the pilot, both ways. The cases with and without the"
    " condition are in the pilot's ratio; at a stated base rate, enough are recruited to expect both numbers.",
    "Hillis SL, Obuchowski NA, Berbaum KS (2011). Power estimation for multireader ROC methods: an updated and"
    " unified approach. Academic Radiology 18, 129-142.",
)


def for_readers(call: Invocation, power: float) -> Result:
    """Two ratings are compared by their areas, and two yes/no results by sensitivity and specificity."""
    state, names = call.state, call.distinct_names(call.names, "the name of a column")
    if len(names) != 2 or state.axes_in_use:
        remedy = "Write `recruit A B power .8`. Ways of reading that stand in rows need `pivot_wider` first."
        raise DecideError("A reader study is sized for two columns or tests, with no sweep.", remedy)
    tests = [measured(state, name, node.span) for name, node in zip(names, call.names)]
    if all(test.learns_cut for test in tests):
        readings = [Reading(name, DataTest(test.expression, True), True) for name, test in zip(names, tests)]
        study = Study(state, markers=readings)
        study.by_design.refuse_bias("which biases the figures")
        gaps = {"auc": difference(study.marker(readings[1]), study.marker(readings[0]))}
    else:
        rules = [alone(name) for name in call.tests(call.names)]
        less, study = evidence_for(state, rules).differences(rules[1], rules[0], 0), Study(state, rules)
        gaps = {side: less(side) for side in ("sens", "spec")}
    wanted = call.number(call.options["difference"], "The difference") if "difference" in call.options else None
    if wanted is not None and not 0 < wanted < 1:
        raise DecideError("The difference must be between 0 and 1.", "Write it as `difference .05`.", call.span)
    plan, parts = study.cases.plan, []
    units, rate = plan.units(), study.stated_rate
    with_it = plan.units_by_group[0] / units
    read = float(np.mean([plan.units(cells) for cells in plan.each_reader().values()] or [units])) / units
    for name, gap in gaps.items():
        needed = _cases(gap, wanted or abs(gap.value), power, call.level)
        n = needed if rate is None else whole(needed * max(ratio(with_it, rate), ratio(1 - with_it, 1 - rate)))
        sizes = {"readers": np.array(_READERS), "n": n, "cases": whole(needed * with_it), "each_reads": whole(n * read)}
        parts.append(Table({"figure": name, "difference": wanted or abs(gap.value), **sizes}))
    table = Table.stacked(parts)
    text = "The plan takes the pilot's variances as the truth"
    text += "." if wanted else ", and its difference too; `difference` states the least that would matter."
    return Result(
        table,
        views=[View(table, caption=f"Readers and cases needed for a power of {percent(power)}")],
        verdict=[_sentence(part, power, outcome_name(state)) for part in parts],
        notes=[assumption("plan_from_estimates", text), *study_notes(study)],
        methods=[_READER_STUDY],
    )


def _cases(gap: Estimate, effect: float, power: float, level: float) -> Array:
    """For each number of readers; infinite where no number of cases would do."""
    from scipy.special import nctdtr

    if gap.influence is None or not (plan := gap.influence.plan).readers:
        raise DecideError("The pilot needs several readers, and cases with and without the outcome.", "Check the rows.")
    between, own, shared = plan.reader_variances(gap.influence.scores)

    def enough(readers: int, cases: int) -> bool:
        scale = (plan.clusters or 0) / cases
        total, unshared = between + scale * (own + (readers - 1) * shared), between + scale * max(own - shared, 0)
        df = min((readers - 1) * (total / max(unshared, 1e-300)) ** 2, cases - 1) if unshared else cases - 1
        return not nctdtr(df, effect / math.sqrt(max(total, 1e-12) / readers), t_quantile(level, df)) > 1 - power

    def fewest(readers: int) -> float:
        """More cases lower the degrees of freedom, so power may rise and then fall."""
        tried = np.unique(np.geomspace(_FEWEST_CASES, _MOST_CASES, 200).round().astype(int)).tolist()
        for below, cases in zip([_FEWEST_CASES - 1, *tried], tried):
            if enough(readers, cases):
                return next(each for each in range(below + 1, cases + 1) if enough(readers, each))
        return math.inf

    return np.array([fewest(readers) for readers in _READERS], dtype=float)


def _sentence(table: Table, power: float, outcome: str) -> str:
    aim = f"a difference in {table['figure'][0]} of {fixed(table['difference'][0])} with a power of {percent(power)}"
    if not len(possible := table.take(np.isfinite(table["n"]))):
        return f"No study of up to {_READERS[-1]} readers would find {aim}."
    row = possible.rows()[int(np.argmin(possible["readers"] * possible["n"]))]
    share = "all" if row["each_reads"] == row["n"] else f"{row['each_reads']:,.0f}, the same share as in the pilot"
    return (
        f"To find {aim} in the fewest readings takes {row['readers']:.0f} readers and {row['n']:,.0f} cases,"
        f" {row['cases']:,.0f} of them with {outcome}. Each reads {share}."
    )
