import math

import pytest


@pytest.fixture
def column(read):
    """The column `x` made from these cells, and the notes."""

    def column(*texts, separator="\t", **options):
        rows = "".join(f'{number}{separator}"{text}"\n' for number, text in enumerate(texts))
        loaded = read(f"id{separator}x\n{rows}", **options)
        return loaded.table.columns["x"], " ".join(loaded.notes)

    return column


@pytest.mark.parametrize(
    ("texts", "numbers", "note"),
    [
        (["1", "-2.5", ".5", "+3", "1e-3", "2.", "1.234"], [1, -2.5, 0.5, 3, 0.001, 2, 1.234], ""),
        (["−1.5", "\xa02\u200b", "３"], [-1.5, 2, 3], ""),
        (["Inf", "-inf", "1"], [math.inf, -math.inf, 1], ""),
        (["1", "", "NA", "n/a"], [1, None, None, None], ""),
        (["1", "Indeterminate", "0"], [1, None, 0], '"indeterminate" is read as no result'),
        (["1", "#DIV/0!", ".", "NaN"], [1, None, None, None], '"#DIV/0!", "." and "NaN" are read as no result'),
        (["1,5", "1,234"], [1.5, 1.234], ""),
        (["0,125", "1,234"], [0.125, 1.234], ""),
        (["1,234.5", "2,000"], [1234.5, 2000], "thousands separator"),
        (["1.234,5", "2.000"], [1234.5, 2000], "thousands separator"),
        (["1,234,567", "2,000", "1,23,456"], [1234567, 2000, 123456], "thousands separator"),
        (["1\u202f234,5", "12 000", "1'000"], [1234.5, 12000, 1000], ""),
        (["45%", "7.1 %", "0"], [0.45, 0.071, 0], "percentages are read as shares"),
        (["$1.50", "-$2", "3"], [1.5, -2, 3], ""),
        (["001", "002", "010"], [1, 2, 10], ""),
    ],
)
def test_numbers_as_people_write_them(column, texts, numbers, note):
    vector, notes = column(*texts)
    assert (vector.kind, vector.cells()) == ("number", numbers)
    assert note in notes if note else not notes


@pytest.mark.parametrize(
    ("texts", "cause", "remedy"),
    [
        (["5", "ND", "7"], "a number is expected", '`missing "ND"`'),
        (["5", "-", "7"], "a number is expected", '`missing "-"`'),
        (["5", "1_000", "7"], "a number is expected", "correct the file"),
        (["5", "1.2.3", "7"], "a number is expected", "correct the file"),
        (["5", "2024-03-01", "7"], "a number is expected", "correct the file"),
        (["5", "1,234", "7"], "could mean 1.234 or 1234", '`decimal ","` to `load` for 1.234, or `decimal "."`'),
        (["5.5", "1,234", "7"], "could mean 1.234 or 1234", "decimal"),
        (["5,5", "1.234", "7"], "could mean 1.234 or 1234", '`decimal "."` to `load` for 1.234'),
        (["5", "45%", "7"], "no % sign", "one unit"),
        (["1", "01", "2"], "the same as 1", "identifier"),
        (["1", "12345678901234567891", "12345678901234567892"], "too many digits", "identifier"),
        (["1", "9007199254740993", "9007199254740992"], "too many digits", "identifier"),
        (["1", "-12345678901234567891", "-12345678901234567892"], "too many digits", "identifier"),
    ],
)
def test_a_doubtful_column_is_text_and_says_where_and_why(column, texts, cause, remedy):
    vector, notes = column(*texts)
    assert (vector.kind, vector.cells()) == ("text", texts)
    assert vector.doubt[0].startswith(f'Row 3 of "study.csv" has "{texts[1]}" in column `x`')
    assert cause in vector.doubt[0]
    assert remedy in vector.doubt[1]
    assert not notes


def test_the_decimal_mark_can_be_stated(column):
    assert column("1,234", "5", decimal=",")[0].cells() == [1.234, 5]
    assert column("1,234", "5", decimal=".")[0].cells() == [1234, 5]
    assert column("1.234", "5", decimal=",")[0].cells() == [1234, 5]


def test_other_columns_can_settle_a_decimal_mark_but_never_a_thousands_separator(read):
    assert read("a;x\n0,5;1,234\n").table["x"].tolist() == [1.234]
    assert read("a;x\n0.5;1.234\n").table["x"].tolist() == [1.234]
    for text in ["a;x\n0,5;1.234\n", "a;x\n5;1.234\n", 'a,x\n0.5,"1,234"\n', 'a,x\n"1,2","1,234"\n']:
        assert "could mean" in read(text).table.columns["x"].doubt[0]


def test_further_codes_for_no_result(column):
    vector, notes = column("1", "nd", "999.0", "999", "-", missing=("ND", "999", "-"))
    assert vector.cells() == [1, None, None, None, None]
    assert "999 is read as no result" in notes
    assert column("yes", "ND", "999", "no", missing=("ND", "999"))[0].cells() == ["yes", None, None, "no"]


def test_text_is_tidied_and_keeps_its_real_values(column):
    vector, notes = column("Mild", " mild ", "None", "null", "NA", "N/A", "indeterminate", "2")
    assert vector.cells() == ["Mild", "Mild", "None", "null", None, None, "indeterminate", "2"]
    assert vector.doubt is None
    assert notes == 'In `x`, "mild" is read as "Mild".'


@pytest.mark.parametrize("values", [["AA", "Aa", "aa"], ["AaBb", "AABB", "aabb"], ["A/A", "A/a", "a/a", "failed", "-"]])
def test_letter_case_is_kept_where_it_is_all_that_tells_genotypes_apart(column, values):
    vector, notes = column(*values, "NA", "#N/A", ".", "XY", missing=("XY",))
    assert vector.cells() == [*values, None, None, None, None]
    assert "letter case counts" in notes


@pytest.mark.parametrize(
    "values",
    [["AA", "aa", "AG"], ["GG", "gg", "AA"], ["McKay", "MCKay", "Li"], ["pT1a", "PT1a", "pT2"], ["aa", "Aa", "np"]],
)
def test_letter_case_is_otherwise_a_slip(column, values):
    assert column(*values)[0].cells() == [values[0], values[0], values[2]]


def test_a_slip_of_typing_does_not_make_a_new_value(column):
    vector, notes = column("needed.", "needed", "ｎｅｅｄｅｄ", "not needed", "not  needed", "etc.")
    assert vector.cells() == ["needed"] * 3 + ["not needed"] * 2 + ["etc."]
    assert '"needed." is read as "needed"' in notes


def test_results_written_as_signs_are_text(column):
    assert column("+", "-", "+-+")[0].cells() == ["+", "-", "+-+"]


def test_many_columns_share_a_note(read):
    names = ",".join(f"t{number}" for number in range(30))
    notes = read("\n".join([names, *(",".join([cell] * 30) for cell in ("1", "0", "invalid"))])).notes
    assert notes == ['In `t0`, `t1`, `t2`, `t3`, `t4` and 25 more, "invalid" is read as no result.']
