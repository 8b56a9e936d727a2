import pytest
from hypothesis import given
from hypothesis import strategies as st

from decidelang.front.repl import loop
from decidelang.front.repl.completion import completions
from decidelang.front.repl.lexer import is_complete
from decidelang.session.statement import statement_of
from tests.support import ROOT, VERBS, Script

SCRIPTS = ROOT / "scripts"


@pytest.fixture(scope="module")
def session():
    script = Script()
    script.run("""
        load "data/clinic.csv"; outcome ill; derive `PHQ-9` = score; test rapid scan
        rule mine = rapid & scan; combine any as either; kept <- compare ttb; limit <- 3
    """)
    return script.session


def offered(text, session, folder=SCRIPTS):
    return list(completions(text, session.state, session.registry, folder)[1])


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("comb", ["combine"]),
        ("show; x <- compa", ["compare"]),
        ("qui", ["quit"]),
        ("combine t", ["ttb", "tiebreak", "tally"]),
        ("combine at", ["at_least("]),
        ("combine mi", ["mine"]),
        ("combine vote(", ["tie = ", "by = "]),
        ("combine bayes(thr", ["threshold = "]),
        ("combine vote rapid ", ["scan", "by", "where", "as"]),
        ("combine vote as x ", ["by", "where"]),
        ("combine vote by se", ["sex"]),
        ("compare ei", ["either"]),
        ("compare where (mar", ["marker"]),
        ('compare where (sex == "f', ['"female"']),
        ("posterior rapid+ s", ["scan+", "scan-"]),
        ("test A sens .7 s", ["spec", "sens_ci", "spec_ci", "sd"]),
        ("test mark", ["marker"]),
        ("test marker cut ", ["best", "each"]),
        ("test high = mark", ["marker"]),
        ("test high = marker > 2 co", ["cost", "controls"]),
        ("test high = marker >\n lim", ["limit"]),
        ("outcome i", ["ill"]),
        ("outcome ph", ["`PHQ-9`"]),
        ("roc `PH", ["`PHQ-9`"]),
        ("rule r = rapid & s", ["scan"]),
        ("rule r = if (rapid) pos", ["positive"]),
        ("sweep s ", ["in"]),
        ("sweep s in seq(1, 2, le", ["length.out = ", "length("]),
        ('set split "o', ['"odd-even"']),
        ('load "da', ['"data/']),
        ("load 'data/wei", ["'data/weiner.csv'"]),
        ('write kept "data/wei', ['"data/weiner.csv"']),
        ('load "data/weiner.csv" wei', ["weights"]),
        ("kept$lr_pos_l", ["lr_pos_low"]),
        ("kept$disagree$pat", ["pattern"]),
        ("data$ra", ["rapid"]),
        ("help youd", ["youden"]),
        ("example vote_w", ["vote_wins"]),
        ("test zeta sens .9 spec .9\ncombine any z", ["zeta"]),
        ("fit linear sc", ["scatter"]),
        ("explain quad", ["quadratic"]),
        ("cues marker t", ["to"]),
        ("judges score by sex o", ["of", "out_of"]),
        ("bounds e", ["either"]),
        ("increment marker over sca", ["scan"]),
        ("simulate w", ["worlds"]),
        ("simulate judges c", ["cases", "cues", "communal"]),
        ("plot kept pp", ["ppv"]),
        ("combine vote # ra", []),
        ("base_rate .1", []),
        ('load "no/such/', []),
    ],
)
def test_what_is_offered(text, expected, session):
    found = offered(text, session)
    assert found[: len(expected)] == expected
    assert len(found) == len(expected) or text.endswith("(")


def test_a_suggestion_replaces_the_word_typed(session):
    found = completions("show; combine VO", session.state, session.registry)
    assert found == ("VO", {"vote": "Positive when most tests are positive"})


def test_by_and_where_wait_for_data():
    script = Script()
    script.run("test A sens .9 spec .9")
    assert offered("combine any ", script.session) == ["A", "as"]


def _survives(text, session):
    typed, choices = completions(text, session.state, session.registry, SCRIPTS)
    assert text.endswith(typed)
    assert all(choice.lstrip("`").casefold().startswith(typed.lstrip("`").casefold()) for choice in choices)


def test_every_prefix_of_every_example(session):
    scripts = [path.read_text(encoding="utf-8") for path in sorted(SCRIPTS.glob("*.dcs"))]
    assert scripts
    for text in scripts + [statement_of(VERBS[verb]).example for verb in VERBS]:
        for end in range(len(text) + 1):
            _survives(text[:end], session)


WORDS = [
    *VERBS,
    *"()[]$=,;+-\"'`#1\\~\0é \n",
    "<-",
    "==",
    "in",
    "by",
    "as",
    "if",
    "else",
    "kept",
    "data",
    "sex",
    "vote",
]


@given(st.lists(st.lists(st.sampled_from(WORDS), max_size=8), min_size=20, max_size=20), st.sampled_from(["", " "]))
def test_any_jumble_of_words(session, jumbles, gap):
    for words in jumbles:
        _survives(gap.join(words), session)
        assert loop.hint(gap.join(words), session.registry.verbs)
        assert is_complete(gap.join(words), session.registry.verbs) in (True, False)


def test_the_toolbar(session):
    assert loop.declared(Script().session.state) == "Nothing is declared yet"
    assert loop.declared(session.state).endswith("rows) | outcome ill | tests rapid scan | combined either")
    assert loop.hint("show; test D tp 4", VERBS) == "test NAME tp N fp N fn N tn N"
    assert loop.hint("x <- 1", VERBS) == loop.KEYS


def test_the_toolbar_for_judges_and_worlds():
    script = Script()
    script.run("simulate judges judges 3 cases 20 cues 2")
    assert loop.declared(script.session.state).endswith("judges | cues X1 X2")
    script.run("reset; simulate worlds draws 1000")
    assert loop.declared(script.session.state) == "1,000 simulated worlds | tests A B C"
