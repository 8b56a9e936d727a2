"""What each column of a result is, so that it can be shown and labelled without guessing.

The columns that several topics share are declared here. A topic declares its own as `QUANTITIES` in its `columns.py`.
"""

from collections.abc import Iterable, Mapping
from typing import Any, Literal, NamedTuple

from decidelang.core.words import uncapitalised

Style = Literal["number", "share", "points", "area", "count", "ratio", "p", "exact"]
ENDS = ("", "_low", "_high")
"""What follows a figure's name in its own column, and in those of its interval."""


class Quantity(NamedTuple):
    """`label` heads the column in a paper and names its axis in a picture.

    A `share` is a percentage in a paper, and `points` a difference of two. An `area` lies from 0 to 1. An `exact`
    number, such as a cut-off, is neither rounded nor padded. `of` names the counts that a share comes from: those it
    counts, then the rest. `interval` is what a paper calls its `_low` and `_high`.
    """

    label: str
    style: Style = "number"
    of: tuple[str, ...] = ()
    interval: str = "CI"


Quantities = Mapping[str, Quantity]


def interval_columns(name: str, values: Iterable[Any]) -> dict[str, Any]:
    """A figure, its lower limit and its upper limit, under their names."""
    return {name + end: value for end, value in zip(ENDS, values)}


def with_differences(quantities: Quantities) -> dict[str, Quantity]:
    """The quantities, and `x_diff` for each `x`."""

    def difference(of: Quantity) -> Quantity:
        return Quantity(f"Difference in {uncapitalised(of.label)}", "points" if of.style == "share" else "number")

    return {**quantities, **{f"{name}_diff": difference(quantity) for name, quantity in quantities.items()}}


SHARED: Quantities = {
    **with_differences(
        {
            "sens": Quantity("Sensitivity", "share", ("tp", "fn")),
            "spec": Quantity("Specificity", "share", ("tn", "fp")),
            "ppv": Quantity("Positive predictive value", "share", ("tp", "fp")),
            "npv": Quantity("Negative predictive value", "share", ("tn", "fn")),
            "sens_complete": Quantity("Sensitivity with no gaps", "share"),
            "spec_complete": Quantity("Specificity with no gaps", "share"),
            "accuracy": Quantity("Accuracy", "share"),
            "lr_pos": Quantity("Positive likelihood ratio", "ratio"),
            "lr_neg": Quantity("Negative likelihood ratio", "ratio"),
            "youden": Quantity("Youden's index"),
            "phi": Quantity("Validity (phi)"),
            "loss": Quantity("Expected loss per person"),
            "cost": Quantity("Cost of tests per person"),
            "total": Quantity("Loss plus cost per person"),
            "inconclusive": Quantity("Inconclusive", "share"),
            "tests_used": Quantity("Tests per person"),
            "auc": Quantity("Area under the ROC curve", "area"),
        }
    ),
    "rule": Quantity("Test or rule"),
    "test": Quantity("Test"),
    "statistic": Quantity("Figure"),
    "scored": Quantity("Scored"),
    "base_rate": Quantity("Base rate", "share"),
    "posterior": Quantity("Probability", "share"),
    "naive": Quantity("Probability by chained Bayes", "share"),
    "share": Quantity("Share", "share"),
    "dor": Quantity("Diagnostic odds ratio", "ratio"),
    "odds_ratio": Quantity("Odds ratio", "ratio"),
    "cutoff": Quantity("Cut-off", "exact"),
    "r2": Quantity("R²"),
    "delta_r2": Quantity("Gain in R²"),
    "se": Quantity("Standard error"),
    "n": Quantity("Cases", "count"),
    "n_fitted": Quantity("Cases learned from", "count"),
    "clusters": Quantity("Clusters", "count"),
    "tp": Quantity("True positives", "count"),
    "fp": Quantity("False positives", "count"),
    "fn": Quantity("False negatives", "count"),
    "tn": Quantity("True negatives", "count"),
    "gained": Quantity("Cases gained", "count"),
    "lost": Quantity("Cases lost", "count"),
    "p_value": Quantity("P value", "p"),
    "p_adjusted": Quantity("Adjusted P value", "p"),
    "sens_p_value": Quantity("P value, sensitivity", "p"),
    "spec_p_value": Quantity("P value, specificity", "p"),
    "lr_p_value": Quantity("P value, likelihood-ratio test", "p"),
}
