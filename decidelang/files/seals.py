"""A checksum at the end of a picture or report, which shows that decidelang made it and that nobody has edited it."""

import hashlib
import zlib
from collections.abc import Callable

_PNG_END = b"\0\0\0\0IEND\xaeB`\x82"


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
