"""The columns of `pool` and `latent`."""

from decidelang.core.quantities import Columns, Quantity

_POOL = 'load "data/ultrasound_studies.csv"\nr <- pool'
_LATENT = 'load "data/villages.csv" weights n\nr <- latent smear antigen pcr'

COLUMNS = [
    Columns(
        "pool",
        _POOL,
        {
            "studies": Quantity("Studies", "count", help="How many studies were pooled."),
            "each_study": "An extra table with each study's counts, and its own figures with Wilson intervals.",
            "sens_sd": Quantity(
                "SD of logit sensitivity",
                help="The standard deviation between studies of the logit of sensitivity; 0 if they all agree.",
            ),
            "spec_sd": Quantity(
                "SD of logit specificity",
                help="The standard deviation between studies of the logit of specificity; 0 if they all agree.",
            ),
            "correlation": Quantity(
                "Correlation",
                help="Between the two logits, over studies. It is negative where studies differ in cut-off.",
            ),
            "sens_next": Quantity(
                "Sensitivity in a new setting",
                "share",
                interval="PI",
                help="The sensitivity to expect in a new setting. Its interval predicts that setting's own figure.",
            ),
            "spec_next": Quantity(
                "Specificity in a new setting",
                "share",
                interval="PI",
                help="The specificity to expect in a new setting. Its interval predicts that setting's own figure.",
            ),
            "dor": "The diagnostic odds ratio, `lr_pos` over `lr_neg`, at the pooled sensitivity and specificity.",
            "cases": Quantity(
                "With the condition", "count", help="How many people with the condition the studies hold between them."
            ),
            "controls": Quantity(
                "Without it", "count", help="How many people without the condition the studies hold between them."
            ),
            "loglik": Quantity("Log-likelihood", help="The log-likelihood of the model."),
            "model": Quantity("Model", help="`bivariate`, or the simpler model that the studies allowed."),
        },
    ),
    Columns(
        "a question about pooled tests",
        f"{_POOL} as scan\nbase_rate 20%\nr <- design sens .7 spec .8",
        {
            "ppv_next": "The `ppv` to expect in a new setting with this base rate. Its interval is a prediction.",
            "npv_next": "The `npv` to expect in a new setting with this base rate. Its interval is a prediction.",
            "share_best": "The share of draws from the uncertain figures in which no other rule or design does better.",
            "share_best_next": "As `share_best`, in new settings, whose figures vary as the pooled studies' do.",
            "share_on_target": "The share of draws from the uncertain figures in which the design meets its targets.",
            "share_on_target_next": "As `share_on_target`, in new settings.",
        },
    ),
    Columns(
        "`posterior` of pooled tests",
        f"{_POOL} as scan\nbase_rate 20%\nr <- posterior scan+",
        {"posterior_next": "The `posterior` in a new setting with this base rate. Its interval is a prediction."},
    ),
    Columns(
        "pool's `each_study`",
        f"{_POOL}\nr <- r$each_study",
        {"study": Quantity("Study", help="The study's name, or else its row.")},
    ),
    Columns(
        "pool's `groups`",
        f"{_POOL} by setting\nr <- r$groups",
        {
            "figure": Quantity("Figure", help="Whether the row is about `sens` or `spec`."),
            "group": Quantity("Group", help="The group of studies that is compared."),
            "against": Quantity("Against", help="The group that it is compared with."),
            "odds_ratio": "The odds of a right result in `group`, over those in `against`.",
        },
    ),
    Columns(
        "latent",
        _LATENT,
        {
            "base_rates": "An extra table with the share of each population that has the condition.",
            "fit": "An extra table with a row for each model that the data could fit.",
            "if_dependent": "Where independence is only assumed, an extra table of figures under modest dependence.",
        },
    ),
    Columns(
        "latent's `fit`",
        f"{_LATENT}\nr <- r$fit",
        {
            "parameters": Quantity("Parameters", "count", help="How many figures the model estimates."),
            "g2": Quantity(
                "G²", help="How far the counts of the patterns are from the model's. If it fits, this is near `df`."
            ),
            "bic": Quantity(
                "BIC",
                help="The Bayesian information criterion: misfit, plus a penalty for each parameter. Lower is better.",
            ),
            "chosen": Quantity("Chosen", help="Whether this is the model whose figures are reported."),
            "loading": Quantity(
                "Loading",
                help="How much the tests err on the same people: 0 is independence, and .5 a modest dependence.",
            ),
        },
    ),
    Columns.labels({"df": Quantity("Degrees of freedom", "count")}),
]
