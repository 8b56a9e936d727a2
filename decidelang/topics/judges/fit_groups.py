"""Whether the groups of a `fit ... by` differ."""

from dataclasses import replace

from decidelang.core.notes import Method, warning
from decidelang.core.result import Result
from decidelang.core.table import Table
from decidelang.core.words import listing
from decidelang.judges.gain import group_difference
from decidelang.session.invocation import Invocation
from decidelang.topics.judges.looks import Looks

METHOD = Method(
    "Groups",
    "Each group was analysed by itself and then set against the first. The standard error of a difference allows for"
    " new judges and new cases, and for the cases or judges that two groups have in common.",
)


def between_groups(call: Invocation, result: Result) -> Result:
    (base, first), *others = result.groups.items()
    looks = Looks.of(call, 2 * len(first.detail["means"]) - 1)
    rows, said = [], []
    for label, part in others:
        for (model, figure), mean in part.detail["means"].items():
            reference = first.detail["means"][model, figure]
            found = group_difference(mean, reference)
            rows.append(
                {"group": label, "against": base, "model": model, "figure": figure}
                | found.columns("difference", looks.single_level)
                | {"p_value": found.p_value, "p_adjusted": looks.adjusted(found.p_value)}
            )
            what = f"{model} model's {'R' if figure == 'cv_r' else 'gain'}"
            if sign := looks.direction(found):
                side = "higher" if sign > 0 else "lower"
                said.append(f"The {what} is {side} for {label} than for {base}, by {looks.quoted(found, sign)}.")
            elif len(others) == 1:
                said.append(f"The groups do not clearly differ in the {what}: {looks.quoted(found)}.")
    sizes = [len(next(iter(part.detail["means"].values())).known) for part in result.groups.values()]
    notes = list(result.notes)
    if (own := first.detail["among_themselves"]) and max(sizes) > 1.25 * min(sizes):
        text = f"A larger group has more judges to take the residual from, and gains more from {listing(own)} for that"
        notes.append(warning("unequal_groups", f"{text} alone. Give all one source: `communal(reference = ...)`."))
    verdict = [*result.verdict, *(said or [f"No group clearly differs from {base}."])]
    extra = {**result.extra, "groups": Table.from_rows(rows)}
    return replace(result, extra=extra, verdict=verdict, notes=notes, methods=[*result.methods, METHOD])
