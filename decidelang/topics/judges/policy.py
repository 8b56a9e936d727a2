import numpy as np

from decidelang.core.errors import DecideError
from decidelang.core.notes import assumption, method
from decidelang.core.result import Result, View
from decidelang.core.table import Table, free_name, with_intervals
from decidelang.core.vector import Array, Vector
from decidelang.core.words import listing, percent
from decidelang.judges.policy import LOGISTIC_POLICIES, MEAN_POLICY, POLICIES, Policies, mean_policy, weights_table
from decidelang.session.invocation import Invocation, statement
from decidelang.stats.least_squares import defined_mean, quotient
from decidelang.topics.judges.named_models import FORM, panel_in_form
from decidelang.topics.judges.named_panel import CHECK_CUES, NamedPanel
from decidelang.topics.judges.pictures import of_policy

_MOST_WEIGHTS_SHOWN = 15, 7


@statement(
    syntax="policy [form MODEL]", example="simulate judges judges 8 cases 200 cues 4\npolicy", options=FORM, query=True
)
def run_policy(call: Invocation) -> Result:
    """Each judge's linear policy: the weight of every cue, and its share of what the cues explain.

    `weight` is standardised, and `raw_weight` is in the units of the rating and the cue, with its `se` and `p_value`.
    `importance` is Johnson's relative weight. It is never negative, adds up to 1 for each judge, and divides the credit
    between cues that are correlated. Yes/no judges get a logistic policy, whose `raw_weight` is in log odds.
    """
    study = panel_in_form(call)
    study.needs_spare_cases()
    judges, composite, cues = Policies(study.panel), Policies(study.panel.composite, True), study.panel.cases.names
    among = judges.r2 > 1e-12
    if not among.any():
        raise DecideError("No judge has a policy: the ratings do not vary with the cues.", CHECK_CUES)
    separated, together = judges.separated & among, None
    if separated.any() and among.sum() > 1:
        together = mean_policy(study.panel.only(among[study.panel.judge]), np.isfinite(judges.weight[among]).max(0))
    figures = weights_table(judges, composite, among, study.alignment.factor, call.level, together)
    importance, r2 = (
        np.concatenate([own, defined_mean(own[among])[None], pooled])
        for own, pooled in ((judges.importance, composite.importance), (judges.r2, composite.r2))
    )
    importance[-2] *= np.isfinite(judges.importance[among]).mean(0)
    row, cue = np.indices(importance.shape).reshape(2, -1)
    figures = {"weight": figures["weight"], "importance": importance, "r2": r2[row].reshape(importance.shape)} | figures
    if study.divided:
        for values in figures.values():
            values[-1] = np.nan
    text = "Left out of the average for too few cases or ratings that do not vary"
    call.notes += study.naming("no_policy", text, ~among)
    if separated.any():
        text = f"The cues tell yes from no without fail in some or all cases of {study.named(separated)}"
        text += ". Those weights are Firth's, which understate a large one and can reverse that of a rare cue."
        text += "" if together is None else " The average is from one model of all."
        call.note(assumption("separated", text))
    if np.isnan(judges.weight[among]).any():
        text = "A weight is NA where, in a judge's cases, the cue is constant or fixed by the cues before it."
        call.note(method("no_weight", text))
    table = Table({"judge": study.row_names.take(row), "cue": Vector.of(list(cues)).take(cue), **figures})
    if study.panel.yes_no:
        table = table.with_columns({"separated": np.array([*separated.tolist(), None, None])[row].tolist()})
    return Result(
        table,
        views=_views(study, judges, among, figures),
        verdict=[_verdict(call, study, judges, importance[-2], among)],
        methods=[LOGISTIC_POLICIES if study.panel.yes_no else POLICIES, *([] if together is None else [MEAN_POLICY])],
        pictures=of_policy,
    )


def _views(study: NamedPanel, judges: Policies, among: Array, figures: dict[str, Array]) -> list[View]:
    cues, own = study.panel.cases.names, judges.weight[among]
    average = {name: values[-2] for name, values in figures.items()}
    average["sd"] = np.sqrt(quotient(np.nansum((own - average["weight"]) ** 2, 0), np.isfinite(own).sum(0) - 1))
    shown = ["cue", "weight", *(["sd"] if len(own) > 1 else []), "raw_weight", "p_value", "importance"]
    main = "raw_weight" if study.panel.yes_no else "weight"
    shown[shown.index(main) : shown.index(main) + 1] = with_intervals([main])
    title = "The average judge's policy" if len(own) > 1 else "The judge's policy"
    views = [View(Table({"cue": list(cues), **average}).select(shown), title, title)]
    if len(own) > 1 and len(among) <= _MOST_WEIGHTS_SHOWN[0] and len(cues) <= _MOST_WEIGHTS_SHOWN[1]:
        by_judge = {free_name(name, ["judge"]): column for name, column in zip(cues, figures["weight"][:-2].T)}
        table = Table({"judge": study.judges, **by_judge})
        views.insert(0, View(table, "Standardised weights", "Each judge's standardised weights"))
    return views


def _verdict(call: Invocation, study: NamedPanel, judges: Policies, importance: Array, among: Array) -> str:
    cases = study.panel.cases
    shares = dict.fromkeys(cases.sources, 0.0)
    for source, share in zip(cases.sources, np.nan_to_num(importance).round(12)):
        shares[source] += share
    if text_cues := [cases.sources[own.start] for own in cases.text_cues]:
        totals = listing((f"{name} {percent(shares[name], 0)}" for name in text_cues), most=8)
        call.note(method("text_cue", f"The importance of a text cue is the sum over its terms: {totals}."))
    top = max(shares, key=shares.__getitem__)
    adjusted, what = judges.adjusted_r2[among].mean(), "leaning to yes or no" if study.panel.yes_no else "ratings"
    share, whose = percent(max(round(adjusted, 9), 0), 0), "the average judge's" if among.sum() > 1 else "the judge's"
    return (
        f"The cues account for {share} of the variance of {whose} {what} (adjusted R²). The largest share of that is"
        f" for {top}: {percent(round(shares[top], 9), 0)}."
    )
