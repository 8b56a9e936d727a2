"""The methods paragraph of each verb."""

from decidelang.core.notes import Method

_GANZACH = (
    "Ganzach Y. Nonlinear models of clinical judgment: communal nonlinearity and nonlinear accuracy. Psychol Sci."
    " 2001;12:403-407."
)

RANGE = Method(
    "Restriction of range",
    "The criterion was known mainly for cases at one end of the ratings. Correlations were corrected by Lawley's"
    " formula, with the cues, the mean rating and the judge's own rating as the variables of selection. Their intervals"
    " come from a jackknife over 20 groups of cases.",
    ("Lawley DN. A note on Karl Pearson's selection formulae. Proc R Soc Edinb A. 1943;62:28-30.",),
)

RANGE_OF_RIVALS = RANGE._replace(
    text=RANGE.text.replace(
        "the cues, the mean rating and the judge's own rating", "the mean rating and the score itself"
    )
)

_KRIPPENDORFF = "Krippendorff K. Content analysis: an introduction to its methodology. Beverly Hills: Sage; 1980."

KAPPAS = Method(
    "Agreement",
    "Kappa is Cohen's for two raters, on the cases that both rated, and Fleiss's for more. For grades it is also given"
    " with quadratic weights over the whole scale, and Krippendorff's alpha is ordinal. Fleiss's kappa and Gwet's AC1"
    " take the shares of the categories from every rating. Intervals are for these raters on new cases, by the delta"
    " method on the arcsine scale, with half a case of disagreement added for the lower limit and half a case of"
    " agreement for the upper.",
    (
        "Cohen J. A coefficient of agreement for nominal scales. Educ Psychol Meas. 1960;20:37-46.",
        "Fleiss JL. Measuring nominal scale agreement among many raters. Psychol Bull. 1971;76:378-382.",
        "Gwet KL. Computing inter-rater reliability and its variance in the presence of high agreement. Br J Math Stat"
        " Psychol. 2008;61:29-48.",
        _KRIPPENDORFF,
    ),
)

INTRACLASS = Method(
    "Agreement",
    "Intraclass correlations are Shrout and Fleiss's, from the analysis of variance or, with gaps, from variance"
    " components by restricted maximum likelihood. The k of a mean rating is the harmonic mean of the judges a case."
    " Intervals are by the modified large-sample method, which for ICC(1) and ICC(3) is the F interval; that of ICC(2)"
    " allows for new judges as well as new cases, and serves for Krippendorff's alpha too. They take the ratings to be"
    " normal.",
    (
        "Shrout PE, Fleiss JL. Intraclass correlations: uses in assessing rater reliability. Psychol Bull."
        " 1979;86:420-428.",
        "Cappelleri JC, Ting N. A modified large-sample approach to approximate interval estimation for a particular"
        " intraclass correlation coefficient. Stat Med. 2003;22:1861-1877.",
        _KRIPPENDORFF,
    ),
)

AGAINST_A_FORMULA = Method(
    "Judges against a formula",
    "Validity is the area under the ROC curve for a yes/no criterion, and otherwise the correlation with it."
    " Formulas were fitted, and the best judge picked, anew in each fold of a repeated cross-validation and"
    " scored on the cases held out. The model of the composite is the linear model of the mean rating, by"
    " leave-one-out. Each difference is a mean over judges, on the cases that each one saw. Intervals allow"
    " for new cases, by the delta method, and for new judges, by a jackknife over judges; the best judge's"
    " is for this panel.",
    (
        "Meehl PE. Clinical versus statistical prediction. Minneapolis: University of Minnesota Press; 1954.",
        "Goldberg LR. Man versus model of man. Psychol Bull. 1970;73:422-432.",
    ),
)
MODELS_OF_JUDGES = Method(
    "Models of judges",
    "Each model was fitted to each judge by least squares. The cross-validated R correlates its predictions"
    " with ratings that were held out. The communal model adds the other judges' mean residual as a cue. The"
    " composite is the mean rating of each case. Under leave-one-out, gains are between predictions"
    " standardised within their own fits, which removes its bias. The interval of a mean gain allows for new"
    " cases, by the delta method, and for new judges.",
    (_GANZACH,),
)
POLICIES = Method(
    "Policies",
    "Each judge's ratings were regressed on the cues by least squares. The interval of a mean weight allows"
    " for new cases and new judges. Importance is Johnson's relative weight, as a share of the variance that"
    " the cues explain.",
    (
        "Johnson JW. A heuristic method for estimating the relative weight of predictor variables in multiple"
        " regression. Multivariate Behav Res. 2000;35:1-19.",
    ),
)
POLICY_APPLIED = Method(
    "A policy applied",
    "The ratings were regressed on the cues by least squares, and the equation applied to the new cases."
    " Intervals are for the rating expected of such cases, not for any one rating. How closely the equation"
    " follows the ratings is by leave-one-out. What it misses is the communal part of the variance: the"
    " departure from their linear models that the judges share.",
    (_GANZACH,),
)
LENS_MODEL = Method(
    "Lens model",
    "Achievement, the correlation of ratings with the criterion, is split by the lens model equation into a"
    " part that is linear in the cues and a residual part. The criterion's own model was scored by"
    " leave-one-out. Intervals and p values come from a jackknife over cases, and so speak of these judges.",
    (
        "Tucker LR. A suggested alternative formulation in the developments by Hursch, Hammond, and Hursch,"
        " and by Hammond, Hursch, and Todd. Psychol Rev. 1964;71:528-530.",
        _GANZACH,
    ),
)
SOURCES = Method(
    "Sources of the communal residual",
    "The communal residual of a case is the judges' mean departure from their own linear models. It was"
    " regressed on the cues and the suspected sources by least squares, with one row a case. Intervals and the"
    " overall test use the larger of the usual standard errors and robust (HC3) ones. The share explained is"
    " the adjusted R².",
    (_GANZACH,),
)
COMPONENTS = Method(
    "Variance components",
    "The variance of one rating is divided among judges' levels, their linear use of the cues, a departure"
    " that they share, and the rest. The shared part is the mean covariance of different judges' residuals,"
    " corrected for the fitted parameters. Only replicates separate a judge's own stable departures from"
    " error.",
)
