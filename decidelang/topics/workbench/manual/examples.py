"""The example scripts that come with the package."""

import re
from pathlib import Path
from typing import NamedTuple

from decidelang.core.bundled import bundled


class Example(NamedTuple):
    path: Path
    text: str

    @property
    def summary(self) -> str:
        return self.text.partition("\n")[0].lstrip("# ")


def examples() -> dict[str, Example]:
    paths = sorted(bundled("scripts").glob("*.dcs"))
    return {path.stem: Example(path, path.read_text(encoding="utf-8")) for path in paths}


def runnable_anywhere(example: str) -> str:
    """An example with the bundled files that it reads named in full, so that it can be pasted in any folder."""

    def in_full(quoted: re.Match[str]) -> str:
        path = bundled("scripts") / quoted[1]
        return f'"{path.as_posix()}"' if path.is_file() else quoted[0]

    return re.sub(r'"((?:data/)?\w+\.(?:csv|dcs))"', in_full, example)
