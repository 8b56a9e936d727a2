import pytest

from tests.support import ROOT, Script

EXAMPLES = sorted((ROOT / "scripts").glob("*.dcs"))


@pytest.mark.parametrize("path", EXAMPLES, ids=lambda path: path.stem)
def test_an_example_checks_its_own_answers(path):
    text = path.read_text(encoding="utf-8")
    assert text.startswith("# ")
    assert "stopifnot(" in text
    script = Script()
    script.session.dry_run = True
    assert script.run(text) is not None
