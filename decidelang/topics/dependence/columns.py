"""The columns of results about what tests add to one another: bounds and increments."""

from decidelang.core.quantities import Quantity
from decidelang.session.column_help import ColumnHelp

COLUMNS = [
    ColumnHelp(
        "bounds",
        "base_rate .1\ntest A B C sens .7 spec .7\ncombine vote\nr <- bounds",
        {
            "statistic": "The figure that the row describes, such as `sens` or `ppv`.",
            "low": "The lowest that the figure can be, in any joint table that fits what was declared. It is not a "
            "confidence limit.",
            "assumed": "The figure as the other statements give it: with the tests independent, or as nearly so as "
            "the declared correlations allow. On data, it is the figure observed.",
            "high": "The highest that the figure can be, in any joint table that fits what was declared. It is not a "
            "confidence limit.",
        },
    ),
    ColumnHelp(
        "increment",
        'load "data/clinic.csv"\noutcome ill\nr <- increment marker over score',
        {
            "r2_base": "The share of the outcome's variance that a weighted sum of the tests after `over` explains.",
            "r2_full": "The share of the outcome's variance that a weighted sum of all the tests explains.",
            "delta_r2": "What the added tests explain beyond the others: `r2_full` minus `r2_base`.",
            "f2": "Cohen's effect size, delta_r2 / (1 - r2_full): small from .02, medium from .15, large from .35.",
            "label": "The word for the size of `f2` on Cohen's scale. It says nothing of clinical worth.",
            "f": "The F statistic of a gain in R squared. It needs data or counts. For a yes/no outcome its `p_value` "
            "can be far too small: go by `lr_p_value`.",
            "df1": "The first degrees of freedom of `f`: the number of terms added.",
            "df2": "The second degrees of freedom of `f`: the cases, less the parameters of the full regression.",
            "chi2": "The likelihood-ratio statistic of the added tests, on `df1` degrees of freedom.",
            "lr_p_value": "How often tests that add nothing would seem to add this much, by the likelihood-ratio test.",
            "auc_base": "The AUC of a logistic formula of the tests after `over`, on unseen cases.",
            "auc_full": "The AUC of a logistic formula of all the tests, on unseen cases.",
        },
    ),
    ColumnHelp(
        "increment",
        'load "data/clinic.csv"\ncriterion marker\nr <- increment score over sex',
        {
            "r_base": "The correlation of a numeric criterion with a regression on the tests after `over`, on unseen "
            "cases.",
            "r_full": "The correlation of a numeric criterion with a regression on all the tests, on unseen cases.",
        },
    ),
]

QUANTITIES = {
    "low": Quantity("Lowest possible"),
    "assumed": Quantity("As assumed"),
    "high": Quantity("Highest possible"),
    "r2_base": Quantity("R² before"),
    "r2_full": Quantity("R² after"),
    "f2": Quantity("Cohen's f²"),
    "chi2": Quantity("Likelihood-ratio χ²"),
    "auc_base": Quantity("AUC before"),
    "auc_full": Quantity("AUC after"),
    "r_base": Quantity("Correlation before"),
    "r_full": Quantity("Correlation after"),
    "r_diff": Quantity("Difference in correlation"),
}
