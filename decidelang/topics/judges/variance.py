import numpy as np

from decidelang.core.errors import DecideError
from decidelang.core.result import Result
from decidelang.core.table import Table
from decidelang.core.vector import TOLERANCE
from decidelang.core.words import fixed, listing, percent
from decidelang.judges.variance import FEWEST_REPEATS, Components, components, sharing_p
from decidelang.session.invocation import Invocation
from decidelang.session.statement import statement
from decidelang.topics.judges.named_panel import NONLINEAR_OR_A_CUE, named_panel


@statement(syntax="variance", example="simulate judges cases 200 replicates 2\nvariance", query=True)
def run(call: Invocation) -> Result:
    """Divide the variance of a single rating among its sources.

    `level` is judges' differing in their mean rating; `linear` their weighing of the cues; `communal` a departure from
    that which they share; `idiosyncratic` a stable departure of one judge alone; `error` the rest. Only replicates can
    tell the last two apart.
    """
    study = named_panel(call)
    study.needs_spare_cases()
    panel = study.panel
    enough, varies = panel.linear.spare > 0, (panel.spreads > 0) | (panel.per_judge(panel.within) > 0)
    if not (enough & varies).any():
        raise DecideError("The ratings do not vary.", "Check the columns named in `judges` with `summary(data)`.")
    for marked, why in ((~enough, "having too few cases"), (enough & ~varies, "ratings that do not vary")):
        if marked.any():
            call.note(f"Left out for {why}: {study.named(marked)}.")
    panel = panel.of_judges(enough & varies)
    found = components(panel)
    replicated = not np.isnan(found.error)
    own = found.residual - max(np.nan_to_num(found.communal), 0)
    estimates = {"level": found.level, "linear": found.linear, "communal": found.communal}
    estimates |= {"idiosyncratic": own, "error": found.error} if replicated else {"idiosyncratic + error": own}
    variances = np.array(list(estimates.values()))
    total = np.nansum(np.abs(variances))
    if negative := [f"{name} ({fixed(value)})" for name, value in estimates.items() if value < -total / 1000]:
        call.note(f"Estimated below zero, and shown as 0: {listing(negative)}.")
    variances[variances < TOLERANCE * total] = 0
    shares = variances / np.nansum(variances)
    if not replicated:
        few = f"With fewer than {FEWEST_REPEATS}" if panel.replicates.max() > 1 else "Without"
        call.note(f"{few} replicates, a judge's own stable departures cannot be told from error.")
    elif panel.within.sum() <= TOLERANCE * total:
        call.note("Every replicate equals the first rating, so error is 0. If the rows are copies, delete them.")
    return Result(
        Table({"component": list(estimates), "variance": variances, "share": shares}),
        verdict=_verdict(found, dict(zip(estimates, shares)), sharing_p(panel) < 1 - call.state.settings.level),
    )


def _verdict(found: Components, shares: dict[str, float], is_shared: bool) -> list[str]:
    linear = f"Of the variance of a rating, {percent(shares['linear'], 0)} is linear in the cues"
    if np.isnan(found.communal):
        return [f"{linear}. No two judges rated the same cases, so anything communal is counted as idiosyncratic."]
    if is_shared and shares["communal"] > 0:
        shared = percent(shares["communal"], 0)
        return [f"{linear}, and a further {shared} is shared by the judges. That {NONLINEAR_OR_A_CUE}."]
    return [f"{linear}. There is no clear sign that the judges share anything beyond that."]
