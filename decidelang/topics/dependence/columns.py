"""The columns of results about what tests add to one another: bounds and increments."""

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
            "label": "Cohen's word for the size of `f2`.",
            "f": "The F statistic of a gain in R squared. It needs data or counts.",
            "df1": "The first degrees of freedom of `f`: the number of terms added.",
            "df2": "The second degrees of freedom of `f`: the cases, less the parameters of the full regression.",
        },
    ),
]
