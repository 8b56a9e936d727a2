"""The bytes or the text of a file, or a plain account of why they cannot be had."""

import io
import os
import re
import stat
import unicodedata
from contextlib import suppress
from pathlib import Path

from decidelang.core.errors import DecideError, closest


def as_stored(path: Path) -> Path:
    """The path as it is spelt on the disk. A Mac stores é as e and an accent, which is not how it is typed."""
    if str(path).isascii() or os.path.lexists(path) or path.parent == path:
        return path
    folder, name = as_stored(path.parent), unicodedata.normalize("NFC", path.name)
    with suppress(OSError, ValueError):
        return next(
            (one for one in folder.iterdir() if unicodedata.normalize("NFC", one.name) == name), folder / path.name
        )
    return folder / path.name


def read_bytes(path: Path) -> bytes:
    try:
        mode = path.stat().st_mode
        if stat.S_ISDIR(mode):
            raise DecideError(f'"{path}" is a folder, not a file.', "Name a file inside it.")
        if stat.S_ISCHR(mode) or stat.S_ISBLK(mode):
            raise DecideError(f'"{path}" is a device, not a file.', "Name a saved file.")
        return path.read_bytes()
    except (FileNotFoundError, NotADirectoryError):
        raise DecideError(f'There is no file "{path}".', _where_to_look(path)) from None
    except PermissionError:
        raise DecideError(
            f'You do not have permission to read "{path}".',
            "Close it in any program that has it open, or ask its owner for access.",
        ) from None
    except (OSError, ValueError) as error:
        reason = getattr(error, "strerror", None) or error
        raise DecideError(f'"{path}" cannot be read: {str(reason).lower()}.', "Check the file's name.") from None


def read_text(path: Path) -> str:
    """The text of a UTF-8, UTF-16 or Windows file, with plain newlines and no byte-order mark."""
    return decoded(read_bytes(path), path.name)


def decoded(data: bytes, name: str, encoding: str | None = None) -> str:
    from charset_normalizer import from_bytes

    # Given no sample to judge by, the library takes the first of these in which the whole text is valid.
    encodings = [encoding] if encoding else ["utf_8", "utf_16", "cp1252"]
    match = from_bytes(data, steps=1, chunk_size=0, cp_isolation=encodings, preemptive_behaviour=False).best()
    if match is None or "\0" in (text := str(match)):
        expected = f'the encoding "{encoding}"' if encoding else "UTF-8, UTF-16 or Western European text"
        raise DecideError(
            f'"{name}" is not a text file, or is not saved as {expected}.',
            'Save it again as UTF-8. For a table, you can instead name its encoding to `load`: `encoding "cp1251"` is '
            'Cyrillic, `"cp1250"` Central European and `"cp932"` Japanese.',
        )
    return io.IncrementalNewlineDecoder(None, translate=True).decode(text, final=True).lstrip("\ufeff")


def garbling_notes(text: str) -> list[str]:
    """No Western European word is all accented letters, but that is how another alphabet comes out."""
    word = re.search(r"\b[À-ÖØ-öø-ÿ]{2,40}\b", text[:100_000])
    if word is None:
        return []
    cyrillic = word[0].encode("cp1252").decode("cp1251")
    return [f'If "{word[0]}" should read "{cyrillic}", add `encoding "cp1251"` to `load`; Greek is "cp1253".']


def _where_to_look(path: Path) -> str:
    with suppress(OSError):
        if match := closest(path.name, sorted(entry.name for entry in path.parent.iterdir() if entry.is_file())):
            return f'Did you mean "{match}"?'
    folder = path.parent.absolute()
    if not folder.is_dir():
        return f'The folder "{folder}" does not exist either. Check its spelling.'
    return f'Check the spelling, and that the file is in the folder "{folder}".'
