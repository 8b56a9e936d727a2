"""An R user's first lines. They have the forms of those in UCLA's example of logistic regression, pROC's README,
dcurves' vignette and tutorials on the Pima data. The data here are simulated."""

import numpy as np
import pandas as pd
import pytest

from decidelang.advice.r_habits import habits
from decidelang.core.errors import DecideError
from tests.support import Script, error_of, run, values

TUTORIALS = {
    "admissions": [
        "library(aod)",
        'mydata <- read.csv("https://stats.idre.ucla.edu/stat/data/binary.csv")',
        "head(mydata)",
        "summary(mydata)",
        "str(mydata)",
        "sapply(mydata, sd)",
        "xtabs(~admit + rank, data = mydata)",
        "mydata$rank <- factor(mydata$rank)",
        'mylogit <- glm(admit ~ gre + gpa + rank, data = mydata, family = "binomial")',
        "summary(mylogit)",
        "confint(mylogit)",
        "exp(coef(mylogit))",
        "exp(cbind(OR = coef(mylogit), confint(mylogit)))",
        'mydata$rankP <- predict(mylogit, newdata = mydata, type = "response")',
        "ggplot(mydata, aes(x = gre, y = gpa)) + geom_line()",
    ],
    "pROC": [
        'install.packages("pROC")',
        "library(pROC)",
        "data(aSAH)",
        'aSAH <- read.table("aSAH.csv", header = TRUE)',
        "roc(aSAH$outcome, aSAH$s100b)",
        "roc(outcome ~ s100b, aSAH)",
        "roc1 <- roc(aSAH$outcome,\n    aSAH$s100b, percent=TRUE,\n    # arguments for ci\n    ci=TRUE, boot.n=100)",
        "roc2 <- roc(aSAH$outcome, aSAH$wfns, plot=TRUE, add=TRUE)",
        'coords(roc1, "best", ret=c("threshold", "specificity", "1-npv"))',
        "auc1 <- auc(roc1)",
        "ci(roc2)",
        "plot(roc1)",
        "plot(roc2, add=TRUE)",
        "roc.test(roc1, roc2, reuse.auc=FALSE)",
        "pROC::ci.auc( aSAH$outcome, aSAH$s100b  )",
    ],
    "dcurves": [
        "library(gtsummary); library(dplyr); library(tidyr)",
        'df_binary <-\n  readr::read_csv(\n    file = "cancer.csv"\n  )',
        "dim(df_binary)",
        "mod <- glm(cancer ~ famhistory, df_binary, family = binomial)",
        "tbl <- tbl_regression(mod, exponentiate = TRUE)",
        "dca(cancer ~ famhistory + risk,\n    data = df_binary,\n    thresholds = 1:35 / 100)",
        "dca(cancer ~ risk, df_binary) %>%\n  plot(smooth = TRUE)",
        "df_binary_updated <-\n  df_binary %>%\n  mutate(\n    # published\n    logodds = 0.75 * (famhistory)\n  )",
    ],
    "others": [
        "data=read.csv(‘cancer.csv’)",
        "glimpse(data)",
        "set.seed(1)",
        "table(cancer, famhistory)",
        "scd_data <- as.table(matrix(c(18, 3, 0, 31), nrow = 2, byrow = TRUE))",
        "scd_metrics <- epi.tests(scd_data, conf.level = 0.95)",
    ],
}


@pytest.fixture
def script(tmp_path):
    rng = np.random.default_rng(1)
    y, a, b = rng.integers(2, size=120), *rng.normal(size=(2, 120)).round(2)
    rank = rng.integers(1, 5, 120)
    tables = {
        "binary": {"admit": y, "gre": a + y, "gpa": b, "rank": rank},
        "aSAH": {"outcome": np.where(y, "Poor", "Good"), "s100b": a + y, "wfns": rank + y},
        "cancer": {"cancer": y, "famhistory": (a + y > 1) * 1, "risk": 1 / (1 + np.exp(-b - y))},
    }
    for name, columns in tables.items():
        pd.DataFrame(columns).to_csv(tmp_path / f"{name}.csv", index=False)
    script = Script(tmp_path)
    script.run("set repeats 1; set resamples 200")
    return script


def typed(script, line):
    """Runs the line or else, as its user would, the reply; and gives what ran."""
    try:
        script.run(line)
    except DecideError as error:
        assert "write:\n" in error.remedy, (line, str(error))
        script.run(line := error.remedy.partition("write:\n")[2].partition("\nFor ")[0])
    return line


@pytest.mark.parametrize("name", TUTORIALS)
def test_each_line_runs_or_gets_a_reply_that_does(name, script):
    assert [line for line in TUTORIALS[name] if not typed(script, line)] == []


@pytest.mark.parametrize(
    ("line", "reply"),
    [
        ("glm(admit ~ ., binomial, data = d)", "outcome admit\nformula logistic gre gpa rank"),
        ("m <- lm(gpa ~ gre + as.factor(rank), d)", "criterion gpa\nm <- formula regression gre factor(rank) as m"),
        ("d$gre[d$gre < 0] <- NA", "derive gre = ifelse(gre < 0, NA, gre)\nd <- data"),
        ("m <- mean(d$gre, na.rm = T)", "m <- mean(d$gre, na.rm = TRUE)"),
        ("d[d$gre > 0, ]", "subset(d, gre > 0)"),
        ("d <- d |> filter(gre > 0, rank < 4)", "d <- load subset(data, (gre > 0) & (rank < 4))"),
        ("d %>% group_by(admit) %>% summarise(m = mean(gre))", "describe gre by admit"),
        ("d %>% count(rank)", "table(data$rank)"),
        ("d %>% tbl_summary(by = admit)", "describe by admit"),
        ("boxplot(gre ~ admit, data = d)", "describe gre by admit"),
        ("plot(gpa ~ gre, d)", "plot(gre, gpa)"),
        ("for (s in seq(.5, .9, by = .1)) {\n  print(s)\n}", "sweep s in seq(.5, .9, by = .1)"),
        ('write.csv(d, "out.csv", row.names = FALSE)', 'write d "out.csv"'),
        ("icc(d[, c('gre', 'gpa')])", "agree gre gpa"),
    ],
)
def test_a_reply_has_the_users_names(line, reply, script):
    script.run('d <- load "binary.csv"')
    assert typed(script, line) == reply


def test_the_user_says_which_value_is_positive_and_it_stays_so(script):
    script.run('d <- load "aSAH.csv"')
    with pytest.raises(DecideError, match=r'(?s)Which value.*outcome == "Good".*outcome == "Poor"'):
        script.run("roc(d$outcome, d$s100b)")
    script.run('outcome outcome == "Poor"')
    line = "glm(outcome ~ s100b, binomial, d, subset = wfns > 1)"
    assert typed(script, line) == "formula logistic s100b where (wfns > 1)"
    assert typed(script, "lrm(wfns > 2 ~ s100b, d)") == "outcome wfns > 2\nformula logistic s100b"


def test_a_model_of_another_table_loads_that_table(script):
    script.run('d <- load "binary.csv"; some <- subset(d, rank > 1)')
    assert typed(script, "glm(admit ~ gre, data = some, family = binomial)").startswith("load some\n")
    assert script.results[-1].table["n"][0] == values('load "binary.csv"; sum(rank > 1)', folder=script.folder)[0]


def test_a_column_changed_under_another_name_is_not_taken_for_the_old_one(script):
    script.run('d <- load "binary.csv"')
    typed(script, "e <- mutate(d, gre = -gre)")
    assert typed(script, "roc(admit ~ gre, d)").startswith("load d\n")


@pytest.mark.parametrize(
    "line", ["glm(admit ~ gre * gpa, binomial, d)", "glm(rank ~ gre, poisson, d)", "lm(gpa ~ gre, data = absent)"]
)
def test_another_model_is_not_offered_in_its_place(line, script):
    error = error_of(f'd <- load "binary.csv"\n{line}', folder=script.folder)
    assert "Here, write" not in error.remedy and "formula" in error.remedy


def test_what_a_reply_leaves_out_is_said(script):
    script.run('d <- load "binary.csv"')
    with pytest.raises(DecideError, match="`weights` cannot be carried over"):
        script.run("glm(admit ~ gre, binomial, d, weights = rank)")


@pytest.mark.parametrize("path", ["study.csv", "data/study.csv", r"C:\Users\me\my study.xlsx", "../a-b.sav"])
def test_a_path_is_told_that_it_needs_quotes(path):
    assert error_of(f"load {path}").remedy == f'Write `load "{path}"`.'


def test_help_knows_each_habit():
    for habit in habits():
        for name in f"{habit.calls} {habit.packages}".split():
            assert run(f"help {name}").blocks


def test_functions_give_what_r_gives():
    table = "t <- data.frame(x = c(1, 2, 3, 4), w = c('a', 'b', 'c', 'd'), y = c(2, 4, 6, 9))\n"
    assert values(table + "names(t)") == ["x", "w", "y"] and values(table + "c(dim(t), ncol(t))") == [4, 3, 3]
    assert values(table + "tail(t, 2)$y") == [6, 9] and values("tail(1:3, 9)") == [1, 2, 3]
    assert values("scale(c(2, NA, 4, 9))[c(1, 4)]") == pytest.approx([-0.8320503, 1.1094004])  # R
    assert values(table + "cor(t)$y") == pytest.approx([0.9943767, 1])  # R
    assert run(table + "str(t)").table["kind"].tolist() == ["number", "text", "number"]
    bars = run("hist(c(1, 2, 2, 3, 3, 3, 4, 9))").table  # R: breaks 0, 2, ... 10
    assert bars["up_to"].tolist() == [2, 4, 6, 8, 10] and bars["count"].tolist() == [3, 4, 0, 0, 1]
    assert run(table + "plot(t$x, t$y, col = 'red')").blocks[0].startswith("y against x")


def test_scale_in_a_second_file_is_by_the_first(tmp_path):
    (tmp_path / "a.csv").write_text("x,ill\n2,0\n4,0\n9,1\n")
    (tmp_path / "b.csv").write_text("x,ill\n5,0\n50,1\n")
    script = Script(tmp_path)
    script.run('load "a.csv"; outcome ill; validate "b.csv"; derive z = scale(x)')
    assert script.session.state.data.sheets[1].table["z"][0] == 0
