"""Reads the kept rows as results with no outcome, and refuses what cannot show two classes."""

from collections.abc import Iterator
from itertools import combinations, permutations, product
from typing import NamedTuple

import numpy as np

from decidelang.accuracy.latent.classes import GREATEST_LOADING, MODEST_LOADING, Classes, Fit
from decidelang.accuracy.latent.likelihood import ResultKinds
from decidelang.core.errors import DecideError, check_limit
from decidelang.core.notes import Note, assumption, paragraph, warning
from decidelang.core.quantities import SHARED
from decidelang.core.vector import MISSING, NEGATIVE, POSITIVE, Array, Vector
from decidelang.core.words import as_code, counted, figure, listing, percent
from decidelang.data.dataset import DataTest, LatentModel, Sheet
from decidelang.engine.cases import Cases
from decidelang.language.coding import comparable_text, labelled
from decidelang.language.grouping import ranks
from decidelang.session.state import State
from decidelang.sources.notes import sampling_notes
from decidelang.sources.reading import sampling_of, test_values
from decidelang.stats.rows import distinct_rows

MAX_TESTS, MAX_POPULATIONS, MAX_CELLS = 12, 30, 10_000
_POPULATION = ""
LATENT_CLASSES = paragraph(
    "Latent classes",
    "With no reference standard, people were taken to fall into two unseen classes, and the class in which tests are"
    " more often positive to have the condition. The models were fitted by maximum likelihood from several starts."
    " In the independent model, results are independent within each class. The correlated model adds a normal random"
    " effect for each person, with one probit loading, bounded at 2; its accuracies are averages over that effect."
    " Where both were identified and neither was named, the one with the lower BIC was used. Missing results were taken"
    " as missing at random. Percentile intervals come from refitting that model to a Bayesian bootstrap of people or"
    " clusters, with half an imagined person on each side of every share.",
    "Hui SL, Walter SD (1980). Estimating the error rates of diagnostic tests. Biometrics 36, 167-171.",
    "Qu Y, Tan M, Kutner MH (1996). Random effects models in latent class analysis for evaluating accuracy of"
    " diagnostic tests. Biometrics 52, 797-810.",
)


class LatentStudy(NamedTuple):
    """`tests` are in the order of the classes' own, which the script's does not change.

    `groups` names the populations, and `places` has their `population_places`. The cases are those who could
    be used; `left_out` counts the rest.
    """

    model: LatentModel
    tests: tuple[str, ...]
    groups: Vector
    places: Array
    sheet: Sheet
    cases: Cases
    left_out: int
    classes: Classes

    @property
    def sizes(self) -> Array:
        """How much of the study each population is."""
        return self.classes.counts @ self.classes.cells.member


def latent_study(state: State, model: LatentModel, sheet: Sheet) -> LatentStudy:
    if state.dataset().validation:
        remedy = "Load each file, and fit it by itself."
        raise DecideError("Latent classes cannot be scored on a validation file.", remedy)
    check_limit(len(model.tests), MAX_TESTS, "tests", "Name fewer.", "for `latent`")
    tests, declared = tuple(sorted(model.tests)), _data_tests(state, model)
    columns = {name: test_values(name, declared[name], sheet, {}) for name in tests}
    everyone = Vector.of(np.ones(len(columns[tests[0]]), dtype=bool))
    places = population_places(sheet, model.across) if model.across else 0 * everyone.values
    columns[_POPULATION] = Vector("number", np.where(places == MISSING, np.nan, places))
    whole = Cases.of(columns, everyone, sampling_of(state, sheet, everyone))[0]
    tested = np.any([whole.columns[name].codes != MISSING for name in tests], 0)
    cases = whole.take(tested & whole.complete([_POPULATION]))
    for name, (result, word) in product(tests, ((POSITIVE, "positive"), (NEGATIVE, "negative"))):
        if result not in cases.columns[name].codes:
            problem = f"`{name}` is never {word} in these rows, so it cannot help to tell two classes apart."
            raise DecideError(problem, "Run `latent` without it, or on more rows.")

    codes, population = np.unique(cases.columns[_POPULATION].codes, return_inverse=True)
    check_limit(len(codes), MAX_POPULATIONS, f"populations in `{model.across}`", "Merge some with `derive`.")
    kept, groups = whole.columns[_POPULATION].levels[codes], Vector.of(["all"])
    if model.across:
        groups = labelled(sheet.column(model.across)).take(np.array([np.argmax(places == place) for place in kept]))
    results = np.column_stack([cases.columns[name].codes for name in tests])
    first, cell = distinct_rows([(population, len(codes)), *((column + 1, 3) for column in results.T)])
    check_limit(len(first), MAX_CELLS, "different patterns of results", "Name fewer tests or populations.")
    cells = ResultKinds(results[first], population[first], len(codes))
    deviations = np.where(results == MISSING, np.nan, results)
    deviations -= np.nansum(deviations * cases.plan.mass[:, None], 0) / (cases.plan.mass @ (results != MISSING))
    scale = cases.plan.counts.sum() / cases.plan.mass.sum() / cases.plan.design_effect(np.nan_to_num(deviations))
    counts, settings = scale * np.bincount(cell, cases.plan.mass), state.settings

    def resampled(draws: int) -> Array:
        return scale * cases.plan.resampled(cell, len(first), draws)

    key = cells.results.tobytes(), cells.population.tobytes(), counts.tobytes(), settings.resamples, settings.seed
    if key not in model.fitted:
        classes = Classes(cells, counts, resampled, settings.resamples, settings.seed, model.forced)
        _refuse_unidentified(classes, model)
        model.fitted[key] = classes
    left_out = int(whole.plan.counts.sum() - cases.plan.counts.sum())
    return LatentStudy(model, tests, groups, kept, sheet, cases, left_out, model.fitted[key])


def population_places(sheet: Sheet, across: str) -> Array:
    return ranks(comparable_text(labelled(sheet.column(across))))


def _data_tests(state: State, model: LatentModel) -> dict[str, DataTest]:
    """Each must be a yes or no of its own."""
    tests, behind = {}, {}
    for name in model.tests:
        if not isinstance(test := state.tests[name], DataTest):
            raise DecideError(f"`{name}` did not come from the data.", "Latent classes need each person's results.")
        if test.learns_cut or test.expression.axes:
            problem = f"Latent classes need yes or no from `{name}`, with no cut-off to learn or sweep."
            raise DecideError(problem, f"State one cut-off, as in `test {as_code(name)} = COLUMN >= 5`.")
        tests[name], behind[name] = test, state.dataset().columns_behind(test.expression)
        if model.across in behind[name]:
            remedy = "Populations must be set apart by something else, such as a place or a risk group."
            raise DecideError(f"`{model.across}` cannot be both a test's result and the populations.", remedy)
    for part, whole in permutations(behind, 2):
        if behind[part] and behind[part] <= behind[whole]:
            problem = f"`{whole}` is computed from the same data as `{part}`, so their agreeing shows nothing."
            raise DecideError(problem, "Leave one out. To score a combination, run `combine` after `latent`.")
    return tests


def _refuse_unidentified(classes: Classes, model: LatentModel) -> None:
    tests, populations = classes.cells.tests, classes.cells.populations
    these = f"{counted(tests, 'test')} in {counted(populations, 'population')}"
    these += " with these gaps" if classes.has_gaps and tests + (populations > 1) > 2 else ""
    if not classes.identified(with_loading=False):
        remedy = "It takes three tests on the same people, or two `across` populations whose base rates differ."
        raise DecideError(f"Accuracy is not identified from {these}: many answers fit equally well.", remedy)
    if model.forced == "correlated" and not classes.identified(with_loading=True):
        remedy = "It takes four tests, or three `across` populations whose base rates differ."
        raise DecideError(f"The correlated model is not identified from {these}.", remedy)
    if not classes.signs_agree():
        differ = f", or the groups of `{model.across}` differ too little" if populations > 1 else ""
        raise DecideError(
            f"Accuracy is not identified in these rows: {listing(model.tests)} agree too little beyond chance{differ}.",
            "It takes three tests that each go with the condition, or two and populations whose base rates differ.",
        )
    if classes.fit.loading >= GREATEST_LOADING:
        raise DecideError(
            f"Accuracy is not identified in these rows: {listing(model.tests)} err together so closely that their"
            " shared errors cannot be told from the condition.",
            "Leave out one of any two tests that are nearly the same, or add a test of another kind.",
        )


def latent_notes(state: State, study: LatentStudy) -> Iterator[Note]:
    cases, sheet, model = study.cases, study.sheet, study.model
    unit = "row" if sheet.weights is None else "case"
    yield _dependence(study)
    yield from _odd_patterns(study)
    common = f"whatever {listing(model.tests)} have in common, in {counted(cases.plan.counts.sum(), unit)}"
    text = f"There is no reference standard: the condition is {common} of {sheet.name}."
    yield assumption("latent", text, "From latent classes, with no reference standard.")
    yield from sampling_notes(state.dataset(), sheet, cases)
    if len(study.groups) > 1:
        yield assumption("across", f"Each test is taken to be as accurate in every `{model.across}`.")
    if study.left_out:
        lacking = f"no result or no `{model.across}`" if model.across else "no result"
        yield assumption("no_results", f"Left out for having {lacking}: {counted(study.left_out, unit)}.")
    gaps = {name: cases.plan.counts @ (cases.columns[name].codes == MISSING) for name in model.tests}
    if told := listing(f"{name} in {count:,}" for name, count in gaps.items() if count):
        yield assumption("gaps", f"No result for {told}; figures are as if every test gave one (missing at random).")


def _odd_patterns(study: LatentStudy) -> Iterator[Note]:
    """What the classes can fit well and still get wrong."""
    if ((results := study.classes.cells.results) == POSITIVE).any(1).all():
        text = "Everyone is positive on some test. If those negative on all were left out, the figures are wrong."
        yield warning("no_negatives", text, "Everyone was positive on some test.")
    for (first, one), (second, other) in combinations(zip(study.tests, results.T), 2):
        both = (one != MISSING) & (other != MISSING)
        if both.any() and (one == other)[both].all():
            text = f"{first} and {second} never disagree, so both look perfect. If one copies the other, leave it out."
            yield warning("never_disagree", text, f"{first} and {second} never disagreed.")
            return


def _dependence(study: LatentStudy) -> Note:
    classes, caption = study.classes, "The tests are assumed to err independently."
    if classes.model == "correlated":
        return assumption("independence", "The tests tend to err on the same people, and the figures allow for it.")
    if classes.favoured == "correlated":
        text = "Independence was assumed, but the data favour tests that err together."
        if (correlated := classes.fits["correlated"]).loading < GREATEST_LOADING:
            text += f" That would move {furthest_move(study, correlated)}."
        return warning("independence_rejected", text, caption)
    if classes.if_dependent is None:
        text = "The tests are assumed to err independently; the data rule out much dependence common to them all."
        return assumption("independence", text, caption)
    text = (
        "These data cannot tell whether the tests err independently, so that is assumed. A modest dependence (a"
        f" correlation of {figure(MODEST_LOADING**2 / (1 + MODEST_LOADING**2))} between their underlying readings)"
        f" would move {furthest_move(study, classes.if_dependent)}."
    )
    return warning("independence_assumed", text, caption)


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
