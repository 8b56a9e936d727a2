"""Whether groups of studies differ."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from decidelang.accuracy.pooling.summary import SIDES, Pooled, contrasts
from decidelang.core.notes import warning
from decidelang.core.result import Result, View
from decidelang.core.table import Table
from decidelang.core.words import listing, p_phrase, percent
from decidelang.session.invocation import Invocation
from decidelang.topics.literature.methods import POOLED_GROUPS

_WORDS = ("Sensitivity", "Specificity")


def between_groups(call: Invocation, result: Result, pooled: Mapping[str, Pooled]) -> Result:
    labels, reviews = list(pooled), list(pooled.values())
    found, notes = contrasts(reviews), list(result.notes)
    if alone := [label for label, review in zip(labels, reviews) if max(review.studies) < 2]:
        notes.append(warning("group_not_tested", f"Not compared, for having one study: {listing(alone, most=5)}."))
    if not found:
        return replace(result, notes=notes)
    family, p_values = call.family(len(found)), [each.difference.p_value() for each in found]
    claims = [
        family.claim(f"logit {SIDES[side]}", labels[second], gap, labels[first]) for side, first, second, gap in found
    ]
    adjusted = [claim.p_value for claim in claims]
    with np.errstate(over="ignore"):
        odds = np.exp([claim.turned(1) for claim in claims])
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
        differs = "differs" if claims[place].clear else "does not clearly differ"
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
