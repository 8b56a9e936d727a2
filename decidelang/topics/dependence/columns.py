"""The columns of results about what tests add to one another: bounds and increments."""

from decidelang.core.quantities import Columns, Quantity

COLUMNS = [
    Columns(
        "bounds",
        "base_rate .1\ntest A B C sens .7 spec .7\ncombine vote\nr <- bounds",
        {
            "statistic": "The figure that the row describes, such as `sens` or `ppv`.",
            "low": Quantity(
                "Lowest possible",
                help="The lowest that the figure can be, in any joint table that fits what was declared. It is not a "
                "confidence limit.",
            ),
            "assumed": Quantity(
                "As assumed",
                help="The figure as the other statements give it: with the tests independent, or as nearly so as the "
                "declared correlations allow. On data, it is the figure observed.",
            ),
            "high": Quantity(
                "Highest possible",
                help="The highest that the figure can be, in any joint table that fits what was declared. It is not a"
                " confidence limit.",
            ),
        },
    ),
    Columns(
        "increment",
        'load "data/clinic.csv"\noutcome ill\nr <- increment marker over score',
        {
            "r2_base": Quantity(
                "R² before",
                help="The share of the outcome's variance that a weighted sum of the tests after `over` explains.",
            ),
            "r2_full": Quantity(
                "R² after", help="The share of the outcome's variance that a weighted sum of all the tests explains."
            ),
            "delta_r2": "What the added tests explain beyond the others: `r2_full` minus `r2_base`.",
            "f2": Quantity(
                "Cohen's f²",
                help="Cohen's effect size, delta_r2 / (1 - r2_full): small from .02, medium from .15, large from .35.",
            ),
            "label": "The word for the size of `f2` on Cohen's scale. It says nothing of clinical worth.",
            "f": "The F statistic of a gain in R squared. It needs data or counts. For a yes/no outcome its `p_value` "
            "can be far too small: go by `lr_p_value`.",
            "df1": "The first degrees of freedom of `f`: the number of terms added.",
            "df2": "The second degrees of freedom of `f`: the cases, less the parameters of the full regression.",
            "chi2": Quantity(
                "Likelihood-ratio χ²",
                help="The likelihood-ratio statistic of the added tests, on `df1` degrees of freedom.",
            ),
            "lr_p_value": "How often tests that add nothing would seem to add this much, by the likelihood-ratio test.",
            "auc_base": Quantity(
                "AUC before", help="The AUC of a logistic formula of the tests after `over`, on unseen cases."
            ),
            "auc_full": Quantity("AUC after", help="The AUC of a logistic formula of all the tests, on unseen cases."),
        },
    ),
    Columns(
        "increment",
        'load "data/clinic.csv"\ncriterion marker\nr <- increment score over sex',
        {
            "r_base": Quantity(
                "Correlation before",
                help="The correlation of a numeric criterion with a regression on the tests after `over`, on unseen "
                "cases.",
            ),
            "r_full": Quantity(
                "Correlation after",
                help="The correlation of a numeric criterion with a regression on all the tests, on unseen cases.",
            ),
        },
    ),
    Columns.labels({"r_diff": Quantity("Difference in correlation")}),
]
