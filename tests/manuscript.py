"""Reads a report's Markdown as a copy editor would."""

import re

from decidelang.core.labels import Naming
from decidelang.core.quantities import SHARED
from decidelang.render.markdown import markdown
from decidelang.render.report import Shown, report

_NUMBER = re.compile(r"(?<![\w.])(?<![a-zA-Z]-)-?\d+(?:\.\d+)?(?!\w)")
_CITATION = re.compile(r" \(Tables? ([\d, and]+)\)\.")
_INTERNAL = {*SHARED, "ttb", "naive", "brier", "rmse", "NA", "TRUE", "FALSE"} - {
    *("accuracy", "loss", "cost", "total", "inconclusive", "rule", "test", "statistic", "scored", "posterior", "share"),
    *("n", "clusters", "readers", "gained", "lost", "phi"),
}


def manuscript(script):
    """The report of what a `Script` has shown, up to its appendix, without the text that the script itself wrote."""
    settings = script.session.state.settings._asdict()
    own = [each for each in script.results if not each.is_value]
    parts = report([Shown(each, settings) for each in own], Naming())
    return markdown(parts).partition("## Appendix")[0].replace("\\", "").replace("−", "-")


def _numbers(text):
    text = re.sub(r"(?<=\d),(?=\d{3})", "", text)
    return _NUMBER.findall(
        re.sub(r"[\d.]+% (CI|PI|prediction)|\d+ (comparisons|groups)|than 1 in 20|See also .*", "", text)
    )


def _stands_in(number, table):
    places = len(number.partition(".")[2])
    values = [float(each) * scale for each in _numbers(table) for scale in ((1, 100, 0.01) if places > 1 else (1, 100))]
    return any(abs(float(number) - value) <= 0.5 * 10**-places + 1e-9 for value in values)


def unsupported(text):
    """Each passage of a finding with a number that is not in the tables that it cites, or in their footnotes."""
    tables, findings, current = {}, [], None
    for block in text.partition("## Methods")[0].split("\n\n"):
        if lead := re.match(r"\*\*Table (\d+)", block):
            current, rows_read = lead[1], False
            tables[current] = tables.get(current, "") + block[lead.end() :]
        elif block.startswith("|") or (
            current and rows_read and not re.match(r"[!#*]|.*(\(|See also )(Table|Figure)", block)
        ):
            tables[current] += f" {block}"
            rows_read = block.startswith("|")
        elif not block.startswith(("!", "#", "**Figure")):
            findings.append(block)
            current = None
    found = []
    for finding in findings:
        pieces = [*_CITATION.split(finding), ""]
        for passage, cited in zip(pieces[::2], pieces[1::2]):
            table = " ".join(tables[number] for number in re.findall(r"\d+", cited))
            found += [(number, passage) for number in _numbers(passage) if not _stands_in(number, table)][:1]
    return found


def code_in(text):
    """Code, and names that only a program would use."""
    words = re.sub(r"!\[.*?\]\(.*?\)|\S+\.(csv|xlsx|sav)", "", text.partition("## References")[0])
    marks = re.findall(r"`[^`]*`|\w*_\w+|[<>=!]=|<-|%in%|\w\$\w|(?i:base rate)", words)
    return sorted({*marks, *_INTERNAL.intersection(re.findall(r"\w+", words))})
