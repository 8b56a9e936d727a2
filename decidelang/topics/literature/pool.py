from functools import partial

import numpy as np

from decidelang.accuracy.pooling.fitting import FEWEST_FOR_CORRELATION, GREATEST_SD, fit, profile_intervals
from decidelang.accuracy.pooling.summary import SIDES, Pooled
from decidelang.answers.combining import leave_worlds, refuse_name_of_rule
from decidelang.answers.frequencies import rough_range
from decidelang.core.errors import DecideError
from decidelang.core.notes import Note, assumption, hint, method, warning
from decidelang.core.quantities import interval_columns, with_intervals
from decidelang.core.result import Result, View
from decidelang.core.table import Table
from decidelang.core.words import counted, listing, percent
from decidelang.engine.intervals import Wilson
from decidelang.session.invocation import Invocation
from decidelang.session.statement import statement
from decidelang.sources.correlations import recheck_correlations
from decidelang.stats.arithmetic import ratio
from decidelang.topics.literature.methods import POOLING
from decidelang.topics.literature.pictures import of_pool
from decidelang.topics.literature.pool_groups import between_groups
from decidelang.topics.literature.pooled_test import PooledTest
from decidelang.topics.literature.studies import COUNTS, Studies, studies_of

_WORDS = ("sensitivity", "specificity")
_BETWEEN = ("sens_sd", "spec_sd", "correlation")
_PERFECT_CORRELATION = 0.9995


@statement(
    syntax="pool [tp COLUMN] [fp COLUMN] [fn COLUMN] [tn COLUMN] [as NAME]",
    example='load "data/ultrasound_studies.csv"\npool as ultrasound\nbase_rate 20%\nposterior ultrasound+',
    options={
        **{word: f"the column of {what}, if it is not called `{word}`" for word, what in COUNTS.items()},
        "as": "a name, under which the pooled figures become a declared test",
    },
    query=True,
)
def run(call: Invocation) -> Result:
    """Pool the studies of one test, from a table with a row a study and the columns `tp`, `fp`, `fn` and `tn`.

    It fits the bivariate binomial model, and gives the average sensitivity and specificity, and the range in which a
    new setting's may lie (`sens_next`, `spec_next`). Zero counts need no correction. Too few studies get a simpler
    model, named in `model`. `by` tests whether groups of studies differ.

    With `as`, the result is a test that outlives the next `load`, and brings its uncertainty to every question. The
    extra table `each_study` has each study's own figures. `plot forest` and `plot roc` draw them.
    The limit is 500 studies.
    """
    studies = studies_of(call)
    pooled = Pooled(studies.review, fit(studies.review), call.state.settings.level)
    table = Table.from_rows([_row(studies, pooled)])
    notes = _model_notes(pooled)
    if "as" in call.options:
        _declare(call, pooled)
    else:
        notes.append(hint("pool_as", "`pool as NAME` makes this a test, to combine with others."))
    call.compare_groups(partial(between_groups, call), pooled)
    return Result(
        table,
        {"each_study": _own_figures(studies, pooled.level)},
        _views(table, pooled),
        verdict=[_verdict(pooled, len(studies.names))],
        notes=notes,
        methods=[POOLING],
        pictures=partial(of_pool, pooled),
    )


def _declare(call: Invocation, pooled: Pooled) -> None:
    node = call.options["as"]
    name = call.name(node)
    if "by" in call.options:
        problem = f"`{name}` cannot stand for several groups."
        raise DecideError(problem, "Leave out `as`, or pool one group by choosing it with `where`.", node.span)
    refuse_name_of_rule(call, name, node)
    leave_worlds(call)
    sens, spec = pooled.estimates.tolist()
    call.update(tests={**call.state.tests, name: PooledTest(sens, spec, pooled, call.state.cost_of(name))})
    recheck_correlations(call, [name])


def _row(studies: Studies, pooled: Pooled) -> dict[str, object]:
    fitted, level = pooled.fitted, pooled.level
    figures = {name: (pooled.estimates[side], *pooled.interval(side)) for side, name in enumerate(SIDES)}
    figures |= pooled.ratios()
    known = [*pooled.modelled, pooled.review.correlated[0] and fitted.sd.all()]
    between = np.column_stack([[*fitted.sd[0], fitted.correlation[0]], profile_intervals(pooled.review, fitted, level)])
    between[2] = np.where(np.abs(between[2]) > _PERFECT_CORRELATION, np.sign(between[2]), between[2])
    figures |= dict(zip(_BETWEEN, np.where(np.array(known)[:, None], between, np.nan)))
    for side, name in enumerate(SIDES):
        figures[f"{name}_next"] = (pooled.estimates[side] if known[side] else np.nan, *pooled.interval(side, True))
    values = np.array(list(figures.values())).ravel().tolist()
    return {
        "studies": len(studies.names),
        **dict(zip(with_intervals(list(figures)), values)),
        **dict(zip(("cases", "controls"), studies.total.sum(0))),
        "loglik": pooled.loglik,
        "model": _model(pooled),
    }


def _model(pooled: Pooled) -> str:
    if not pooled.modelled.any():
        return "counts added up" if max(pooled.studies) > 1 else "one study"
    if not pooled.fitted.sd.any():
        return "fixed effect"
    return "bivariate" if pooled.review.correlated[0] and pooled.fitted.sd.all() else "univariate"


def _own_figures(studies: Studies, level: float) -> Table:
    (tp, tn), (fn, fp) = studies.right.T, (studies.total - studies.right).T
    columns = {"study": studies.names, "tp": tp, "fp": fp, "fn": fn, "tn": tn}
    for name, shares, people in zip(SIDES, ratio(studies.right, studies.total).T, studies.total.T):
        ends = np.array([Wilson(*each).limits(level) for each in zip(shares, people)]).T
        columns |= interval_columns(name, (shares, *ends))
    return Table(columns)


def _views(table: Table, pooled: Pooled) -> list[View]:
    def view(names: list[str], title: str, caption: str, lead: tuple[str, ...] = ()) -> View:
        return View(table.select([*lead, *with_intervals(names)]), title, caption, "paper")

    views = [
        View(table.select(["studies", *with_intervals([*SIDES, "lr_pos", "lr_neg"])]), only="screen"),
        view([*SIDES], "", "Pooled accuracy", ("studies",)),
        view(["lr_pos", "lr_neg", "dor"], "", "Likelihood ratios at the pooled point"),
        view([*_BETWEEN], "How studies vary, in logits", "Variation between studies"),
        view(["sens_next", "spec_next"], "", "Accuracy to expect in a new setting"),
    ]
    return views if pooled.modelled.any() else views[:3]


def _verdict(pooled: Pooled, studies: int) -> str:
    sens, spec = map(percent, pooled.estimates)
    if studies == 1:
        return f"In the one study, sensitivity is {sens} and specificity {spec}."
    ranges = [
        f"{_WORDS[side]} {rough_range(*pooled.interval(side, elsewhere=True))}"
        for side in (0, 1)
        if pooled.modelled[side]
    ]
    elsewhere = f" In a new setting, expect {listing(ranges)} ({percent(pooled.level)} prediction)." if ranges else ""
    return (
        f"Over {counted(studies, 'study', 'studies')}, sensitivity averages {sens} and specificity {spec}.{elsewhere}"
    )


def _model_notes(pooled: Pooled) -> list[Note]:
    sd, modelled, said = pooled.fitted.sd[0], pooled.modelled, []
    if one := [_WORDS[side] for side in (0, 1) if pooled.studies[side] == 1]:
        said.append(f"One study cannot show how {listing(one)} would vary between settings.")
    said += [
        f"The {_WORDS[side]} is {percent(pooled.estimates[side])} in every study, so those counts are added up."
        for side in (0, 1)
        if pooled.studies[side] > 1 and not modelled[side]
    ]
    if modelled.all() and not pooled.review.correlated[0] and sd.any():
        said.append(
            f"With fewer than {FEWEST_FOR_CORRELATION} full studies, sensitivity and specificity each get a model of"
            " their own (univariate random effects)."
        )
    if still := [_WORDS[side] for side in (0, 1) if modelled[side] and not sd[side]]:
        said.append(f"The studies differ no more than chance in {listing(still)}, so that is a fixed effect.")
    if (sd >= GREATEST_SD).any():
        said.append("The studies differ so much that their sd is held at its limit, and their average means little.")
    notes = [warning("simpler_model", " ".join(said))] if said else []
    if _model(pooled) == "bivariate" and abs(correlation := pooled.fitted.correlation[0]) > _PERFECT_CORRELATION:
        text = f"The bivariate model's correlation is at its limit of {correlation:.0f}, as is common with few studies."
        notes.append(assumption("correlation_at_limit", text))
    if pooled.estimates.sum() < 1:
        text = "The pooled test is worse than chance. Check which column holds which count."
        notes.append(warning("worse_than_chance", text))
    return [*notes, method("pooled_point", "The average is on the logit scale, so it is that of the median study.")]
