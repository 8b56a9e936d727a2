import os
import subprocess
import sys

import pytest
from PIL import Image

from decidelang.core.errors import DecideError
from decidelang.front.cli import main
from tests.render.pictures.cases import picture_svg
from tests.support import THREE_TESTS, Script, error_of, run

VOTE = THREE_TESTS + "combine vote\n"


def test_plot_draws_the_last_result_and_leaves_it_last():
    script = Script()
    plotted = script.run(VOTE + "plot; plot")
    assert plotted.drawn.table is script.session.state.last.table
    assert not plotted.table.columns and "A, B, C" in plotted.blocks[0]


def test_a_kept_result_and_a_picture_can_be_named():
    plotted = run(THREE_TESTS + "tree <- combine all; posterior A+; plot tree tree")
    assert "people tested with all" in plotted.blocks[0]
    assert "people tested with all" in picture_svg(plotted.drawn)


def test_a_variable_of_a_pictures_name_does_not_hide_it():
    assert "Sensitivity by rule" in run(VOTE + "sens <- .5; plot sens").blocks[0]


def test_files(tmp_path):
    script = Script(tmp_path)
    script.run(VOTE + 'r <- compare; name <- "b.PDF"; plot "a.svg"; plot r name; plot r ppv "c.png"')
    assert [path.read_bytes()[:4] for path in sorted(tmp_path.iterdir())] == [b"<?xm", b"%PDF", b"\x89PNG"]
    assert "Wrote c.png." in script.remarks


def test_a_file_that_was_read_is_not_written_over(tmp_path):
    (tmp_path / "setup.dcs").write_text(VOTE)
    (tmp_path / "figure.svg").symlink_to("setup.dcs")
    with pytest.raises(DecideError, match="will not be written over"):
        run('source "setup.dcs"; plot "figure.svg"', folder=tmp_path)
    assert (tmp_path / "setup.dcs").read_text() == VOTE


def test_check_writes_nothing(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert main(["check", "-e", VOTE + 'plot "a.svg"']) == 0
    assert main(["check", "-e", VOTE + 'plot "a.gif"']) == 1
    assert not list(tmp_path.iterdir())


def test_a_bare_plot_needs_neither_matplotlib_nor_unicode():
    program = (
        "import sys; from decidelang.front.cli import main; main(sys.argv[1:]); assert 'matplotlib' not in sys.modules"
    )
    command = [sys.executable, "-c", program, "-e", VOTE + "plot"]
    done = subprocess.run(command, capture_output=True, check=True, env={**os.environ, "PYTHONIOENCODING": "ascii"})
    assert b"false alarm rate" in done.stdout and b"\\" not in done.stdout


@pytest.mark.parametrize("name", ["figure.tiff", "figure.TIF", "figure.png"])
def test_a_width_is_in_centimetres(name, tmp_path):
    run(VOTE + f'plot "{name}" width 8.5', folder=tmp_path)
    with Image.open(tmp_path / name) as image:
        assert image.width / image.info["dpi"][0] * 2.54 == pytest.approx(8.5, abs=0.02)
        assert image.format == ("PNG" if name.endswith("png") else "TIFF")


def test_a_title_is_the_users_text(tmp_path):
    run(VOTE + 'plot "figure.svg" title "Costs in $ & <b>$"', folder=tmp_path)
    assert "Costs in $ &amp; &lt;b&gt;$" in (tmp_path / "figure.svg").read_text()


@pytest.mark.parametrize("asked", ["width 2", "width 1000", "width NA", "tree width 7"])
def test_a_width_that_cannot_hold_the_picture_is_refused(asked):
    assert "wid" in error_of(VOTE + f"plot {asked}").message
