"""The entries of `help`, gathered from the declarations of all that can be used, and the bundled examples."""

import re
import textwrap
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from decidelang.advice.r_habits import habits
from decidelang.core.bundled import bundled
from decidelang.core.words import as_code, listing
from decidelang.language.functions import FUNCTIONS
from decidelang.plugin.extension import BUILT_IN, Extension
from decidelang.plugin.registry import Registry
from decidelang.session.state import State
from decidelang.session.statement import other_names, statement_of
from decidelang.topics.workbench import ideas

WIDTH = 79
_THREE_TESTS = "base_rate .1\ntest A sens .9 spec .8\ntest B C sens .7 spec .7"
_CLINIC = 'load "data/clinic.csv"\noutcome ill'
_PANEL = "simulate judges judges 8 cases 120 cues 3"
_ENDINGS = {
    "_low": "The lower end of the confidence interval of `{}`; `set level` gives its level.",
    "_high": "The upper end of the confidence interval of `{}`; `set level` gives its level.",
    "_diff": "This row's `{}` minus that of the reference, which is the first row.",
}


def examples() -> dict[str, Path]:
    return {path.stem: path for path in sorted(bundled("scripts").glob("*.dcs"))}


def summaries() -> dict[str, str]:
    """The comment that opens each example."""
    return {name: path.read_text("utf-8").partition("\n")[0].lstrip("# ") for name, path in examples().items()}


def runnable_anywhere(example: str) -> str:
    """An example with the bundled files that it reads named in full, so that it can be pasted in any folder."""

    def in_full(quoted: re.Match[str]) -> str:
        path = bundled("scripts") / quoted[1]
        return f'"{path.as_posix()}"' if path.is_file() else quoted[0]

    return re.sub(r'"((?:data/)?\w+\.(?:csv|dcs))"', in_full, example)


class Entry(NamedTuple):
    name: str
    kind: str
    meaning: str
    syntax: str = ""
    options: Mapping[str, str] = {}
    example: str = ""

    @property
    def text(self) -> str:
        paragraphs = [_filled(paragraph) for paragraph in self.meaning.split("\n\n") if paragraph]
        forms = "\n".join(_filled(form, "  ", "      ") for form in self.syntax.splitlines())
        parts = [f"{self.name} ({self.kind})", forms, *paragraphs]
        parts += [f"Options:\n{described(self.options)}"] if self.options else []
        parts += [f"Example:\n{textwrap.indent(runnable_anywhere(self.example), '  ')}"] if self.example else []
        return "\n\n".join(filter(None, parts))


def _filled(text: str, first: str = "", rest: str = "") -> str:
    words = " ".join(text.split())
    return textwrap.fill(words, WIDTH, initial_indent=first, subsequent_indent=rest, break_on_hyphens=False)


def described(meanings: Mapping[str, str]) -> str:
    """Names down the left, with what each means beside it."""
    width = max(map(len, meanings)) + 2
    return "\n".join(_filled(meaning, f"  {name:{width}}", " " * (width + 2)) for name, meaning in meanings.items())


class Manual:
    """`kinds` are the kinds of result, each with its columns."""

    def __init__(self, state: State, registry: Registry) -> None:
        self.own_rules, self.registry = state.rules, registry
        self.statements = {verb: statement_of(registry.verbs[verb]) for verb in sorted(registry.verbs)}
        described = (kind for verb in registry.verbs for kind in self.statements[verb].described)
        self.kinds = list({id(kind): kind for kind in described}.values())
        columns = sorted({name for kind in self.kinds for name in kind.help})
        self.lists = {"statements": [*self.statements], "functions": sorted(FUNCTIONS), "columns": columns}
        self.other_names = ideas.OTHER_NAMES | other_names(registry.verbs)

    @property
    def names(self) -> list[str]:
        offered = [*self.own_rules, *self.registry.rules, *self.registry.models, *self.registry.methods, *FUNCTIONS]
        options = [word for each in self.statements.values() for word in each.all_options]
        topics = [*self.lists["columns"], *ideas.IDEAS, *self.lists, *options, *self.other_names]
        return list(dict.fromkeys([*self.statements, *offered, *topics]))

    def entries(self, name: str) -> list[Entry]:
        """Everything that goes by a name or, failing that, by the name in lower case or by our word for it."""
        plain = "_".join(name.lower().replace("-", " ").split())
        if name != plain and _from_r(name):
            return _from_r(name)
        for spelling in (name, plain, plain.removesuffix("s")):
            own = list(self._called(spelling))
            if ours := self.other_names.get(spelling):
                pointer = f"See also `{ours}`." if own else f"Here this goes by `{ours}`."
                return [*own, Entry(name, "another name", pointer), *self._called(ours)]
            if own:
                return own
        return _from_r(name)

    def _called(self, name: str) -> Iterator[Entry]:
        if known := self.statements.get(name):
            yield Entry(name, "statement", known.doc, known.syntax, known.all_options, known.example)
        if name in self.own_rules:
            yield Entry(name, "your own rule", self.own_rules[name].doc, f"combine {as_code(name)}")
        if rule := self.registry.rules.get(name):
            yield _extension(rule, "combine {} [TESTS]", _THREE_TESTS, "combine")
        if model := self.registry.models.get(name):
            yield _extension(model, "fit {}", _PANEL, "fit linear")
        if method := self.registry.methods.get(name):
            yield _extension(method, "formula {} [PREDICTORS]", _CLINIC, "formula", " marker score")
        if function := FUNCTIONS.get(name):
            yield Entry(name, "function", function.doc, function.syntax, example=function.example)
        if name in ideas.IDEAS:
            yield Entry(name, "topic", ideas.IDEAS[name], example=ideas.EXAMPLES.get(name, ""))
        if name in self.lists:
            yield Entry(name, "list", f"{listing(self.lists[name], most=1000)}.\n\n`help NAME` explains each.")
        for kind in (kind for kind in self.kinds if name in kind.help):
            example = f"{kind.example}\nr${as_code(name)}"
            yield Entry(name, f"in the result of {kind.source}", kind.help[name], example=example)
        if name not in self.lists["columns"] and (meaning := self.column(name)):
            yield Entry(name, "column", meaning)
        uses = {verb: each.all_options[name] for verb, each in self.statements.items() if name in each.all_options}
        for meaning in dict.fromkeys(filter(None, uses.values())):
            verbs = listing((verb for verb in uses if uses[verb] == meaning), most=4)
            yield Entry(name, f"option of {verbs}", f"{meaning[0].upper()}{meaning[1:]}.")

    def column(self, name: str) -> str:
        """Its meaning, if it has one. Its name may be built from another, as `sens_diff_low` and `vote.ppv` are."""
        if name in self.lists["columns"]:
            return next(kind.help[name] for kind in self.kinds if name in kind.help)
        for ending, meaning in _ENDINGS.items():
            if name.endswith(ending) and (inner := self.column(stem := name.removesuffix(ending))):
                return f"{meaning.format(stem)}\n\n{stem}: {inner}"
        if re.fullmatch(r"[A-Z]\.validity|[A-Z]_[A-Z]\.phi", name):
            return self.column("A_B.phi" if "_" in name else "A.validity")
        if (parts := re.fullmatch(r"(.+)\.(\w+)", name)) and (inner := self.column(parts[2])):
            return f"In `details()` of simulated worlds, the `{parts[2]}` of {parts[1]}.\n\n{parts[2]}: {inner}"
        return ""


def _from_r(name: str) -> list[Entry]:
    """One of R's functions or packages; or for R itself, all that the manual lists."""
    found = [each for each in habits() if name in f"{each.calls} {each.packages}".split()]
    if name == "R":
        found = [each for each in habits() if each.lacks is not None]
    meaning = "\n\n".join(f"{listing(each.calls.split(), most=4)}: {each.here}." for each in found)
    return [Entry(name, "from R", meaning)] if found else []


def _extension(extension: Extension, form: str, setting: str, verb: str, rest: str = "") -> Entry:
    """An example of one line is a use of the extension, which is given something to work on."""
    example = extension.example or ("" if extension.needs_arguments else f"{verb} {as_code(extension.name)}{rest}")
    if example.startswith(verb.split()[0]):
        example = f"{setting}\n{example}"
    kind = extension.kind if extension.origin == BUILT_IN else f"{extension.kind}, from {extension.origin}"
    return Entry(extension.name, kind, extension.doc, form.format(extension.syntax), example=example)
