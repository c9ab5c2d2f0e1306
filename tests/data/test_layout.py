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
    with pytest.raises(ValueError, match="lines 7 to 9"):
        load_table(saved(text.removesuffix("\n") + '"\n'))


@pytest.mark.parametrize("second", [1, 5])
def test_ditto_marks_are_no_quotes(saved, second):
    rows = [f"{row},{chr(34) if row in (0, second) else 'oak'},{row % 2}\n" for row in range(8)]
    text = "a,wood,y\n9,oak,1\n" + "".join(rows)
    with pytest.raises(ValueError, match=r"line 3.*ditto mark, write the value"):
        load_table(saved(text))
    assert load_table(saved(text.replace('"', "oak"))).X.shape == (9, 2)


def test_a_quoted_cell_may_hold_a_line_break(saved):
    table = load_table(saved('y,remark\np,fine\nq,"wet\nthen, later, dry"\np,"a\nb, c"\n'), "y")
    assert table.X["remark"].tolist() == ["fine", "wet then, later, dry", "a b, c"]


@pytest.mark.parametrize("separator", [",", "\t", "  "])
@pytest.mark.parametrize(
    "comments", ["# Gauge, daily; raw\n#\n", "# Daily means\n", "#Wet, cold, dull, raw\n" * 9]
)
def test_comments_have_no_say(saved, comments, separator):
    table = load_table(saved(comments + ("a,b,y\n" + ROWS).replace(",", separator)))
    assert (list(table.X), table.X.to_numpy().tolist()) == (["a", "b"], VALUES)


@pytest.mark.parametrize(("header", "first"), [(None, "column_1"), (0, "column_1"), (2, "a")])
def test_names_in_a_comment(saved, header, first):
    table = load_table(saved("# Daily means\n# a b y\n" + ROWS.replace(",", " ")), header=header)
    assert (table.X.columns[0], table.X.to_numpy().tolist()) == (first, VALUES)


def test_a_hash_may_open_a_name_or_a_value(saved):
    assert list(load_table(saved("#,b,y\n" + ROWS)).X) == ["#", "b"]
    assert len(load_table(saved("colour,b,y\n#f00,1,p\n#0f0,2,q\n#00f,3,p\n")).y) == 3


def test_the_advice_on_a_short_line_of_units_leads_to_the_table(saved):
    path = saved("a,b,y\nkg\n" + ROWS)
    with pytest.raises(ValueError, match="delete it or give --skip 2"):
        load_table(path)
    assert load_table(path, skip=2).X.to_numpy().tolist() == VALUES
    with pytest.raises(ValueError, match="--skip: line 70"):
        load_table(path, skip=[2, 70])


def test_the_advice_on_a_short_header_leads_to_the_table(saved):
    text = "a,b,y\n" + "".join(f"east,{row}\n" for row in ROWS.split())
    with pytest.raises(ValueError, match="add a name on line 1"):
        load_table(saved(text))
    assert list(load_table(saved("ward," + text)).X) == ["ward", "a", "b"]


def test_a_second_header_above_set_answers_is_no_row(saved):
    answers = "Car,Long,Unhappy\nBus,Short,Happy\n" * 10
    table = load_table(saved("How?,How far?,Happy?\nResponse,Response,Response\n" + answers))
    assert len(table.y) == 20 and "Skipped line 2" in table.notes[0]
    assert len(load_table(saved("How?,How far?,Happy?\nTram,Far,Happy\n" + answers)).y) == 21


def test_dates_above_numbers_are_a_header(saved):
    table = load_table(saved("2024-01-01,2024-02-01,y\n" + ROWS))
    assert table.X.to_numpy().tolist() == VALUES


@pytest.mark.parametrize("sep", [None, "comma"])
@pytest.mark.parametrize("header", ['"a,b,y"', "a,b,y"])
def test_rows_that_are_wrapped_in_quotes_are_refused_for_that(saved, header, sep):
    text = "\n".join([header, *(f'"{row}"' for row in ROWS.split())])
    with pytest.raises(ValueError, match="row is wrapped in quotes"):
        load_table(saved(text), sep=sep)


def test_the_advice_on_spaces_inside_a_name_leads_to_the_table(saved):
    text = "leaf length\tb\ty\n" + ROWS.replace(",", "  ")
    with pytest.raises(ValueError, match="has spaces in it, put it in double quotes") as refusal:
        load_table(saved(text), sep="space")
    assert "--sep space" not in str(refusal.value)
    table = load_table(saved(text.replace("leaf length", '"leaf length"')), sep="space")
    assert (list(table.X), table.X.to_numpy().tolist()) == (["leaf length", "b"], VALUES)


@pytest.mark.parametrize("start", ['"old oak" ', '"old oak"   ', "oak   "])
def test_spaces_among_tabs_never_join_two_columns_silently(saved, start):
    rows = [start + row.replace(",", "\t") for row in ROWS.split()]
    path = saved("\n".join(["tree   a\tb\ty", *rows]))
    with pytest.raises(ValueError, match=r"--sep space.*--sep tab"):
        load_table(path)
    assert load_table(path, sep="space").X[["a", "b"]].to_numpy().tolist() == VALUES
    assert list(load_table(path, sep="tab").X) == ["tree a", "b"]


def test_padding_and_spaces_inside_text_are_no_separators(saved):
    rows = ["plot  7   \t" + row.replace(",", "  \t") for row in ROWS.split()]
    path = saved("\n".join(["my plot  \ta\tb\ty", *rows]))
    assert list(load_table(path).X) == ["my plot", "a", "b"]


@pytest.mark.parametrize("word", ["Response", "Choose one"])
def test_a_second_header_that_names_tick_boxes_is_no_row(saved, word):
    answers = "1,Tea,,Often\n2,,Coffee,Seldom\n3,Tea,Coffee,Often\n4,,,Seldom\n" * 4
    table = load_table(saved(f"Day,Drinks?,,How often?\n,Tea,Coffee,{word}\n{answers}"))
    assert len(table.y) == 16 and "Skipped line 2" in table.notes[0]
    table = load_table(saved(f"Day,Drinks?,,How often?\n,Tea,Coffee,Often\n{answers}"))
    assert len(table.y) == 17
