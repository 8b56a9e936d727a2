from dataclasses import replace

from decidelang.answers.combining import forget_tests
from decidelang.core.result import Result
from decidelang.core.words import counted, listing
from decidelang.data.dataset import Dataset, DataTest
from decidelang.data.shapes import remarks_on_shape
from decidelang.session import runs
from decidelang.session.invocation import Invocation, statement
from decidelang.sources.loading import ROW_OPTIONS, sheet_of
from decidelang.syntax.nodes import Call, names_in


@statement(
    syntax='load "FILE" [sheet NAME] [header ROW] [encoding NAME] [decimal MARK] [dates ORDER] [missing CODES]'
    " [real VALUES] [below WORDS] [above WORDS] [weights COLUMN] [sampling COLUMN] [cluster COLUMN]"
    " [readers COLUMN] [imputations COLUMN]",
    example='load "data/weiner.csv" weights n\nhead(data)',
    options=ROW_OPTIONS,
    first="file",
)
def run_load(call: Invocation) -> Result | None:
    """Read a table of cases from a CSV, TSV, Excel, SPSS, Stata, SAS or R file, or from a table that you have kept.

    The table is then called `data`, and its columns can be used by name. It replaces any earlier data, with the
    outcome and the tests that came from those. `load subset(data, ...)` keeps what was declared of their rows, and a
    kept table keeps its weights.

    Where a person has several rows, `cluster` names the person, and intervals, p values and folds go by person. A
    column such as `patient_id` that repeats is taken for that unless you say `cluster none`. With `readers`,
    figures are means over the readers, and intervals allow for new ones. `imputations` pools by Rubin's rules.

    Titles, footnotes and totals are skipped, with a note. Yes and no, grades such as ++, limits such as <5 and dates
    are recognised. Where a file could mean two things, the message gives the option that settles it. Codes apply to
    every column, unless named: `missing c("ND", score = 99)`.
    """
    sheet, data, node = sheet_of(call, keeps_weights=True), call.state.data, call.names[0]
    if data and isinstance(node, Call) and "data" in {each.name for each in names_in(node)}:
        kept = {word: getattr(data.fitting, word) for word in ("cluster", "readers") if word not in call.options}
        sheet = replace(sheet, **{word: name for word, name in kept.items() if not name or name in sheet.table})
    of_data = [name for name, test in call.state.tests.items() if isinstance(test, DataTest)]
    forget_tests(call, of_data, "These are new data")
    call.update(data=Dataset(sheet))
    columns = listing(runs.shortened(sheet.table.columns), most=20)
    call.remarks.insert(0, f"Loaded {counted(len(sheet.table), 'row')} of {sheet.name}: {columns}.")
    call.remarks += remarks_on_shape(call.state.dataset())
    return Result(sheet.table) if call.kept else None
