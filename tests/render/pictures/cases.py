"""A script for every kind of result, and for the awkward forms of each."""

from dataclasses import replace

from decidelang.core.result import Drawing
from decidelang.render.pictures import picture_of
from decidelang.render.pictures.paint.figure import painted

THREE = "base_rate .1; test A sens .9 spec .8; test B sens .7 spec .75; test C sens .65 spec .9\n"
SWEPT = "sweep s in seq(.5, .95, by = .05); base_rate .1; test A sens s spec s; test B C sens .7 spec .7\n"
PLANE = (
    "sweep s in seq(.5, .9, by = .1); sweep t in c(.6, .7, .8, .99); base_rate .1\n"
    "test A sens s spec t; test B C sens .7 spec .7\n"
)
CLINIC = (
    'set resamples 200; set repeats 1; load "data/clinic.csv"; outcome ill; test rapid scan; test marker cut best\n'
)
PRICED = (
    "base_rate .1; test A sens .9 spec .7 cost 1; test B sens .8 spec .85 cost 5; test C sens .95 spec .98 cost 60\n"
    "costs miss 1000 false_alarm 200\n"
)
JUDGES = "simulate judges judges 6 cases 120 cues 3\n"
WORLDS = "simulate worlds tests 2; combine all\n"
LONG = "a question with a very long name that goes on and on and on and on until its number 0"
NAMES = ["$x^2$", "<b>&", "_hidden", "[red]", "検査", "bell\x07", f"{LONG}1", f"{LONG}2"]
ODD = "base_rate .1\n" + "".join(f"test `{name}` sens .{6 + n % 4}{n} spec .8{n}\n" for n, name in enumerate(NAMES))

CASES = {
    "combine": THREE + "combine vote",
    "compare": THREE + "compare",
    "one test": "base_rate .1; test A sens 1 spec 1; combine any",
    "never positive": THREE + "combine modal",
    "abstaining": THREE + "rule r = if (!A) negative else if (B) positive else inconclusive; combine r",
    "counts": "test A tp 5 fp 0 fn 0 tn 7; combine any",
    "data": CLINIC + "compare ttb vote",
    "groups": CLINIC + "combine vote by sex",
    "odd names": ODD + "combine vote",
    "odd names swept": ODD + "base_rate c(.001, .01, .1); combine vote",
    "odd names in turn": ODD + "posterior " + " ".join(f"`{name}`+" for name in NAMES),
    "odd names in a design": ODD + "design depth 3",
    "one axis": SWEPT + "compare ttb vote",
    "one point": "sweep s in .7; base_rate .1; test A B C sens s spec .8; compare ttb vote",
    "impossible points": "sweep s in c(.5, 1.2, .9, 1.1); base_rate .1; test A B C sens s spec .8; compare ttb vote",
    "two axes": PLANE + "compare ttb vote",
    "two axes, one rule": PLANE + "combine vote",
    "three axes": PLANE + "base_rate c(.1, .3); compare ttb vote",
    "axis named as a column": "sweep sens in c(.6, .9); base_rate .1; test A B C sens sens spec .8; compare ttb vote",
    "posterior": THREE + "correlate A B within .3; posterior A+ B+ C-",
    "impossible results": "base_rate .1; test A B sens 1 spec 1; posterior A+ B-",
    "posterior swept": SWEPT + "posterior A+ B+",
    "patterns": CLINIC + "patterns rapid scan",
    "many patterns": "base_rate .1; test A B C D E F G sens .7 spec .8; patterns",
    "patterns swept": SWEPT + "patterns",
    "roc": CLINIC + "roc marker score",
    "roc in groups": CLINIC + "roc marker by sex",
    "bounds": THREE + "combine vote; bounds",
    "bounds swept": SWEPT + "bounds A+ B+",
    "increment": CLINIC + "increment scan over rapid",
    "formula": CLINIC + "formula logistic marker score",
    "formula for a number": 'load "data/clinic.csv"; criterion marker; set repeats 1; formula equal score rapid',
    "increment swept": SWEPT + "increment B over A",
    "worlds": WORLDS + "compare ttb",
    "worlds combined": WORLDS,
    "worlds swept": WORLDS + "sweep m in 1:2; costs miss m; compare ttb",
    "worlds increment": WORLDS + "increment B over A",
    "design": PRICED + "design",
    "design with targets": PRICED + "design sens .9 spec .95",
    "design swept": PRICED + "base_rate c(.02, .3); design",
    "design of no tests": "base_rate .01; test A sens .7 spec .7; design",
    "deep design": "base_rate .3; test A B C D E F G sens .7 spec .7; design",
    "design on data": CLINIC + "design rapid scan",
    "fit": JUDGES + "fit linear communal",
    "one judge": "simulate judges judges 1 cases 60 cues 2; fit linear quadratic",
    "many judges": "simulate judges judges 300 cases 40 cues 2; fit linear communal",
    "policy": JUDGES + "policy",
    "lens": JUDGES + "lens",
    "explain": JUDGES + "explain scatter",
    "variance": JUDGES + "variance",
}


def picture_svg(result):
    return painted(picture_of(result), "svg").decode()


def choosing(result, name):
    return replace(result, drawing=Drawing(name))
