from collections.abc import Iterator, Mapping
from functools import partial
from itertools import compress
from typing import NamedTuple

import numpy as np

from decidelang.accuracy.declared_tests import Block
from decidelang.accuracy.pooling.fitting import FEWEST_FOR_CORRELATION
from decidelang.accuracy.pooling.summary import SIDES, Pooled
from decidelang.accuracy.published import tables_of
from decidelang.answers.combining import leave_worlds, refuse_name_of_rule
from decidelang.answers.scoreboard import rough_range
from decidelang.core.errors import DecideError
from decidelang.core.notes import Note, assumption, hint, method, paragraph, warning
from decidelang.core.quantities import Quantity
from decidelang.core.result import Result, View
from decidelang.core.table import Table, interval_columns, with_intervals
from decidelang.core.vector import Array
from decidelang.core.words import counted, hundredths, listing, percent
from decidelang.data.extraction import COUNTS
from decidelang.engine.intervals import Wilson
from decidelang.language.sweeps import Figure, Grid, axes_of
from decidelang.session.driver import check_points
from decidelang.session.invocation import Invocation, statement
from decidelang.session.state import Stated, Test
from decidelang.sources.correlations import recheck_correlations
from decidelang.stats.arithmetic import ratio
from decidelang.topics.literature.differences import WORDS, between_groups, with_slopes
from decidelang.topics.literature.pictures import of_pool
from decidelang.topics.literature.studies import Studies, studies_of

_BETWEEN = ("sens_sd", "spec_sd", "correlation")
_PERFECT_CORRELATION = 0.9995
_PEOPLE = 1000
_FINDINGS = f"Summary of findings: results in {_PEOPLE:,} people tested"
_OWN_RATES = ", at the quartiles of the studies' own prevalence"
POOLING = paragraph(
    "Pooling",
    "Studies were pooled by the bivariate binomial model, in which the logits of sensitivity and specificity vary"
    " normally between studies. It was fitted by maximum likelihood with adaptive quadrature, and with no continuity"
    " correction. The means have t intervals in the manner of Hartung and Knapp, never narrower than Wald's; the"
    " standard deviations and the correlation have profile-likelihood intervals. The range for a new study is a"
    " Bayesian prediction interval of each logit, under Jeffreys' prior for its standard deviation."
    " Likelihood ratios, and whatever else rests on the pooled figures, have percentile intervals from draws of them.",
    "Chu H, Cole SR (2006). Bivariate meta-analysis of sensitivity and specificity with sparse data: a generalized"
    " linear mixed model approach. Journal of Clinical Epidemiology 59, 1331-1332.",
    "Hartung J, Knapp G (2001). A refined method for the meta-analysis of controlled clinical trials with binary"
    " outcome. Statistics in Medicine 20, 3875-3889.",
    "Higgins JPT, Thompson SG, Spiegelhalter DJ (2009). A re-evaluation of random-effects meta-analysis. Journal of"
    " the Royal Statistical Society A 172, 137-159.",
    "Bodnar O, Link A, Arendacká B, Possolo A, Elster C (2017). Bayesian estimation in random effects meta-analysis"
    " using a non-informative prior. Statistics in Medicine 36, 378-399.",
)


@statement(
    syntax="pool [tp COLUMN] [fp COLUMN] [fn COLUMN] [tn COLUMN] [over COLUMN] [as NAME]",
    example='load "data/ultrasound_studies.csv"\npool as ultrasound\nbase_rate 20%\nposterior ultrasound+',
    options={
        **{word: f"the column of {what}, if it is not called `{word}`" for word, what in COUNTS.items()},
        "over": "a column of numbers, such as the year, along which accuracy may change",
        "as": "a name, under which the pooled figures become a declared test",
    },
    query=True,
)
def run_pool(call: Invocation) -> Result:
    """Pool the studies of one test, from a table with a row a study and the columns `tp`, `fp`, `fn` and `tn`.

    It fits the bivariate binomial model, and gives the average sensitivity and specificity, and the range in which a
    new setting's may lie (`sens_next`, `spec_next`). Zero counts need no correction. Too few studies get a simpler
    model, named in `model`. A figure that varies too widely to have an average is NA. `by` compares tests or groups of
    studies, in the extra table `groups`; rows with one study's name are compared head to head. `over` gives the extra
    table `slopes`.

    With `as`, the result is a test that outlives the next `load`, and brings its uncertainty to every question. The
    extra table `each_study` has each study's own figures, and `findings` the results in 1,000 people at each base rate.
    `plot forest` and `plot roc` draw them. The limit is 500 studies.
    """
    studies = studies_of(call)
    pooled, table = studies.pooled, _table(studies.pooled)
    extra, notes = {"each_study": _own_figures(studies), "findings": _findings(call, studies)}, [*_model_notes(pooled)]
    if "as" in call.options:
        _declare(call, pooled)
    else:
        notes.append(hint("pool_as", "`pool as NAME` makes this a test, to combine with others."))
    call.compare_groups(partial(between_groups, call), studies)
    main = "studies", *SIDES, "lr_pos", "lr_neg"
    on_paper = table.figures(*main, "dor", *((*_BETWEEN, "sens_next", "spec_next") if pooled.modelled.any() else ()))
    result = Result(
        table,
        extra,
        [View(table.figures(*main), only="screen"), View(on_paper, "", "Pooled accuracy", "paper")],
        verdict=[_verdict(pooled)],
        notes=notes,
        methods=[POOLING],
        pictures=partial(of_pool, [studies]),
        quantities={"findings": Quantity(_FINDINGS + (_OWN_RATES if call.state.base_rate is None else ""))},
    )
    return with_slopes(call, result, studies) if "over" in call.options else result


def _declare(call: Invocation, pooled: Pooled) -> None:
    node = call.options["as"]
    name = call.name(node)
    if "by" in call.options:
        problem = f"`{name}` cannot stand for several groups."
        raise DecideError(problem, "Leave out `as`, or pool one group by choosing it with `where`.", node.span)
    if scattered := listing(compress(WORDS, pooled.scattered), "or"):
        problem = f"These studies have no average {scattered}, so they cannot stand for one test."
        raise DecideError(
            problem, "Leave out `as` to see them, and choose those that are alike with `where`.", node.span
        )
    refuse_name_of_rule(call, name, node)
    leave_worlds(call)
    sens, spec = pooled.estimates.tolist()
    call.update(tests={**call.state.tests, name: PooledTest(sens, spec, pooled, call.state.cost_of(name))})
    recheck_correlations(call, [name])


def _table(pooled: Pooled) -> Table:
    between = np.column_stack([[*pooled.sd, pooled.correlation], pooled.profile_limits(pooled.level)])
    between[2] = np.where(np.abs(between[2]) > _PERFECT_CORRELATION, np.sign(between[2]), between[2])
    between[~np.append(pooled.modelled, _model(pooled) == "bivariate")] = np.nan
    figures = {name: (pooled.estimates[side], *pooled.interval(side)) for side, name in enumerate(SIDES)}
    figures |= pooled.ratios() | dict(zip(_BETWEEN, between))
    for side, typical in enumerate(np.where(pooled.modelled, pooled.estimates, np.nan)):
        figures[f"{SIDES[side]}_next"] = (typical, *pooled.interval(side, elsewhere=True))
    row = {"studies": len(pooled.keys), **dict(zip(with_intervals(figures), np.ravel([*figures.values()]).tolist()))}
    cases, controls = pooled.people
    return Table(row | {"cases": cases, "controls": controls, "loglik": pooled.loglik, "model": _model(pooled)})


def _model(pooled: Pooled) -> str:
    if pooled.scattered.all():
        return "none"
    if not pooled.modelled.any():
        return "counts added up" if max(pooled.studies) > 1 else "one study"
    if not pooled.sd.any():
        return "fixed effect"
    return "bivariate" if pooled.correlated and pooled.sd.all() else "univariate"


def _own_figures(studies: Studies) -> Table:
    (tp, tn), (fn, fp) = studies.right.T, (studies.total - studies.right).T
    columns = {"study": studies.names, "tp": tp, "fp": fp, "fn": fn, "tn": tn}
    for name, shares, people in zip(SIDES, ratio(studies.right, studies.total).T, studies.total.T):
        ends = np.array([Wilson(*each).limits(studies.pooled.level) for each in zip(shares, people)]).T
        columns |= interval_columns(name, (shares, *ends))
    return Table(columns)


def _findings(call: Invocation, studies: Studies) -> Table:
    """At each base rate that is stated; or else at the median and quartiles of the studies that were chosen."""
    rates, pooled = studies.base_rates, studies.pooled
    if (stated := call.state.base_rate) is not None:
        check_points(grid := Grid.crossing(call.state.axes, axes_of([stated])))
        rates = np.array([rate for rate in dict.fromkeys(grid.numbers(stated).tolist()) if 0 < rate < 1])
    columns: dict[str, object] = {"base_rate": rates}
    ill = np.floor(_PEOPLE * rates + 0.5)
    for side, (right, wrong, people) in enumerate((("tp", "fn", ill), ("tn", "fp", _PEOPLE - ill))):
        counts = np.floor(np.outer([pooled.estimates[side], *pooled.interval(side)], people) + 0.5)
        columns |= interval_columns(right, counts) | interval_columns(wrong, people - counts[[0, 2, 1]])
    sizes = {"studies": len(studies.names), "people": studies.total.sum(), "certainty": ""}
    return Table(columns | {name: [size] * len(rates) for name, size in sizes.items()})


def _verdict(pooled: Pooled) -> str:
    sens, spec = (f"{hundredths(share)}%" for share in pooled.estimates)
    if len(pooled.keys) == 1:
        return f"In the one study, sensitivity is {sens} and specificity {spec}."
    varying = np.flatnonzero(pooled.modelled).tolist()
    ranges = [f"{WORDS[side]} {rough_range(*pooled.interval(side, elsewhere=True))}" for side in varying]
    elsewhere = f" In a new setting, expect {listing(ranges)} ({percent(pooled.level)} prediction)." if ranges else ""
    averages = f"sensitivity averages {sens} and specificity {spec}"
    if pooled.scattered.all():
        averages = "neither sensitivity nor specificity has an average"
    elif pooled.scattered.any():
        known = pooled.scattered.argmin()
        averages = f"{WORDS[known]} averages {(sens, spec)[known]}, and {WORDS[1 - known]} has no average"
    return f"Over {len(pooled.keys)} studies, {averages}.{elsewhere}"


def _model_notes(pooled: Pooled) -> Iterator[Note]:
    if scattered := listing(compress(WORDS, pooled.scattered), "or"):
        text = f"No average {scattered} can be estimated, as the studies differ too much or most have no errors."
        yield warning("no_average", f"{text} Report each study's own, from `plot forest`.", text)
    if said := " ".join(_simplifications(pooled)):
        yield warning("simpler_model", said)
    if _model(pooled) == "bivariate" and abs(correlation := pooled.correlation) > _PERFECT_CORRELATION:
        text = f"The bivariate model's correlation is at its limit of {correlation:.0f}, as is common with few studies."
        yield assumption("correlation_at_limit", text)
    if pooled.estimates.sum() < 1:
        yield warning("worse_than_chance", "The pooled test is worse than chance. Check which column has which count.")
    yield method("pooled_point", "The average is on the logit scale, so it is that of the median study.")


def _simplifications(pooled: Pooled) -> Iterator[str]:
    sd, modelled = pooled.sd, pooled.modelled
    if one := listing(compress(WORDS, pooled.studies == 1)):
        yield f"One study cannot show how {one} would vary between settings."
    for word, share in compress(zip(WORDS, pooled.estimates), (pooled.studies > 1) & ~modelled & ~pooled.scattered):
        yield f"The {word} is {percent(share)} in every study, so those counts are added up."
    if modelled.all() and not pooled.correlated and sd.any():
        own = "sensitivity and specificity each get a model of their own (univariate random effects)"
        yield f"With fewer than {FEWEST_FOR_CORRELATION} full studies, {own}."
    if still := listing(compress(WORDS, modelled & (sd == 0))):
        yield f"The studies differ no more than chance in {still}, so that is a fixed effect."


class PooledTest(NamedTuple):
    sens: float
    spec: float
    pooled: Pooled
    cost: Figure = 0.0

    def stated(self, name: str, tests: Mapping[str, Test], at: Grid) -> Stated:
        tables = tables_of(at.numbers(self.sens), at.numbers(self.spec))
        elsewhere = partial(self._draw, True) if self.pooled.modelled.any() else None
        block = Block((name,), *tables, draw=partial(self._draw, False), draw_elsewhere=elsewhere)
        text = f"{name} is pooled from {counted(len(self.pooled.keys), 'study', 'studies')}."
        return Stated(block, (assumption(f"pooled:{name}", text),), (POOLING,))

    def _draw(self, elsewhere: bool, draws: int, rng: "np.random.Generator") -> Array:
        return tables_of(*self.pooled.draws(draws, rng, elsewhere))
