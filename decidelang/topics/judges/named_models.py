"""The models that a statement names: of the cues' terms or, for yes/no judges, rules."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import compress

import numpy as np

from decidelang.accuracy.costs import Costs
from decidelang.accuracy.cutter import Cutter
from decidelang.accuracy.rule_learner import RuleLearner
from decidelang.accuracy.strategy import INCONCLUSIVE, Strategy
from decidelang.answers.combining import combination_of, name_called
from decidelang.core.errors import DecideError, located, unknown
from decidelang.core.notes import assumption
from decidelang.core.table import Table
from decidelang.core.vector import POSITIVE, Array, Vector
from decidelang.engine.cases import Cases, Column
from decidelang.engine.folds import Folds
from decidelang.engine.learner import Training
from decidelang.engine.plan import Plan
from decidelang.judges.crossval import Candidate
from decidelang.judges.decisions import Answers, Guesses
from decidelang.judges.profiles import Profiles
from decidelang.language.coding import yes_no
from decidelang.language.sweeps import Grid
from decidelang.session.invocation import Invocation
from decidelang.session.models import plain
from decidelang.syntax import nodes
from decidelang.syntax.nodes import Node
from decidelang.topics.judges.layout import Layout, places_among
from decidelang.topics.judges.named_panel import NamedPanel, named_panel

FORM = {"form": "a model, such as scatter or quadratic, whose terms take the place of the cues"}
_EINHORN = ("conjunctive", "disjunctive", "logarithmic", "exponential")
_CASES_A_BATCH, _MOST_IN_TABLES = 200, 4_000_000


def candidate_of(call: Invocation, node: Node, study: NamedPanel, taken: Sequence[str] = ()) -> Candidate:
    """The model that `node` names or calls, on the panel's cases. It has its short name unless that is `taken`."""
    name, models, table = name_called(call, node, "a model"), call.session.registry.models, study.layout.sheet.table
    scope = replace(call.state.scope(), table=Table({column: column for column in table.columns}), by_row=True)
    with located(node.span):
        if name not in models:
            raise _not_a_model(call, name, study)
        label = _label(node, short=_label(node, short=True) not in taken)
        listed, named = (node.arguments, node.keywords) if isinstance(node, nodes.Call) else ((), ())
        arguments, given = [plain(scope.vector(value)) for value in listed], {each.name: each.value for each in named}
        condition = given.pop("reference", None) if models[name].communal else None
        keywords = {keyword: plain(scope.vector(value)) for keyword, value in given.items()}
        reference = None if condition is None else _reference_residual(call, study, condition)
        return Candidate(models[name].specification(label, arguments, keywords), study.panel.cases, reference)


def _not_a_model(call: Invocation, name: str, study: NamedPanel) -> DecideError:
    if name in _EINHORN:
        remedy = "In the decidelang clone, run `pip install ./plugins/decidelang-einhorn`."
        return DecideError(f"The model `{name}` comes with the plugin decidelang-einhorn.", remedy)
    if name in call.session.rules:
        otherwise = "Name a model such as `linear`, or make decisions, as in `derive yes = rating > 50`."
        remedy = f"Write `fit linear {name}`." if study.panel.yes_no else otherwise
        return DecideError(f"`{name}` is a rule. It is a model only in `fit`, and of judges who say yes or no.", remedy)
    if study.layout.sheet.table.find(name):
        remedy = f"Declare it with `cues`, and then name a model: `{call.statement.verb} linear`."
        return DecideError(f"`{name}` is a column, not a model.", remedy)
    return unknown("model", name, [*call.session.registry.models, *(call.session.rules if study.panel.yes_no else ())])


class RuleModel:
    """The cues are the rule's tests, and the judge's answer its outcome. Cues are cut at Youden's index, as in
    `combine`. For a rule that `follows_one` cue, the cut is the judge's whole policy, and gives the most hits."""

    communal = False

    def __init__(self, strategy: Strategy, cases: Profiles, follows_one: bool) -> None:
        self.strategy, self.cases, self.follows_one, self.name = strategy, cases, follows_one, strategy.name
        self.parameters = len(strategy.tests) + 1  # A cut-off for each cue, and the rule's own choice.

    def __call__(self, part: Answers) -> Guesses:
        """Judges are fitted together over all their cases, so those who share few go in small batches."""
        (judges, rounds, cases), tests = part.fold.shape, len(self.strategy.tests)
        fits = rounds * (part.folds + 1)
        most = judges if len(np.unique(part.cases)) <= 3 * cases else max(_CASES_A_BATCH // cases, 1)
        while most > 1 and most * fits * min(2**tests, most * fits * cases) > _MOST_IN_TABLES:
            most //= 2
        calls, reads = map(np.concatenate, zip(*map(self._calls, part.in_batches(most))))
        return Guesses(calls, calls, calls, reads=[", ".join(compress(self.strategy.tests, read)) for read in reads])

    def _calls(self, part: Answers) -> tuple[Array, Array]:
        """A round of the folds is one judge's. Each case is three entries: its yeses, its noes, and one without weight
        in a further fold, whose fit therefore learns from all the cases."""
        judges, rounds, _ = part.fold.shape
        used, place = np.unique(part.cases, return_inverse=True)
        size, place = len(used), place.reshape(judges, 1, -1)
        fold, weight = np.full((judges, rounds, 3 * size), part.folds), np.zeros((judges, rounds, 3 * size))
        for start, answers in ((0, part.yes), (size, part.no)):
            np.put_along_axis(fold, place + start, part.fold, 2)
            np.put_along_axis(weight, place + start, answers[:, None], 2)
        counts = weight.reshape(-1, 3 * size)
        folds = Folds(part.folds + 1, np.arange(3 * size) % (2 * size), fold.reshape(counts.shape), counts, counts)
        no = np.arange(2, dtype=np.int8).repeat(size)
        columns = {test: self._column(test, np.tile(used, 2)) for test in self.strategy.tests}
        cases = Cases(columns, Column.of(Vector("logical", 1 - no)), Plan(np.ones(2 * size, dtype=int), no))
        costs = replace(Costs.equal(1, len(columns)), stated=self.follows_one)
        fit = RuleLearner(self.strategy, Cutter(costs), costs).fit(Training(cases, folds, cases.known))

        def of_own_cases(values: Array) -> Array:
            values = values.reshape(fold.shape)
            fitted = np.take_along_axis(values[:, :1], place + 2 * size, 2)
            return np.concatenate([np.take_along_axis(values, place, 2), fitted], axis=1)

        (calls, read), fits, patterns = fit.decisions(), of_own_cases(folds.fit), of_own_cases(fit.held_out_patterns)
        shape = folds.fits, calls.shape[-1]
        calls = np.broadcast_to(calls, shape)[fits, patterns]
        read = np.broadcast_to(True if read is None else read, (*shape, len(columns)))[fits[:, -1], patterns[:, -1]]
        return np.where(calls == INCONCLUSIVE, 0.5, calls), read.max(1)

    def _column(self, cue: str, cases: Array) -> Column:
        """Even a yes/no cue is a marker, as each judge may read it either way."""
        terms = self.cases.cues[cases][:, [source == cue for source in self.cases.sources]]
        if terms.shape[1] == 1:
            return Column.of(Vector.of(terms[:, 0]))
        codes = (terms @ np.arange(1, terms.shape[1] + 1)).astype(np.int32)
        return Column(codes, np.arange(terms.shape[1] + 1).astype(str).astype(object))


def rule_of(call: Invocation, node: Node, study: NamedPanel) -> RuleModel | None:
    """The rule that `node` names or calls, with the cues as its tests; None if it names none, or cannot apply."""
    name, cases = name_called(call, node, "a model"), study.panel.cases
    if not study.panel.yes_no or name in call.session.registry.models or name not in call.session.rules:
        return None
    rule = combination_of(call, node, list(dict.fromkeys(cases.sources)))
    if rule.axes:
        raise DecideError(f"`{rule.name}` follows a sweep, which judges cannot.", "Give it one value.", node.span)
    for test in set(rule.tests) - set(cases.sources):
        raise DecideError(f"`{name}` reads `{test}`, which is not a cue.", "Declare it with `cues`.", node.span)
    with located(node.span):
        return RuleModel(rule.strategy(Grid()), cases, name == "ttb")


def _reference_residual(call: Invocation, study: NamedPanel, condition: Node) -> Array:
    """For each rating, the mean residual on that case of the other judges who meet the condition, in the whole file."""
    sheet, judging = study.layout.sheet.all_kept(), study.layout.judging
    with located(condition.span):
        if judging.judge is None:
            listed = condition.arguments if isinstance(condition, nodes.Call) else [condition]
            names = [call.name(node, "a judge's column") for node in listed]
            judging = judging._replace(ratings=tuple(dict.fromkeys(map(sheet.table.name_of, names))))
        else:
            expression = call.state.row_expression(condition)
            sheet = replace(sheet, keep=yes_no(sheet.all_rows(expression), expression.text) == POSITIVE)
            if sheet.keep is None or not sheet.keep.any():
                raise DecideError("No judge meets this condition.", "Check it against `summary(data)`.")
        source = NamedPanel(Layout(sheet, judging))
        source.needs_spare_cases()
        source.needs_one_direction()
    places = {name: place for place, name in enumerate(source.judges)}
    judge = np.array([places.get(name, -1) for name in study.judges])[study.panel.judge]
    case = places_among(source.used, study.used)[study.panel.case]
    residual = source.panel.reference_residual(judge, case)
    if not residual.any():
        problem = "No other judge in the reference group has a residual on these cases."
        raise DecideError(problem, "Name a group that rated the same cases.", condition.span)
    call.notes += [note for note in source.notes if note.kind == "warning"]
    whose = source.named(source.panel.sizes > 0)
    call.note(assumption("reference", f"The reference group is {whose}, whatever `by` or `where` keeps."))
    return residual


def panel_in_form(call: Invocation) -> NamedPanel:
    """With the terms of the model after `form`, if there is one, in place of the cues."""
    study = named_panel(call)
    if "form" not in call.options:
        return study
    model, cases = candidate_of(call, node := call.options["form"], study), study.panel.cases
    if model.communal or model.form.rescale:
        why = "needs other judges' ratings" if model.communal else "transforms the ratings"
        problem = f"`form` takes a model that only computes terms from the cues, but `{model.name}` {why}."
        raise DecideError(problem, "Name one such as `scatter` or `quadratic`.", node.span)
    cues = dict(zip(cases.names, cases.sources))
    sources = tuple(cues.get(name, name) for name in model.names)
    terms = replace(cases, cues=model.terms, names=tuple(model.names), sources=sources)
    call.note(assumption("form", f'"Linear" here is in the terms of {model.name}.'))
    study.panel = replace(study.panel, cases=terms)
    return study


def _label(node: Node, short: bool) -> str:
    """As written, except that in the `short` form a named list is known by its name."""
    if not isinstance(node, nodes.Call):
        return getattr(node, "name", "")
    parts = [part.span.text for part in node.arguments]
    for each in node.keywords:
        by_name = short and (isinstance(each.value, nodes.Call) or each.name == "reference")
        parts.append(each.name if by_name else each.span.text)
    return f"{node.function.name}({' '.join(', '.join(parts).split())})" if parts else node.function.name
