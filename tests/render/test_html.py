from xml.etree import ElementTree

import numpy as np

from decidelang.core.notes import warning
from decidelang.core.result import Result, View
from decidelang.core.table import Table
from decidelang.render.html import cell_html


def parsed(result):
    return ElementTree.fromstring(cell_html(result).replace("<br>", " "))


def test_users_text_stays_text_everywhere():
    odd = '<img src="x">&amp;'
    table = Table({odd: [odd]})
    page = parsed(
        Result(table, views=[View(table, odd)], blocks=[odd], verdict=[odd], notes=[warning("odd", f"`{odd}`")])
    )
    assert [text for text in page.itertext() if text.strip()] == [odd] * 6


def test_an_interval_shares_a_cell_with_its_figure():
    page = parsed(Result(Table({"sens": 0.5, "sens_low": 0.25, "sens_high": 0.75})))
    assert ["".join(cell.itertext()) for cell in page.iter("td")] == ["0.500 .250-.750"]


def test_a_long_or_wide_table_is_cut_and_says_so():
    page = parsed(Result(Table({f"x{n}": np.arange(100_000) for n in range(70)})))
    rows = page.findall(".//tbody/tr")
    assert (len(rows), rows[0][0].text, rows[-1][0].text) == (51, "0", "99999")
    assert "99,950 of 100,000 rows and 10 of 70 columns are not shown" in "".join(page.itertext())
