"""A result's words as a journal prints them: the field's terms, the readers' labels, and no code or advice."""

import re

from decidelang.core.labels import OUTCOME, UNLABELLED, Naming, capitalised
from decidelang.core.quantities import Quantity, with_differences
from decidelang.core.result import Result
from decidelang.core.words import fixed, uncapitalised

UNDER_A_TABLE = ("warning", "assumption")
_RULES = {
    "ttb": "the best single test",
    "vote": "the majority vote",
    "all": "the all-positive rule",
    "any": "the any-positive rule",
    "bayes": "chained Bayes",
    "tally": "the tally",
    "tiebreak": "the tie-breaking rule",
    "optimal": "the optimal rule",
    "modal": "the commoner call",
    "design": "the sequence",
    "logistic": "the logistic model",
    "regression": "the regression",
    "equal": "equal weighting",
    "points": "the points score",
    "best": "the best single predictor",
}
_CELLS = {"ac1": "Gwet's AC1", "alpha": "Krippendorff's alpha", "cronbach": "Cronbach's alpha"}
_CELLS |= {"fleiss": "Fleiss's kappa", "cohen": "Cohen's kappa", "(intercept)": "Intercept"}
_NAMING_RULES = ("rule", "against", "model", "clearly best")
_NAMING_FIGURES = ("statistic", "figure", "measure", "term")
_TERMS = {
    r"base[ _]rate": "prevalence",
    r"sens": "sensitivity",
    r"spec": "specificity",
    r"ppv": "positive predictive value",
    r"npv": "negative predictive value",
    r"auc": "AUC",
    r"brier(?! score)": "Brier score",
    r"the posterior": "the post-test probability",
    r"is NA": "is undefined",
    r"(?<=\d% )interval": "CI",
    r"wins over": "does better than",
    r"win over": "do better than",
    r"wrong calls": "misclassifications",
    r"a false alarm": "a false positive",
    r"false alarm rate": "false positive rate",
    r"false alarms": "false positives",
    r"a miss": "a false negative",
    r"a gap is never": "a missing result is never",
    r"what was learned is scored on unseen cases": "performance is that in held-out cases",
    r"on unseen cases": "in held-out cases",
    r"on cases it had not seen": "in held-out cases",
    r"that the verdict quotes": "quoted in the text",
    r"used(?= [\d,]+ (?:row|record|case))": "based on",
    r"taken as measured(?=:)": "coding",
    r"folds(?=: \d)": "cross-validation",
}
_TERM = "|".join(f"(?P<term{n}>{pattern})" for n, pattern in enumerate(_TERMS))
_OURS = r"(?P<ours>[a-z]+(?:_[a-z\d]+)+)(?!\.\w)"
_SIGNS = {"==": "=", ">=": "≥", "<=": "≤", "!=": "≠", "&": "and", "|": "or"}
_RANKS = re.compile(r"ranks a person with (.+?) ahead of one without ([\d.]+)% of the time((?: \([^()]*\))?)")
_ROWS = re.compile(r"(?<=\d )(row|case)(s?) of (?:the table|\S+\.[a-zA-Z]\w{1,7}\b)")
_WITH_THE_OUTCOME = re.compile(r"; in ([\d,]+), .*")
_TRANSFORMED = {
    r"log\((.+), (?:base = )?2\)|log2\((.+)\)": "{}, per doubling",
    r"log\((.+), (?:base = )?10\)|log10\((.+)\)": "{}, per tenfold rise",
    r"log\(([^,]+)\)": "{}, natural logarithm",
    r"sqrt\((.+)\)": "{}, square root",
    r"scale\((.+)\)": "{}, per SD",
    r"\(?(.+?) ?/ ?(?P<step>[\d.]+)\)?": "{}, per {step}",
}
_CODE = re.compile(r"`([^`]+)`")
_ASIDE_ON_CODE = re.compile(r" \((?:see )?`[^`]+`[^()`]*\)|, which `\w+` uses(?=,)|[;,] see `[^`]+`")
_ADVICE = re.compile(r"(?:Check|Set|Try|Paste|Give all|Make one|Lower `|To \w+[^.]*[:,] (?:\w+ a )?`|If [^`]*`)")
_SENTENCE_END = re.compile(r"(?<=[.?])(?<!\.\.)(?<! al\.)\s+(?=[^\d\s])")


def sentences_of(text: str) -> list[str]:
    return _SENTENCE_END.split(text) if text else []


class Journal:
    """For one result. A built-in rule that the script has not labelled goes by its usual name."""

    def __init__(self, result: Result) -> None:
        self.result, own = result, result.naming
        tables = [result.table, *(view.table for view in result.shown)] if result.quantities else []
        columns = [table.columns[key] for table in tables for key in _NAMING_RULES if key in table]
        named = {name for column in columns for name in column.levels}
        named |= {"ttb", "vote"} if tables else set()
        usual = {"ttb": "take-the-best"} if "judge" in result.table else _RULES
        labels = {name: UNLABELLED._replace(text=usual[name]) for name in named & usual.keys() - own.columns}
        for name in (name for name in own.names if "_" in name.strip("_") and name != "base_rate"):
            labels[name] = own.labels.get(name, UNLABELLED)._replace(text=name.replace("_", " "))
        labels |= {name: label for name, label in own.labels.items() if label.text or name not in labels}
        self.naming = Naming(labels, own.names)
        users = {*own.names - {"base_rate"}, *(label.text for label in labels.values() if label.text)}
        kept = "".join(f"{re.escape(each)}|" for each in sorted(users, key=len, reverse=True))
        self._terms = re.compile(rf'"[^"]*"|`[^`]*`|(?<!= )\b(?:{kept}(?i:{_TERM})s?|{_OURS})(?!\w)')

    def prose(self, text: str) -> str:
        """A finding or a note. Its first sentence stays, unless that is only advice."""
        for screen, paper in self.result.on_paper.items():
            text = re.sub(re.escape(screen), paper.replace("\\", r"\\"), text, flags=re.IGNORECASE)
        text, said = _RANKS.sub(_as_an_area, text), []
        text = _ROWS.sub(lambda found: f"{'record' if found[1] == 'row' else 'case'}{found[2]}", text)
        text = re.sub(r"(?<=Only where )\(([^()]*)\)", r"\1", text)
        if "record" in text and (outcome := self.naming.labels.get(OUTCOME, UNLABELLED).text):
            text = _WITH_THE_OUTCOME.sub(lambda found: f"; {found[1]} had {outcome}.", text)
        for place, sentence in enumerate(sentences_of(_ASIDE_ON_CODE.sub("", text))):
            first, *rest = _CODE.sub(self._if_the_users, sentence).removesuffix(".").split("; ")
            if _ADVICE.match(first) or (place and "`" in first):
                continue
            clauses = [_CODE.sub(self._in_words, first), *(clause for clause in rest if "`" not in clause)]
            said.append(self._opened("; ".join(clauses)) + ("." if sentence.endswith(".") else ""))
        text = self.terms(self.naming.sentence(" ".join(said)))
        return re.sub(r"(?<=[:;] )([^:;]{1,200}) when \1(?=[.;])", r"\1", text)

    def footnotes(self) -> list[str]:
        said = (self.prose(note.text) for kind in UNDER_A_TABLE for note in self.result.notes if note.kind == kind)
        return list(dict.fromkeys(filter(None, said)))

    def _opened(self, sentence: str) -> str:
        """With a capital, unless it starts with a name that is the user's own."""
        first = re.split(r"[ ,:']", sentence)[0]
        return sentence if first in (*self.naming.labels, *self.naming.names) else capitalised(sentence)

    def phrase(self, text: str) -> str:
        """A caption, or the lettering of a picture."""
        named = self.naming.phrase(_CODE.sub(self._in_words, _CODE.sub(self._if_the_users, text)))
        return self.terms(_as_heading(named) if text in _RULES and named != text else named)

    def terms(self, text: str) -> str:
        text = self._terms.sub(self._term, text)
        for sign, printed in _SIGNS.items():
            text = text.replace(f" {sign} ", f" {printed} ")
        return text.replace(" %in% c(", " is one of (")

    def quantity(self, name: str) -> Quantity:
        known, stem = self.result.quantities.get(name), name.removesuffix("_diff")
        if name in self.result.axes:
            return known if known and known.style == "share" else Quantity(known.label if known else name, "exact")
        return known or (with_differences({stem: self.quantity(stem)})[name] if stem != name else Quantity(name))

    def heading(self, name: str) -> str:
        """Of a table's column."""
        quantity = self.quantity(name)
        if name in self.naming.labels and (quantity.label == name or name in self.result.axes):
            return _as_heading(self.naming.heading(name))
        label = re.sub(r"^Cases(?=$| with both)", "N", self.phrase(quantity.label))
        label = "Model" if name == "rule" and self.result.command in ("formula", "calibrate") else label
        is_ours = quantity.label == name and len(name) > 1 and name not in self.naming.names
        return capitalised(label.replace("_", " ")) if is_ours else label

    def cell(self, column: str, text: str) -> str:
        if column in self.naming.labels and (column in self.result.axes or column not in self.result.quantities):
            return self.naming.value(column, text)
        if text in self.naming.labels and text:
            return _as_heading(self.naming.heading(text) if column == "term" else self.naming.phrase(text))
        if column in _NAMING_FIGURES and text not in self.naming.names:
            if text in _CELLS or text in self.result.quantities:
                return _CELLS.get(text) or self.terms(self.result.quantities[text].label)
            if column != "term":
                return capitalised(text.replace("_", " "))
        if column == "comparison" and " minus " in text:
            first, _, second = text.partition(" minus ")
            return f"{self.cell('rule', first)} minus {self.naming.phrase(second).removeprefix('the ')}"
        name, colon, code = text.partition(": ")
        if column == "term" and (transformed := self._transformed(text)):
            return transformed
        said = self.naming.phrase(name)
        text = (capitalised(said) if said != name else said) + colon + self.naming.value(name, code)
        return re.sub("[<>]=", lambda found: _SIGNS[found[0]], text)

    def _transformed(self, term: str) -> str:
        """Such as "Age (years), per 10" for `age / 10`."""
        for pattern, form in _TRANSFORMED.items():
            found = re.fullmatch(pattern, term)
            if found and (name := next(filter(None, found.groups())).strip("`")) in self.naming.names:
                return form.format(_as_heading(self.naming.heading(name)), **found.groupdict())
        return ""

    def _term(self, found: re.Match[str]) -> str:
        if found.lastgroup is None:
            return found[0]
        if found["ours"]:
            known = self.result.quantities.get(found[0])
            return uncapitalised(known.label) if known else found[0].replace("_", " ")
        term = list(_TERMS.values())[int(found.lastgroup.removeprefix("term"))]
        return (capitalised(term) if found[0][0].isupper() else term) + found[0][len(found[found.lastgroup]) :]

    def _if_the_users(self, code: re.Match[str]) -> str:
        return code[1] if code[1] in self.naming.names and code[1] != "base_rate" else code[0]

    def _in_words(self, code: re.Match[str]) -> str:
        known = self.result.quantities.get(code[1])
        return f"“{uncapitalised(known.label)}”" if known else code[1].replace("_", " ")


def _as_an_area(found: re.Match[str]) -> str:
    interval = re.sub(r"([\d.]+)%(?! interval)", lambda share: fixed(float(share[1]) / 100), found[3])
    return f"has an area under the ROC curve for {found[1]} of {fixed(float(found[2]) / 100)}{interval}"


def _as_heading(label: str) -> str:
    return capitalised(label.removeprefix("the "))
