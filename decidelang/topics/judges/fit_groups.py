"""Whether the groups of a `fit ... by` differ."""

from collections.abc import Mapping
from dataclasses import replace

from decidelang.core.notes import Method, warning
from decidelang.core.result import Result
from decidelang.core.table import Table
from decidelang.core.words import listing
from decidelang.judges.gain import JudgeMean, group_difference
from decidelang.session.invocation import Invocation

METHOD = Method(
    "Groups",
    "Each group was analysed by itself and then set against the first. The standard error of a difference allows for"
    " new judges and new cases, and for the cases or judges that two groups have in common.",
)


def between_groups(
    call: Invocation, own: list[str], result: Result, means: Mapping[str, Mapping[tuple[str, str], JudgeMean]]
) -> Result:
    """`means` has each group's figures by model. The `own` models take their communal residual from the group."""
    (base, first), *others = means.items()
    family = call.family((2 * len(first) - 1) * len(means))
    rows, said = [], []
    for label, part in others:
        for (model, figure), mean in part.items():
            found = group_difference(mean, first[model, figure])
            claim = family.claim(figure, f"{model}, {label}", found, f"{model}, {base}")
            rows.append(
                {"group": label, "against": base, "model": model, "figure": figure}
                | found.columns("difference", family.level)
                | {"p_value": found.p_value(), "p_adjusted": claim.p_value}
            )
            what = f"{model} model's {'R' if figure == 'cv_r' else 'gain'}"
            if sign := claim.side:
                side = "higher" if sign > 0 else "lower"
                said.append(f"The {what} is {side} for {label} than for {base}, by {claim.quoted(call.digits, sign)}.")
            elif len(others) == 1:
                said.append(f"The groups do not clearly differ in the {what}: {claim.quoted(call.digits)}.")
    sizes = [len(next(iter(part.values())).known) for part in means.values()]
    notes = list(result.notes)
    if own and max(sizes) > 1.25 * min(sizes):
        text = f"A larger group has more judges to take the residual from, and gains more from {listing(own)} for that"
        notes.append(warning("unequal_groups", f"{text} alone. Give all one source: `communal(reference = ...)`."))
    verdict = [*result.verdict, *(said or [f"No group clearly differs from {base}."])]
    extra = {**result.extra, "groups": Table.from_rows(rows)}
    return replace(result, extra=extra, verdict=verdict, notes=notes, methods=[*result.methods, METHOD])
