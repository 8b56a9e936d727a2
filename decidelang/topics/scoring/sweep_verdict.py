"""Who wins where along a sweep, in words."""

import numpy as np

from decidelang.accuracy.winners import least
from decidelang.answers.crossings import pinned
from decidelang.answers.standings import Standings
from decidelang.core.table import Table
from decidelang.core.words import counted, figure
from decidelang.topics.scoring.comparison import Comparison
from decidelang.topics.scoring.verdict import no_answers, proviso


def sweep_verdict(comparison: Comparison, standings: Standings) -> tuple[str, Table]:
    exactly = None
    if not standings.tested:
        combinations = [comparison.rows[place].model for place in comparison.distinct]
        exactly = pinned(comparison.evidence, combinations, standings.changes, comparison.objective)
    sentence, changes = standings.in_words(proviso(comparison), exactly)
    return " ".join([sentence, *_prices(comparison), *_trade_offs(comparison), *no_answers(comparison)]), changes


def standings_of(comparison: Comparison) -> Standings:
    """With uncertain figures there is a winner only where the adjusted intervals support one."""
    losses = comparison.values("objective")
    places = [place for place in comparison.distinct if not (place and np.isnan(losses[:, place]).all())]
    losses, names = losses[:, places], [comparison.rows[place].name for place in places]
    winners = least(losses)
    if comparison.tested:
        clear = comparison.clear("objective")[:, places]
        contenders = clear & (losses < losses[:, :1])
        contenders[:, 0] = clear[:, 1:].all(1) & (len(places) > 1)
        winners = contenders & least(np.where(contenders, losses, np.inf))
    grid, crowned = comparison.evidence.grid, comparison.objective.names_winners
    return Standings(grid, names, losses, winners, comparison.tested, crowned)


def _prices(comparison: Comparison) -> list[str]:
    if comparison.objective.names_winners:
        return []
    prices = np.column_stack([row.figures["cost_per_error_avoided"] for row in comparison.rows])
    prices = prices[comparison.clear("objective") & ~np.isnan(prices)]
    if not len(prices):
        return []
    span = " to ".join(dict.fromkeys(figure(price, 1) for price in (prices.min(), prices.max())))
    return [f"Each error avoided costs {span} in tests; `costs` says whether that is worth it."]


def _trade_offs(comparison: Comparison) -> list[str]:
    """Where nothing wins, a trade-off is still a finding."""
    hidden = comparison.trades & ~comparison.clear("objective")
    if not (comparison.tested and hidden.any()):
        return []
    rival = int(hidden.sum(0).argmax())
    comparison.speak_of(rival, "sens", "spec")
    rises = comparison.differences["sens"].value[:, rival] > 0
    usually = rises[hidden[:, rival]].mean() >= 0.5
    points = int((comparison.trades[:, rival] & (rises == usually)).sum())
    sensitive, specific = (comparison.rows[place].name for place in ((rival, 0) if usually else (0, rival)))
    where = "every point" if points == len(rises) else counted(points, "point")
    return [f"At {where}, {sensitive} is more sensitive and {specific} more specific; `break_even` has where they tie."]
