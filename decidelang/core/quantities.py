"""What each column of a result is: its label, its style and its help.

The columns that several topics share are declared here. A topic declares its own in its `columns.toml`.
"""

import tomllib
from collections.abc import Mapping, Sequence
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Literal, NamedTuple

from decidelang.core.words import uncapitalised

Style = Literal["number", "share", "points", "area", "count", "ratio", "p", "exact"]


class Quantity(NamedTuple):
    """`label` heads the column in a paper and names its axis in a picture.

    A `share` is a percentage in a paper, and `points` a difference of two. An `area` lies from 0 to 1. An `exact`
    number, such as a cut-off, is neither rounded nor padded. `of` names the counts that a share comes from: those it
    counts, then the rest. `interval` is what a paper calls its `_low` and `_high`.
    """

    label: str
    style: Style = "number"
    of: Sequence[str] = ()
    interval: str = "CI"
    help: str = ""


Quantities = Mapping[str, Quantity]


class Columns(NamedTuple):
    """Those of one kind of result. Text alone is the help of a column that needs no label of its own.

    `example` is a script that keeps, as `r`, a result that has every one of them as a column or extra table. Columns
    that only a paper shows have neither.
    """

    source: str
    example: str
    columns: Mapping[str, Quantity | str]

    @property
    def quantities(self) -> Quantities:
        return {name: each for name, each in self.columns.items() if isinstance(each, Quantity)}

    @property
    def help(self) -> dict[str, str]:
        texts = {name: each if isinstance(each, str) else each.help for name, each in self.columns.items()}
        return {name: text for name, text in texts.items() if text}


@cache
def declared_columns(topic: str) -> list[Columns]:
    """Those that a package declares."""
    path = Path(import_module(topic).__path__[0]) / "columns.toml"
    found = []
    for each in tomllib.loads(path.read_text(encoding="utf-8"))["results"] if path.exists() else ():
        columns = {name: one if isinstance(one, str) else Quantity(**one) for name, one in each["columns"].items()}
        found.append(Columns(each.get("source", ""), each.get("example", ""), columns))
    return found


def with_differences(quantities: Quantities) -> dict[str, Quantity]:
    """The quantities, and `x_diff` for each `x`."""

    def difference(of: Quantity) -> Quantity:
        return Quantity(f"Difference in {uncapitalised(of.label)}", "points" if of.style == "share" else "number")

    return {**quantities, **{f"{name}_diff": difference(quantity) for name, quantity in quantities.items()}}


SHARED: Quantities = {
    **with_differences(
        {
            "sens": Quantity(
                "Sensitivity",
                "share",
                ("tp", "fn"),
                help="Sensitivity: of the people who have the condition, the share called positive. Like the other "
                "accuracy figures, it leaves out inconclusive cases.",
            ),
            "spec": Quantity(
                "Specificity",
                "share",
                ("tn", "fp"),
                help="Specificity: of the people who do not have the condition, the share called negative.",
            ),
            "ppv": Quantity(
                "Positive predictive value",
                "share",
                ("tp", "fp"),
                help="Positive predictive value: of the people called positive, the share who have the condition. It"
                " falls as the base rate falls.",
            ),
            "npv": Quantity(
                "Negative predictive value",
                "share",
                ("tn", "fn"),
                help="Negative predictive value: of the people called negative, the share who do not have the "
                "condition. It falls as the base rate rises.",
            ),
            "sens_complete": Quantity(
                "Sensitivity with no gaps",
                "share",
                help="Where results are missing: the rule's sensitivity had every test given a result, estimated on "
                "the assumption that they are missing at random. It is NA where the study's design hides it.",
            ),
            "spec_complete": Quantity(
                "Specificity with no gaps",
                "share",
                help="The rule's specificity had every test given a result; see `sens_complete`.",
            ),
            "accuracy": Quantity(
                "Accuracy",
                "share",
                help="The share of decided cases that are called correctly. With a rare target, calling everyone "
                "negative scores highly, so read it beside `sens` and `spec`.",
            ),
            "lr_pos": Quantity(
                "Positive likelihood ratio",
                "ratio",
                help="The positive likelihood ratio, sens / (1 - spec): what a positive call multiplies the odds by.",
            ),
            "lr_neg": Quantity(
                "Negative likelihood ratio",
                "ratio",
                help="The negative likelihood ratio, (1 - sens) / spec: what a negative call multiplies the odds by.",
            ),
            "youden": Quantity(
                "Youden's index", help="Youden's index, sens + spec - 1: 0 for a useless test and 1 for a perfect one."
            ),
            "phi": Quantity(
                "Validity (phi)",
                help="The correlation between two yes/no variables: here the call and the outcome, at the base rate.",
            ),
            "loss": Quantity(
                "Expected loss per person",
                help="The expected cost a person of errors and inconclusive results; lower is better. Without "
                "`costs`, it is the share of people who are not given the right answer.",
            ),
            "cost": Quantity("Cost of tests per person", help="The mean cost a person of the tests given."),
            "total": Quantity(
                "Loss plus cost per person",
                help="`loss` plus `cost`. The verdict rests on it when errors and tests both have costs.",
            ),
            "inconclusive": Quantity("Inconclusive", "share", help="The share of all people who get no answer."),
            "tests_used": Quantity(
                "Tests per person",
                help="The mean number of tests that a person is given, when testing stops once the answer is fixed.",
            ),
            "auc": Quantity(
                "Area under the ROC curve",
                "area",
                help="The area under the ROC curve: how often a case with the condition is ranked ahead of one "
                "without it. It is .5 for a useless marker and 1 for a perfect one.",
            ),
        }
    ),
    "sens_next": Quantity("Sensitivity in a new setting", "share", interval="PI"),
    "spec_next": Quantity("Specificity in a new setting", "share", interval="PI"),
    "posterior_next": Quantity("Probability in a new setting", "share", interval="PI"),
    "rule": Quantity("Test or rule", help="The test, rule or combination that the row describes."),
    "test": Quantity("Test", help="The test or marker that the row describes."),
    "statistic": Quantity("Figure"),
    "scored": Quantity(
        "Scored",
        help="Where the figures come from. `exact`: computed from declared figures. `observed`: counted in "
        "the data, with nothing learned from them. `cross-validated`: each case was called by a rule "
        "fitted on other cases. `validation`: fitted on the loaded file and scored on the one given to "
        "`validate`. `corrected`: chosen from published counts, with the optimism of that choice taken out."
        " `latent`: computed from fitted latent classes.",
    ),
    "base_rate": Quantity("Base rate", "share"),
    "posterior": Quantity(
        "Probability",
        "share",
        help="The probability of the condition given the results, allowing for any dependence among the tests.",
    ),
    "naive": Quantity(
        "Probability by chained Bayes",
        "share",
        help="The probability that chained Bayes gives, which treats the tests as independent.",
    ),
    "share": Quantity("Share", "share"),
    "dor": Quantity("Diagnostic odds ratio", "ratio"),
    "odds_ratio": Quantity("Odds ratio", "ratio"),
    "cutoff": Quantity(
        "Cut-off",
        "exact",
        help="The cut-off with the highest Youden index or, once `costs` is declared, the least loss.",
    ),
    "r2": Quantity("R²"),
    "delta_r2": Quantity("Gain in R²"),
    "se": Quantity("Standard error"),
    "n": Quantity("Cases", "count", help="The number of cases behind the row."),
    "n_fitted": Quantity("Cases learned from", "count", help="The number of cases that the rule learned from."),
    "clusters": Quantity(
        "Clusters",
        "count",
        help="The number of independent people behind those cases, where a person has several rows.",
    ),
    "readers": Quantity("Readers", "count", help="The number of readers over whom the figures are means."),
    "tp": Quantity(
        "True positives",
        "count",
        help="True positives: cases with the condition that were called positive. A cross-validated count is"
        " a mean over the repeats, so it need not be whole.",
    ),
    "fp": Quantity(
        "False positives",
        "count",
        help="False positives, or false alarms: cases without the condition that were called positive.",
    ),
    "fn": Quantity(
        "False negatives",
        "count",
        help="False negatives, or misses: cases with the condition that were called negative.",
    ),
    "tn": Quantity(
        "True negatives", "count", help="True negatives: cases without the condition that were called negative."
    ),
    "gained": Quantity(
        "Cases gained", "count", help="The number of cases on which the rule's call costs less than the reference's."
    ),
    "lost": Quantity(
        "Cases lost", "count", help="The number of cases on which the rule's call costs more than the reference's."
    ),
    "p_value": Quantity(
        "P value",
        "p",
        help="How often a difference at least this large would arise by chance, if there were none. In "
        "`compare` it tests the difference in `loss`, paired on the same cases; in other results, the "
        "row's own difference or gain.",
    ),
    "p_adjusted": Quantity(
        "Adjusted P value",
        "p",
        help="The p value that the verdict rests on. It allows for every comparison that the answer makes: "
        "each rule, group and sweep point.",
    ),
    "sens_p_value": Quantity(
        "P value, sensitivity",
        "p",
        help="The p value of the difference in sensitivity from the reference, on the same cases.",
    ),
    "spec_p_value": Quantity(
        "P value, specificity",
        "p",
        help="The p value of the difference in specificity from the reference, on the same cases.",
    ),
    "lr_p_value": Quantity("P value, likelihood-ratio test", "p"),
}
