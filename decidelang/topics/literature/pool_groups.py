"""Whether groups of studies differ."""

from dataclasses import replace

import numpy as np

from decidelang.accuracy.pooling.summary import SIDES, contrasts
from decidelang.core.notes import warning
from decidelang.core.result import Result, View
from decidelang.core.table import Table
from decidelang.core.words import listing, p_phrase, percent
from decidelang.session.invocation import Invocation
from decidelang.stats.multiplicity import level_over_looks, p_over_looks
from decidelang.topics.literature.methods import POOLED_GROUPS

_WORDS = ("Sensitivity", "Specificity")


def with_differences(call: Invocation, result: Result) -> Result:
    labels, reviews = list(result.groups), [group.detail["pooled"] for group in result.groups.values()]
    found, level, notes = contrasts(reviews), call.state.settings.level, list(result.notes)
    if alone := [label for label, review in zip(labels, reviews) if max(review.studies) < 2]:
        notes.append(warning("group_not_tested", f"Not compared, for having one study: {listing(alone, most=5)}."))
    if not found:
        return replace(result, notes=notes)
    p_values = np.array([each.difference.p_value for each in found])
    adjusted, each_at = p_over_looks(p_values, len(found)), level_over_looks(level, len(found))
    with np.errstate(over="ignore"):
        odds = np.exp([(each.difference.value, *each.difference.interval(each_at)) for each in found])
    table = Table(
        {
            "figure": [SIDES[each.side] for each in found],
            "group": [labels[each.second] for each in found],
            "against": [labels[each.first] for each in found],
            **dict(zip(("odds_ratio", "odds_ratio_low", "odds_ratio_high"), odds.T)),
            "p_value": p_values,
            "p_adjusted": adjusted,
        }
    )
    verdict = []
    for side in np.unique([each.side for each in found]).tolist():
        place = min((n for n, each in enumerate(found) if each.side == side), key=p_values.__getitem__)
        pair = sorted(found[place][1:3], key=lambda group: -reviews[group].estimates[side])
        shares = " against ".join(f"{percent(reviews[n].estimates[side])} where {labels[n]}" for n in pair)
        differs = "differs" if adjusted[place] < 1 - level else "does not clearly differ"
        verdict.append(f"{_WORDS[side]} {differs}: {shares} ({p_phrase(adjusted[place])}, adjusted).")
    first, *others = result.shown
    views = [
        first,
        *(view._replace(only="" if "sens_next" in view.table else "paper") for view in others),
        View(table, caption="Differences between groups of studies", only="paper"),
    ]
    return replace(
        result,
        extra={**result.extra, "groups": table},
        views=views,
        verdict=[" ".join(verdict)],
        notes=notes,
        methods=[*result.methods, POOLED_GROUPS],
    )
