import os

import pytest
from hypothesis import given
from hypothesis import strategies as st

from decidelang.core.errors import DecideError
from decidelang.files.text import decoded, read_text


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("text", ["", "ab", "é\n", "test Röntgen sens .7\n# 5 €, “µg”\n"])
def test_text_is_the_same_however_it_was_saved(tmp_path, encoding, text):
    (tmp_path / "a.dcs").write_bytes(text.replace("\n", "\r\n").encode(encoding))
    assert read_text(tmp_path / "a.dcs") == text


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("hart.csv", 'Did you mean "heart.csv"?'),
        ("heart", 'Did you mean "heart.csv"?'),
        ("zzzzzzzzzzzz", "that the file is in the folder"),
        ("data/heart.csv", "does not exist either"),
        (".", "is a folder"),
        ("picture.png", "is not a text file"),
        ("x" * 5000, "cannot be read"),
        ("a\0b", "cannot be read"),
    ],
    ids=range(8),
)
def test_a_file_that_cannot_be_read_says_why(tmp_path, name, words):
    (tmp_path / "heart.csv").touch()
    (tmp_path / "picture.png").write_bytes(b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\0\0\x81")
    with pytest.raises(DecideError) as caught:
        read_text(tmp_path / name)
    assert words in str(caught.value)


def test_a_private_file_says_so(tmp_path):
    (tmp_path / "a.dcs").touch(mode=0)
    if os.access(tmp_path / "a.dcs", os.R_OK):
        pytest.skip("this user can read every file")
    with pytest.raises(DecideError, match="permission"):
        read_text(tmp_path / "a.dcs")


@given(st.text(st.characters(exclude_characters="\0\r\ufeff", codec="utf-8")), st.sampled_from(["utf-8", "utf-8-sig"]))
def test_valid_utf8_is_never_misread(text, encoding):
    assert decoded(text.encode(encoding), "a.csv") == text


@pytest.mark.parametrize(("word", "encoding"), [("Иванов", "cp1251"), ("Łódź", "cp1250"), ("陽性", "cp932")])
def test_an_encoding_can_be_stated(read, word, encoding):
    assert read(f"x,y\n{word},1\n".encode(encoding), encoding=encoding).table["x"][0] == word
