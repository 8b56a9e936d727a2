import io
import itertools
from functools import cache
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pytest
from rich.cells import cell_len

from decidelang.core.errors import DecideError
from decidelang.render.pictures import picture_names, picture_of, picture_text
from decidelang.render.pictures.paint.figure import figure_of, painted, undrawable
from decidelang.render.pictures.paint.text import as_text
from decidelang.render.pictures.shapes import Axis, Chart, HeatMap, Mark, Picture, Ranges, Series
from tests.render.pictures.cases import CASES, NAMES, choosing, picture_svg
from tests.support import Script, run

pytestmark = pytest.mark.filterwarnings("error")


@cache
def result_of(case):
    return run(CASES[case])


def texts_of(svg):
    return [element.text for element in ElementTree.parse(io.StringIO(svg)).findall(".//{*}text")]


@pytest.mark.parametrize("case", CASES)
def test_every_text_picture_is_ascii_and_fits(case):
    drawn = []
    for name in picture_names(result_of(case)):
        try:
            drawn.append(picture_text(choosing(result_of(case), name)))
        except DecideError as error:
            assert drawn and "nothing to draw" in error.message
    assert max(cell_len(line) for text in drawn for line in text.splitlines()) <= 80
    assert set("".join(drawn)) - set(map(chr, range(32, 127))) <= set("\n検査")


@pytest.mark.parametrize("case", CASES)
def test_every_result_has_a_figure_with_its_title(case):
    assert picture_of(result_of(case)).title in " ".join(texts_of(picture_svg(result_of(case))))


@pytest.mark.parametrize(
    ("case", "name"),
    [
        ("counts", "lr_pos"),
        ("data", "differences"),
        ("worlds", "validity"),
        ("many judges", "judges"),
        ("abstaining", "tree"),
    ],
)
def test_further_figures(case, name):
    chosen = choosing(result_of(case), name)
    assert picture_of(chosen).title in texts_of(picture_svg(chosen))


@pytest.mark.parametrize("case", ["odd names", "odd names swept"])
def test_names_stay_text(case):
    texts = texts_of(picture_svg(result_of(case)))
    assert {*NAMES[:5], "bell\\x07"} <= set(texts)
    assert sorted(text[-2:] for text in texts if text.endswith((" 01", " 02")) or text in ("01", "02")) == ["01", "02"]


@pytest.mark.parametrize(("file_format", "start"), [("svg", b"<?xml"), ("png", b"\x89PNG"), ("pdf", b"%PDF")])
def test_files_depend_on_neither_the_clock_nor_matplotlibs_settings(file_format, start, monkeypatch):
    picture = picture_of(result_of("two axes"))
    first = painted(picture, file_format)
    monkeypatch.setenv("SOURCE_DATE_EPOCH", "86400")
    with matplotlib.rc_context({"font.size": 30, "text.usetex": True, "savefig.bbox": "tight"}):
        assert painted(picture, file_format) == first
        assert matplotlib.rcParams["font.size"] == 30
    assert first.startswith(start)


def test_only_shares_are_listed_as_percentages():
    series = [Series("", np.arange(2), np.array([0.2, 5.5]))]
    assert as_text(Picture("", [Chart(Axis("", ticks="ab"), Axis("Expected days"), series)])).endswith("*  0.2, 5.5")


@pytest.mark.parametrize(
    ("axis", "value", "written"),
    [(Axis("Ratio", log=True), 0.0, "0.000 (0.000 to 0.000)"), (Axis("Loss"), 1e12, "1000000000000.0 (-")],
)
def test_a_row_at_the_end_of_its_range_is_drawn_in_text(axis, value, written):
    values = np.array([value, 2])
    mark = Mark("", values, (values / 2 if axis.log else -9 * values, 9 * values))
    assert written in as_text(Picture("", [Ranges(axis, ["a" * 40, "b"], [mark])]))


def test_a_range_is_drawn_even_without_its_dot():
    nothing, ends = np.array([np.nan]), (np.zeros(1), np.ones(1))
    assert not Picture("", [Ranges(Axis(""), ["a"], [Mark("", nothing, ends)])]).is_blank
    assert Picture("", [Ranges(Axis(""), ["a"], [Mark("", nothing)])]).is_blank


def test_a_label_cannot_change_what_a_mark_stands_for(tmp_path):
    (tmp_path / "s.csv").write_text("study,tp,fp,fn,tn\na,30,5,8,60\nb,22,9,3,41\nc,15,2,9,33\n")
    result = run('load "s.csv"; label study "the trial"; pool', folder=tmp_path)
    assert "studies" in picture_text(choosing(result, "roc"))


def test_letters_that_no_font_has_are_reported():
    picture = picture_of(run("base_rate .1; test `тест\U0010fffd` sens .9 spec .8; combine any"))
    assert "has \U0010fffd, so" in undrawable(picture)


def test_only_a_file_that_needs_the_fonts_says_so(tmp_path):
    for kind in ("pdf", "svg"):
        script = Script(tmp_path)
        script.run(f'base_rate .1; test `\U0010fffd` sens .9 spec .8; combine any; plot "a.{kind}"')
        assert ("boxes stand in" in script.remarks) == (kind == "pdf")


def test_labels_of_crowded_points_do_not_overlap():
    tests = "".join(f"test test_{n} sens .8{n} spec .8{n % 3}\n" for n in range(9))
    (axes,) = figure_of(picture_of(run(f"base_rate .1\n{tests}combine all"))).axes
    boxes = [text.get_window_extent() for text in axes.texts if text.get_text().startswith("test_")]
    assert len(boxes) == 9
    assert not any(first.overlaps(second) for first, second in itertools.combinations(boxes, 2))


def test_a_winner_has_one_colour_in_every_panel():
    ends = np.arange(2.0)
    maps = [HeatMap("x", "y", ends, ends, np.eye(2), Axis("", ticks=names)) for names in (["a", "b"], ["b", "a"])]
    first, second = (axes.images[0].cmap.colors for axes in figure_of(Picture("Winners", maps)).axes)
    assert first == second[::-1] != second


def test_rows_on_a_log_axis_are_drawn_on_one_even_with_a_ratio_of_nothing():
    values = np.array([0, 0.5, 2])
    panel = Ranges(Axis("Ratio", log=True), [*"abc"], [Mark("", values, (values / 2, 2 * values + 0.1))], reference=1)
    (axes,) = figure_of(picture := Picture("", [panel])).axes
    assert axes.get_xscale() == "log" and 0 < axes.get_xlim()[0] < 0.25 and 4.1 < axes.get_xlim()[1] < 10
    assert {"0.3", "1", "3"} <= set(texts_of(painted(picture, "svg").decode()))
