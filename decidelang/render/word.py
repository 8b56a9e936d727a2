"""Documents as Word files, with tables ruled as journals rule them."""

import io
import re
import zipfile
from collections.abc import Sequence
from typing import Any
from xml.sax.saxutils import escape

import docx
from docx.enum.style import WD_STYLE_TYPE
from docx.enum.text import WD_ALIGN_PARAGRAPH
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls
from docx.shared import Cm, Length, Pt, RGBColor

from decidelang.core.words import visible
from decidelang.render.document import Figure, Heading, Notes, Paragraph, Part, Tabulation, Verbatim
from decidelang.render.paper_tables import PAGE_LETTERS, fit_a_page, letters_needed

_PAGE, _MARGIN = (21.0, 29.7), 2.0
_TEXT_WIDTH, _TALLEST_FIGURE = _PAGE[0] - 2 * _MARGIN, 21.0
_FONT, _CODE_FONT = "Arial", "Courier New"
_MINUS = re.compile(r"(?<=[ (])-(?=\d)")
"""Word would end a line between a hyphen and its number."""
_RULE = 'w:val="single" w:sz="6" w:color="000000"'
_RULED = {
    "head": f'<w:tcBorders><w:top {_RULE}/><w:bottom {_RULE}/></w:tcBorders><w:vAlign w:val="bottom"/>',
    "foot": f"<w:tcBorders><w:bottom {_RULE}/></w:tcBorders>",
}
# Each style's size in points, whether it is bold, and the points before and after it.
_STYLES = {
    "Normal": (10, False, 0, 6),
    "Title": (18, True, 0, 4),
    "Heading 1": (13, True, 18, 6),
    "Heading 2": (10.5, True, 12, 4),
    "Caption": (9, False, 10, 4),
    "Table Text": (8, False, 2, 2),
    "Table Note": (8, False, 4, 8),
    "Code": (8, False, 6, 8),
}


def word(parts: Sequence[Part]) -> bytes:
    """The same parts always give the same bytes."""
    document = _blank()
    for before, part in zip([None, *parts], parts):
        match part:
            case Heading(text, 1):
                _paragraph(document, "Title", text)
                document.core_properties.title = visible(text)
            case Heading(text, level):
                _paragraph(document, f"Heading {level - 1}", text)
            case Paragraph(text, "aside", lead):
                _paragraph(document, "Table Note", text, lead)
            case Paragraph(text, _, lead):
                _paragraph(document, None, text, lead).space_before = Pt(14) if isinstance(before, Tabulation) else None
            case Notes(items):
                _paragraph(document, "Table Note", " ".join(items))
            case Verbatim(text):
                document.add_paragraph(visible(text), "Code").paragraph_format.keep_together = text.count("\n") < 30
            case Tabulation():
                _table(document, part)
            case Figure():
                _figure(document, part)
    saved, out = io.BytesIO(), io.BytesIO()
    document.save(saved)
    with zipfile.ZipFile(saved) as dated, zipfile.ZipFile(out, "w") as undated:
        for name in dated.namelist():
            undated.writestr(zipfile.ZipInfo(name), dated.read(name), zipfile.ZIP_DEFLATED)
    return out.getvalue()


def _blank() -> Any:
    document: Any = docx.Document()
    page = document.sections[0]
    page.page_width, page.page_height = map(Cm, _PAGE)
    page.left_margin = page.right_margin = page.top_margin = page.bottom_margin = Cm(_MARGIN)
    document.core_properties.author = document.core_properties.comments = ""
    for name, (size, bold, before, after) in _STYLES.items():
        known = name in document.styles
        style = document.styles[name] if known else document.styles.add_style(name, WD_STYLE_TYPE.PARAGRAPH)
        for inherited in style.element.xpath(".//w:rFonts | .//w:pBdr | .//w:contextualSpacing"):
            inherited.getparent().remove(inherited)
        font, spacing = style.font, style.paragraph_format
        font.name, font.size, font.bold = _CODE_FONT if name == "Code" else _FONT, Pt(size), bold
        font.color.rgb = RGBColor(0, 0, 0)
        spacing.space_before, spacing.space_after, spacing.line_spacing = Pt(before), Pt(after), 1.1 if known else 1
    (footer,) = page.footer.paragraphs
    footer.alignment = WD_ALIGN_PARAGRAPH.CENTER
    footer._p.append(parse_xml(f'<w:fldSimple {nsdecls("w")} w:instr="PAGE"><w:r/></w:fldSimple>'))
    return document


def _paragraph(document: Any, style: str | None, text: str, lead: str = "") -> Any:
    """Adds one, and gives its format."""
    paragraph = document.add_paragraph(style=style)
    if lead:
        paragraph.add_run(f"{visible(lead)} ").bold = True
    for n, piece in enumerate(re.split("`([^`]+)`", visible(text))):
        run = paragraph.add_run(piece if n % 2 else _MINUS.sub("\N{MINUS SIGN}", piece))
        if n % 2:
            run.font.name = _CODE_FONT
    return paragraph.paragraph_format


def _table(document: Any, table: Tabulation) -> None:
    """Its rows are written as XML, which is many times quicker than python-docx's cells."""
    _paragraph(document, "Caption", table.title, table.lead).keep_with_next = True
    columns, folded = table.columns, not fit_a_page(table.columns)
    letters = [letters_needed(column, folded) for column in columns]
    span = min(_TEXT_WIDTH, 1.6 * _TEXT_WIDTH * sum(letters) / PAGE_LETTERS)
    widths = [Cm(span * each / sum(letters)) for each in letters]
    drawn, numeric = document.add_table(0, len(widths)), [column.numeric for column in columns]
    drawn.autofit = False
    for column, width in zip(drawn.columns, widths):
        column.width = width
    head = [re.sub(r" (\([^(]*\))$", r"\n\1", column.name) if column.numeric else column.name for column in columns]
    body = table.rows(lambda column: column.with_under("\n"))
    for n, texts in enumerate([head, *body]):
        if folded and n:
            texts = [text.replace(" (", "\n(", 1) if right else text for text, right in zip(texts, numeric)]
        place = "head" if n == 0 else "foot" if n == len(body) else ""
        cells = "".join(_cell(*each, place, len(body) <= 25 or n == 0) for each in zip(texts, widths, numeric))
        row = f"<w:trPr><w:cantSplit/>{'' if n else '<w:tblHeader/>'}</w:trPr>{cells}"
        drawn._tbl.append(parse_xml(f"<w:tr {nsdecls('w')}>{row}</w:tr>"))


def _cell(text: str, width: Length, numeric: bool, place: str, keep_with_next: bool) -> str:
    box = f'<w:tcPr><w:tcW w:type="dxa" w:w="{width.twips}"/>{_RULED.get(place, "")}</w:tcPr>'
    style = '<w:pStyle w:val="TableText"/>' + ("<w:keepNext/>" if keep_with_next else "")
    style += '<w:jc w:val="right"/>' if numeric else ""
    font = "<w:rPr><w:b/></w:rPr>" if place == "head" else ""
    lines = "<w:br/>".join(f'<w:t xml:space="preserve">{line}</w:t>' for line in escape(visible(text)).split("\n"))
    return f"<w:tc>{box}<w:p><w:pPr>{style}</w:pPr><w:r>{font}{lines}</w:r></w:p></w:tc>"


def _figure(document: Any, figure: Figure) -> None:
    from decidelang.render.pictures.paint.figure import pages_of, painted

    for n, page in enumerate(pages_of(figure.picture)):
        image = painted(page, "png", bare=True, page=_TEXT_WIDTH)
        paragraph = document.add_paragraph()
        paragraph.paragraph_format.keep_with_next, paragraph.paragraph_format.space_before = True, Pt(10)
        shape = paragraph.add_run().add_picture(io.BytesIO(image))
        scale = min(1, Cm(_TEXT_WIDTH) / shape.width, Cm(_TALLEST_FIGURE) / shape.height)
        shape.width, shape.height = int(shape.width * scale), int(shape.height * scale)
        shape._inline.docPr.set("descr", visible(page.title))
        words = ("", f"Figure {figure.number}, continued.") if n else (figure.caption, figure.lead)
        caption = _paragraph(document, "Caption", *words)
        caption.space_before, caption.space_after = Pt(0), Pt(12)
