"""`recruit ... power`."""

import math
from collections.abc import Sequence
from functools import partial

import numpy as np

from decidelang.accuracy import study_size
from decidelang.accuracy.calls import paired_table
from decidelang.accuracy.score import CALLS
from decidelang.accuracy.study_size import Pair, whole
from decidelang.core.notes import Method, warning
from decidelang.core.result import Result, View
from decidelang.core.table import Table
from decidelang.core.vector import Array
from decidelang.core.words import hundredths, percent
from decidelang.language.sweeps import free_name
from decidelang.session.driver import some_points
from decidelang.session.models import rules_among
from decidelang.sources.evidence import Evidence, Row
from decidelang.sources.observed import Observed
from decidelang.stats.arithmetic import ratio, shares
from decidelang.topics.one_test.figures import SIDES, WORDS, Line
from decidelang.topics.one_test.for_margin import PEOPLE
from decidelang.topics.one_test.pictures import Sizes, of_recruit

_POWER = Method(
    "Study size for a comparison",
    "Sizes are by Connor's formula for McNemar's two-sided test, with everyone given both tests, for sensitivity and"
    " for specificity by itself. The share on whom the two differ follows from the joint table of the tests. The worst"
    " case keeps both figures and makes that share as large as they allow. The size for the exact test has a"
    " continuity correction.",
    (
        "Connor RJ (1987). Sample size for testing differences in proportions for the paired-sample design."
        " Biometrics 43, 207-211.",
    ),
)


def for_power(evidence: Evidence, rows: Sequence[Row], power: float) -> Result:
    level, points, rate = evidence.settings.level, len(evidence.grid), evidence.base_rate
    calls = _paired_calls(evidence, rows)
    decided = np.array([calls[:, 0, :2, :2], calls[:, 1, 1::-1, 1::-1]])
    pair, found = Pair.of(decided), np.array([rate, 1 - rate]) * decided.sum((-1, -2))

    def people(size: Array) -> Array:
        return whole(ratio(whole(size), found))

    size = study_size.for_power(pair, power, level)
    columns = {
        "first": pair.first,
        "second": pair.second,
        "discordant": pair.differ,
        "needed": whole(size),
        "n": people(size),
        "n_exact": people(study_size.for_exact_test(size, pair.gap)),
        "n_worst": people(study_size.for_power(pair.least_alike, power, level)),
    }
    flat = {"figure": [*SIDES] * points, **{name: values.T.ravel() for name, values in columns.items()}}
    table, axes = evidence.grid.table(flat, np.repeat(np.arange(points), len(SIDES)))
    names, powers = [row.name for row in rows], np.linspace(0.5, max(power, 0.99), 50)
    curves = np.array([people(study_size.for_power(pair, at, level))[:, 0] for at in powers]).T
    shown, title = some_points(table, points)
    caption = f"People needed for a power of {percent(power)} to tell {names[0]} (first) from {names[1]} (second)"
    in_words = shown.with_columns({"figure": [WORDS[side].capitalize() for side in shown["figure"]]})
    among = "Only those whom both decide are compared, so the figures differ from each one's own."
    notes = [warning("both_decide", among)] if (decided.sum((-1, -2)) < 1 - 1e-9).any() else []
    if evidence.assumes_independence and any(len(row.model.tests) > 1 for row in rows):
        text = "`n_worst` keeps the rules' figures, which dependence between the tests would move too; try `correlate`."
        notes.append(warning("worst_keeps_figures", text))
    headings = {"first": free_name(names[0], shown.columns), "second": free_name(names[1], shown.columns)}
    named = Table({headings.get(name, name): column for name, column in shown.columns.items() if name != "discordant"})
    return Result(
        table,
        views=[View(named, title, only="screen"), View(in_words, title, caption, "paper")],
        verdict=[_verdict(evidence, table.rows(), names, power)] if points == 1 else [],
        notes=notes,
        axes=axes,
        pictures=partial(of_recruit, Sizes("figure", "Power", power, powers, dict(zip(WORDS.values(), curves)))),
        methods=[_POWER],
        quantities=PEOPLE,
    )


def _paired_calls(evidence: Evidence, rows: Sequence[Row]) -> Array:
    """(points, 2, 3, 3): the share of each group that gets each of CALLS from the first rule and from the second."""
    calls, rules = np.full((len(evidence.grid), 2, 3, 3), np.nan), [row.model for row in rows]
    if isinstance(evidence, Observed):
        for point in evidence.points:
            mass = paired_table(*(evidence.scored(rule, point, True).predictions for rule in rules)).mass
            calls[point] = shares(mass.reshape(2, 9)).reshape(2, 3, 3)
        return calls
    for batch in evidence.batches(evidence.tests):
        one, other = (batch.calls(rule)[..., None] == np.array(CALLS) for rule in rules_among(rules))
        groups = np.stack([batch.joint.present, batch.joint.absent], 1)
        calls[batch.points] = np.einsum("bgp,bpi,bpj->bgij", groups, one, other)
    return calls


def _verdict(evidence: Evidence, lines: Sequence[Line], names: Sequence[str], power: float) -> str:
    parts, exact, equal = [], [], []
    for line, group in zip(lines, ("with", "without")):
        word = WORDS[line["figure"]]
        if line["n"] is not None and math.isinf(line["n"]):
            equal.append(word)
        elif line["n"] is not None:
            exact.append(f"{line['n_exact']:,.0f}")
            figures = f"{hundredths(line['first'])}% against {hundredths(line['second'])}%"
            parts.append(f"{line['n']:,.0f} for {word} ({figures}; {line['needed']:,.0f} {group} {evidence.outcome})")
    pair = " and ".join(names)
    if not parts:
        return f"{pair} have the same {' and '.join(equal)}, so no study could tell them apart." if equal else ""
    lead = f"{evidence.proviso}to" if evidence.proviso else "To"
    text = f"{lead} tell {pair} apart with a power of {percent(power)}, recruit {' and '.join(parts)}."
    text += f" For McNemar's exact test, which `compare` uses, recruit {' and '.join(exact)}."
    return text + "".join(f" They have the same {word}." for word in equal)
