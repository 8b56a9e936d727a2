"""The methods paragraphs of pooling."""

from decidelang.core.notes import Method

POOLING = Method(
    "Pooling",
    "Studies were pooled by the bivariate binomial model, in which the logits of sensitivity and specificity vary"
    " normally between studies. It was fitted by maximum likelihood with adaptive quadrature, and with no continuity"
    " correction. The means have t intervals in the manner of Hartung and Knapp, never narrower than Wald's; the"
    " standard deviations and the correlation have profile-likelihood intervals. The prediction for a new study adds"
    " the variance between studies to the variance of the"
    " mean, and uses t with two degrees of freedom fewer than the studies."
    " Likelihood ratios, and whatever else rests on the pooled figures, have percentile intervals from draws of them.",
    (
        "Chu H, Cole SR (2006). Bivariate meta-analysis of sensitivity and specificity with sparse data: a generalized"
        " linear mixed model approach. Journal of Clinical Epidemiology 59, 1331-1332.",
        "Hartung J, Knapp G (2001). A refined method for the meta-analysis of controlled clinical trials with binary"
        " outcome. Statistics in Medicine 20, 3875-3889.",
        "Higgins JPT, Thompson SG, Spiegelhalter DJ (2009). A re-evaluation of random-effects meta-analysis. Journal of"
        " the Royal Statistical Society A 172, 137-159.",
    ),
)
POOLED_GROUPS = Method(
    "Groups of studies",
    "Each group was pooled by itself, and pairs of groups were compared by Welch's test on the logits, with no group"
    " taken to vary less than the groups do on average. P values and intervals allow for every pair and both figures."
    " The groups were taken to hold different people.",
)
