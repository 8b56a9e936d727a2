"""The one way to a file on disk: nothing is written over without a copy, and a failure leaves things as they were."""

import hashlib
import os
import stat
import tempfile
import zlib
from collections.abc import Callable, Iterable
from contextlib import ExitStack, suppress
from itertools import count
from pathlib import Path

from decidelang.core.errors import DecideError

_PNG_END = b"\0\0\0\0IEND\xaeB`\x82"


def save_file(path: Path, data: bytes, *, remade: bool = False, grows: bool = False) -> list[str]:
    """Write a file, and give what must be said of the one that was there. A link stays a link.

    `remade` is for a picture or report, which the next run may replace unless somebody has edited it. A file that
    `grows` needs no copy of an earlier version that it starts with.
    """
    try:
        copy = _replace(path, sealed(data, path.suffix.lower()) if remade else data, grows)
    except (OSError, ValueError) as error:
        raise _unwritable(path, error) from None
    return [f"The earlier {path.name} is kept as {copy.name}."] if copy else []


def refuse_unwritable(path: Path) -> None:
    """For a file that will be saved only after long work. Nothing is changed."""
    target = Path(os.path.realpath(path))
    try:
        if target.exists():
            os.close(os.open(target, os.O_WRONLY | getattr(os, "O_NONBLOCK", 0)))
        tempfile.TemporaryFile(dir=target.parent).close()
    except OSError as error:
        raise _unwritable(path, error) from None


def _unwritable(path: Path, error: Exception) -> DecideError:
    if isinstance(error, FileNotFoundError | NotADirectoryError):
        problem = f'"{path}" cannot be written, because there is no folder "{path.parent}".'
        return DecideError(problem, "Create the folder, or choose another.")
    if isinstance(error, IsADirectoryError):
        return DecideError(f'"{path}" is a folder, not a file.', "Name a file inside it.")
    if isinstance(error, PermissionError):
        remedy = "If it is open in Word, Excel or another program, close it; or choose another name or folder."
        return DecideError(f'You do not have permission to write "{path}".', remedy)
    return DecideError(f'"{path}" cannot be written: {_reason(error)}.', "Choose another name or folder.")


def refuse_overwriting(path: Path, files_read: Iterable[Path]) -> None:
    """Refuse a path that leads to one of these files, by any spelling or link."""
    for source in files_read:
        with suppress(OSError):
            if path.samefile(source):
                also = "" if source.name == path.name else f' as "{source.name}"'
                raise DecideError(
                    f'"{path.name}" has been read{also} in this session, so it will not be written over.',
                    "Choose another name.",
                )


def _replace(path: Path, data: bytes, grows: bool) -> Path | None:
    target = Path(os.path.realpath(path))
    try:
        existing = target.stat()
    except FileNotFoundError:
        existing = None
    if existing and not stat.S_ISREG(existing.st_mode):
        target.write_bytes(data)
        return None
    if existing and not os.access(target, os.W_OK):
        raise PermissionError
    draft, copy = target.with_name(f".decidelang-{os.urandom(6).hex()}.tmp"), None
    old = target.read_bytes() if existing else b""
    with ExitStack() as undo:
        _create(draft, data, existing, undo)
        try:
            remade = is_sealed(old, path.suffix.lower()) and _is_calculator(old) == _is_calculator(data)
            if not (old in (b"", data) or (grows and data.startswith(old)) or remade):
                copy = _copy(path, old, existing, undo)
        except OSError as error:
            problem = f'"{path.name}" is left as it is, because a copy of it cannot be kept: {_reason(error)}.'
            raise DecideError(problem, "Choose another name or folder.") from None
        draft.replace(target)
        undo.pop_all()
    return copy


def _is_calculator(page: bytes) -> bool:
    """Of the pages made here only a calculator runs a script, so it and a report never pass for one another."""
    return b"<script" in page


def _copy(path: Path, old: bytes, like: os.stat_result | None, undo: ExitStack) -> Path:
    """The first name ending in .bak that is free, or that is a copy of the same content already."""
    names = (path.with_name(f"{path.name}.bak{number if number > 1 else ''}") for number in count(1))
    copy = next(name for name in names if not name.is_symlink() and (not name.exists() or _holds(name, old)))
    if not copy.exists():
        _create(copy, old, like, undo)
    return copy


def _holds(path: Path, data: bytes) -> bool:
    return path.is_file() and path.stat().st_size == len(data) and path.read_bytes() == data


def _create(path: Path, data: bytes, like: os.stat_result | None, undo: ExitStack) -> None:
    """A new file, which those who could not read the old one cannot read either."""
    mode = stat.S_IMODE(like.st_mode) if like else 0o666
    with open(path, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
        undo.callback(path.unlink, missing_ok=True)
        file.write(data)
        file.flush()
        os.fsync(file.fileno())
    if like:
        with suppress(OSError, AttributeError):
            os.chown(path, -1, like.st_gid)
        path.chmod(mode)


def _reason(error: Exception) -> str:
    return str(getattr(error, "strerror", None) or error).lower()


def _comment_before(tag: bytes) -> tuple[bytes, Callable[[bytes], bytes]]:
    return tag, lambda words: b"<!-- " + words + b" -->\n" + tag + b"\n"


def _png_chunk(words: bytes) -> bytes:
    chunk = b"tEXtSoftware\0" + words
    return (len(chunk) - 4).to_bytes(4) + chunk + zlib.crc32(chunk).to_bytes(4) + _PNG_END


# For each kind of file: its last bytes, and an ending to take their place that holds some words unseen.
_ENDINGS: dict[str, tuple[bytes, Callable[[bytes], bytes]]] = {
    **dict.fromkeys((".html", ".htm"), _comment_before(b"</html>")),
    **dict.fromkeys((".tif", ".tiff"), (b"", bytes)),
    ".svg": _comment_before(b"</svg>"),
    ".md": _comment_before(b""),
    ".pdf": (b"", lambda words: b"% " + words + b"\n"),
    ".png": (_PNG_END, _png_chunk),
    ".docx": (b"\0\0", lambda words: len(words).to_bytes(2, "little") + words),
}


def sealed(data: bytes, ending: str) -> bytes:
    body = data[: data.rindex(_ENDINGS[ending][0])]
    return body + _seal(body, ending)


def is_sealed(data: bytes, ending: str) -> bool:
    return ending in _ENDINGS and data.endswith(_seal(data[: -len(_seal(b"", ending))], ending))


def _seal(body: bytes, ending: str) -> bytes:
    return _ENDINGS[ending][1](f"decidelang {hashlib.sha256(body).hexdigest()[:16]}".encode())
