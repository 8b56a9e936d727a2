"""`write NAME "calculator.html"`."""

from decidelang.core.errors import DecideError, located
from decidelang.core.words import counted
from decidelang.files.saving import refuse_overwriting, save_file
from decidelang.session.invocation import Invocation
from decidelang.topics.bedside.calculator.fields import FEWEST_PEOPLE
from decidelang.topics.bedside.calculator.page import page
from decidelang.topics.bedside.finished import finished, kept_as, named


def write_calculator(call: Invocation) -> None:
    *subject, target = call.names
    if len(subject) != 1 or (
        subject[0].span.text in (*call.state.variables, "data") and not kept_as(call.state, subject[0])
    ):
        latest = ["NAME", *call.state.models][-1]
        raise DecideError(
            "A web page is a calculator, made from the name of a formula, combination or design.",
            f"Write `write {latest} {target.span.text}`. A table goes in .csv, .xlsx or .docx, and a report in HTML"
            " comes from `--report`.",
        )
    made, path = named(call, subject[0]), call.path(target)
    tool, *others = finished(call.state, made)
    if others:
        problem = f"`{made.name}` is a model {made.subset._replace(where=None)}, and a page holds just one."
        raise DecideError(problem, "Make it for one group, with `where`.", subject[0].span)
    with located(subject[0].span):
        html, fields = page(tool)
    with located(target.span):
        refuse_overwriting(path, call.session.files_read)
        copied = [] if call.session.dry_run else save_file(path, html.encode(), remade=True)
    call.remarks += [f"Wrote a calculator for {tool.made.name} to {path.name}.", *copied]
    for field in fields:
        if field.too_rare:
            values = counted(len(field.too_rare), "value")
            call.remark(f"It leaves out {values} of {field.label} that fewer than {FEWEST_PEOPLE} people had.")
