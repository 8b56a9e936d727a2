from decidelang.core.result import Result
from decidelang.judges.crossval import Candidate
from decidelang.session.invocation import Invocation
from decidelang.session.statement import statement
from decidelang.topics.judges.fit_answer import fits
from decidelang.topics.judges.named_models import candidate_of
from decidelang.topics.judges.named_panel import named_panel


@statement(
    syntax="fit MODELS",
    example="simulate judges judges 8 cases 200 cues 4\nfit linear scatter communal",
    first="model",
    rest="model",
    query=True,
)
def run(call: Invocation) -> Result:
    """Fit models to each judge and to the composite (the mean rating), and score them on cases they have not seen.

    `r` is the correlation of fitted values with ratings, and `cv_r` that of predictions with held-out ratings. The
    extra table `gain` sets each model against the first, and under `by` the table `groups` tests whether groups of
    judges differ. `communal(reference = role == "expert")` takes the shared residual from those judges alone. `models`
    lists the models; `set split` says how cases are held out.
    """
    study = named_panel(call, in_file_order=call.state.settings.split == "odd-even")
    candidates: list[Candidate] = []
    for node in call.names:
        candidates.append(candidate_of(call, node, study, [c.specification.name for c in candidates]))
    return fits(call, study, candidates)
