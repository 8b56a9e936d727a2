"""A named model gives one risk however it is asked, whatever the design of the study that it was learned from."""

import re
import shutil
from contextlib import contextmanager

import numpy as np
import pytest
from scipy.special import logit

from decidelang.core.errors import DecideError
from tests.stress.crossings import Crossing, Question, asking_of, declarations, features_of, load_options, study
from tests.support import Script, noted, rows, run

MODELS = [
    "formula logistic m A as f",
    "formula points m A as f",
    "formula given (plogis(m - 1)) as old; formula shift old as f",
    "combine bayes A B as f",
    "formula equal m grade A as f",
    "formula short(items = 2) m grade A as f",
    "formula logistic m factor(grade) as f",
    "formula given (plogis(m + A - 1)) as f",
    "formula logistic m as first; formula logistic first A as f",
    "formula regression m A as f",
    "formula logistic m A form interactions as f",
    "formula logistic m A as f where (age > 25)",
]
TYPE_IN = """(cases) => cases.map((entries) => {
  for (const field of document.querySelectorAll(".field")) {
    const value = entries[field.querySelector("legend, label").textContent], input = field.querySelector("input");
    const names = (label) => label.textContent === String(value) || label.textContent.endsWith(`(${value})`);
    if (input.type === "radio") [...field.querySelectorAll("label")].find(names).click();
    else input.value = value;
    input.dispatchEvent(new Event("input", { bubbles: true }));
  }
  return document.getElementById("probability").textContent;
})"""


@contextmanager
def browser_tab():
    """None where there is no browser; the calculator is then not asked."""
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        yield None
        return
    from playwright.sync_api import sync_playwright

    with sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=chromium)
        yield browser.new_context(offline=True).new_page()
        browser.close()


def model_of(seed, features=None):
    question = Question(MODELS[seed % len(MODELS)])
    if features is None:
        features = features_of(question, "", seed) - {"by", "where", "sweep", "second_base_rate"}
    return Crossing(question, "one risk", frozenset(features), seed)


def check(crossing, folder, tab=None):
    """The refusal, if the model could not be made."""
    features, asking, script = crossing.features, asking_of(crossing), Script(folder)
    asking.rows.to_csv(folder / "first.csv", index=False)
    study(crossing.seed + 1, features).to_csv(folder / "second.csv", index=False)
    new = study(crossing.seed + 2, features & {"readers", "imputations"}).query("age > 25")
    new = new.assign(years=new.age / 20 + 5 * (new.ill != 1), centre=0)
    new.to_csv(folder / "new.csv", index=False)
    try:
        made = script.run("\n".join([*declarations("tests", features, asking), crossing.question.text]))
    except DecideError as error:
        return error

    def predicted(name="f", more=""):
        return script.run(f'predict {name} on "new.csv" {more}').table["probability"]

    risks, north = predicted(), new.site == "north"
    assert np.isfinite(risks).all()
    assert predicted(more='where (site == "north")') == pytest.approx(risks[north]), "where"
    assert np.sort(predicted(more="by site")) == pytest.approx(np.sort(risks)), "by"
    if tab:
        in_the_calculator(script, tab, new, risks)
    if crossing.question.text.startswith("combine"):
        as_a_posterior(script, new, risks, features)
        return None
    printed = [*made.blocks, *noted(made).values()]
    lines = next((text for text in printed if str(text).startswith("derive f_")), "")
    if lines:
        derived = run(f'load "new.csv" readers none imputations none\n{lines}\ndata', folder=folder).table["f_risk"]
        assert derived == pytest.approx(risks, abs=2e-4), "its derive lines"
    else:
        assert "given" in crossing.question.text, "no derive lines"

    # The second file's rows count once each, and are taken at their own base rate.
    options = load_options(features & {"clusters"})
    scored = script.run(f'validate "new.csv" {options} weights NA sampling NA; calibrate f').table
    assert scored["brier"] == pytest.approx([np.mean((risks - new.ill) ** 2)]), "validate"
    assert predicted() == pytest.approx(risks), "after validate"

    _, where, chosen = crossing.question.text.partition(" where ")
    slope = script.run(f"formula logistic f as again{where}{chosen}").extra["weights"]["weight"][1]
    loosely = "gaps" in features  # It is learned anew on the outer formula's imputations, so differs by their noise.
    assert np.ptp(logit(predicted("again")) - slope * logit(risks)) < (0.2 if loosely else 1e-5), "as a predictor"
    assert predicted() == pytest.approx(risks), "after it was a predictor"
    return None


def as_a_posterior(script, new, risks, features):
    if "validate" in features:  # Then a posterior is that of the second file.
        return
    patterns = rows(script.run("patterns A B"), "pattern")
    for (a, b), own in new.assign(risk=risks).groupby(["A", "B"]):
        first, second = "-+"[int(a)], "-+"[int(b)]
        last = script.run(f"posterior A{first} B{second}").table.rows()[-1]
        assert last["posterior"] == pytest.approx(patterns[first + second]["posterior"]), "patterns"
        if last["n"] >= (30 if features & {"readers", "imputations", "clusters", "sampling"} else 10):
            assert own.risk.to_numpy() == pytest.approx(last["posterior"]), "posterior"


def in_the_calculator(script, tab, new, risks):
    script.run('write f "f.html"')
    tab.goto((script.folder / "f.html").as_uri())
    usual = np.flatnonzero(new.m.abs() < 2)[:6]
    shown = tab.evaluate(TYPE_IN, new.iloc[usual].to_dict("records"))
    numbers = [re.search(r"\d+(\.\d+)?", text) for text in shown]
    for number, risk in zip(numbers, risks[usual]):
        assert 100 * risk == pytest.approx(float(number[0]), abs=0.1 if number[1] else 1), "the calculator"
