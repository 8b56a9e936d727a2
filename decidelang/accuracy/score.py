"""How good a set of decisions is."""

from collections.abc import Mapping

import numpy as np

from decidelang.accuracy.costs import Costs
from decidelang.accuracy.joint import Joint, phi
from decidelang.accuracy.strategy import INCONCLUSIVE, Decisions
from decidelang.core.vector import NEGATIVE, POSITIVE, TOLERANCE, Array
from decidelang.stats.arithmetic import ratio

Figures = dict[str, Array]

CALLS = (POSITIVE, NEGATIVE, INCONCLUSIVE)
SHARES = ("sens", "spec", "ppv", "npv", "accuracy")
UNANSWERED = ("inconclusive_present", "inconclusive_absent")
STATISTICS = (*SHARES, "lr_pos", "lr_neg", "youden", "phi", "loss", "inconclusive", *UNANSWERED, "tests_used", "cost")
COMPARED = (*SHARES, "loss")
AMONG_DECIDED = ("sens", "spec", "accuracy", "lr_pos", "lr_neg", "youden", "phi")


def score(joint: Joint, decisions: Decisions, costs: Costs) -> Figures:
    """Every figure in STATISTICS, for each table of the batch."""
    present, absent = (call_shares(group, decisions.calls) for group in (joint.present, joint.absent))
    if decisions.used is None:
        given = np.ones_like(costs.tests)
    else:
        everyone = joint.with_target + joint.without_target
        given = np.einsum("...p,...pk->...k", everyone, decisions.used)
    usage = {"tests_used": given.sum(-1), "cost": (given * costs.tests).sum(-1)}
    return figures(present, absent, joint.base_rate, costs) | usage


def call_shares(group: Array, calls: Array) -> Array:
    """The share of a group that gets each of CALLS, on the last axis."""
    return np.moveaxis(np.stack([np.einsum("...p,...p->...", group, calls == call) for call in CALLS]), 0, -1)


def further_figures(found: Figures, base_rate: Array) -> Figures:
    """What follows from a rule's figures: the diagnostic odds ratio; the share of all people who get each kind of
    error; and sens and spec if every case with no answer is called wrongly, or rightly."""
    further = {"dor": ratio(found["lr_pos"], found["lr_neg"])} if "lr_pos" in found else {}
    groups = zip(("sens", "spec"), ("misses", "false_alarms"), (base_rate, 1 - base_rate), UNANSWERED)
    for side, errors, size, name in groups:
        unanswered = found[name]
        right = np.where(unanswered == 1, 0, found[side]) * (1 - unanswered)
        further |= {f"{side}_wrongly": right, f"{side}_rightly": right + unanswered}
        further[errors] = size * (1 - unanswered - right)
    return further


def figures(present: Array, absent: Array, base_rate: Array, costs: Costs) -> Figures:
    """The figures that follow from the share of each group that gets each of CALLS."""
    tp, fn, open_present = (present[..., call] * base_rate for call in range(3))
    fp, tn, open_absent = (absent[..., call] * (1 - base_rate) for call in range(3))
    sens, spec = ratio(tp, tp + fn), ratio(tn, tn + fp)
    return {
        "sens": sens,
        "spec": spec,
        "ppv": ratio(tp, tp + fp),
        "npv": ratio(tn, tn + fn),
        "accuracy": ratio(tp + tn, (tp + tn) + (fp + fn)),
        "lr_pos": ratio(sens, ratio(fp, tn + fp)),
        "lr_neg": ratio(ratio(fn, tp + fn), spec),
        "youden": settled(sens + spec - 1),
        "phi": settled(phi(tp, fp, fn, tn)),
        "loss": fn * costs.miss + fp * costs.false_alarm + (open_present + open_absent) * costs.inconclusive,
        "inconclusive": ratio(open_present + open_absent, (open_present + open_absent) + (tp + fp + fn + tn)),
        "inconclusive_present": ratio(present[..., 2], present.sum(-1)),
        "inconclusive_absent": ratio(absent[..., 2], absent.sum(-1)),
    }


def shares_of_everyone(at: Mapping[str, float], base_rate: float) -> Array:
    """(2, 3): from a rule's figures, the share of all people in each group (target first) who get each of CALLS."""
    sens, spec, *undecided = np.nan_to_num([at[name] for name in ("sens", "spec", *UNANSWERED)])
    calls = np.array([[sens, 1 - sens], [1 - spec, spec]]) * (1 - np.array(undecided))[:, None]
    return np.column_stack([calls, undecided]) * [[base_rate], [1 - base_rate]]


def like_for_like(name: str, own: Mapping[str, Array], reference: Mapping[str, Array]) -> Array:
    """The reference's figure, to set a rule's against; NaN where the two would be among different people."""
    if name not in AMONG_DECIDED or own is reference:
        return reference[name]
    return np.where(own["inconclusive"] + reference["inconclusive"] > 0, np.nan, reference[name])


def settled(difference: Array) -> Array:
    """A difference with rounding error taken out, so that a tie is exactly 0."""
    return np.where(np.abs(difference) <= TOLERANCE, 0.0, difference)


def break_even(more: Mapping[str, Array], unanswered_price: Array | None) -> Array:
    """The cost of a miss, in false alarms, at which two rules tie; NaN if the same one is better at any cost.

    `more` has how many more `misses`, `false_alarms` and `inconclusive` calls one rule has a person, and what more it
    `spends`, in false alarms. Without a price, no answer costs as much as the cheaper error.
    """
    misses, unanswered = more["misses"], more["inconclusive"]
    rest = more["false_alarms"] + more["spends"]
    saved = -rest - unanswered * (1 if unanswered_price is None else unanswered_price)
    if unanswered_price is None:
        cheap_miss = (ratio(saved, misses) < 1) & (np.abs(unanswered) > TOLERANCE)
        saved, misses = np.where(cheap_miss, -rest, saved), np.where(cheap_miss, misses + unanswered, misses)
    tie = (saved * misses > 0) & (np.minimum(np.abs(saved), np.abs(misses)) > TOLERANCE / 1000)
    return np.where(tie, ratio(saved, misses), np.nan)
