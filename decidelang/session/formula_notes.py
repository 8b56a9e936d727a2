"""What is said wherever a formula is scored."""

from collections.abc import Sequence

from decidelang.accuracy.formulas.measures import AS_MEASURED
from decidelang.accuracy.sample import Sample
from decidelang.core.notes import Method, Note, warning
from decidelang.core.vector import MISSING
from decidelang.core.words import listing

FORMULAS = Method(
    "Formulas",
    "Everything that a formula learns (weights, directions, standard scores, bands, knots, and the regression that"
    " turns a score into a probability) was learned without the cases that it was scored on. Under cross-validation"
    " the area under the ROC curve sets each case only against those of its own fold, and its variance was raised, at"
    " most twofold, for the instability of what was learned. The calibration intercept holds the slope at 1."
    " A formula learns from, and answers for, the cases that have every predictor; for its complete figures they were"
    " weighted by their chance of being complete, given the outcome and the predictors that have no gaps.",
    ("Steyerberg EW (2019). Clinical Prediction Models, 2nd edition. Springer.",),
)


def gap_notes(sample: Sample, keys: Sequence[str]) -> list[Note]:
    counts = {key.removesuffix(AS_MEASURED): sample.counts @ (sample.codes[key] == MISSING) for key in keys}
    lacking = [f"{name} in {count:,}" for name, count in counts.items() if count]
    text = (
        f"No value for {listing(lacking, most=5)}. A formula gives those cases no answer; its fit describes the rest."
    )
    return [warning("no_value", text)] if lacking else []
