from decidelang.core.errors import DecideError
from decidelang.core.result import Result
from decidelang.session.invocation import Invocation
from decidelang.session.statement import statement
from decidelang.topics.judges.lens_answer import accuracy
from decidelang.topics.judges.named_panel import named_panel


@statement(syntax="lens", example="simulate judges judges 8 cases 400 cues 4\nlens", query=True)
def run(call: Invocation) -> Result:
    """How accurate each judge is, and how much of that is owed to the linear use of the cues.

    `achievement` is the correlation of ratings with the criterion, `linear_accuracy` that of the judge's fitted values,
    and `residual_accuracy` that of the residuals. The extra table `comparisons` sets the model of the judge against
    the judge, and the composite against the judges.
    """
    study = named_panel(call)
    criterion = study.layout.judging.criterion
    if criterion is None:
        raise DecideError("No criterion is declared.", "Say what the judges tried to predict: `criterion COLUMN`.")
    return accuracy(study, study.layout.criterion(criterion)[study.used], call.state.settings)
