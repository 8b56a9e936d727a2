"""Random scripts, and the promise that each of them must keep. `scripts/fuzz_language.py` runs many more."""

import io
import re
import warnings
from collections import defaultdict

from decidelang.core.errors import DecideError, Source
from decidelang.language.functions import FUNCTIONS
from decidelang.render.formats import FORMATS
from decidelang.render.text import TextOutput
from decidelang.session.interpreter import Interpreter
from decidelang.session.statement import statement_of
from decidelang.syntax.parser import grammar, parse
from tests.support import ROOT, VERBS

SETTINGS = [
    "",
    "base_rate .1; test A B C sens .7 spec .7; x <- c(.1, NA, 3); r <- combine vote",
    "sweep s in c(.5, 1, 2); base_rate c(.1, .5); test A sens s spec .8; test B C sens 1 spec 0; r <- combine any",
    "base_rate .3; joint A B present c(5, 0, 1, 2) absent c(0, 1, 1, 9); test C tp 3 fp 0 fn 0 tn 4; costs miss 3",
    "base_rate .2; test A B C sens .8 spec .9 cost 1; correlate A B within 1; costs miss 50 false_alarm 9; combine all",
    (
        'set repeats 1; load "data/clinic.csv"; outcome ill; test A = rapid; test B = scan; test C = marker cut best;'
        " combine all"
    ),
    (
        "t <- data.frame(y = c(1, 0, 1, 0, NA, 1), A = c(1, NA, NA, 0, 1, 1), B = c(0, 0, 0, 0, 0, 0), C = c(1, 2, 2,"
        ' Inf, NA, 0), sex = c("f", "f", "m", "m", NA, "x"))\nload t; outcome y; test A B; test C cut best'
    ),
    "set repeats 1; simulate judges judges 3 cases 14 cues 2",
    "simulate worlds tests 2 step .25; combine vote",
    (
        "set repeats 1; load head(data.frame(y = rep(c(1, 0, 0), 9), A = rep(c(1, 0, NA, 0, 1, 1, 0, 0, 1), 3),"
        " marker = 1:27 / 9, score = rep(1:3, 9) * ceiling(1:27 / 9), sex = rep(1:9, 3)), 26) cluster sex; outcome y;"
        " test A; test B = score cut each; test C = marker cut c(1, 2); formula logistic marker A as f"
    ),
    (
        "t <- data.frame(tp = c(9, 2, 30), fp = c(0, 2, 4), fn = c(1, 5, 0), tn = c(40, 9, 70), sex = c(1, 1, 2))\n"
        "load t; pool as A; base_rate .2; test B sens .9 spec .8 cases 3 controls 9;"
        " test C levels c(1, 2, 3) present c(0, 5, 9) absent c(9, 4, 0)"
    ),
]
NUMBERS = ["0", "1", "2", "3", ".5", ".9", "70%", "1e-300", "1e300", "12", "0.001"]
STRINGS = [
    '""',
    '"a"',
    '"positive"',
    '"female"',
    '"data/weiner.csv"',
    '"out.svg"',
    '"out.csv"',
    '"\\"',
    '"<b>$"',
    '"é"',
]
NAMES = [
    "A",
    "B",
    "C",
    "x",
    "r",
    "s",
    "t",
    "data",
    "ill",
    "marker",
    "score",
    "sex",
    "X1",
    "X2",
    "`a b`",
    "best",
    "to",
    "sens",
]
RULES = [
    "vote",
    "ttb",
    "any",
    "all",
    "at_least(2)",
    "tiebreak",
    "bayes",
    "tally",
    "regression",
    "logistic",
    "optimal",
    "modal",
]
MODELS = ["linear", "communal", "scatter", "quadratic", "interactions", "scatter(a = c(X1, X2))"]
METHODS = ["logistic", "regression", "equal", "points", "best"]
ODD_VALUES = [
    "-1",
    "NA",
    "Inf",
    "TRUE",
    "c()",
    "c(.2, .6)",
    "(1:4)",
    "(s / 3)",
    "r$sens",
    "x[2]",
    "(marker > 3)",
    "(0 / 0)",
]
SHARES = ["0", "1", ".5", ".5", ".9", ".7", ".2", "1e-9", ".999999", "s"]
ABOUT_TESTS = [
    *["combine {rule}", "combine {rule} A B", "combine {rule} C", "compare", "compare {rule} {rule}", "compare A"],
    *[
        "posterior A+ B-",
        "posterior C- B- A+",
        "patterns",
        "bounds",
        "bounds A+ B+",
        "increment B C over A",
        "roc",
        "show",
    ],
    *["design", "design depth 2", "design sens {share}", "design ppv {share} npv {share} inconclusive {share}"],
    *["base_rate {share}", "base_rate c(.01, .5)", "costs miss {number} false_alarm {number} inconclusive {number}"],
    *["test A sens {share} spec {share}", "test B cost {number}", "test C tp {count} fp {count} fn {count} tn {count}"],
    *["correlate A B within {share}", "correlate B C overall {share} at {share}", "sweep s in c({share}, {share})"],
    *["rule own = if (A) B | C else inconclusive; combine own", "rule never = A & inconclusive; combine never"],
    *["compare {rule} {rule} by sex", 'combine {rule} where (sex != "f")', "validate data", "plot", "plot"],
    *["evaluate", "evaluate A f by sex", "plot flow", "why", "outcome y checked_after A", "latent", "agree A B C"],
    *["recruit A margin {share}", "recruit A B power {share}", "pool", "pool by sex", "latent A B across sex"],
    *["formula {method} marker score as f", "formula {method} A marker form {model} as f", "compare f {rule}", "roc f"],
    *["calibrate f", "decision_curve f A thresholds {share}", "predict f on data", "combine {rule} as f"],
    *['write f "out.html"', "design as f", "test C = marker cut best spec {share}", "posterior A+ C = {count}"],
    *["test B lr_pos {number} lr_neg {share}", "test A sens {share} sens_ci c({share}, {share}) spec .8 controls 9"],
    *["collapse by sex with mean", "pivot_wider marker names A by sex with max", "pivot_longer marker score"],
]
ABOUT_JUDGES = [
    "simulate judges judges {count} cases {count}0 cues 2 replicates 2",
    "simulate judges judges 3 cases {count} cues 3 linear {share} communal {share} idiosyncratic 0",
    *[
        "fit {model} {model}",
        "fit {model}",
        "lens",
        "policy",
        "variance",
        "agree",
        "compare judges",
        "policy form {model}",
        "predict composite on data",
        "explain X1 {model}",
        "plot",
        "lens where (X1 > 0)",
    ],
    *[
        'set split "odd-even"',
        'set split "leave-one-out"',
        "derive X2 = X1 * {number}",
        "criterion X1 > {number}",
        "cues X1",
    ],
]
SLOW = {"example", "source"}


def from_grammar(rng):
    expansions = defaultdict(list)
    for rule in grammar().rules:
        expansions[rule.origin.name].append([symbol.name for symbol in rule.expansion])
    words = {terminal.name: [terminal.pattern.value] for terminal in grammar().terminals} | {
        **{
            "NAME": [*NAMES, *FUNCTIONS],
            "NUMBER": NUMBERS,
            "STRING": STRINGS,
            "CONSTANT": ["TRUE", "FALSE", "NA", "Inf"],
        },
        **{
            "VERB": sorted(set(VERBS) - SLOW),
            "SIGN": ["\b+", "\b-"],
            "_CALL": ["\b("],
            "IF": ["if"],
            "TO": ["to"],
            "_IS": ["=", "=="],
            "_ELSE": ["else"],
        },
        **{"COMPARE": ["==", "!=", "<", ">="], "OR": ["|"], "AND": ["&"], "TIMES": ["*", "/"]},
    }

    def expand(symbol, depth):
        if symbol in words:
            return [rng.choice(words[symbol])]
        choices = expansions[symbol]
        if symbol != "statement" and (depth > 40 or rng.random() < 0.8):
            shortest = min(map(len, choices))
            choices = [choice for choice in choices if len(choice) == shortest]
        return [word for part in rng.choice(choices) for word in expand(part, depth + 1)]

    return " ".join(expand("statement", 0)).replace(" \b", "")


def _value(rng):
    return rng.choice(rng.choice([NUMBERS, NUMBERS, NUMBERS, NAMES, ODD_VALUES, STRINGS]))


def function_call(rng):
    return f"{rng.choice(list(FUNCTIONS))}({', '.join(_value(rng) for _ in range(rng.randint(0, 3)))})"


def plausible_statement(rng):
    """A verb with the kinds of names and the options that it declares, but with arbitrary values."""
    statement = statement_of(VERBS[rng.choice(sorted(set(VERBS) - SLOW))])
    pools = {
        **dict.fromkeys(["new", "test"], NAMES[:3]),
        **{"rule": RULES, "combination": [*RULES, "A"], "model": MODELS, "column": NAMES, "file": STRINGS},
        "method": METHODS,
        **{"result": ["A+", "B-", "C+"], "word": list(statement.words) or NAMES},
    }
    subjects = [statement.first, *[statement.rest] * rng.randint(0, 2)][statement.optional and rng.random() < 0.6 :]
    names = dict.fromkeys(rng.choice(pools[kind]) if kind in pools else _value(rng) for kind in subjects if kind)
    definition = (
        ["=", rng.choice([function_call(rng), _value(rng), "A & !B"])]
        if statement.defines and rng.random() < 0.6
        else []
    )
    options = rng.sample(list(statement.all_options), min(len(statement.all_options), rng.choice([0, 0, 1, 2])))
    return " ".join([statement.verb, *names, *definition, *(f"{option} {_value(rng)}" for option in options)])


def sensible_statement(rng, forms):
    """A statement that is well formed, with figures at and near the edges of what is possible."""
    pools = {"rule": RULES, "model": MODELS, "share": SHARES, "number": NUMBERS, "count": ["0", "1", "2", "3", "9"]}
    pools["method"] = METHODS
    return re.sub(r"\{(\w+)\}", lambda hole: rng.choice(pools[hole[1]]), rng.choice(forms))


def mutated_example(rng):
    words = re.findall(r"\s+|[\w.]+|.", statement_of(VERBS[rng.choice(sorted(set(VERBS) - SLOW))]).example)
    for _ in range(rng.randint(1, 2)):
        place = rng.randrange(len(words))
        words[place] = rng.choice(
            ["", _value(rng), _value(rng), rng.choice(words), rng.choice("()[],;=+-$`\"'#%\0\t\u202e")]
        )
    return "".join(words)


def random_script(rng):
    if rng.random() < 0.2:
        return mutated_example(rng)
    if rng.random() < 0.6:
        setting = rng.choice(SETTINGS[1:])
        forms = ABOUT_JUDGES if "judges" in setting else ABOUT_TESTS
        return "\n".join([setting, *(sensible_statement(rng, forms) for _ in range(8))])
    makers = rng.choice([[from_grammar], [function_call], *[[plausible_statement] * 6] * 3])
    return "\n".join([rng.choice(SETTINGS), *(make(rng) for make in makers * (6 // len(makers))), "plot"])


def check_promise(text):
    """Each statement gives a result that every format can print, or a located error that changes nothing."""
    formats = [kind(io.StringIO(), io.StringIO()) for kind in FORMATS.values()]
    session = Interpreter(lambda item: [each.show(item) for each in formats], installed_plugins=False, dry_run=True)
    with warnings.catch_warnings():
        warnings.simplefilter("error", RuntimeWarning)
        for line in text.split("\n"):
            before = session.state
            try:
                for node in parse(Source(line, "fuzz.dcs", ROOT / "scripts"), VERBS):
                    before = session.state
                    session.execute(node)
            except DecideError as error:
                assert error.span is not None
                assert "(built-in) failed" not in error.message, error.message
                assert session.state is before
                TextOutput(io.StringIO()).error(error)
    for each in formats:
        each.finish()
