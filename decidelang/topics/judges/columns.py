"""The columns of results about judges."""

from decidelang.core.quantities import Quantity
from decidelang.session.column_help import ColumnHelp

_PANEL = "simulate judges judges 8 cases 200 cues 4\n"

_LENS = {
    "achievement": "Achievement",
    "linear_accuracy": "Linear accuracy",
    "residual_accuracy": "Residual accuracy",
    "linear": "Linear accuracy",
    "residual": "Residual accuracy",
}
_LABELS = {
    **_LENS,
    **{name + end: f"{label}, corrected for range" for name, label in _LENS.items() for end in ("_corrected", "*")},
    "validity": "Validity",
    "validity_diff": "Difference from the judges",
    "uncorrected": "Validity, uncorrected",
    "measure": "Measure",
    "estimate": "Estimate",
    "meaning": "What it measures",
    "reliability": "Reliability of the mean rating",
    "expected": "Expected rating",
    "judge": "Judge",
    "model": "Model",
    "cue": "Cue",
    "source": "Source",
    "component": "Source",
    "variance": "Variance",
    "cv_r": "Cross-validated R",
    "mean_cv_r": "Mean cross-validated R",
    "gain": "Gain in R",
    "weight": "Standardised weight",
    "raw_weight": "Weight",
    "sd": "SD over judges",
    "g": "Matching (G)",
    "rs": "Consistency (Rs)",
    "re": "Predictability (Re)",
    "cv_re": "Cross-validated Re",
    "c": "Residual matching (C)",
    "beta": "Standardised weight",
    "partial_r": "Partial r",
}
QUANTITIES = {
    **{name: Quantity(label) for name, label in _LABELS.items()},
    "importance": Quantity("Importance", "share"),
    "improved": Quantity("Judges improved", "count"),
    "judges": Quantity("Judges", "count"),
    "p_value_corrected": Quantity("P value, corrected for range", "p"),
    "p_beyond_cues": Quantity("Robust P value", "p"),
}

COLUMNS = [
    ColumnHelp(
        "agree",
        f"{_PANEL}r <- agree",
        {
            "measure": "The measure of agreement that the row gives; `help agree` lists them.",
            "estimate": "The row's figure.",
            "noise": "A table that splits the disagreement over numbers into its sources, in the rating's units.",
            "needed": "A table of how reliable the mean rating of 1, 2, 3 and more judges would be.",
        },
    ),
    ColumnHelp(
        "agree, in its table noise",
        f"{_PANEL}k <- agree\nr <- k$noise",
        {
            "component": "A source of noise: `level` (some judges rate everything higher), `pattern` (they differ over "
            "which cases are high) or, with replicates, `occasion` (a judge does not repeat a rating).",
            "sd": "The standard deviation that the source adds to a rating, in the rating's units.",
        },
    ),
    ColumnHelp(
        "agree, in its table needed",
        f"{_PANEL}k <- agree\nr <- k$needed",
        {"reliability": "`icc2` for the mean rating of so many judges, by the Spearman-Brown formula."},
    ),
    ColumnHelp(
        "fit",
        f"{_PANEL}r <- fit linear scatter",
        {
            "judge": "The judge that the row describes, or `average` or `composite`.",
            "model": "The model that the row describes.",
            "r": "The correlation of the model's fitted values with the judge's ratings, in the cases that it was "
            "fitted to. It always favours the larger model, so compare models by `cv_r`.",
            "cv_r": "Cross-validated R: the correlation of the model's predictions with ratings that it was not "
            "fitted to. `set split` says how cases are held out.",
            "gain": "How far the model's cross-validated R is above the first model's, without the bias of "
            "leave-one-out. A judge's interval is for new cases, and the average's for new judges too. `r$gain` is "
            'the table of averages; for the judges\' own, write `subset(r, model == "scatter")$gain`.',
        },
    ),
    ColumnHelp(
        "fit, in its table gain",
        f"{_PANEL}k <- fit linear scatter\nr <- k$gain",
        {
            "mean_cv_r": "The mean of `cv_r` over the judges.",
            "sd_cv_r": "The standard deviation of `cv_r` over the judges.",
            "improved": "The number of judges whose `cv_r` is higher than under the first model.",
            "t": "The paired t statistic of the gain. It and `p_value` are taken over judges, so they speak of other "
            "judges of these cases. The verdict rests on `p_adjusted`, which allows for new cases too.",
            "df": "The degrees of freedom of `t`: one fewer than the judges.",
            "judges": "The number of judges behind the row.",
        },
    ),
    ColumnHelp(
        "fit with by",
        f"{_PANEL}derive senior = judge > 4\nr <- fit linear scatter by senior",
        {"groups": "A table that sets each group against the first, allowing for new judges and new cases."},
    ),
    ColumnHelp(
        "fit with by, in its table groups",
        f"{_PANEL}derive senior = judge > 4\nk <- fit linear scatter by senior\nr <- k$groups",
        {
            "group": "The group that the row describes.",
            "against": "The group that this one is set against.",
            "figure": "What the groups are compared on: the first model's `cv_r`, or another model's `gain`.",
        },
    ),
    ColumnHelp(
        "policy",
        f"{_PANEL}r <- policy",
        {
            "cue": "The cue that the row describes.",
            "weight": "The cue's standardised regression weight: how many standard deviations the rating moves for "
            "one of the cue, with the other cues held fixed.",
            "raw_weight": "How far the rating moves for one unit of the cue, with the other cues held fixed.",
            "se": "The standard error of `raw_weight`. The average's allows for new judges as well as new cases.",
            "importance": "The cue's share of what all the cues explain (Johnson's relative weight).",
            "r2": "R squared: the share of the variance that the regression accounts for, in the cases fitted.",
        },
    ),
    ColumnHelp(
        "lens",
        f"{_PANEL}r <- lens",
        {
            "achievement": "The correlation of the judge's ratings with the criterion. It is the sum of "
            "g * rs * re and c * sqrt(1 - rs^2) * sqrt(1 - re^2).",
            "g": "Matching: the correlation between the linear model of the judge and that of the criterion.",
            "rs": "Consistency: the multiple correlation of the judge's ratings with the cues.",
            "re": "Predictability: the multiple correlation of the criterion with the cues.",
            "cv_re": "`re` by leave-one-out: how well the cues predict the criterion of cases that were not fitted.",
            "c": "The correlation between what the cues leave of the judge's ratings and of the criterion.",
            "linear_accuracy": "The correlation of the criterion with the linear model of the judge, g * re. The "
            "terminal heads it `linear`.",
            "residual_accuracy": "The correlation of the criterion with the judge's departures from that linear "
            "model, c * sqrt(1 - re^2). The terminal heads it `residual`.",
            "comparisons": "A table that sets the model of the judge against the judge, and the composite against "
            "the judges.",
        },
    ),
    ColumnHelp(
        "lens, where the range is restricted",
        f"{_PANEL}criterion ifelse(X1 + X2 > 0, criterion, NA)\nr <- lens",
        {
            f"{name}_corrected": f"`{name}` as it would be in all the cases, had their criterion been known (Lawley)."
            for name in ("achievement", "g", "rs", "re", "c", "linear_accuracy", "residual_accuracy")
        },
    ),
    ColumnHelp(
        "lens, where the range is restricted, in its table comparisons",
        f"{_PANEL}criterion ifelse(X1 + X2 > 0, criterion, NA)\nk <- lens\nr <- k$comparisons",
        {
            f"{name}_corrected": f"`{name}` from the figures that are corrected for range. The verdict rests on them."
            for name in ("first", "second", "difference", "p_value")
        },
    ),
    ColumnHelp(
        "lens, in its table comparisons",
        f"{_PANEL}k <- lens\nr <- k$comparisons",
        {
            "comparison": "The two accuracies that the row compares, as first - second.",
            "first": "The first of the two accuracies, averaged over judges.",
            "second": "The second of the two accuracies, averaged over judges.",
            "difference": "`first` minus `second`. Its interval and p value resample the cases.",
            "higher": "The number of judges for whom the first accuracy is the higher.",
            "descriptive_t": "The paired t over judges. It ignores that they share their cases, and so finds "
            "differences that are not there: go by `p_value`.",
        },
    ),
    ColumnHelp(
        "compare judges",
        f"{_PANEL}r <- compare judges",
        {
            "validity": "How well the row's scores follow the criterion in cases that it did not learn from: the AUC "
            "if that is yes or no, and otherwise r. For `judges` it is the mean of their own figures.",
            "validity_diff": "The row's validity less a judge's, on the cases that the judge saw, averaged over the "
            "judges. Its interval allows for new cases and new judges.",
            "added": "A table of how much the formula gains from having the composite too.",
            "pooled": "A table of how far the formula is ahead of the composite, the judges' mean rating.",
            "each": "A table of each judge's own validity.",
        },
    ),
    ColumnHelp(
        "compare judges, where the range is restricted",
        f"{_PANEL}criterion ifelse(X1 + X2 > 0, criterion, NA)\nr <- compare judges",
        {
            "validity_corrected": "The correlation with the criterion as it would be in all the cases (Lawley).",
            "validity_diff_corrected": "`validity_diff` from the corrected correlations. The verdict rests on it.",
        },
    ),
    ColumnHelp(
        "explain",
        f"{_PANEL}r <- explain scatter",
        {
            "source": "The column, or term of a model, that the row describes.",
            "beta": "The source's standardised weight in the regression of the communal residual, given the cues.",
            "partial_r": "The source's correlation with the communal residual, with the cues and the other "
            "sources held fixed.",
            "overall": "A table of R squared for all the sources together, and its F test.",
            "cases": "A table of each case's communal residual and sources.",
        },
    ),
    ColumnHelp(
        "explain, in its table overall",
        f"{_PANEL}k <- explain scatter\nr <- k$overall",
        {
            "adjusted_r2": "R squared, less what that many sources would explain by chance.",
            "r2_beyond_cues": "The same as `r2`: R squared with whatever is linear in the cues taken out.",
            "p_beyond_cues": "The p value that lets some cases be noisier than others. The verdict rests on it.",
        },
    ),
    ColumnHelp(
        "explain, in its table cases",
        f"{_PANEL}k <- explain scatter\nr <- k$cases",
        {
            "case": "The case that the row describes.",
            "residual": "The communal residual: the judges' mean departure from their own linear models.",
        },
    ),
    ColumnHelp(
        "variance",
        f"{_PANEL}r <- variance",
        {
            "component": "A source of variance: level, linear, communal, idiosyncratic or error.",
            "variance": "The component's variance, in squared units of the rating.",
            "share": "The component's share of the variance of a single rating.",
        },
    ),
]
