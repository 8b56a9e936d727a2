"""The columns of results about judges."""

from decidelang.core.quantities import Columns, Quantity

_PANEL = "simulate judges judges 8 cases 200 cues 4\n"


COLUMNS = [
    Columns(
        "agree",
        f"{_PANEL}r <- agree",
        {
            "measure": Quantity(
                "Measure", help="The measure of agreement that the row gives; `help agree` lists them."
            ),
            "estimate": Quantity("Estimate", help="The row's figure."),
            "noise": "A table that splits the disagreement over numbers into its sources, in the rating's units.",
            "needed": "A table of how reliable the mean rating of 1, 2, 3 and more judges would be.",
        },
    ),
    Columns(
        "agree, in its table noise",
        f"{_PANEL}k <- agree\nr <- k$noise",
        {
            "component": Quantity(
                "Source",
                help="A source of noise: `level` (some judges rate everything higher), `pattern` (they differ over "
                "which cases are high) or, with replicates, `occasion` (a judge does not repeat a rating).",
            ),
            "sd": Quantity(
                "SD over judges", help="The standard deviation that the source adds to a rating, in the rating's units."
            ),
        },
    ),
    Columns(
        "agree, in its table needed",
        f"{_PANEL}k <- agree\nr <- k$needed",
        {
            "reliability": Quantity(
                "Reliability of the mean rating",
                help="`icc2` for the mean rating of so many judges, by the Spearman-Brown formula.",
            )
        },
    ),
    Columns(
        "fit",
        f"{_PANEL}r <- fit linear scatter",
        {
            "judge": Quantity("Judge", help="The judge that the row describes, or `average` or `composite`."),
            "model": Quantity("Model", help="The model that the row describes."),
            "r": "The correlation of the model's fitted values with the judge's ratings, in the cases that it was "
            "fitted to. It always favours the larger model, so compare models by `cv_r`.",
            "cv_r": Quantity(
                "Cross-validated R",
                help="Cross-validated R: the correlation of the model's predictions with ratings that it was not "
                "fitted to. `set split` says how cases are held out.",
            ),
            "gain": Quantity(
                "Gain in R",
                help="How far the model's cross-validated R is above the first model's, without the bias of "
                "leave-one-out. A judge's interval is for new cases, and the average's for new judges too. "
                "`r$gain` is the table of averages; for the judges' own, write `subset(r, model == "
                '"scatter")$gain`.',
            ),
        },
    ),
    Columns(
        "fit, in its table gain",
        f"{_PANEL}k <- fit linear scatter\nr <- k$gain",
        {
            "mean_cv_r": Quantity("Mean cross-validated R", help="The mean of `cv_r` over the judges."),
            "sd_cv_r": "The standard deviation of `cv_r` over the judges.",
            "improved": Quantity(
                "Judges improved",
                "count",
                help="The number of judges whose `cv_r` is higher than under the first model.",
            ),
            "t": "The paired t statistic of the gain. It and `p_value` are taken over judges, so they speak of other "
            "judges of these cases. The verdict rests on `p_adjusted`, which allows for new cases too.",
            "df": "The degrees of freedom of `t`: one fewer than the judges.",
            "judges": Quantity("Judges", "count", help="The number of judges behind the row."),
        },
    ),
    Columns(
        "fit with by",
        f"{_PANEL}derive senior = judge > 4\nr <- fit linear scatter by senior",
        {"groups": "A table that sets each group against the first, allowing for new judges and new cases."},
    ),
    Columns(
        "fit with by, in its table groups",
        f"{_PANEL}derive senior = judge > 4\nk <- fit linear scatter by senior\nr <- k$groups",
        {
            "group": "The group that the row describes.",
            "against": "The group that this one is set against.",
            "figure": "What the groups are compared on: the first model's `cv_r`, or another model's `gain`.",
        },
    ),
    Columns(
        "policy",
        f"{_PANEL}r <- policy",
        {
            "cue": Quantity("Cue", help="The cue that the row describes."),
            "weight": Quantity(
                "Standardised weight",
                help="The cue's standardised regression weight: how many standard deviations the rating moves for "
                "one of the cue, with the other cues held fixed.",
            ),
            "raw_weight": Quantity(
                "Weight", help="How far the rating moves for one unit of the cue, with the other cues held fixed."
            ),
            "se": "The standard error of `raw_weight`. The average's allows for new judges as well as new cases.",
            "importance": Quantity(
                "Importance", "share", help="The cue's share of what all the cues explain (Johnson's relative weight)."
            ),
            "r2": "R squared: the share of the variance that the regression accounts for, in the cases fitted.",
        },
    ),
    Columns(
        "lens",
        f"{_PANEL}r <- lens",
        {
            "achievement": Quantity(
                "Achievement",
                help="The correlation of the judge's ratings with the criterion. It is the sum of g * rs * re and c "
                "* sqrt(1 - rs^2) * sqrt(1 - re^2).",
            ),
            "g": Quantity(
                "Matching (G)",
                help="Matching: the correlation between the linear model of the judge and that of the criterion.",
            ),
            "rs": Quantity(
                "Consistency (Rs)", help="Consistency: the multiple correlation of the judge's ratings with the cues."
            ),
            "re": Quantity(
                "Predictability (Re)", help="Predictability: the multiple correlation of the criterion with the cues."
            ),
            "cv_re": Quantity(
                "Cross-validated Re",
                help="`re` by leave-one-out: how well the cues predict the criterion of cases that were not fitted.",
            ),
            "c": Quantity(
                "Residual matching (C)",
                help="The correlation between what the cues leave of the judge's ratings and of the criterion.",
            ),
            "linear_accuracy": Quantity(
                "Linear accuracy",
                help="The correlation of the criterion with the linear model of the judge, g * re. The terminal "
                "heads it `linear`.",
            ),
            "residual_accuracy": Quantity(
                "Residual accuracy",
                help="The correlation of the criterion with the judge's departures from that linear model, c * "
                "sqrt(1 - re^2). The terminal heads it `residual`.",
            ),
            "comparisons": "A table that sets the model of the judge against the judge, and the composite against "
            "the judges.",
        },
    ),
    Columns(
        "lens, where the range is restricted",
        f"{_PANEL}criterion ifelse(X1 + X2 > 0, criterion, NA)\nr <- lens",
        {
            f"{name}_corrected": f"`{name}` as it would be in all the cases, had their criterion been known (Lawley)."
            for name in ("achievement", "g", "rs", "re", "c", "linear_accuracy", "residual_accuracy")
        },
    ),
    Columns(
        "lens, where the range is restricted, in its table comparisons",
        f"{_PANEL}criterion ifelse(X1 + X2 > 0, criterion, NA)\nk <- lens\nr <- k$comparisons",
        {
            f"{name}_corrected": f"`{name}` from the figures that are corrected for range. The verdict rests on them."
            for name in ("first", "second", "difference", "p_value")
        },
    ),
    Columns(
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
    Columns(
        "compare judges",
        f"{_PANEL}r <- compare judges",
        {
            "validity": Quantity(
                "Validity",
                help="How well the row's scores follow the criterion in cases that it did not learn from: the AUC if"
                " that is yes or no, and otherwise r. For `judges` it is the mean of their own figures.",
            ),
            "validity_diff": Quantity(
                "Difference from the judges",
                help="The row's validity less a judge's, on the cases that the judge saw, averaged over the judges. "
                "Its interval allows for new cases and new judges.",
            ),
            "added": "A table of how much the formula gains from having the composite too.",
            "pooled": "A table of how far the formula is ahead of the composite, the judges' mean rating.",
            "each": "A table of each judge's own validity.",
        },
    ),
    Columns(
        "compare judges, where the range is restricted",
        f"{_PANEL}criterion ifelse(X1 + X2 > 0, criterion, NA)\nr <- compare judges",
        {
            "validity_corrected": "The correlation with the criterion as it would be in all the cases (Lawley).",
            "validity_diff_corrected": "`validity_diff` from the corrected correlations. The verdict rests on it.",
        },
    ),
    Columns(
        "explain",
        f"{_PANEL}r <- explain scatter",
        {
            "source": Quantity("Source", help="The column, or term of a model, that the row describes."),
            "beta": Quantity(
                "Standardised weight",
                help="The source's standardised weight in the regression of the communal residual, given the cues.",
            ),
            "partial_r": Quantity(
                "Partial r",
                help="The source's correlation with the communal residual, with the cues and the other sources held "
                "fixed.",
            ),
            "overall": "A table of R squared for all the sources together, and its F test.",
            "cases": "A table of each case's communal residual and sources.",
        },
    ),
    Columns(
        "explain, in its table overall",
        f"{_PANEL}k <- explain scatter\nr <- k$overall",
        {
            "adjusted_r2": "R squared, less what that many sources would explain by chance.",
            "r2_beyond_cues": "The same as `r2`: R squared with whatever is linear in the cues taken out.",
            "p_beyond_cues": Quantity(
                "Robust P value",
                "p",
                help="The p value that lets some cases be noisier than others. The verdict rests on it.",
            ),
        },
    ),
    Columns(
        "explain, in its table cases",
        f"{_PANEL}k <- explain scatter\nr <- k$cases",
        {
            "case": "The case that the row describes.",
            "residual": Quantity(
                "Residual accuracy",
                help="The communal residual: the judges' mean departure from their own linear models.",
            ),
        },
    ),
    Columns(
        "variance",
        f"{_PANEL}r <- variance",
        {
            "component": "A source of variance: level, linear, communal, idiosyncratic or error.",
            "variance": Quantity("Variance", help="The component's variance, in squared units of the rating."),
            "share": "The component's share of the variance of a single rating.",
        },
    ),
    Columns.labels(
        {
            "linear": Quantity("Linear accuracy"),
            "uncorrected": Quantity("Validity, uncorrected"),
            "meaning": Quantity("What it measures"),
            "expected": Quantity("Expected rating"),
            "p_value_corrected": Quantity("P value, corrected for range", "p"),
        }
    ),
]


_OF_THE_LENS = ("achievement", "linear_accuracy", "residual_accuracy", "linear", "residual")
_LABELLED = {name: each for described in COLUMNS for name, each in described.quantities.items()}
COLUMNS.append(
    Columns.labels(
        {
            name + end: Quantity(f"{_LABELLED[name].label}, corrected for range")
            for name in _OF_THE_LENS
            for end in ("_corrected", "*")
            if name + end not in _LABELLED
        }
    )
)
