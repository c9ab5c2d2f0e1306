from datetime import date

import pandas as pd
import pytest

from floss.data.table import load_table


@pytest.fixture
def column(saved):
    """Read cells as the feature `a`. Gives its values, with None for a gap, and the notes."""

    def read(cells, **options):
        rows = "".join(f'"{cell}",{row % 2},{row % 3}\n' for row, cell in enumerate(cells))
        table = load_table(saved("a,b,y\n" + rows), **options)
        return [None if pd.isna(v) else v for v in table.X["a"]], " ".join(table.notes)

    return read


@pytest.mark.parametrize(
    ("cells", "values", "note"),
    [
        (["(12)", "3", "4-", "−5"], [-12, 3, -4, -5], "as negative"),
        (["$1,234.50", "($2)", "7"], [1234.5, -2, 7], "without the sign $"),
        (["1.234,5", "2.000", "-"], [1234.5, 2000, None], "'-'"),
        (["1.5", "#DIV/0!", "2"], [1.5, None, 2], "as a missing number"),
        (["1970-01-02", "", "1970-02-01 12:00"], [1, None, 31.5], "as times"),
        (["1970-01-02T06:00:00+06:00", "1970-01-03T00:00Z"], [1, 2], "as times"),
        (["01/02/1970", "13/01/1970"], [31, 12], "day-first"),
        (["01/02/70", "1/13/70 6:00 PM"], [1, 12.75], "month-first"),
        (["01.02.1970", "02.01.1970"], [31, 1], "day-first"),
        (["2 Jan 1970", "February 1, 1970", "03-Jan-1970"], [1, 31, 2], "as times"),
        (["06:00", "18:00:00"], [0.25, 0.75], "as times"),
        (["49:30:00", "6:00:00", "120:00:00"], [2.0625, 0.25, 5], "as times"),
        (["1970-01-02 10:00:00 GMT+4", "1970/01/02 6:30 AM UTC-5:30"], [1.25, 1.5], "as times"),
        (["Fri 02/01/70", "Tue 13/01/70"], [1, 12], "day-first"),
        (["2004-05", "1999-00", "2005-06"], ["2004-05", "1999-00", "2005-06"], "seasons"),
        (["2.1", "2.10"] * 2, [2.1] * 4, "--categorical a"),
        (["yes", "Yes", "yes", "NO", "no", "no"], ["yes"] * 3 + ["no"] * 3, "Ignored letter"),
        (["M"] * 9 + ["m", "F"], ["M"] * 10 + ["F"], "Ignored letter"),
        (["EU", "NA", "AS"], ["EU", None, "AS"], "--categorical a"),
    ],
)
def test_cells_are_read_with_a_note(column, cells, values, note):
    found, notes = column(cells)
    assert found == values and note in notes


@pytest.mark.parametrize(
    ("cells", "note"),
    [
        (["AA", "Aa", "aa"] * 3, "apart"),
        (["AA"] * 30 + ["Aa", "aa"], "apart"),
        (["hid", "hId", "had", "hAd"] * 2, "apart"),
        (["a", "A", "b"] * 3, "apart"),
        (["0", "1", "2", "3+"] * 3, "as categories"),
        (["1201", "PC 17", "3344", "A/5 21", "877", "PC 9", "7110"], "as categories"),
    ],
)
def test_codes_stay_as_written(column, cells, note):
    found, notes = column(cells)
    assert found == cells and note in notes


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["1", "2"] * 10 + ["two"], "'two' on line 22"),
        (["1.5", "2.5", "<0.1", "1.5", "<0.1"] * 3, "'<0.1' on line 4.*--missing"),
        (["01/02/2024", "03/02/2024"], "line 2.*--dates day-first"),
        (["13/01/2024", "01/13/2024"], "line 3.*not a date"),
        (["2024-01-05", "2024-02-30", "2024-03-01"], "line 3.*not a date"),
        (["18.00.00", "19.00.00"], "line 2.*18:00:00"),
        (["12:10", "29:10", "03:15"], "line 3.*durations as numbers"),
        (["2024-01-05 10:00 EST", "2024-01-06 11:00 EST"], "line 2.*18:30:00[+]01:00"),
        (["1", "-inf", "3"], "line 3.*--missing inf"),
        (["1", "1e300", "3"], "line 3.*--missing a=1e[+]300"),
        (["2024-01-05", "2024-01-06", "Total"], "'Total' on line 4.*--skip 4"),
        (["5%", "7", "9%"], "mixes units"),
    ],
)
def test_a_doubtful_cell_is_named(column, cells, message):
    with pytest.raises(ValueError, match=message):
        column(cells)


def test_flags_settle_dates_and_gaps(column):
    assert column(["01/02/1970", "02/01/1970"], dates="month-first")[0] == [1, 31]
    cells = ["1.5", "-200", "-200.0", "Unknown", "NA", "2.5"]
    assert column(cells, missing=["-200", "unknown"])[0] == [1.5, None, None, None, None, 2.5]
    assert column(["1", "-inf", "Inf"], missing="inf")[0] == [1, None, None]
    assert column(["1", "1e300"], missing="a=1e+300")[0] == [1, None]
    assert column(["1.5", "-200", "2"], missing=-200)[0] == [1.5, None, 2]
    assert column(["EU", "NA", ""], categorical="a")[0] == ["EU", "NA", None]
    assert column(["EU", "NA"], categorical="a", missing="NA")[0] == ["EU", None]


def test_a_class_called_na_is_kept_by_the_flag_that_the_note_names(saved):
    path = saved("a,region\n1,Europe\n2,NA\n3,Asia\n")
    assert "--categorical region" in load_table(path).notes[0]
    assert load_table(path, categorical="region").y.tolist() == ["Europe", "NA", "Asia"]


@pytest.mark.parametrize(
    "classes", [("NA", "EU", "AS"), ("None", "1", "2"), ("Na", "K", "Ca"), ("N/A", "yes", "no")]
)
def test_a_class_is_never_taken_for_a_gap(saved, classes):
    path = saved("a,y\n" + "".join(f"{row},{classes[row % 3]}\n" for row in range(12)))
    with pytest.raises(ValueError, match=f"--categorical y.*--missing y={classes[0]}"):
        load_table(path)
    assert set(load_table(path, categorical="y").y) == set(classes)
    assert len(load_table(path, missing=f"y={classes[0]}").y) == 8


@pytest.mark.parametrize("labels", [("yes", "no"), ("0", "1"), ("Y", "N"), ("1.5", "2.5")])
def test_a_rare_na_in_the_target_is_a_gap(saved, labels):
    rows = "".join(f"{row},{labels[row % 2]}\n" for row in range(40))
    assert len(load_table(saved(f"a,ill\n{rows}" + "1,NA\n" * 3)).y) == 40


@pytest.mark.parametrize("classes", [("2.1", "2.10", "2.2"), ("7", "07", "8")])
def test_two_classes_never_become_one_number(saved, classes):
    path = saved("a,y\n" + "".join(f"{row},{classes[row % 3]}\n" for row in range(12)))
    with pytest.raises(ValueError, match="--categorical y"):
        load_table(path)
    assert load_table(path, categorical="y").y.nunique() == 3


@pytest.mark.parametrize("form", ["%d/%m/%y", "%d-%b-%y", "%d.%m.%y", "%d %B %y 00:00"])
def test_two_digit_years_follow_one_rule_and_are_never_far_ahead(column, form):
    year = date.today().year
    days = [date(year - 94, 3, 25), date(1972, 8, 25), date(year + 5, 1, 13)]
    values, notes = column([day.strftime(form) for day in days])
    assert values == [(day - date(1970, 1, 1)).days for day in days]
    assert f"{year - 94} to {year + 5}" in notes


def test_side_columns_are_no_features_and_keep_their_numbers_and_gaps(saved):
    path = saved("site,day,a,y\n10,1970-01-02,1,p\n2.5,1970-01-04,2,q\n,1970-01-09,3,p\n")
    table = load_table(path, groups="site", side=["site", "day"])
    assert list(table.X) == ["a"]
    assert table.side.fillna(-1).to_dict("list") == {"site": [10, 2.5, -1], "day": [1, 3, 8]}
    assert table.groups.isna().tolist() == [False, False, True]
