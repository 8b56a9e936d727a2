import json
import re
import shutil

import numpy as np
import pytest

import decidelang
from tests.support import Script, error_of, run

TYPE_IN = """(cases) => cases.map((entries) => {
  // Twice, as a design empties a field until it asks for it.
  for (const field of [0, 1].flatMap(() => [...document.querySelectorAll(".field")])) {
    const wanted = String(entries[field.querySelector("legend, label").textContent]);
    const input = field.querySelector("input, select");
    if (input.type === "radio") [...field.querySelectorAll("label")].find((o) => o.textContent === wanted).click();
    else input.value = input.options ? [...input.options].find((o) => o.text === wanted).value : wanted;
    input.dispatchEvent(new Event("input", { bubbles: true }));
  }
  return ["probability", "call"].map((id) => document.getElementById(id).textContent);
})"""
DESIGN = (
    "base_rate .1; test A sens .9 spec .7 cost 1; test B sens .8 spec .95 cost 20; costs miss 300 false_alarm 200\n"
)


@pytest.fixture(scope="module")
def tab():
    playwright = pytest.importorskip("playwright.sync_api", reason="Playwright is not installed")
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("chromium is not on the PATH")
    with playwright.sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=chromium)
        yield browser.new_context(viewport={"width": 360, "height": 640}, offline=True).new_page()
        browser.close()


@pytest.fixture
def opened(tab, tmp_path):
    """Runs a script that makes `f`, and opens its calculator. The page may raise no error."""
    errors = []
    tab.on("pageerror", errors.append)

    def open_page(text):
        script = Script(tmp_path)
        script.run(f'{text}\nwrite f "f.html"')
        tab.goto((tmp_path / "f.html").as_uri())
        return script

    yield open_page
    assert not errors


def written(text, folder):
    run(f'{text}\nwrite f "f.html"', folder=folder)
    return (folder / "f.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("making", "within"),
    [
        ("base_rate .1; costs miss 5 false_alarm 1; formula logistic crp age site rapid dip seen", 0.0005),
        ("formula logistic crp age site form spline", 0.0005),
        ("formula equal crp site rapid form interactions", 0.0005),
        ("formula points crp age site dip", 0.0005),
        ("formula logistic site", 0.008),
        ("formula logistic crp factor(grade, reference = 2)", 0.0005),
        ("formula given (1 - .8 ^ exp(.1 * crp + .5 * (grade == 4) + plogis(age / 50)))", 0.0005),
        ("formula given (pnorm(-2 + .03 * age) * pnorm(crp, 2, 9))", 0.0005),
        ('formula given (plogis(-3 + .04 * age + (site == "west"))) as old; formula logistic old crp', 0.0005),
        ("formula given ((age >= 65) + 2 * rapid + grade)", 0.0005),
        ("formula short(items = 1) age crp", 0.0005),
        ("derive z = scale(age); derive p = plogis(crp / 9); formula logistic z p factor(grade)", 0.0005),
        (
            "k <- 3; derive crp = log(crp / median(crp), base = 2); derive x = pmin(round(age / k), 20) - crp ^ 2\n"
            'k <- 60; test risky = !(age < k) | (site %in% c("east", "west") & grade %in% c(3, 4))\n'
            "formula regression crp x risky",
            0.0005,
        ),
        ("test rapid; test crp site dip cut best; combine bayes", 0.005),
        ('test rapid; test late = seen > "2023-09-01"; test crp cut c(3, 6); combine vote', 0.005),
        ("test rapid; test crp cut c(3, 6); test grade dip cut each; design depth 2", 0.005),
    ],
)
def test_its_figures_are_predicts(making, within, opened, tab, loaded, new, saved):
    table = opened(f"{loaded}{making} as f").run(f"predict f on {saved(**new)}").table
    shown, calls = zip(*tab.evaluate(TYPE_IN, new.to_dict("records")))
    assert [float(text.strip("near %")) / 100 for text in shown] == pytest.approx(
        table["probability"], abs=within + 1e-9
    )
    assert [text.removeprefix("Call: ") for text in calls] == table["call"].tolist()
    assert tab.evaluate("document.documentElement.scrollWidth") <= 360


def test_an_empty_or_impossible_entry_gets_a_message_and_no_number(opened, tab, loaded):
    opened(f"{loaded}derive crp = log(crp); formula logistic crp age as f")
    tab.get_by_label("age").fill("50")
    for entry in ("", "abc", "-3", "1,200", "3 mg", "0", "1e999", "900"):
        tab.get_by_label("crp").fill("4,5")
        assert "%" in tab.inner_text("#result")
        tab.get_by_label("crp").fill(entry)
        assert re.fullmatch(r"\D+", tab.inner_text("#result")), entry
    tab.get_by_label("crp").fill("4")
    tab.get_by_label("age").fill("90")
    assert "%" in tab.inner_text("#result") and "age" in tab.inner_text("#outside")
    for entry in ("9999", "0", "6.5"):
        tab.get_by_label("age").fill(entry)
        assert re.fullmatch(r"\D+", tab.inner_text("#result")), entry


def test_labels_say_what_to_enter_and_what_the_risk_is_of(opened, tab, loaded):
    script = opened(
        f'{loaded}label crp "C-reactive protein" unit "mg/L" range c(0, 400); label outcome "sepsis"\n'
        "label grade values c(mild = 1, fair = 2, bad = 3, worst = 4); costs miss 4 false_alarm 1\n"
        'formula logistic crp grade age as f; label f "the ward model"'
    )
    assert tab.inner_text("h1") == "Probability of sepsis" and "the ward model" in tab.inner_text("header")
    assert "crp" not in tab.inner_text("main") and "asks for age with no stated range" in script.remarks
    tab.get_by_label("bad").check()
    tab.get_by_label("age").fill("50")
    entry = tab.get_by_label("C-reactive protein (mg/L)")
    entry.fill("390 mg/L")
    assert "%" in tab.inner_text("#probability") and "C-reactive protein" in tab.inner_text("#outside")
    assert "above 20%" in tab.inner_text("#why") and "4 times" in tab.inner_text("#why")
    for wrong, said in {"401": "at most 400 mg/L", "4 mmol/L": "in mg/L"}.items():
        entry.fill(wrong)
        assert re.fullmatch(r"\D+", tab.inner_text("#result")) and said in tab.inner_text("#fields")


def test_it_answers_only_for_those_it_was_made_for_and_for_whole_grades(opened, tab, loaded):
    opened(f"{loaded}formula logistic age grade as f where (age >= 42)")
    assert "from about 40 to" in tab.inner_text("#fields")
    for age, grade, answered in [("42", "2", True), ("41", "2", False), ("50", "2.5", False)]:
        tab.get_by_label("age").fill(age)
        tab.get_by_label("grade").fill(grade)
        assert ("%" in tab.inner_text("#result")) == answered


def test_a_rule_says_why(opened, tab, loaded):
    opened(f'{loaded}test high = crp >= 5; test old = age > 60; label high "raised CRP"; combine any as f')
    tab.get_by_label("crp").fill("7")
    assert tab.inner_text("#why") == "The call rests on raised CRP: positive. One positive test is enough."


def test_a_page_of_points_shows_those_of_each_entry(opened, tab, loaded):
    bands = opened(f"{loaded}formula points age site dip as f").results[-1].extra["points"].rows()
    tab.evaluate(TYPE_IN, [{"age": 21, "site": "west", "dip": "++"}])
    first, last = ({band["predictor"]: band["points"] for band in order} for order in (bands[::-1], bands))
    each = [int(text.split()[0]) for text in tab.locator("[id$=-points]").all_inner_texts()]
    assert each == [first["age"], last["site"], last["dip"]]
    assert tab.inner_text("#points") == f"Total points: {sum(each)}"


def test_so_does_a_published_sum(opened, tab, loaded):
    opened(f'{loaded}formula given ((age >= 65) + 2 * rapid + 3 * (site == "west")) as f')
    tab.evaluate(TYPE_IN, [{"age": 70, "rapid": "pos", "site": "east"}])
    assert tab.locator("[id$=-points]").all_inner_texts() == ["1 point", "2 points", "0 points"]


def test_a_design_asks_for_one_test_at_a_time_by_keyboard(opened, tab):
    opened(f"{DESIGN}design as f")
    assert tab.get_by_role("radiogroup").count() == 1 and "%" not in tab.inner_text("#result")
    for key in ("Tab", "ArrowRight"):
        tab.keyboard.press(key)
    assert (tab.inner_text("#next"), tab.inner_text("#probability")) == ("Next test: B", "25.0%")  # .09 / (.09 + .27)
    for key in ("Tab", "ArrowRight"):
        tab.keyboard.press(key)
    tab.get_by_role("status").filter(has_text="84.2%").wait_for()  # .072 / (.072 + .0135)
    tab.get_by_role("radiogroup", name="A").get_by_label("negative").check()
    assert tab.get_by_role("radiogroup").count() == 1 and tab.inner_text("#call") == "Call: negative"
    tab.get_by_role("button", name="Clear").click()
    tab.get_by_text("Next test: A").first.wait_for()


def test_an_answer_that_was_hidden_does_not_come_back(opened, tab, loaded):
    opened(f"{DESIGN}design as f")
    for test, result in [("A", "positive"), ("B", "positive"), ("A", "negative"), ("A", "positive")]:
        tab.get_by_role("radiogroup", name=test).get_by_label(result).check()
    assert (tab.inner_text("#next"), tab.inner_text("#call")) == ("Next test: B", "")


def test_a_value_past_a_limit_is_read_where_that_settles_the_result(opened, tab, loaded):
    opened(f"{loaded}test high = crp >= 5; test old = age > 60; combine all as f")
    tab.get_by_label("age").fill("70")
    for entry, call in {"<5": "negative", "< 2": "negative", ">=5": "positive", "<=5": "", "<8": "", ">3": ""}.items():
        tab.get_by_label("crp").fill(entry)
        assert tab.inner_text("#call").removeprefix("Call: ") == call, entry
    tab.get_by_label("crp").fill("1,251")
    assert "1.251 or 1251" in tab.inner_text("#fields")


def test_a_call_is_given_as_soon_as_it_is_settled(opened, tab):
    opened("base_rate .1; test A B C sens .8 spec .8; combine vote as f")
    for test, result, call in [("C", "positive", ""), ("A", "negative", ""), ("A", "positive", "Call: positive")]:
        tab.get_by_role("radiogroup", name=test).get_by_label(result).check()
        assert (tab.inner_text("#call"), tab.inner_text("#probability")) == (call, "")


def test_users_text_stays_text(opened, tab, study, saved):
    odd = "</script><b id=x>{{7*7}}'&amp;"
    table = study.assign(site=study["site"] + odd).rename(columns={"site": odd, "ill": f"ill{odd}"})
    opened(f"load {saved(**table)}; outcome `ill{odd}`; formula logistic `{odd}` as f")
    tab.get_by_label(f"east{odd}").check()
    assert tab.locator("#x").count() == 0
    assert tab.inner_text("legend") == odd and f"ill{odd}" in tab.inner_text("#result")


def test_the_page_holds_nothing_of_one_person(study, saved, tmp_path):
    study.loc[0, ["site", "crp"]] = "Aardvark Lodge", 61.37
    page = written(f"load {saved(**study[:397])}; outcome ill; formula logistic crp site as f", tmp_path)
    assert not re.search(r"Aardvark|61\.37|\b397\b|https?:", page)


@pytest.mark.parametrize(
    "making",
    ["test site cut best; test rapid; combine any", 'test odd = site %in% c("aardvark lodge", "west"); combine any'],
)
def test_no_sentence_names_a_category_of_one_person(making, study, saved, tmp_path):
    study.loc[0, ["site", "ill"]] = "Aardvark Lodge", 1
    assert "aardvark" not in written(f"load {saved(**study)}; outcome ill; {making} as f", tmp_path).lower()


def test_nor_does_the_label_of_its_code(study, saved, tmp_path):
    study.loc[0, "grade"] = 7
    values = "label grade values c(a = 1, b = 2, c = 3, d = 4, aardvark = 7)"
    making = f"{values}; test odd = grade == 7 | grade == 4; combine any as f"
    assert "aardvark" not in written(f"load {saved(**study)}; outcome ill; {making}", tmp_path).lower()


@pytest.mark.parametrize("scaled", ["crp / max(crp)", "(crp - min(crp)) / (max(crp) - min(crp))", "100 * crp / top"])
def test_a_maximum_joins_the_weight(scaled, study, new, saved, opened, tab, tmp_path):
    study.loc[0, "crp"] = 61.37
    script = opened(
        f"load {saved(**study)}; outcome ill; top <- max(crp); derive x = {scaled}; formula logistic x as f"
    )
    assert "61.37" not in (tmp_path / "f.html").read_text(encoding="utf-8")
    shown = [float(text.strip("near %")) / 100 for text, _ in tab.evaluate(TYPE_IN, new.to_dict("records"))]
    assert shown == pytest.approx(script.run(f"predict f on {saved(**new)}").table["probability"], abs=0.00051)


@pytest.mark.parametrize(
    "making", ["derive x = log(crp / max(crp)); formula logistic x", "test x = crp > max(crp) / 3; combine any"]
)
def test_a_maximum_that_cannot_be_hidden_is_refused(making, loaded, tmp_path):
    assert "one person" in error_of(f'{loaded}{making} as f; write f "f.html"', folder=tmp_path).message


def test_shares_of_cases_are_too_round_to_give_their_counts(loaded, tmp_path):
    page = written(f"{loaded}test rapid; test old = age > 65; combine any as f", tmp_path)
    nodes = json.loads(re.search(r'id="model">(.*?)</script>', page)[1])["nodes"]
    risks = np.array([node["probability"] for node in nodes if "call" in node])
    assert len(risks) == 4 and risks == pytest.approx(risks.round(2))


def test_what_cannot_be_a_page_is_refused(loaded, study, saved, tmp_path):
    class Plugin:
        @staticmethod
        @decidelang.hookimpl
        def decidelang_methods():
            return [decidelang.method(lambda train: lambda values: values[:, 0], name="opaque")]

    ask = 'write f "f.html"'
    refusals = {
        "not a weighted sum": f"{loaded}formula opaque crp as f",
        "so few people": f"load {saved(**study[:18])}; outcome ill; formula best crp as f",
        "sweep": "sweep b in c(.1, .2); base_rate b; test A B sens .9 spec .9; combine any as f",
        "from the name of": f"{DESIGN}f <- combine any",
    }
    for words, making in refusals.items():
        assert words in error_of(f"{making}; {ask}", folder=tmp_path, plugins=[Plugin]).message
    assert not (tmp_path / "f.html").exists()
