import numpy as np

from decidelang.core.errors import DecideError, located, unknown
from decidelang.core.result import Result, View
from decidelang.core.table import Table
from decidelang.core.vector import Array
from decidelang.core.words import counted, fixed, listing, percent
from decidelang.judges.crossval import MAX_TERMS
from decidelang.judges.panel import Panel
from decidelang.judges.sources import beyond_the_cues, explanation
from decidelang.judges.variance import sharing_p
from decidelang.language.sweeps import free_name
from decidelang.session.invocation import Invocation
from decidelang.session.statement import statement
from decidelang.stats.least_squares import Design, centred
from decidelang.syntax.nodes import Call, Node
from decidelang.topics.judges.named_models import candidate_of
from decidelang.topics.judges.named_panel import MAY_BE_A_CUE, NamedPanel, named_panel

_UNEVEN = 1.5


@statement(
    syntax="explain SOURCES",
    example="simulate judges cues 4\nderive spread = row_sd(X1, X2)\nexplain spread scatter(X3, X4)",
    first="column",
    rest="column",
    query=True,
)
def run(call: Invocation) -> Result:
    """Regress the communal residual, the judges' mean departure from their linear models, on suspected sources of it.

    A source is a column with one value a case, or a model, which stands for the terms that it adds to the cues. The
    extra table `overall` has R2 and its test, and `cases` has each case's residual and sources.
    """
    study = named_panel(call)
    study.needs_spare_cases()
    sources: dict[str, Array] = {}
    for node in call.names:
        with located(node.span):
            for name, values in _sources(call, study, node).items():
                if name in sources:
                    raise DecideError(f"`{name}` is named twice.", "Name each one once.")
                sources[name] = values
    residual, matrix = study.panel.communal_residual, np.column_stack(list(sources.values()))
    known = ~np.isnan(matrix).any(1) & ~np.isnan(residual)
    _check(residual[known], matrix[known])
    raters = study.panel.per_case(study.panel.informative)[known]
    uneven = bool(raters.max() >= _UNEVEN * raters.min())
    found = explanation(residual[known], matrix[known], uneven)
    r2_beyond, p_beyond = beyond_the_cues(residual[known], matrix[known], study.panel.cases.cues[known])
    if not known.all():
        call.note(f"Left out for having no residual or no value of a source: {counted((~known).sum(), 'case')}.")
    if idle := [name for name, beta in zip(sources, found.beta) if np.isnan(beta)]:
        call.note(f"NA for being constant, or fixed by the sources before it: {listing(idle)}.")
    if cues := [name for name in sources if name in study.panel.cases.names]:
        call.note(f"The linear effect of a cue is already out of the residual: {listing(cues)}.")
    if uneven:
        call.note(f"Cases have from {raters.min():,.0f} to {raters.max():,.0f} judges; the p values allow for that.")
    call.note(_whose(study.panel, call.state.settings.level))
    each = Table({"source": list(sources), "beta": found.beta, "partial_r": found.partial_r, "p_value": found.p_value})
    overall = {name: getattr(found, name) for name in ("r2", "adjusted_r2", "f", "df1", "df2")}
    overall |= {"p_value": found.overall_p, "r2_beyond_cues": r2_beyond, "p_beyond_cues": p_beyond}
    by_case = {"case": study.case_ids, "residual": residual}
    by_case |= {free_name(name, by_case): values for name, values in sources.items()}
    return Result(
        each.with_columns({"r2": found.r2}),
        {"overall": Table({"n": known.sum(), **overall}), "cases": Table(by_case)},
        [View(each)],
        verdict=[_verdict(call, len(sources) == 1, found.r2, r2_beyond, p_beyond)],
    )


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
            call.notes += study.layout.notes[told:]
            return {label: values[study.used] for label, values in columns.items()}
        if name not in models:
            raise unknown("column or model", name, [*table.columns, *models])
    model = candidate_of(call, node, cases)
    terms = dict(zip(model.names, model.terms.T))
    added = {name: term for name, term in terms.items() if not (term[:, None] == cases.cues).all(0).any()}
    if not added:
        raise DecideError(
            f"`{model.specification.name}` adds no term that is computed from the cues.",
            "Name a column, or a model such as `scatter` or `quadratic`.",
        )
    return added


def _whose(panel: Panel, level: float) -> str:
    if not panel.overlaps:
        return "No case has two judges, so a residual is one judge's own."
    if sharing_p(panel) < 1 - level:
        return MAY_BE_A_CUE
    return "There is no clear sign that the judges share their residuals, so this may be the doing of one judge."


def _check(residual: Array, sources: Array) -> None:
    cases, count = sources.shape
    if count > MAX_TERMS:
        raise DecideError(f"There are {count:,} sources; the limit is {MAX_TERMS}.", "Name fewer.")
    if cases < 3 or (parameters := Design(sources).parameters) >= cases:
        problem = f"There are too few cases ({cases:,}) for {counted(count, 'source')}."
        raise DecideError(problem, "Name fewer sources, or ones with fewer missing values.")
    if parameters == 1:
        raise DecideError("No source varies over the cases.", "Name one that does.")
    if not centred(residual[:, None])[2].any():
        raise DecideError("The communal residual is zero.", "The linear models leave nothing shared to explain.")


def _verdict(call: Invocation, one: bool, r2: float, r2_beyond: float, p_beyond: float) -> str:
    said = (
        f"{'This source explains' if one else 'These sources explain'} {percent(round(r2, 9), 0)} of the communal"
        f" residual (R2 = {fixed(r2, call.state.settings.digits)})"
    )
    if np.isnan(r2_beyond):
        return f"{said}, but nothing can be told apart from the linear effect of the cues."
    if abs(r2_beyond - r2) >= 0.02:
        said += (
            f", or {percent(r2_beyond, 0)} once what is linear in the cues is taken out of {'it' if one else 'them'}"
        )
    return f"{said}. That is {'' if p_beyond < 1 - call.state.settings.level else 'not clearly '}more than chance."
