from decidelang.core.result import Result
from decidelang.session.invocation import Invocation
from decidelang.session.statement import statement
from decidelang.topics.judges.criterion_notes import unless_made_of_ratings
from decidelang.topics.judges.lens_answer import accuracy
from decidelang.topics.judges.named_models import FORM, in_form
from decidelang.topics.judges.named_panel import named_panel


@statement(
    syntax="lens [form MODEL]", example="simulate judges judges 8 cases 400 cues 4\nlens", options=FORM, query=True
)
def run(call: Invocation) -> Result:
    """How accurate each judge is, and how much of that is owed to the linear use of the cues.

    `achievement` is the correlation of ratings with the criterion, `linear_accuracy` that of the judge's fitted values,
    and `residual_accuracy` that of the residuals. The extra table `comparisons` sets the model of the judge against
    the judge, and the composite against the judges. Where the criterion is known mainly for the cases rated high, such
    as those hired, figures corrected for that stand beside the raw ones.
    """
    study = in_form(call, named_panel(call))
    study.needs_one_direction()
    return unless_made_of_ratings(call, accuracy(call, study, study.criterion()))
