import io

import pytest

from decidelang.core.quantities import SHARED
from decidelang.core.result import Result
from decidelang.core.table import Table
from decidelang.render.cells import columns_of
from decidelang.render.pictures.lettering import width_of
from decidelang.render.text import TextOutput
from tests.support import THREE_TESTS, Script, run


def printed(*results, watched=False):
    stream = io.StringIO()
    stream.isatty = lambda: watched
    output = TextOutput(stream)
    for result in results:
        output.show(result)
    return stream.getvalue()


def estimates(*names):
    ends = {"": 0.88, "_low": 0.841, "_high": 0.911}
    return Result(Table({"rule": "A", **{name + end: value for name in names for end, value in ends.items()}}))


def test_an_interval_stands_beside_its_estimate_until_the_table_is_too_wide():
    assert printed(estimates(*"abc")).splitlines()[2].count("0.880 (.841-.911)") == 3
    assert printed(estimates(*"abcde")).splitlines()[3].split() == [".841-.911"] * 5


def test_rounding_error_is_not_printed_but_a_users_small_number_is():
    figures = Table({"loss_diff": [-2.6e-17, 0.5], "sens": [0.999999999999997, 0.9999]})
    assert printed(Result(figures, quantities=SHARED)).split()[3:] == ["0.000", "1.000", "0.500", "0.9999"]
    assert printed(run("c(1 - 3e-15, 1e-20, 1 - 1e-9)")).split() == ["1", "1e-20", "0.999999999"]
    assert "1.0e-20" in printed(run("data.frame(x = 1e-20)"))


@pytest.mark.parametrize("word", ["long words ", "unbroken", "検査"])
def test_long_text_is_folded_to_the_width(word):
    text = printed(Result(Table({"name": [word * 40], "other": [word * 30], "n": [3]})))
    assert max(map(width_of, text.splitlines())) <= 80
    assert text.count(word[0]) >= 70


def test_why_is_offered_once_and_only_to_someone_watching():
    results = [run(THREE_TESTS + "combine vote")] * 2
    assert (printed(*results, watched=True).count("`why`"), printed(*results).count("`why`")) == (1, 0)


def test_why_says_all_that_an_answer_left_out():
    script = Script()
    asked = script.run(THREE_TESTS + "r <- compare ttb vote; r; r")
    explained = " ".join(printed(script.run("why")).split())
    assert len(asked.printed_notes) < len(asked.notes)
    assert all(each.text in explained for each in [*asked.notes, *asked.methods])
    assert "r$disagree" in explained and "plot r" in explained


def test_an_estimate_that_is_all_but_one_prints_as_one():
    table = Table({"slope": [1.00000003, 0.99999999], "slope_low": [0.6, 0.999999], "slope_high": [1.4, 1.0]})
    assert columns_of(table, Result(table))[0].cells == ["1.000", "0.99999999"]
