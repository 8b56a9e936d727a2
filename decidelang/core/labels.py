"""What readers call a column, test, formula or outcome, and sentences put into those words."""

import re
from collections.abc import Mapping
from types import MappingProxyType
from typing import NamedTuple


class Label(NamedTuple):
    """`range` holds every real value. `values` has the words for some codes, which are written as text."""

    text: str = ""
    unit: str = ""
    range: tuple[float, float] | None = None
    values: Mapping[str, str] = MappingProxyType({})

    @staticmethod
    def shared(labels: "list[Label]") -> "Label":
        """What all of them say, such as the unit of columns that are stacked."""
        fields = zip(UNLABELLED, *labels or [UNLABELLED])
        return Label(*(first if all(each == first for each in rest) else none for none, first, *rest in fields))

    def heading(self, name: str) -> str:
        return f"{self.text or name} ({self.unit})" if self.unit else self.text or name


UNLABELLED = Label()
OUTCOME = ""
"""The key of the outcome's label, which no name can be."""

_ALSO_ENGLISH = (
    r"(?i:a|i|p|r|n|all|any|answer|area|average|base|best|call|case|chance|check|cluster|condition|cost|count|criterion"
    r"|cue|data|design|equal|error|estimate|event|figure|first|formula|gain|grade|group|item|judge|level|linear|line"
    r"|logistic|loss|marker|mean|model|negative|new|no|number|one|optimal|other|outcome|pattern|people|point|positive"
    r"|prediction|probability|rate|rating|reader|reference|regression|result|risk|row|rule|sample|score|second|setting"
    r"|slope|source|study|test|threshold|time|total|value|vote|weight)[sS]?"
)
"""Names that our own sentences also use as words. Such a word is the name only where a proper noun could stand."""
_BEFORE_A_NOUN = (
    r"(?i:^|[.,;:(/|&] ?|[-+=*] |\b(?:of|for|with|without|than|and|or|over|against|from|between|to|by|after|where|give"
    r"|beats|tell|if|as|on|adding|but|while|is) )$"
)
_AFTER_A_NOUN = (
    r"$|[.,;:)+]|-(?!\w)|'s| [-<>=!(%]|"
    r" (?:is|are|was|has|had|does|did|and|or|in|on|at|by|to|with|over|against|than|wins"
    r"|beats|comes|ranks|predicts|leaves|calls|separates|adds|alone|more|where|among|from|would|gives|makes|raises|rests|differs|apart)\b"
)
_ITS_VALUE = (
    r'(?:(?P<equals> (?:[=!]?=|is) )(?P<value>"[^"]*"|[\w.]*\w)|(?P<limit> [<>]=? -?[\d.]*\d(?!%|\w| [-+*/^])))?'
)


def capitalised(text: str) -> str:
    """Unless its first word has capitals of its own, as pH does, or is a column's name such as n_items."""
    return text[:1].upper() + text[1:] if re.match(r"[^\W\dA-Z_]+(?![.]?\w)", text) else text


class Naming(NamedTuple):
    """The labels of a session, by name, and all its `names` of columns, tests, models and axes.

    `columns` are those of the columns and tests alone.
    """

    labels: Mapping[str, Label] = MappingProxyType({})
    names: frozenset[str] = frozenset()
    columns: frozenset[str] = frozenset()

    def heading(self, name: str) -> str:
        return self.labels[name].heading(name) if name and name in self.labels else self.sentence(name)

    def value(self, name: str, code: str) -> str:
        return self.labels.get(name, UNLABELLED).values.get(code, code)

    def phrase(self, text: str) -> str:
        """A name by itself, or else text that may hold some."""
        return (self.labels[text].text or text) if text and text in self.labels else self.sentence(text, opens=False)

    def sentence(self, text: str, opens: bool = True) -> str:
        """Code, quoted text and the labels themselves are left as they are."""
        if not (names := [name for name in self.labels if name and name in text]):
            return text
        said = [each.text for each in self.labels.values() if each.text in text and each.text not in ("", *names)]
        kept = "".join(f"{re.escape(one)}(?!\\w)|" for one in sorted(said, key=len, reverse=True))
        named = "|".join(map(re.escape, sorted(names, key=len, reverse=True)))
        name = rf"(?<![\w.'-])(?P<tick>`?)(?P<name>{named})(?P=tick)(?![-.]?\w)"
        return re.sub(rf'{kept}{name}{_ITS_VALUE}|`[^`]*`|"[^"]*"', lambda found: self._said(found, opens), text)

    def _said(self, found: re.Match[str], opens: bool) -> str:
        name, before, after = found["name"], found.string[: found.start()], found.string[found.end("name") :]
        if name is None:
            return found[0]
        is_word = re.fullmatch(_ALSO_ENGLISH, name) and not found["tick"]
        if is_word and not (re.search(_BEFORE_A_NOUN, before) and re.match(_AFTER_A_NOUN, after)):
            return found[0]
        label = self.labels[name]
        words = label.text or name
        if label.text and opens and (not before or before.endswith(". ")):
            words = capitalised(words)
        if found["limit"]:
            return f"{words}{found['limit']} {label.unit}".rstrip()
        if found["value"]:
            return words + found["equals"] + label.values.get(found["value"].strip('"'), found["value"])
        return words
