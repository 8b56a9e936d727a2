"""What words say: yes, no, or that there is no result. A word that says none of these is not understood."""

import re
import unicodedata
from collections.abc import Sequence
from functools import lru_cache

from decidelang.core.vector import MISSING, NEGATIVE, POSITIVE, folded

NOT_UNDERSTOOD = 2
MOST_ANSWERS = 200
NO_RESULT_WORDS = frozenset({"", "na", "n/a", "indeterminate", "inconclusive", "equivocal", "invalid"})

# The patterns are compiled when first used, as many runs read no words.
_NOT = r"(?:not|non|no|nicht|niet|nao|pas|ikke|ej|inte|nie|не|un|in|on|u) ?"
_FOUND = (
    r"po[sz][iy]t(?:iv[eoa]?|i[ev]?f|ivni|ywny|iivinen)|pos|dodatni|положительн\w+|present[e]?|vorhanden|aanwezig"
    r"|dete[ck]?t(?:ed|able|ee?|ad[oa]|avel)|nachgewiesen|nachweisbar|rilevat[oa]|aangetoond|обнаружен\w?"
    r"|rea[ck]?t?t(?:iv[eoa]?|i[e]?f)|reagente|checked|ticked|selected"
)
_YES = (
    rf"{_FOUND}|1|\+|\+ve|[✓✔☑]|y|yes|j|ja|oui|si|sim|da|да|так|tak|ano|igen|kylla|evet|ναι"
    r"|true|wahr|waar|vrai|vero|verdade(?:i)?ro"
)
_NO = (
    rf"{_NOT}(?:{_FOUND})|none detected|neg(?:at(?:iv[eoa]?|ie?f|ivni|ywny|iivinen))?|ujemny|отрицательн\w+"
    r"|a[bsu]sente?|afwezig|0|-|-ve|[✗✘]|n|no|non|nao|ne|nee|nein|ne[ij]|nem|nie|nu|ei|нет|не|ні|hayır|οχι"
    r"|fals[eo]|falsch|faux|onwaar"
)
_WHAT = r"(?:results?|data|samples?|specimens?|tests?|material|volume|quantity|answer|response|information|value)"
_UNKNOWN = (
    r"|n/?a|\?+|unk|unkn|unknown|missing|pending|indetermin\w+|inconclusi\w+|equivocal|invalid[eoa]?|qns|tnp"
    r"|non ?diagnostic|uninterpretable|(?:un|not )(?:available|evaluable|readable|recorded|tested|answered)"
    r"|not (?:yet )?(?:done|performed|known|applicable|assessed|reported|stated|asked|measured|collected|received)"
    r"|(?:do not|don.?t) know|prefer not to \w+|quantity not sufficient|(?:system|user) missing"
    rf"|no (?:results?|data|sample|specimen|answer|information)|(?:insufficient|inadequate|unsatisfactory|invalid"
    rf"|missing|failed|lost|ha?emoly[sz]ed) {_WHAT}|{_WHAT} (?:not \w+|insufficient|inadequate|unsatisfactory"
    r"|invalid|missing|pending|failed|failure|error|lost|rejected|cancell?ed|ha?emoly[sz]ed)"
    r"|unbekannt|keine angabe|wei(?:ss|ß) nicht|inconnue?|ne sait pas|desconocid[oa]|no sabe|sconosciuto|onbekend"
)
_NO_ANSWER = (
    r"err(?:or)?|fail(?:ed|ure)?|void|insufficient|inadequate|unsatisfactory|undetermined|unclear|uncertain|unsure"
    r"|not sure|dk|nk|no response|(?:refus|declin)(?:ed|al)(?: to \w+)?|cancell?ed|rejected|skipped|contaminated"
    r"|ha?emoly[sz]ed|clotted|verweigert|refus"
)
_NOT_DONE = (
    r"untested|tnp|no (?:sample|specimen|test)|(?:\w+ )?not (?:yet"
    r" )?(?:done|performed|tested|assessed|measured|collected)"
    r"|(?:refus|declin)(?:ed|al)(?: to \w+)?|(?:test )?cancell?ed|skipped"
)
_SPEAKS_FOR_HEALTH = r"(?:no|not|non|without|kein\w*|sans)\b.*|normal|healthy|well|controls?|benign|none"
_SPEAKS_FOR_ILLNESS = r"abnormal|diseased?|ill|sick|cases?|malignant|infected|affected"


@lru_cache(maxsize=4096)
def _plain(text: str) -> str:
    """Without case, accents, a leading code as in "1 = yes", or punctuation between words."""
    text = unicodedata.normalize("NFKD", folded(text[:80])).replace("−", "-").replace("–", "-")
    text = "".join(letter for letter in text if not unicodedata.combining(letter))
    text = re.sub(r"^[0-9]+ ?[-=.:)] ?(?=[^\W\d])|(?<=[^\W\d])\.$", "", text)
    return " ".join(re.sub(r"(?<=\w)[-_](?=\w)", " ", text).split())


def says_no_result(text: str) -> bool:
    """Whether it does so in any column."""
    return bool(re.fullmatch(_UNKNOWN, _plain(text)))


def may_say_no_result(text: str) -> bool:
    """Words such as "failed" and "refused" do so beside yes and no, but can also be an outcome in their own right."""
    return says_no_result(text) or bool(re.fullmatch(_NO_ANSWER, _plain(text)))


def says_not_done(text: str) -> bool:
    """Of a word for no result: whether the test was never given, as against giving no clear answer."""
    return bool(re.fullmatch(_NOT_DONE, _plain(text)))


def _answer(plain: str) -> int:
    return POSITIVE if re.fullmatch(_YES, plain) else NEGATIVE if re.fullmatch(_NO, plain) else NOT_UNDERSTOOD


def _in_context(plain: str) -> tuple[str, int]:
    """A phrase such as "HIV positive" as its subject and its answer."""
    words = plain.replace(",", " ").replace(":", " ").split()
    for size in (2, 1):
        for answer, subject in ((words[-size:], words[:-size]), (words[:size], words[size:])):
            if subject and len(said := " ".join(answer)) > 2 and (found := _answer(said)) != NOT_UNDERSTOOD:
                return " ".join(subject), found
    return "", NOT_UNDERSTOOD


def meanings(texts: Sequence[str]) -> list[int]:
    """POSITIVE, NEGATIVE, MISSING or NOT_UNDERSTOOD for each of a column's distinct values."""
    if len(texts) > MOST_ANSWERS:
        wordy = re.findall(r"\n([^\n0-9]{0,40}+)(?=\n)", "\n".join(["", *texts, ""]))
        gaps = dict.fromkeys((text for text in wordy if re.fullmatch(_UNKNOWN, folded(text))), MISSING)
        return [gaps.get(text, NOT_UNDERSTOOD) for text in texts] if gaps else [NOT_UNDERSTOOD] * len(texts)
    found = [MISSING if says_no_result(text) else _answer(_plain(text)) for text in texts]
    if POSITIVE not in found and NEGATIVE not in found:
        phrases = {at: _in_context(_plain(text)) for at, text in enumerate(texts) if found[at] == NOT_UNDERSTOOD}
        said = {phrase for phrase in phrases.values() if phrase[0]}
        if len(said) == 2 and len({subject for subject, _ in said}) == 1:
            found = [phrases[at][1] if at in phrases else meaning for at, meaning in enumerate(found)]
    doubtful = [meaning == NOT_UNDERSTOOD and may_say_no_result(text) for text, meaning in zip(texts, found)]
    if (POSITIVE in found or NEGATIVE in found) and len(found) - found.count(MISSING) - sum(doubtful) > 1:
        return [MISSING if no_answer else meaning for meaning, no_answer in zip(found, doubtful)]
    return found


def speaks_against(label: str, code: float) -> bool:
    """Whether a value label, though it may not be plainly yes or no, makes it unsafe to take 1 for yes and 0 for no."""
    plain = _plain(label)
    said = {_answer(plain), _in_context(plain)[1]}
    if NEGATIVE in said or re.fullmatch(_SPEAKS_FOR_HEALTH, plain):
        return code != NEGATIVE
    return code != POSITIVE and (POSITIVE in said or bool(re.fullmatch(_SPEAKS_FOR_ILLNESS, plain)))
