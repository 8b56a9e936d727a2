"""Reads the kept rows as results with no outcome, and refuses what cannot show two classes."""

from itertools import combinations, permutations
from typing import NamedTuple

import numpy as np

from decidelang.accuracy.latent.classes import MODEST_LOADING, Classes, has_gaps, identified, shows_classes
from decidelang.accuracy.latent.fitting import GREATEST_LOADING, Fit
from decidelang.accuracy.latent.likelihood import ResultKinds
from decidelang.core.errors import DecideError
from decidelang.core.notes import Method, Note, assumption, warning
from decidelang.core.quantities import SHARED
from decidelang.core.vector import MISSING, NEGATIVE, POSITIVE, Array, Vector
from decidelang.core.words import as_code, counted, figure, listing, percent
from decidelang.data.dataset import DataTest, LatentModel, Sheet
from decidelang.data.lineage import columns_behind
from decidelang.engine.cases import Cases
from decidelang.language.coding import labelled
from decidelang.language.grouping import ranks
from decidelang.language.operators import comparable_text
from decidelang.session.state import State
from decidelang.sources.notes import sampling_notes
from decidelang.sources.reading import sampling_of, test_values
from decidelang.stats.rows import distinct_rows

MAX_TESTS, MAX_POPULATIONS, MAX_CELLS = 12, 30, 10_000
_POPULATION = ""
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
        raise DecideError(
            "Latent classes cannot be scored on a validation file.", "Load each file, and fit it by itself."
        )
    if len(model.tests) > MAX_TESTS:
        raise DecideError(f"{len(model.tests)} tests are past the limit of {MAX_TESTS} for `latent`.", "Name fewer.")
    tests = tuple(sorted(model.tests))
    columns = {name: _results(state, name, sheet, model.across) for name in tests}
    everyone = Vector.of(np.ones(len(columns[tests[0]]), dtype=bool))
    places = population_places(sheet, model.across) if model.across else 0 * everyone.values
    columns[_POPULATION] = Vector("number", np.where(places == MISSING, np.nan, places))
    whole = Cases.of(columns, everyone, sampling_of(state, sheet, everyone))[0]
    tested = np.any([whole.columns[name].codes != MISSING for name in tests], 0)
    cases = whole.take(tested & whole.complete([_POPULATION]))
    _refuse_constant(cases, tests)
    _refuse_computed_from_another(state, tests)

    codes, population = np.unique(cases.columns[_POPULATION].codes, return_inverse=True)
    if len(codes) > MAX_POPULATIONS:
        problem = f"`{model.across}` has {len(codes):,} values, past the limit of {MAX_POPULATIONS} populations."
        raise DecideError(problem, "Merge some with `derive`.")
    kept, groups = whole.columns[_POPULATION].levels[codes], Vector.of(["all"])
    if model.across:
        groups = labelled(sheet.column(model.across)).take(np.array([np.argmax(places == place) for place in kept]))
    results = np.column_stack([cases.columns[name].codes for name in tests])
    first, cell = distinct_rows([(population, len(codes)), *((column + 1, 3) for column in results.T)])
    cells = ResultKinds(results[first], population[first], len(codes))
    deviations = np.where(results == MISSING, np.nan, results)
    deviations -= np.nansum(deviations * cases.plan.mass[:, None], 0) / (cases.plan.mass @ (results != MISSING))
    scale = cases.plan.counts.sum() / cases.plan.mass.sum() / cases.plan.design_effect(np.nan_to_num(deviations))
    counts, settings = scale * np.bincount(cell, cases.plan.mass), state.settings

    def resampled(draws: int) -> Array:
        return scale * cases.plan.resampled(cell, len(first), draws)

    key = cells.results.tobytes(), cells.population.tobytes(), counts.tobytes(), settings.resamples, settings.seed
    if key not in model.fitted:
        _refuse_unidentified(cells, counts, model)
        model.fitted[key] = Classes(cells, counts, resampled, settings.resamples, settings.seed, model.forced)
    left_out = int(whole.plan.counts.sum() - cases.plan.counts.sum())
    return LatentStudy(model, tests, groups, kept, sheet, cases, left_out, model.fitted[key])


def population_places(sheet: Sheet, across: str) -> Array:
    return ranks(comparable_text(labelled(sheet.column(across))))


def _results(state: State, name: str, sheet: Sheet, across: str | None) -> Vector:
    test = state.tests[name]
    if not isinstance(test, DataTest):
        raise DecideError(f"`{name}` did not come from the data.", "Latent classes need each person's results.")
    if test.learns_cut or test.expression.axes:
        remedy = f"State one cut-off, as in `test {as_code(name)} = COLUMN >= 5`."
        raise DecideError(f"Latent classes need yes or no from `{name}`, with no cut-off to learn or sweep.", remedy)
    if across in columns_behind(state.dataset(), test.expression):
        remedy = "Populations must be set apart by something else, such as a place or a risk group."
        raise DecideError(f"`{across}` cannot be both a test's result and the populations.", remedy)
    return test_values(name, test, sheet, {})


def _refuse_computed_from_another(state: State, tests: tuple[str, ...]) -> None:
    own = {name: test for name in tests if isinstance(test := state.tests[name], DataTest)}
    behind = {name: columns_behind(state.dataset(), test.expression) for name, test in own.items()}
    for part, whole in permutations(behind, 2):
        if behind[part] and behind[part] <= behind[whole]:
            problem = f"`{whole}` is computed from the same data as `{part}`, so their agreeing shows nothing."
            raise DecideError(problem, "Leave one out. To score a combination, run `combine` after `latent`.")


def _refuse_constant(cases: Cases, tests: tuple[str, ...]) -> None:
    for name in tests:
        for result, word in ((POSITIVE, "positive"), (NEGATIVE, "negative")):
            if result not in cases.columns[name].codes:
                problem = f"`{name}` is never {word} in these rows, so it cannot help to tell two classes apart."
                raise DecideError(problem, "Run `latent` without it, or on more rows.")


def _refuse_unidentified(cells: ResultKinds, counts: Array, model: LatentModel) -> None:
    if len(counts) > MAX_CELLS:
        problem = f"{len(counts):,} different patterns of results are past the limit of {MAX_CELLS:,}."
        raise DecideError(problem, "Name fewer tests or populations.")
    these = f"{counted(cells.tests, 'test')} in {counted(cells.populations, 'population')}"
    these += " with these gaps" if has_gaps(cells, counts) and cells.tests + (cells.populations > 1) > 2 else ""
    if not identified(cells, counts, with_loading=False):
        raise DecideError(
            f"Accuracy is not identified from {these}: many answers fit equally well.",
            "It takes three tests on the same people, or two `across` populations whose base rates differ.",
        )
    if model.forced == "correlated" and not identified(cells, counts, with_loading=True):
        problem = f"The correlated model is not identified from {these}."
        raise DecideError(problem, "It takes four tests, or three `across` populations whose base rates differ.")
    if not shows_classes(cells, counts):
        differ = f", or the groups of `{model.across}` differ too little" if cells.populations > 1 else ""
        raise DecideError(
            f"Accuracy is not identified in these rows: {listing(model.tests)} agree too little beyond chance{differ}.",
            "It takes three tests that each go with the condition, or two and populations whose base rates differ.",
        )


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
