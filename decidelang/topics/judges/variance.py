import numpy as np

from decidelang.core.errors import DecideError
from decidelang.core.notes import method, warning
from decidelang.core.result import Result, View
from decidelang.core.table import Table
from decidelang.core.vector import TOLERANCE
from decidelang.core.words import fixed, listing, p_phrase, percent
from decidelang.judges.variance import COMPONENTS, FEWEST_REPEATS, LATENT_COMPONENTS, components, sharing_p
from decidelang.session.invocation import Invocation, statement
from decidelang.topics.judges.named_panel import MAY_BE_A_CUE, NamedPanel, named_panel
from decidelang.topics.judges.pictures import of_variance


@statement(syntax="variance", example="simulate judges cases 200 replicates 2\nvariance", query=True)
def run_variance(call: Invocation) -> Result:
    """Divide the variance of a single rating among its sources.

    `level` is judges' differing in their mean rating; `linear` their weighing of the cues; `communal` a departure from
    that which they share; `idiosyncratic` a stable departure of one judge alone; `error` the rest. Only replicates can
    tell the last two apart. For yes/no judges it is the variance of the leaning behind an answer, in log odds.
    """
    return divided(call, named_panel(call))[0]


def divided(call: Invocation, study: NamedPanel) -> tuple[Result, bool]:
    """And whether the judges clearly share anything."""
    study.needs_spare_cases()
    study.needs_one_direction()
    panel = study.panel
    enough, varies = panel.linear.spare > 0, (panel.sds > 0) | (panel.per_judge(panel.within) > 0)
    if not (enough & varies).any():
        raise DecideError("The ratings do not vary.", "Check the columns named in `judges` with `summary(data)`.")
    call.notes += study.naming("few_cases", "Left out for having too few cases", ~enough)
    call.notes += study.naming("constant_judge", "Left out for ratings that do not vary", enough & ~varies)
    panel = panel.of_judges(enough & varies)
    found = components(panel, (study.alignment.rescaled | (study.alignment.factor < 0))[enough & varies])
    replicated = not np.isnan(found.error)
    own = found.residual - max(np.nan_to_num(found.communal), 0)
    estimates = {"level": found.level, "linear": found.linear, "communal": found.communal}
    estimates |= {"idiosyncratic": own, "error": found.error} if replicated else {"idiosyncratic + error": own}
    variances = np.array(list(estimates.values()))
    total = np.nansum(np.abs(variances))
    if negative := [f"{name} ({fixed(value)})" for name, value in estimates.items() if value < -total / 1000]:
        call.note(method("below_zero", f"Estimated below zero, and shown as 0: {listing(negative)}."))
    variances[variances < TOLERANCE * total] = 0
    shares = variances / np.nansum(variances)
    if not replicated:
        few = f"With fewer than {FEWEST_REPEATS}" if panel.replicates.max() > 1 else "Without"
        text = f"{few} replicates, a judge's own stable departures cannot be told from error."
        call.note(method("no_replicates", text))
    elif panel.within.sum() <= TOLERANCE * total:
        text = "Every replicate equals the first rating, so error is 0. If the rows are copies, delete them."
        call.note(warning("copies", text))
    table = Table({"component": list(estimates), "variance": variances, "share": shares})
    share = float(shares[2])
    sharing = call.family().test("communal", "judges", sharing_p(panel), share) if share > 0 else None
    whole, shared = "the leaning to yes or no" if panel.yes_no else "a rating", bool(sharing and sharing.clear)
    verdict = f"Of the variance of {whole}, {percent(shares[1], 0)} is linear in the cues"
    tested = f" ({p_phrase(sharing.p_value)})" if sharing else ""
    if np.isnan(found.communal):
        verdict += ". No two judges rated the same cases, so anything communal is counted as idiosyncratic."
    elif shared:
        call.note(MAY_BE_A_CUE)
        verdict += f", and a further {percent(share, 0)} is shared by the judges{tested}."
    else:
        verdict += f". There is no clear sign that the judges share anything beyond that{tested}."
    view = View(table, caption="Sources of the variance of a single rating")
    methods = [LATENT_COMPONENTS if panel.yes_no else COMPONENTS]
    return Result(table, views=[view], verdict=[verdict], methods=methods, pictures=of_variance), shared
