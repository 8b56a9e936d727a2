import numpy as np

from decidelang.core.errors import DecideError
from decidelang.core.result import Result, View
from decidelang.core.table import Table
from decidelang.core.vector import Vector
from decidelang.core.words import listing, percent
from decidelang.judges.policy import policies
from decidelang.language.sweeps import free_name
from decidelang.session.invocation import Invocation
from decidelang.session.statement import statement
from decidelang.stats.least_squares import defined_mean, quotient
from decidelang.topics.judges.named_panel import AVERAGE, COMPOSITE, MOST_JUDGES_SHOWN, named_panel


@statement(syntax="policy", example="simulate judges judges 8 cases 200 cues 4\npolicy", query=True)
def run(call: Invocation) -> Result:
    """Each judge's linear policy: the standardised weight of every cue, and its share of what the cues explain.

    `importance` is Johnson's relative weight. It is never negative, adds up to 1 for each judge, and divides the credit
    between cues that are correlated.
    """
    study = named_panel(call)
    study.needs_spare_cases()
    judges, composite, cues = policies(study.panel), policies(study.panel.composite), study.panel.cases.names
    among = judges.r2 > 1e-12
    if not among.any():
        raise DecideError(
            "No judge has a policy: the ratings do not vary with the cues.",
            "Check the columns named in `judges` and `cues` with `summary(data)`.",
        )
    weight, importance, r2 = (np.concatenate([v, defined_mean(v[among])[None], c]) for v, c in zip(judges, composite))
    importance[-2] *= np.isfinite(judges.importance[among]).mean(0)
    row, cue = np.indices(weight.shape).reshape(2, -1)
    table = Table(
        {
            "judge": study.row_names.take(row),
            "cue": Vector.of(list(cues)).take(cue),
            "weight": weight,
            "importance": importance,
            "r2": r2[row],
        }
    )
    own = judges.weight[among]
    spread = np.sqrt(quotient(np.nansum((own - weight[-2]) ** 2, 0), np.isfinite(own).sum(0) - 1))
    summary = {
        "cue": list(cues),
        AVERAGE: weight[-2],
        "sd": spread,
        COMPOSITE: weight[-1],
        "importance": importance[-2],
    }
    views = [View(Table(summary), "Weights over the judges, and each cue's average importance")]
    if len(among) <= MOST_JUDGES_SHOWN:
        by_judge = {free_name(name, ["judge"]): column for name, column in zip(cues, judges.weight.T)}
        views.insert(0, View(Table({"judge": study.judges, **by_judge}), "Standardised weights"))
    if not among.all():
        call.note(f"Left out of the average for too few cases or ratings that do not vary: {study.named(~among)}.")
    if np.isnan(own).any():
        call.note("A weight is NA where, in a judge's cases, the cue is constant or fixed by the cues before it.")
    shares = dict.fromkeys(study.panel.cases.sources, 0.0)
    for source, share in zip(study.panel.cases.sources, np.nan_to_num(importance[-2]).round(12)):
        shares[source] += share
    if text_cues := [study.panel.cases.sources[own.start] for own in study.panel.cases.text_cues]:
        totals = listing((f"{name} {percent(shares[name], 0)}" for name in text_cues), most=8)
        call.note(f"The importance of a text cue is the sum over its terms: {totals}.")
    top = max(shares, key=shares.__getitem__)
    verdict = (
        f"The cues account for {percent(r2[-2], 0)} of the variance of the average judge's ratings, in the cases"
        f" fitted. The largest share of that is for {top}: {percent(round(shares[top], 9), 0)}."
    )
    return Result(table, views=views, verdict=[verdict])
