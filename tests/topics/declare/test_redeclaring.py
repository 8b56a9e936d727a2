import pytest

from tests.support import Script, rows, run


@pytest.mark.parametrize(
    ("again", "cost"),
    [
        ("test C sens .95 spec .97", 600),
        ("test C tp 9 fn 1 fp 2 tn 8", 600),
        ("joint C present c(.9, .1) absent c(.2, .8)", 600),
        ("test C sens .95 spec .97 cost 0", 0),
    ],
)
def test_a_test_declared_again_keeps_its_cost(again, cost):
    assert rows(run(f"base_rate .1; test C sens .95 spec .98 cost 600; {again}; combine any"))["C"]["cost"] == cost


@pytest.mark.parametrize(
    ("derive", "named"),
    [
        ("m = m * 10", {"`hi`"}),
        ("M = -m", {"`hi`"}),
        ("y = 1 - y", {"the outcome"}),
        ("m = m + 0", set()),
        ("z = m * 10", set()),
    ],
)
def test_derive_names_what_it_changes(saved, derive, named):
    script = Script()
    script.run(f"load {saved(y=[1, 0, 1, 0], m=[2, 0.5, 3, 0.2], B=[1, 0, 0, 1])}; outcome y; test hi = m > 1; test B")
    script.shown.clear()
    script.run(f"derive {derive}")
    assert {who for who in ("`hi`", "`B`", "the outcome") if who in script.remarks} == named
