import pytest

from tests.support import error_of, run, values

INF = float("inf")

# Each answer is what R 4.2 prints, except where a comment says otherwise.
CASES = {
    "-2^2": [-4],
    "2^-1": [0.5],
    "2^3^2": [512],
    "-1:2": [-1, 0, 1, 2],
    "3:1 * 2 + 1": [7, 5, 3],
    "1 / 0": [INF],
    "0 / 0": [None],
    "!1 > 2 & TRUE | FALSE": [True],
    "c(TRUE, FALSE, NA) & NA": [None, False, None],
    "c(TRUE, FALSE, NA) | NA": [True, None, None],
    "c(1, NA) > 0": [True, None],
    """c("5'10"" tall", 'it''s', "", "a\\b")""": ["5'10\" tall", "it's", "", "a\\b"],  # Quotes double, as in CSV.
    "c(1, 5) %in% 1:3": [True, False],
    "round(plogis(c(-1.2, NA, 800)), 7)": [0.2314752, None, 1],
    "round(qlogis(c(.2, 2)), 6)": [-1.386294, None],
    "round(pnorm(85, mean = 100, sd = 15), 7)": [0.1586553],
    "round(qnorm(.975), 6)": [1.959964],
    'c("a", "b") == "a"': [True, False],
    '"a" == "A"': [False],
    'c("a", NA, 1)': ["a", None, "1"],
    "x <- c(3, -1, 2); x[x > 0]": [3, 2],
    "x <- 4:6; x[c(3, 1)]": [6, 4],
    "x <- 4:6; x[-1]": [5, 6],
    "if (1 > 2) 1 else if (TRUE) 2 else 3": [2],
    'ifelse(c(1, NA, 3) > 2, "hi", "lo")': ["lo", None, "hi"],
    "seq(.5, .9, by = .1)": [0.5, 0.6, 0.7, 0.8, 0.9],
    "seq(0, 1, length.out = 3)": [0, 0.5, 1],
    "seq(to = 3, 2)": [2, 3],
    "length(seq(0, 1, by = 1e-4))": [10001],
    "c(sum(1:4, 5), mean(1:4), median(c(1, 9, 2)), min(3, 1:2), max(1:3))": [15, 2.5, 2, 1, 3],
    "c(sd(c(2, 4, 9)), var(c(2, 4, 9)), sd(1))": [3.605551275, 13, None],
    "c(mean(c(1, NA)), mean(c(1, NA), na.rm = TRUE))": [None, 1],
    "quantile(1:10, c(.25, .9))": [3.25, 9.1],
    "cor(c(1, 2, 3, 4), c(1, 3, 2, 4))": [0.8],
    "c(abs(-2), sqrt(9), log(exp(2)), log(1000, 10), sqrt(-1))": [2, 3, 2, 3, None],
    "round(c(.5, 1.5, 2.567), c(0, 0, 2))": [0, 2, 2.57],
    "round(c(.15, .25, .35, .45, -.15, 2.675), c(1, 1, 1, 1, 1, 2))": [0.1, 0.2, 0.3, 0.4, -0.1, 2.67],  # R 4.2
    "pmin(c(1, 5), 3) + pmax(c(1, 5), 3)": [4, 8],
    "is.na(c(1, NA))": [False, True],
    "c(row_sum(1:2, 3), row_mean(1:2, 3), row_sd(1, 2, 3))": [4, 5, 2, 2.5, 1],
    "rep(c(1, 0), c(2, 1))": [1, 1, 0],
    "c(all(1:2 > 1), any(1:2 > 1), all(c(TRUE, NA)))": [False, True, None],
    "c(which(c(0, 3, 4) > 2), sort(unique(c(2, 1, 2))))": [2, 3, 1, 2],
    "head(1:9, 2)": [1, 2],
    "t <- data.frame(a = 1:3, b = c(5, 0, 7)); c(nrow(t), subset(t, b > 1)$a)": [3, 1, 3],
    # Unlike R: figures within 1e-9 are equal, tiny units still compare, and a gap is never "not in".
    "c(.1 + .2 == .3, .1 + .2 > .3, 2e-12 > 1e-12)": [True, False, True],
    "c(1, NA) %in% 1": [True, None],
    "near(c(1, 1.2), 1, .1)": [True, False],
}


@pytest.mark.parametrize(("text", "expected"), CASES.items())
def test_expression(text, expected):
    assert values(text) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("text", "fragment"),
    [
        ("1:4 + 1:2", "do not match"),
        ("(1:3)[4]", "no position 4"),
        ("(1:3)[0]", "no position 0"),
        ("1:1e9", "limit"),
        ("seq(0, 1, by = 1e-12)", "limit"),
        ("rep(1:1e4, 1e5)", "limit"),
        ('"a" + 1', "is text"),
        ("if (NA) 1 else 2", "one TRUE or FALSE"),
        ("mean(1, 2)", "takes at most"),
        ("stopifnot(NA)", "not TRUE"),
        ("x <- 1:3; stopifnot(x[x > 5] > 0)", "no values"),
        ("+".join(["1"] * 5000), "too long"),
    ],
    ids=lambda value: value[:30],
)
def test_expression_error(text, fragment):
    assert fragment in error_of(text).message


def test_summary_describes_each_column():
    (numbers, words) = run('summary(data.frame(x = c(1, 2, NA, 9), y = c("a", "b", "a", "a")))').table.rows()
    assert (numbers["n"], numbers["missing"], numbers["median"], numbers["mean"]) == (3, 1, 2, 4)
    assert words["values"] == "a and b"
