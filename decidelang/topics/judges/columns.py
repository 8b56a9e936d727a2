"""The columns of results about judges."""

from decidelang.session.column_help import ColumnHelp

_PANEL = "simulate judges judges 8 cases 200 cues 4\n"

COLUMNS = [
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
            "gain": "A table that sets each model against the first. Its own column `gain` is the mean, over judges, "
            "of the model's `cv_r` minus that of the first.",
        },
    ),
    ColumnHelp(
        "fit, in its table gain",
        f"{_PANEL}k <- fit linear scatter\nr <- k$gain",
        {
            "mean_cv_r": "The mean of `cv_r` over the judges.",
            "sd_cv_r": "The standard deviation of `cv_r` over the judges.",
            "improved": "The number of judges whose `cv_r` is higher than under the first model.",
            "t": "The paired t statistic of the gain. It is taken over judges, so it speaks of other judges of these "
            "cases, not of new cases.",
            "df": "The degrees of freedom of `t`: one fewer than the judges.",
            "judges": "The number of judges behind the row.",
            "fair_gain": "`gain` without the bias of leave-one-out, which favours a model with more terms. With halves "
            "it equals `gain`.",
            "fair_p_value": "The p value of `fair_gain`, by a paired t over judges. The verdict rests on it.",
        },
    ),
    ColumnHelp(
        "policy",
        f"{_PANEL}r <- policy",
        {
            "cue": "The cue that the row describes.",
            "weight": "The cue's standardised regression weight: how many standard deviations the rating moves for "
            "one of the cue, with the other cues held fixed.",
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
        "explain",
        f"{_PANEL}r <- explain scatter",
        {
            "source": "The column, or term of a model, that the row describes.",
            "beta": "The source's standardised weight in the regression of the communal residual.",
            "partial_r": "The source's correlation with the communal residual, with the other sources held fixed.",
            "overall": "A table of R squared for all the sources together, and its F test.",
            "cases": "A table of each case's communal residual and sources.",
        },
    ),
    ColumnHelp(
        "explain, in its table overall",
        f"{_PANEL}k <- explain scatter\nr <- k$overall",
        {
            "adjusted_r2": "R squared, less what that many sources would explain by chance.",
            "r2_beyond_cues": "R squared once whatever is linear in the cues is taken out of the sources too.",
            "p_beyond_cues": "The p value of `r2_beyond_cues`, on which the verdict rests.",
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
