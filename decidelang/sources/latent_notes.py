"""What must be said wherever latent classes are used."""

from itertools import combinations

import numpy as np

from decidelang.accuracy.latent.classes import MODEST_LOADING
from decidelang.accuracy.latent.fitting import GREATEST_LOADING, Fit
from decidelang.core.notes import Method, Note, assumption, warning
from decidelang.core.quantities import SHARED
from decidelang.core.vector import MISSING, POSITIVE
from decidelang.core.words import counted, figure, listing, percent
from decidelang.session.state import State
from decidelang.sources.latent_cases import LatentStudy
from decidelang.sources.notes import sampling_notes

LATENT_CLASSES = Method(
    "Latent classes",
    "With no reference standard, people were taken to fall into two unseen classes, and the class in which tests are"
    " more often positive to have the condition. The models were fitted by maximum likelihood from several starts."
    " In the independent model, results are independent within each class. The correlated model adds a normal random"
    " effect for each person, with one probit loading, bounded at 2; its accuracies are averages over that effect."
    " Where both were identified and neither was named, the one with the lower BIC was used. Missing results were taken"
    " as missing at random. Percentile intervals come from refitting that model to a Bayesian bootstrap of people or"
    " clusters, with half an imagined person on each side of every share.",
    (
        "Hui SL, Walter SD (1980). Estimating the error rates of diagnostic tests. Biometrics 36, 167-171.",
        "Qu Y, Tan M, Kutner MH (1996). Random effects models in latent class analysis for evaluating accuracy of"
        " diagnostic tests. Biometrics 52, 797-810.",
    ),
)
_CAPTION = "From latent classes, with no reference standard."


def latent_notes(state: State, study: LatentStudy) -> list[Note]:
    cases, sheet, across = study.cases, study.sheet, study.model.across
    unit = "row" if sheet.weights is None else "case"
    text = (
        f"There is no reference standard: the condition is whatever {listing(study.model.tests)} have in common, in"
        f" {counted(cases.plan.counts.sum(), unit)} of {sheet.name}."
    )
    notes = [
        *_dependence(study),
        *_odd_patterns(study),
        assumption("latent", text, _CAPTION),
        *sampling_notes(state.dataset(), sheet, cases),
    ]
    if len(study.groups) > 1:
        notes.append(assumption("across", f"Each test is taken to be as accurate in every `{across}`."))
    if study.left_out:
        lacking = "no result" + (f" or no `{across}`" if across else "")
        notes.append(assumption("no_results", f"Left out for having {lacking}: {counted(study.left_out, unit)}."))
    gaps = {name: cases.plan.counts @ (cases.columns[name].codes == MISSING) for name in study.model.tests}
    if counts := [f"{name} in {count:,}" for name, count in gaps.items() if count]:
        text = f"No result for {listing(counts)}; figures are as if every test gave one (missing at random)."
        notes.append(assumption("gaps", text))
    return notes


def _odd_patterns(study: LatentStudy) -> list[Note]:
    """What the classes can fit well and still get wrong."""
    results, notes = study.classes.cells.results, []
    if (results == POSITIVE).any(1).all():
        text = (
            "Everyone is positive on some test. If those with no positive result were left out, the figures are wrong."
        )
        notes.append(warning("no_negatives", text, "Everyone was positive on some test."))
    for (first, one), (second, other) in combinations(zip(study.tests, results.T), 2):
        both = (one != MISSING) & (other != MISSING)
        if both.any() and (one == other)[both].all():
            text = f"{first} and {second} never disagree, so both look perfect. If one copies the other, leave it out."
            return [*notes, warning("never_disagree", text, f"{first} and {second} never disagreed.")]
    return notes


def _dependence(study: LatentStudy) -> list[Note]:
    classes = study.classes
    if classes.model == "correlated":
        if classes.fit.loading >= GREATEST_LOADING:
            text = "The tests' errors go together as much as the model allows, so its figures are not to be trusted."
            return [warning("loading_at_limit", f"{text} Leave out one of any two tests that are nearly the same.")]
        return [assumption("independence", "The tests tend to err on the same people, and the figures allow for it.")]
    caption = "The tests are assumed to err independently."
    if classes.favoured == "correlated":
        moved = furthest_move(study, classes.fits["correlated"])
        text = f"Independence was assumed, but the data favour tests that err together. That would move {moved}."
        return [warning("independence_rejected", text, caption)]
    if classes.if_dependent is None:
        text = "The tests are assumed to err independently; the data rule out much dependence common to them all."
        return [assumption("independence", text, caption)]
    text = (
        "These data cannot tell whether the tests err independently, so that is assumed. A modest dependence (a"
        f" correlation of {figure(MODEST_LOADING**2 / (1 + MODEST_LOADING**2))} between their underlying readings)"
        f" would move {furthest_move(study, classes.if_dependent)}."
    )
    return [warning("independence_assumed", text, caption)]


def furthest_move(study: LatentStudy, other: Fit) -> str:
    """The sens and the spec that differ most under another fit, and the base rate, where they differ at all."""
    classes = study.classes
    both, moves = np.vstack([classes.fit.at, other.at]), []
    for name, values in classes.figures(both).items():
        test = int(np.abs(values[1] - values[0]).round(6).argmax())
        moves.append((f"the {SHARED[name].label.lower()} of {study.tests[test]}", values[:, test]))
    moves.append(("the base rate", classes.base_rate(both, study.sizes)))
    told = [f"{what} from {percent(old)} to {percent(new)}" for what, (old, new) in moves if abs(new - old) >= 0.005]
    return listing(told) or "no figure by as much as half a point"
