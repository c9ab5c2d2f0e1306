import pytest

from floss.data.table import load_table

ROWS = "1.5,10,p\n2.5,20,q\n3.5,30,p\n4.5,40,q\n"
VALUES = [[1.5, 10], [2.5, 20], [3.5, 30], [4.5, 40]]


@pytest.mark.parametrize(
    ("text", "note"),
    [
        ("a,b,y\nkg,km/h,\n" + ROWS, "--header 2"),
        ("Sizes,Sizes,Result\na,b,y\n" + ROWS, "above the header"),
        ("a,b,y\n" + ROWS + "Source: a survey,,\n", "Skipped line 6"),
        ('"a" "b" "y"\n"1" 1.5 10 "p"\n"2" 2.5 20 "q"\n"3" 3.5 30 "p"\n"4" 4.5 40 "q"\n', "labels"),
    ],
)
def test_what_surrounds_the_table_is_left_out_with_a_note(saved, text, note):
    table = load_table(saved(text))
    assert (list(table.X), table.X.to_numpy().tolist()) == (["a", "b"], VALUES)
    assert note in table.notes[0]


def test_last_rows_with_many_gaps_are_rows(saved):
    text = "ward,a,b,c,d,y\n" + "east,1,2,3,4,p\nwest,5,6,7,8,q\n" * 2 + "east,,,,,q\nnorth,,,,,p\n"
    assert load_table(saved(text)).X["ward"].tolist()[-2:] == ["east", "north"]


@pytest.mark.parametrize(
    "text",
    [
        ROWS.replace(",", "\t").replace("\t20", "\t\t20"),
        ROWS.replace(",p", '\t"p r"').replace(",q", '\t"q r"').replace(",", "   "),
    ],
)
def test_the_advice_on_runs_of_blanks_leads_to_the_table(saved, text):
    with pytest.raises(ValueError, match="--sep space"):
        load_table(saved(text))
    assert load_table(saved(text), sep="space").X.to_numpy().tolist() == VALUES


def test_a_quote_never_swallows_rows_silently(saved):
    text = "a,b,y\n" + ROWS + ROWS.replace("20,q", '20,"q')
    with pytest.raises(ValueError, match="line 7"):
        load_table(saved(text))
    assert "lines 7 to 9" in load_table(saved(text.removesuffix("\n") + '"\n')).notes[0]


def test_dates_above_numbers_are_a_header(saved):
    table = load_table(saved("2024-01-01,2024-02-01,y\n" + ROWS))
    assert table.X.to_numpy().tolist() == VALUES
