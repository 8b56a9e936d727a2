"""The formulas that `compare judges` sets against the judges."""

from decidelang.judges.rivals import Formula, regression_on
from decidelang.judges.validity import Criterion
from decidelang.session.invocation import Invocation
from decidelang.topics.judges.named_panel import NamedPanel


def named_formulas(call: Invocation, study: NamedPanel, criterion: Criterion) -> dict[str, Formula]:
    return {"formula": regression_on(study.panel.cases.cues, criterion)}
