import pytest

HEAD = "id,xray,marker,ill\n"
BODY = "P1,yes,1.5,1\nP2,no,0.25,0\nP3,no,12,0\nP4,yes,-3,1\n"
CLEAN = {
    "id": ["P1", "P2", "P3", "P4"],
    "xray": ["yes", "no", "no", "yes"],
    "marker": [1.5, 0.25, 12, -3],
    "ill": [1, 0, 0, 1],
}


@pytest.mark.parametrize(
    "title",
    [
        "Chest study\n",
        "Chest study,,,\n,,,\n",
        "\n\nChest study\n\n",
        "Chest study, second wave\n",
        "Exported,2024-01-31\nSite,North\n\n",
        "Exported by Ann, Leeds, 31 January\n\n",
        "Site:,North,Year:,2024\n\n",
        "# made by a script, version 2, in March\n# more\n",
        ",Tests,,Outcome\n",
        "".join(f"Line {number} of the preface\n" for number in range(40)),
    ],
)
def test_titles_are_skipped_with_a_note(read, cells, title):
    loaded = read(title + HEAD + BODY)
    assert cells(loaded.table) == CLEAN
    top = title.count("\n") + 1
    assert loaded.row_numbers.tolist() == [top + 1, top + 2, top + 3, top + 4]
    assert f"The column names are in row {top}." in loaded.notes[0]


@pytest.mark.parametrize(
    "footer",
    [
        "Source: the hospital\n",
        "\nChecked\n",
        "Total,,10.75,2\n",
        "Mean,,2.69,0.5\nSD,,6.5,0.58\n",
        ",,,\n* taken at admission,,,\n",
        "Note: cases 1, 2, 3, 4, 5 were repeated\n",
        "(4 rows)\n",
        "4 rows selected.\n",
        "\nn =,4\n",
        "\nExported,2024-01-31\n",
        "\nRows,4\n",
    ],
)
def test_footers_are_skipped_with_a_note(read, cells, footer):
    loaded = read(HEAD + BODY + footer)
    assert cells(loaded.table) == CLEAN
    assert "below the table" in loaded.notes[0]


@pytest.mark.parametrize(
    "last",
    [
        "P5,,,",
        "P5",
        ",,,1",
        ",no,,",
        ",,2,",
        ",,pending,",
        "\nP5,,,",
        "NA,NA,NA,NA",
        "extra,,,0",
        "\nextra,,7,0",
        "Mean,yes,1,0",
        "#5,yes,1,0",
        "P5,not done as the patient left,,",
        ",not done as the patient left,,1",
    ],
)
def test_a_last_row_with_gaps_is_data(read, last):
    assert len(read(f"{HEAD}{BODY}{last}\n").table) == 5


def test_a_last_row_with_only_a_name_is_data(read):
    loaded = read("name,ill\nAnn Lee,1\nBo Chan,0\nCy Dorn,1\nDi Eze,\n\nSource: the hospital\n")
    assert loaded.table["name"].tolist() == ["Ann Lee", "Bo Chan", "Cy Dorn", "Di Eze"]


@pytest.mark.parametrize("first", ["P0,,,", ",,,1", "P0,unclear,pending,NA", "first,unclear,pending,unknown"])
def test_a_first_row_with_gaps_or_words_is_data(read, first):
    table = read(f"{HEAD}{first}\n{BODY}").table
    assert (list(table.columns), len(table)) == (list(CLEAN), 5)


@pytest.mark.parametrize(
    ("text", "names", "rows"),
    [
        ("x\n1\n2\n", ["x"], 2),
        ("result\nyes\nno\nyes\n", ["result"], 3),
        ("x,y\ny,n\nn,y\ny,y\n", ["x", "y"], 3),
        ("a,b\nyes,no\n", ["a", "b"], 1),
        ("name,town\nAnn,Leeds\nBo,York\nCy,Bath\n", ["name", "town"], 3),
        ("case,1,2,3\n1,4,5,3\n2,2,2,1\n", ["case", "1", "2", "3"], 2),
        ("case,1,2,3\nA,4,5,3\nB,2,2,1\n", ["case", "1", "2", "3"], 2),
        ("J1,J2,J3\n4,5,3\n2,2,1\n", ["J1", "J2", "J3"], 2),
        ("Na,K\n140,4.1\n138,3.9\n", ["Na", "K"], 2),
        ("#,a,b\n1,0,1\n2,1,1\n", ["#", "a", "b"], 2),
        ('"","a","b"\n"1",0,1\n"2",1,1\n', ["V1", "a", "b"], 2),
        ('"","x"\n"1",5\n"2",6\n"3",7\n', ["V1", "x"], 3),
        (",a,b\nann,yes,no\nbo,no,no\ncy,no,yes\n", ["V1", "a", "b"], 3),
        (",a,,b\n,1,,0\n,0,,1\n", ["a", "b"], 2),
        ("a,b,c,d,e\n1,,,,\n2,,,,\n3,,,,\n4,,,,\n5,1,1,1,1\n", list("abcde"), 5),
        ("Title\n\na,b\n1,0\n0,1\n", ["a", "b"], 2),
        ("Study,Chest\n\na,b\n1,0\n0,1\n", ["a", "b"], 2),
        ("a,b\n\nmaybe,unclear\nyes,no\nno,no\nyes,yes\n", ["a", "b"], 4),
        ("Title\n\nx\n1\n2\n3\n", ["x"], 3),
        ('" a ","b\nc"\n1,0\n', ["a", "b c"], 1),
        ("a,A\n1,0\n", ["a", "A"], 1),
        ("a,b\npositive,negative\nnegative,positive\n", ["a", "b"], 2),
        ("cue,cost\nage,1\nsex,1\nmean,3\nchol,7\n", ["cue", "cost"], 4),
        ("a,b\n1,0\n0,1\n1,1\n", ["a", "b"], 3),
    ],
)
def test_the_header_is_found(read, text, names, rows):
    table = read(text).table
    assert (list(table.columns), len(table)) == (names, rows)


def test_empty_rows_and_repeated_headers_are_skipped_with_notes(read, cells):
    lines = BODY.splitlines(keepends=True)
    loaded = read("".join([HEAD, *lines[:2], "\n , ,,\n", HEAD, *lines[2:], "\n\n"]))
    assert cells(loaded.table) == CLEAN
    assert loaded.row_numbers.tolist() == [2, 3, 7, 8]
    assert loaded.notes == [
        "The column names are repeated in row 6, which was skipped.",
    ]


@pytest.mark.parametrize("text", [BODY, "1,0,1\n0,0,1\n", "yes,no\nno,no\nyes,yes\nyes,no\nno,yes\n", "1.5\n2\n"])
def test_a_file_without_names_loses_no_row(read, refusal, text):
    assert "`header 0`" in refusal(text)
    table = read(text, header=0).table
    assert (next(iter(table.columns)), len(table)) == ("V1", text.count("\n"))


def test_the_header_can_be_stated(read, refusal, cells):
    assert cells(read("a,b,c,d\n" + HEAD + BODY, header=2).table) == CLEAN
    assert cells(read("1,2\n5,6\n", header=1).table) == {"1": [5], "2": [6]}
    assert 'Row 9 of "study.csv" is empty' in refusal(HEAD + BODY, header=9)
    assert "is empty" in refusal(HEAD + BODY, header=10**30)


def test_two_columns_of_one_name_are_refused(refusal):
    assert 'Row 2 of "study.csv" gives the name `a` to both column 1 and column 3.' in refusal("\na,b, a\n1,2,3\n")


def test_a_row_with_too_many_values_is_refused(refusal):
    assert 'Row 6 of "study.csv" has 5 values, but the row of names has only 4' in refusal(
        HEAD + BODY + "P5,no,1,5,0\n"
    )
    assert "Row 2" in refusal("id,x\n1,2,5\n2,3,5\n3,1,5\n")
    assert "Row 3" in refusal("id,x,y,\n1,2,0,\n2,3,5,1,\n3,1,0,\n")


def test_a_row_with_too_few_values_gets_a_note(read):
    loaded = read(HEAD + "P0,no\n" + BODY)
    assert loaded.table.rows()[0] == {"id": "P0", "xray": "no", "marker": None, "ill": None}
    assert "row 2" in loaded.notes[0]


def test_row_names_from_write_table_do_not_shift_the_columns(read, cells):
    expected = {"V1": [1, 2], "a": [5, 7], "b": [6, 8]}
    assert cells(read('"a" "b"\n"1" 5 6\n"2" 7 8\n', "study.txt").table) == expected
    assert cells(read("a\tb\n1\t5\t6\n2\t7\t8\n", "study.txt").table) == expected


def test_a_second_table_is_not_read_as_more_rows(refusal):
    assert "second table" in refusal("a,b,c\n1,0,1\n0,0,1\n1,1,1\n0,1,0\n\nc,b,a\n1,1,0\n1,0,0\n")


@pytest.mark.parametrize(("last", "figure"), [("12,21", "sum"), ("1.714285714,3", "mean")])
def test_an_unlabelled_sum_or_mean_is_not_a_case(read, last, figure):
    loaded = read(f"J1,J2\n1,2\n2,4\n3,5\n1,1\n2,3\n2,3\n1,3\n{last}\n")
    assert (len(loaded.table), loaded.row_numbers[-1]) == (7, 8)
    assert loaded.notes == [f"Row 9, below the table, was skipped: it holds the {figure} of each column."]


@pytest.mark.parametrize(
    ("north", "south"),
    [
        (["North Total,7,9"], ["South Total,6,"]),
        (["Total N,7,9"], ["Total S,6,8"]),
        (["Mean,2.33,3"], ["Mean,2,2.7"]),
        (["Subtotal,7,9"], ["Subtotal,6,8", "Total,13,17"]),
        ([], ["Sum,13,17"]),
    ],
)
def test_subtotals_inside_the_table_are_not_cases(read, cells, north, south):
    blocks = [["N,1,2", "N,2,4", "N,4,3"], ["S,1,1", "S,2,3", "S,3,4"], ["W,2,2", "W,1,5", "W,3,3"]]
    loaded = read("\n".join(["site,a,b", *blocks[0], *north, *blocks[1], *south, *blocks[2]]))
    assert cells(loaded.table) == cells(read("\n".join(["site,a,b", *blocks[0], *blocks[1], *blocks[2]])).table)
    assert "Skipped for holding totals, means or counts" in loaded.notes[0]


def test_a_subtotal_among_ids_is_skipped_whatever_it_holds_and_the_ids_stay_numbers(read):
    rows = [f"{case},{case % 2}" for case in range(1, 13)]
    loaded = read("\n".join(["id,ill", *rows[:6], "Subtotal,3 of 6", *rows[6:]]))
    assert loaded.table.columns["id"].cells() == list(range(1, 13))
    assert loaded.notes == ["Skipped for holding totals, means or counts of other rows: row 8."]


@pytest.mark.parametrize(
    "text",
    [
        "risk,points\nNone,0\nVery low,1\nLow,2\nAverage,3\nHigh,4\nVery high,5\n",
        "id,kind,level\nP1,Direct,2\nP1,Indirect,5\nP1,Total,7\nP2,Direct,1\nP2,Total,4\nP2,Indirect,3\n",
        "surgery,days\nPartial,2\nPartial,3\nTotal,5\nPartial,5\nPartial,1\nPartial,4\n",
        "a,b\n0,0\n0,1\n0,0\n1,0\n0,0\n1,1\n",
        "a,b\n1,1\n3,3\n1,3\n3,1\n2,2\n2,2\n",
        "A,B\nA,B\nB,A\nA,A\nB,B\nA,B\nB,B\n",
        "rater,score\nAB,1\nCD,2\nEF,2\nGH,4\nMax,4\nSD,3\n",
        "surgery,died\nTotal,1\nPartial,0\nPartial,0\nSubtotal,0\nPartial,1\nTotal,1\n",
        "name,ill,remark\nAnn,1,\nBo,0,ok\nCy,1,\nDi,1,\nEd,0,came in very late\nFay,,left before the scan\n",
    ],
)
def test_cases_that_resemble_totals_or_names_are_kept(read, text):
    loaded = read(text, header=1)
    assert (len(loaded.table), loaded.notes) == (6, [])


@pytest.mark.parametrize(
    ("text", "cause"), [("", "is empty"), (" \n,,\n", "is empty"), (HEAD, "no rows of data"), ("x", "no rows of data")]
)
def test_a_file_without_data_says_so(refusal, text, cause):
    assert cause in refusal(text)


PATIENTS = [f"{n % 2},{3 * n},{'yes' if n % 3 else 'no'}" for n in range(1, 21)]


@pytest.mark.parametrize(
    "ids", [[f"P{n}" for n in range(20)], list(range(101, 121)), [f"A{c}" for c in "abcdefghijklmnopqrst"]]
)
@pytest.mark.parametrize("at", [0, 10, 20])
@pytest.mark.parametrize(
    "summary", ["N,20,20,20", "n =,20,20,", "Count,20,20,20", "Mean,0.5,31.5,", "Average,1,32,", "Total,10,630,"]
)
def test_a_labelled_row_of_counts_or_means_is_never_a_patient(read, ids, at, summary):
    lines = [f"{one},{rest}" for one, rest in zip(ids, PATIENTS)]
    table = read("\n".join(["id,ill,score,xray", *lines[:at], summary, *lines[at:]])).table
    assert table.columns["id"].cells() == ids


@pytest.mark.parametrize("labels", [[f"P{n}" for n in range(9)], list("NNNSSSWWW"), list("ABCDEFGHI")])
@pytest.mark.parametrize(
    "footer",
    ["Mean\nSE", "Mean\nSD\nIQR\nRange", "Promedio\nSD", "Mean\nStdev\nVar", "Median\nQ1\nQ3", "\nVariance"],
)
def test_statistics_under_the_table_are_not_cases_whatever_names_the_rows(read, labels, footer):
    lines = [f"{label},{n * n},{n % 2}" for n, label in enumerate(labels)]
    lines += [word and f"{word},7.5,0.2" for word in footer.split("\n")]
    assert read("\n".join(["who,x,ill", *lines])).table["who"].tolist() == labels


@pytest.mark.parametrize("labels", [["DE", "DE", "FR", "FR", "FR", "SE"], ["Q4", "Q4", "Q2", "Q2", "\nQ1", "Q1"]])
def test_a_last_category_that_is_spelt_like_a_statistic_is_a_case(read, labels):
    assert len(read("group,x\n" + "".join(f"{label},{n}\n" for n, label in enumerate(labels))).table) == 6


@pytest.mark.parametrize("last", ["Somme,14,5", "Suma,14,5", "media,14,5", "\nSE,14,5", "\nN,14,5"])
def test_a_last_name_that_is_spelt_like_a_total_is_a_case(read, last):
    assert len(read(f"site,tp,fp\nAisne,30,4\nNord,51,6\nOise,27,2\n{last}").table) == 4


def test_a_last_no_whose_age_is_the_number_of_cases_is_a_case(read):
    rows = "".join(f"{'YN'[n % 2]},{40 + n % 25},{45 + n % 20}\n" for n in range(60))
    assert len(read(f"smoker,age,weight\n{rows}N,60,55").table) == 61


SITES = "site,x,ill\n" + "".join(f"{site},{n * n},{n % 2}\n" for n, site in enumerate("NNNNSSSSWWWW"))


@pytest.mark.parametrize(
    "footer",
    ["N,12,12", "N,11,12", "\nN,12", "Mean,42.2,0.5\nSD,41.2,0.5\nN,12,12", "N,12,12\nMean,42.2,0.5\nSource: us"],
)
def test_a_count_under_sites_called_n_is_not_a_case(read, cells, footer):
    assert cells(read(SITES + footer).table) == cells(read(SITES).table)


@pytest.mark.parametrize("last", ["N,12,1", "N,12,", "N,13,13", "\nN,5,1", "Total,506,6\nN,5,1"])
def test_a_last_case_from_a_site_called_n_is_kept(read, last):
    assert read(SITES + last).table["site"].tolist() == list("NNNNSSSSWWWWN")


def test_the_spread_under_a_mean_goes_with_it(read):
    lines = [f"P{n},{rest}" for n, rest in enumerate(PATIENTS)]
    text = "\n".join(["id,ill,score,xray", *lines[:9], "Mean,0.6,15,", "SD,0.5,8.2,", "Max,1,27,", *lines[9:]])
    assert len(read(text).table) == 20


@pytest.mark.parametrize("ids", [[f"P{n}" for n in range(20)], list("ABCDEFGHIJKLMOPQRSTU")])
@pytest.mark.parametrize("last", ["N,1,20,yes", "N,0,7,", "Max,1,60,no"])
def test_a_patient_called_n_is_kept(read, ids, last):
    lines = [f"{one},{rest}" for one, rest in zip(ids, PATIENTS)]
    assert len(read("\n".join(["id,ill,score,xray", *lines, last])).table) == 21


@pytest.mark.parametrize(
    "ids", ["", '"{""ImportId"":""startDate""}","{""ImportId"":""_recordId""}","{""ImportId"":""QID1""}"\n']
)
def test_the_questions_under_a_survey_s_names_are_skipped(read, cells, ids):
    text = f"StartDate,ResponseId,Q1\nStart Date,Response ID,How old?\n{ids}2024-03-01,R_1,40\n2024-03-02,R_2,51\n"
    assert cells(read(text).table)["Q1"] == [40, 51]


def test_a_last_pattern_of_minus_signs_is_not_a_rule_line(read):
    assert read("pattern\n+++\n+-+\n-+-\n---\n").table["pattern"].tolist() == ["+++", "+-+", "-+-", "---"]
    assert len(read(HEAD + BODY + "----------\n").table) == 4


@pytest.mark.parametrize("last", ["average,0.5,0.25\n", "average,0.5,0.25\ncomposite,0.7,0.3\n"])
def test_a_table_of_judges_keeps_its_average(read, last):
    table = read(f"judge,r,cv_r\nJ1,0.4,0.2\nJ2,0.6,0.35\nJ3,0.55,0.3\nJ4,0.45,0.15\n{last}").table
    assert table["judge"][4] == "average"


def test_tabs_separate_where_every_line_has_one_comma_too(read):
    table = read("seen\tweight, kg\nJuly 03, 2024\tyes\nMay 28, 2024\tno\nJune 19, 2024\tno\n").table
    assert list(table.columns) == ["seen", "weight, kg"]
