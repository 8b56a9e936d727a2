import errno
import io
import os
import unicodedata
import zipfile

import pytest
from PIL import Image

from decidelang.core.errors import DecideError
from decidelang.files.saving import save_file
from decidelang.front.cli import main
from tests.support import THREE_TESTS, Script


def folder(path):
    return {file.name: file.read_bytes() for file in path.iterdir()}


@pytest.mark.parametrize(
    ("name", "old"),
    [("out.csv", b"value\n7\n"), ("out.tsv", b"value\n"), ("out.json", b'{"key": 1}'), ("out.xlsx", b"PK\3\4 sheets")],
)
def test_write_keeps_whatever_was_there_and_a_rerun_adds_no_copy(tmp_path, name, old):
    (tmp_path / name).write_bytes(old)
    script = Script(tmp_path)
    script.run(f'1; write "{name}"; write "{name}"')
    assert folder(tmp_path).keys() == {name, f"{name}.bak"}
    assert folder(tmp_path)[f"{name}.bak"] == old
    assert f"{name}.bak" in script.remarks


def test_each_version_is_kept_once(tmp_path):
    for version in b"ababc":
        save_file(tmp_path / "x.csv", bytes([version]))
    assert folder(tmp_path) == {"x.csv": b"c", "x.csv.bak": b"a", "x.csv.bak2": b"b"}


@pytest.mark.parametrize("name", ["fig.svg", "fig.png", "fig.pdf"])
def test_plot_keeps_any_picture_but_its_own(tmp_path, name):
    (tmp_path / name).write_bytes(b"a drawing")
    Script(tmp_path).run(f'{THREE_TESTS}combine vote; plot "{name}"; plot ppv "{name}"')
    assert folder(tmp_path).keys() == {name, f"{name}.bak"}
    assert folder(tmp_path)[f"{name}.bak"] == b"a drawing"


def test_a_report_is_kept_once_somebody_has_edited_it(tmp_path):
    page = tmp_path / "study.html"
    for script in ("1", "2"):
        assert main(["-e", script, "--report", str(page)]) == 0
    assert folder(tmp_path).keys() == {"study.html"}
    page.write_bytes(edited := page.read_bytes().replace(b"</h1>", b"</h1><p>My remarks</p>"))
    assert main(["-e", "3", "--report", str(page)]) == 0
    assert folder(tmp_path)["study.html.bak"] == edited


def test_marked_files_stay_valid(tmp_path):
    picture, document = io.BytesIO(), io.BytesIO()
    Image.new("L", (2, 2)).save(picture, "png")
    with zipfile.ZipFile(document, "w") as archive:
        archive.writestr("part", "text")
    save_file(tmp_path / "a.png", picture.getvalue(), remade=True)
    save_file(tmp_path / "a.docx", document.getvalue(), remade=True)
    with Image.open(tmp_path / "a.png") as image, zipfile.ZipFile(tmp_path / "a.docx") as archive:
        image.verify()
        assert (archive.read("part"), archive.comment[:10]) == (b"text", b"decidelang")


@pytest.mark.parametrize(("step", "fails_at"), [("fsync", 1), ("fsync", 2), ("replace", 1)])
def test_a_failed_write_or_copy_leaves_the_folder_as_it_was(tmp_path, monkeypatch, step, fails_at):
    calls = []

    def full(*arguments):
        calls.append(arguments)
        if len(calls) == fails_at:
            raise OSError(errno.ENOSPC, "No space left on device")

    (tmp_path / "out.csv").write_text("old")
    monkeypatch.setattr(os, step, full)
    with pytest.raises(DecideError, match="no space left"):
        save_file(tmp_path / "out.csv", b"new")
    assert folder(tmp_path) == {"out.csv": b"old"}


def test_permissions_and_links_are_kept(tmp_path):
    (tmp_path / "out.csv").touch(mode=0o600)
    (tmp_path / "link.csv").symlink_to("out.csv")
    save_file(tmp_path / "link.csv", b"new")
    assert (tmp_path / "link.csv").is_symlink()
    assert ((tmp_path / "out.csv").read_text(), (tmp_path / "out.csv").stat().st_mode & 0o777) == ("new", 0o600)


@pytest.mark.parametrize(("name", "words"), [("no/out.csv", "no folder"), ("folder.csv", "is a folder")])
def test_an_unwritable_path_says_why(tmp_path, name, words):
    (tmp_path / "folder.csv").mkdir()
    with pytest.raises(DecideError, match=words):
        save_file(tmp_path / name, b"x")


def test_a_name_stored_in_another_unicode_form_is_the_same_file(tmp_path):
    stored = tmp_path / unicodedata.normalize("NFD", "études") / unicodedata.normalize("NFD", "Zoë.csv")
    stored.parent.mkdir()
    stored.write_text("x\n1\n2\n")
    script = Script(tmp_path)
    assert len(script.run('load "études/Zoë.csv"; data').table) == 2
    with pytest.raises(DecideError, match="will not be written over"):
        script.run('write "études/Zoë.csv"')
