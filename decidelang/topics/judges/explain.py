from dataclasses import replace

import numpy as np

from decidelang.core.errors import DecideError, check_limit, located, unknown
from decidelang.core.notes import Method, assumption, method
from decidelang.core.result import Result, View
from decidelang.core.table import Table, free_name, interval_columns
from decidelang.core.vector import Array
from decidelang.core.words import counted, listing, p_phrase, percent
from decidelang.engine.estimate import Estimate
from decidelang.judges.crossval import MAX_TERMS, Candidate
from decidelang.judges.logistic_policy import LOGISTIC_RESIDUALS
from decidelang.judges.panel import GANZACH, Panel
from decidelang.judges.variance import sharing_p
from decidelang.session.invocation import Invocation, statement
from decidelang.stats.least_squares import Design, quotient, unfitted
from decidelang.stats.logistic import probability
from decidelang.stats.tails import SMALLEST_P, t_quantile
from decidelang.syntax.nodes import Call, Node
from decidelang.topics.judges.named_models import candidate_of
from decidelang.topics.judges.named_panel import MAY_BE_A_CUE, NamedPanel, named_panel
from decidelang.topics.judges.pictures import of_explain

_UNEVEN = 1.5
_MOST_SHOWN = 20
_PROBES, _LEAST_DOUBT = 8, 0.01
SOURCES = Method(
    "Sources of the communal residual",
    "The communal residual of a case is the judges' mean departure from their own linear models. It was"
    " regressed on the cues and the suspected sources by least squares, with one row a case. Intervals and the"
    " overall test use the larger of the usual standard errors and robust (HC3) ones. The share explained is"
    " the adjusted R².",
    (GANZACH,),
)


@statement(
    syntax="explain SOURCES",
    example="simulate judges cues 4\nderive spread = row_sd(X1, X2)\nexplain spread scatter(X3, X4)",
    first="column",
    rest="column",
    query=True,
)
def run_explain(call: Invocation) -> Result:
    """Regress the communal residual, the judges' mean departure from their linear models, on suspected sources of it.

    A source is a column with one value a case, or a model, which stands for the terms that it adds to the cues. Every
    figure is given the cues. The extra table `overall` has R2 and its test, and `cases` each case's residual and
    sources.
    """
    study = named_panel(call)
    study.needs_spare_cases()
    study.needs_one_direction()
    sources: dict[str, Array] = {}
    for node in call.names:
        with located(node.span):
            for name, values in _sources(call, study, node).items():
                if name in sources:
                    raise DecideError(f"`{name}` is named twice.", "Name each one once.")
                sources[name] = values
    residual, matrix = study.panel.communal_residual, np.column_stack(list(sources.values()))
    known = ~np.isnan(matrix).any(1) & ~np.isnan(residual)
    regression = residual[known], matrix[known], study.panel.cases.cues[known]
    _check(*regression)
    if study.panel.yes_no:
        _check(*(regression := _on_log_odds(study.panel, known, *regression)))
    raters = study.panel.per_case(study.panel.informative)[known]
    found = Explanation(*regression, uneven=study.panel.yes_no or bool(raters.max() >= _UNEVEN * raters.min()))
    if not known.all():
        text = f"Left out for having no residual or no value of a source: {counted((~known).sum(), 'case')}."
        call.note(assumption("no_source", text))
    if idle := [name for name, beta in zip(sources, found.beta) if np.isnan(beta)]:
        call.warn("idle_source", f"NA for being constant, or fixed by the cues and earlier sources: {listing(idle)}.")
    partial_r = interval_columns("partial_r", [found.partial_r, *found.intervals(call.level)])
    table = Table({"source": list(sources), "beta": found.beta, **partial_r, "p_value": found.p_value})
    overall = {name: getattr(found, name) for name in ("r2", "adjusted_r2", "f", "df1", "df2")}
    overall |= {"p_value": found.overall_p, "r2_beyond_cues": found.r2, "p_beyond_cues": found.cautious_p}
    by_case = {"case": study.case_ids, "residual": residual}
    by_case |= {free_name(name, by_case): values for name, values in sources.items()}
    strongest = np.sort(np.argsort(-np.abs(found.partial_r), kind="stable")[:_MOST_SHOWN])
    title = f"The {_MOST_SHOWN} strongest of {len(sources):,} sources" if len(sources) > _MOST_SHOWN else ""
    together = Table({"n": known.sum(), "r2": found.r2, "p_value": found.cautious_p})
    each = View(table.take(strongest), title, "Sources of the communal residual, given the cues")
    return Result(
        table.with_columns({"r2": found.r2}),
        {"overall": Table({"n": known.sum(), **overall}), "cases": Table(by_case).take(np.argsort(study.used))},
        [each, View(together, "", "The sources together", "paper")],
        verdict=_verdict(call, study.panel, list(sources), found),
        methods=[SOURCES, *([LOGISTIC_RESIDUALS] if study.panel.yes_no else [])],
        pictures=of_explain,
    )


class Explanation:
    """The regression of one value a case on suspected sources, given the cues. Each array has a value a source, NaN for
    one that is constant or that the cues and earlier sources determine.

    The cautious figures let some cases be noisier than others (HC3): `widening` is how many times the usual standard
    error each source then has, if that is more, and `cautious_p` is for them all. If the cases are known to be `uneven`
    in their noise, every p value is the cautious one.
    """

    def __init__(self, target: Array, sources: Array, cues: Array, uneven: bool) -> None:
        from scipy.special import fdtrc

        linear = Design(cues)
        column, design = linear.residuals(target[:, None]), Design(linear.residuals(sources))
        residuals = design.residuals(column)
        total, left = float((column**2).sum()), float((residuals**2).sum())
        self.df1 = df1 = int(design.parameters) - 1
        self.df2 = df2 = len(target) - int(linear.parameters) - df1
        self.r2, self.adjusted_r2 = max(1 - left / total, 0.0), 1 - left / df2 / (total / (df1 + df2))

        slopes, variances = np.where(design.kept, design.slopes(column)[:, 0], np.nan), (design.to_basis**2).sum(1)
        self.beta, added = slopes * np.sqrt(design.squares / total), quotient(slopes**2, variances)
        self.partial_r = np.sign(slopes) * np.sqrt(quotient(added, added + left))
        noise = quotient(residuals**2, unfitted(design.leverage + linear.leverage - 1 / len(target)) ** 2, left / df2)
        robust = (design.to_basis @ design.basis.T) ** 2 @ noise[:, 0]
        self.widening = np.sqrt(np.maximum(quotient(robust, variances * left / df2, 1.0), 1))
        each_f = quotient(added, left / df2, np.inf) / (self.widening**2 if uneven else 1) + 0 * slopes
        self.p_value = np.maximum(fdtrc(1, df2, each_f), SMALLEST_P)

        f, basis = float(quotient(max(total - left, 0) / df1, left / df2, np.inf)), design.basis[:, design.kept]
        sandwich, directions = np.linalg.eigh(basis.T @ (noise * basis))
        cautious_f = min(f, float(quotient((directions.T @ basis.T @ column)[:, 0] ** 2, sandwich, np.inf).mean()))
        self.f = cautious_f if uneven else f
        self.overall_p, self.cautious_p = np.maximum(fdtrc(df1, df2, [self.f, cautious_f]), SMALLEST_P).tolist()

    def intervals(self, level: float) -> Array:
        """Limits of `partial_r` on Fisher's scale, which leave out zero just where the cautious t test does."""
        margin = np.arcsinh(t_quantile(level, self.df2) * self.widening / np.sqrt(self.df2))
        return np.tanh(np.arctanh(np.clip(self.partial_r, -1 + 1e-12, 1 - 1e-12)) + np.array([-margin, margin]))

    def estimate(self, source: int) -> Estimate:
        return Estimate.with_limits(float(self.partial_r[source]), lambda level: self.intervals(level)[:, source])


def _sources(call: Invocation, study: NamedPanel, node: Node) -> dict[str, Array]:
    table, cases, models = study.layout.sheet.table, study.panel.cases, call.session.registry.models
    if isinstance(node, Call) and node.function.name not in models:
        remedy = f"Make it a column first: `derive source = {node.span.text}`."
        raise unknown("model", node.function.name, models, otherwise=remedy)
    if not isinstance(node, Call):
        name = call.name(node, "a column or a model")
        if name in table or (name not in models and table.find(name)):
            told = len(study.layout.notes)
            columns = study.layout.columns(table.name_of(name))
            call.notes += [method("text_source", text) for text in study.layout.notes[told:]]
            return {label: values[study.used] for label, values in columns.items()}
        if name not in models:
            raise unknown("column or model", name, [*table.columns, *models])
    model = candidate_of(call, node, study)
    terms = model.terms
    if _learns_from_residuals(model):
        model, terms = _learned_apart(model, call.state.settings.seed)
        text = f"`{model.name}` learns from the ratings, so it learned on half of the cases and explains"
        call.note(assumption("learned_apart", f"{text} the other half."))
    given = ~np.isnan(terms[:, 0])
    named = zip(model.names, terms.T)
    added = {name: term for name, term in named if not (term[given, None] == cases.cues[given]).all(0).any()}
    if not added:
        remedy = "Name a column, or a model such as `scatter` or `quadratic`."
        raise DecideError(f"`{model.name}` adds no term that is computed from the cues.", remedy)
    return added


def _check(residual: Array, sources: Array, cues: Array) -> None:
    cases, count = sources.shape
    check_limit(count, MAX_TERMS, "sources", "Name fewer.")
    if cases < 3 or Design(np.hstack([cues, sources])).parameters >= cases:
        problem = f"There are too few cases ({cases:,}) for the cues and {counted(count, 'source')}."
        raise DecideError(problem, "Name fewer sources, or ones with fewer missing values.")
    if Design(sources).parameters == 1:
        raise DecideError("No source varies over the cases.", "Name one that does.")
    if not Design(cues).residuals(sources).any():
        raise DecideError(
            "The cues already fix this, so it can explain nothing that the linear models leave.",
            "Name a column that is not a weighted sum of the cues, or a model such as `quadratic`.",
        )
    if not Design(cues).residuals(residual[:, None]).any():
        raise DecideError("The communal residual is zero.", "The linear models leave nothing shared to explain.")


def _verdict(call: Invocation, panel: Panel, names: list[str], found: Explanation) -> list[str]:
    """Single sources are named only once they all together pass, and then allow for their number."""
    family, one = call.family(), found.df1 == 1
    overall = family.test("r2", listing(names), found.cautious_p, found.adjusted_r2)
    share, p_value = percent(max(round(found.adjusted_r2, 9), 0), 0), p_phrase(overall.p_value)
    subject = f"{names[np.argmax(~np.isnan(found.beta))]} explains" if one else "these sources explain"
    said = f"Given the cues, {subject} {share} of the communal residual"
    if not overall.clear:
        return [f"{said}, which is not clearly more than chance ({p_value})."]
    if not panel.overlaps:
        call.warn("no_overlap", "No case has two judges, so a residual is one judge's own.")
    elif family.test("communal", "judges", sharing_p(panel)).clear:
        call.note(MAY_BE_A_CUE)
    else:
        text = "There is no clear sign that the judges share their residuals, so this may be the doing of one judge."
        call.warn("not_shared", text)
    each, varying = call.family(found.df1), np.flatnonzero(~np.isnan(found.beta)).tolist()
    clear = [names[at] for at in varying if each.claim("partial_r", names[at], found.estimate(at)).clear]
    which = f"Clear with the others held fixed: {listing(clear, most=8)}." if clear else "None is clear by itself."
    return [f"{said}. That is more than chance ({p_value}).", *([] if one else [which])]


def _on_log_odds(
    panel: Panel, known: Array, residual: Array, sources: Array, cues: Array
) -> tuple[Array, Array, Array]:
    """The same regression for yes/no answers, which a source can move only as far as the case was in doubt: one step of
    iteratively reweighted least squares from the judges' own fits."""
    chance = probability(panel.of_logistic("log_odds"))
    doubt = panel.per_case(chance * (1 - chance) * panel.informative)[known] / panel.per_case(panel.informative)[known]
    root = np.sqrt(np.maximum(doubt, _LEAST_DOUBT))[:, None]
    return residual / root[:, 0], root * (sources - sources.mean(0)), np.hstack([root, root * (cues - cues.mean(0))])


def _learns_from_residuals(model: Candidate) -> bool:
    """Whether the model's terms change when the ratings keep their linear part and get other residuals.

    Terms that do would be sure to explain the residuals that they were made from.
    """
    cases = model.cases
    if not model.specification.learns or cases.composite is None:
        return False
    linear, unseen = Design(cases.cues), replace(cases, composite=None)
    fitted = cases.composite - linear.residuals(cases.composite[:, None])[:, 0]
    others = linear.residuals(np.random.default_rng(0).normal(0, 2 * cases.composite.std(), (len(cases), _PROBES)))
    for residual in others.T:
        terms = model.specification.form(replace(cases, composite=fitted + residual)).features(unseen)
        if terms.shape != model.terms.shape or (np.abs(terms - model.terms) > 1e-7 * np.abs(terms).max(0)).any():
            return True
    return False


def _learned_apart(model: Candidate, seed: int) -> tuple[Candidate, Array]:
    """The model as it is learned from a random half of the cases, and its terms in the other half; NaN in the first.

    Swapping the halves and pooling them would use each residual twice, and find twice too many sources.
    """
    learning = np.random.default_rng([seed, len(model.cases)]).permutation(len(model.cases)) % 2 == 0
    learned = Candidate(model.specification, model.cases.take(learning, with_composite=True))
    return learned, np.where(learning[:, None], np.nan, learned.form.features(model.cases.take(slice(None))))
