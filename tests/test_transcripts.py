"""Golden transcripts: each case is `=== label`, a script, `---`, and what the command line prints for it."""

import re
from pathlib import Path

import pytest

from decidelang.front.cli import main

FOLDER = Path(__file__).parent / "transcripts"
CASE = re.compile(r"^=== (.*?)\n(.*?)^---\n(.*?)(?=^=== |\Z)", re.MULTILINE | re.DOTALL)


@pytest.mark.parametrize("path", sorted(FOLDER.glob("*.txt")), ids=lambda path: path.stem)
def test_transcript(path, capsys, monkeypatch, request):
    monkeypatch.chdir(FOLDER)
    expected, cases = path.read_text(encoding="utf-8"), []
    for label, script, _ in CASE.findall(expected):
        main(["--no-plugins", "-e", script.rstrip("\n")])
        printed = capsys.readouterr()
        cases.append(f"=== {label}\n{script}---\n{(printed.out + printed.err).rstrip()}\n")
    assert cases
    if request.config.getoption("--update-transcripts"):
        path.write_text(expected := "\n".join(cases), encoding="utf-8")
    assert "\n".join(cases) == expected
