"""A run as one HTML page that needs no other file, runs no script and asks nothing of the network."""

import base64
from collections.abc import Iterable, Mapping, Sequence
from html import escape
from pathlib import Path
from typing import Any, NamedTuple

from decidelang.core.errors import DecideError
from decidelang.core.result import Remark, Result
from decidelang.core.version import __version__
from decidelang.core.words import listing, visible
from decidelang.render.answer import answer
from decidelang.render.html import TEMPLATES, html
from decidelang.render.methods import methods_of
from decidelang.render.pictures import picture_names, picture_of
from decidelang.render.pictures.paint.figure import painted

_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"
_SETTINGS = {
    "seed": "Random seed",
    "level": "Confidence level",
    "folds": "Folds",
    "repeats": "Repeats",
    "resamples": "Resamples",
    "split": "Split of a judge's cases",
}
_STYLE = """
html { color: #1a1a1a; background: #fff; font: 15px/1.5 system-ui, "Segoe UI", Helvetica, Arial, sans-serif; }
body { max-width: 54rem; margin: 2.5rem auto; padding: 0 1.2rem; overflow-wrap: break-word; }
h1 { font-size: 1.8rem; line-height: 1.2; margin: 0; }
h2 { font-size: 1.25rem; margin: 2.4rem 0 .8rem; padding-bottom: .2rem; border-bottom: 2px solid #1a1a1a; }
h3 { font-size: 1rem; margin: 2rem 0 .7rem; }
h2 + section > h3, h2 + h3 { margin-top: 1rem; }
a { color: #0072b2; }
code, pre { font-family: ui-monospace, Menlo, Consolas, "DejaVu Sans Mono", monospace; font-size: .88em; }
h3 code { font-size: .95em; white-space: pre-wrap; }
pre { background: #f5f5f5; padding: .7rem .9rem; line-height: 1.4; white-space: pre-wrap; }
.table { overflow-x: auto; margin: .8rem 0; }
table { border-collapse: collapse; font-size: .9rem; border-block: 1.5px solid #1a1a1a; }
caption { text-align: left; font-style: italic; padding-bottom: .25rem; }
th, td { padding: .22rem .6rem; vertical-align: top; line-height: 1.3; }
thead th { border-bottom: 1px solid #1a1a1a; }
tbody tr + tr { border-top: 1px solid #e6e6e6; }
td.number { white-space: nowrap; font-variant-numeric: tabular-nums; }
small, .notes, .remark, .hidden-rows, .made { color: #595959; }
.notes, .remark, .hidden-rows { font-size: .9rem; }
.notes { padding-left: 1.2rem; }
.verdict { border-left: 3px solid #0072b2; padding-left: .8rem; margin: .7rem 0; }
.verdict strong { font-weight: 600; }
.findings li { margin-bottom: .5rem; }
figure { margin: 1.2rem 0; }
img { max-width: 100%; }
dl { display: grid; grid-template-columns: max-content minmax(0, 1fr); gap: .15rem 1.5rem; }
dt { color: #595959; }
dd { margin: 0; }
@page { margin: 18mm; }
@media print {
  html { font-size: 10pt; }
  body { max-width: none; margin: 0; padding: 0; }
  a { color: inherit; text-decoration: none; }
  h2, h3, caption { break-after: avoid; }
  figure, .table, tr, pre, dl, .verdict { break-inside: avoid; }
  img { zoom: .85; max-height: 235mm; }
  .table { overflow: visible; }
  table { font-size: 8pt; }
  th, td { padding: .15rem .35rem; }
}
"""


def escaped(text: str) -> str:
    return escape(visible(text))


def prose(text: str) -> str:
    return str(TEMPLATES.filters["prose"](text))


class Listing(NamedTuple):
    """A script's text, and its file's name if it has one."""

    name: str
    text: str


class Entry(NamedTuple):
    """Something that was shown, and the settings at the time."""

    item: Result | Remark
    settings: Mapping[str, Any]


def report_html(
    scripts: Sequence[Listing], entries: Sequence[Entry], settings: Mapping[str, Any], files_read: Iterable[Path]
) -> str:
    """`settings` are those at the end of the run. The same run always gives the same page."""
    title = escaped(scripts[0].name if scripts and scripts[0].name else "decidelang report")
    results = [item for item, _ in entries if isinstance(item, Result)]
    methods = [f"<p><strong>{escaped(topic)}.</strong> {escaped(text)}</p>" for topic, text, _ in methods_of(results)]
    parts = {
        "Findings": _findings(entries),
        "Script": [_listing(script, len(scripts) > 1) for script in scripts],
        "Results": _results(entries),
        "Methods": methods,
        "To repeat this run": [
            _particulars([e.settings for e in entries if isinstance(e.item, Result)] or [settings], files_read)
        ],
    }
    return "\n".join(
        [
            '<!DOCTYPE html>\n<html lang="en">\n<head>\n<meta charset="utf-8">',
            f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">',
            '<meta name="viewport" content="width=device-width, initial-scale=1">',
            f'<link rel="icon" href="data:,">\n<title>{title}</title>\n<style>{_STYLE}</style>\n</head>\n<body>',
            f'<h1>{title}</h1>\n<p class="made">Made by decidelang {__version__}</p>',
            *(line for heading, lines in parts.items() if lines for line in (f"<h2>{heading}</h2>", *lines)),
            "</body>\n</html>\n",
        ]
    )


def _findings(entries: Sequence[Entry]) -> list[str]:
    """Every verdict, with a link to its table and what it assumes."""
    items = [
        f'<li><a href="#result-{number}"><code>{escaped(item.statement)}</code></a>'
        + "".join(f"<br>{prose(sentence)}" for sentence in item.verdict)
        + "</li>"
        for number, (item, _) in enumerate(entries, 1)
        if isinstance(item, Result) and item.verdict
    ]
    lead = '<p class="remark">Each rests on the assumptions listed under its table.</p>'
    return [lead, '<ul class="findings">', *items, "</ul>"] if len(items) > 1 else []


def _listing(script: Listing, named: bool) -> str:
    heading = f"<h3>{escaped(script.name)}</h3>\n" if named and script.name else ""
    return f"{heading}<pre>{escaped(chr(10).join(script.text.rstrip().splitlines()))}</pre>"


def _results(entries: Sequence[Entry]) -> list[str]:
    lines, last_figure = [], ""
    for number, (item, settings) in enumerate(entries, 1):
        if isinstance(item, Remark):
            lines.append(f'<p class="remark">{prose(item.text)}</p>')
            continue
        figure = _figure(item)
        if not item.drawn:
            body = [str(html(answer(item, settings["digits"], every_note=True))), figure]
        elif figure != last_figure:
            body = [figure]
        else:
            continue
        last_figure = figure or last_figure
        lines += [
            f'<section id="result-{number}">',
            f"<h3><code>{escaped(item.statement)}</code></h3>",
            *body,
            "</section>",
        ]
    return lines


def _figure(result: Result) -> str:
    """As an image, not inline, so that one picture's styles and ids cannot reach another or the page."""
    if not picture_names(result.drawn or result):
        return ""
    try:
        picture = picture_of(result)
    except DecideError as error:
        return f'<p class="remark">{escaped(error.message)}</p>'
    data = base64.b64encode(painted(picture, "svg").data).decode()
    words = escaped(" ".join([f"{picture.title}.", *picture.caption]))
    return f'<figure><img alt="{words}" src="data:image/svg+xml;base64,{data}"></figure>'


def _particulars(settings: Sequence[Mapping[str, Any]], files_read: Iterable[Path]) -> str:
    facts = {"Version": f"decidelang {__version__}"}
    facts |= {label: ", then ".join(dict.fromkeys(str(s[name]) for s in settings)) for name, label in _SETTINGS.items()}
    if names := sorted({path.name for path in files_read} - {"-"}):
        facts["Files read"] = listing(names, most=100)
    return "\n".join(["<dl>", *(f"<dt>{label}</dt><dd>{escaped(fact)}</dd>" for label, fact in facts.items()), "</dl>"])
