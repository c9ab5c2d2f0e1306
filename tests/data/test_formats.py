import gzip
import re
import tracemalloc
import zipfile
from datetime import date, datetime
from decimal import Decimal

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from floss.data.table import load_table

EMPTY_VALUE = rb"<v ?/>|<v></v>"


def edited(path, pattern, replacement):
    """A copy of a workbook with its XML changed, as openpyxl would not write it."""
    copy = path.with_name("edited.xlsx")
    with zipfile.ZipFile(path) as old, zipfile.ZipFile(copy, "w") as new:
        for name in old.namelist():
            new.writestr(name, re.sub(pattern, replacement, old.read(name)))
    return copy


def arff(attributes, rows):
    return "@relation r\n" + "".join(f"@attribute {a}\n" for a in attributes) + f"@data\n{rows}\n"


@pytest.mark.parametrize(
    ("declared", "written", "read"),
    [
        ("{1,2,3}", ["1", "2", "3"], ["1", "2", "3"]),
        ("{hid,hId,HID}", ["hid", "hId", "HID"], ["hid", "hId", "HID"]),
        ("{EU, NA, '?'} % regions", ["NA", "'?'", "EU"], ["NA", "?", "EU"]),
        ("string", ["007", "'A, 5%'", r"'it\'s'"], ["007", "A, 5%", "it's"]),
        ("integer [0,9]", ["1.7", "2", "1.125"], [1.7, 2, 1.125]),
        ("date 'dd/MM/yyyy'", ["01/02/1970", "02/01/1970"], [31, 1]),
        ('date "EEEE, d MMMM yyyy"', ["'Friday, 2 January 1970'"], [1]),
        ("date 'yyyy-M-d H:m:s zzz'", ["'1970-1-2 12:0:0 GMT'"], [1.5]),
        ("date 'dd/MM/yy'", ["31/12/69", "01/01/60"], [-1, -3653]),
        ("date", ["1970-01-02T12:00:00", "1970-01-01T00:00:00"], [1.5, 0]),
    ],
)
def test_arff_declarations_hold_for_features_and_targets(saved, declared, written, read):
    rows = "\n".join(f"{value},{value}" for value in written)
    table = load_table(saved(arff([f"a {declared}", f"y {declared}"], rows), "t.arff"))
    assert table.X["a"].tolist() == table.y.tolist() == read


def test_arff_rows_as_weka_allows_them(saved):
    rows = "1,p,\n2\tq\n% remark\n3, p % remark\n{1 q}\n{0 5}\n?,q"
    table = load_table(saved(arff(["a real", "y {p,q}"], rows), "t.arff"))
    assert table.X["a"].fillna(-1).tolist() == [1, 2, 3, 0, 5, -1]
    assert "".join(table.y) == "pqpqpq"


@pytest.mark.parametrize("row", ["1,r", "one,p", "1", "{7 1}", "1,p,{2}"])
def test_an_arff_row_that_breaks_the_declaration_is_named(saved, row):
    with pytest.raises(ValueError, match="line 6"):
        load_table(saved(arff(["a real", "y {p,q}"], f"1,p\n{row}"), "t.arff"))


def test_a_date_field_that_is_not_known_is_named(saved):
    with pytest.raises(ValueError, match=r"field 'ww'.*line 2"):
        load_table(saved(arff(["a date 'yyyy ww'", "y real"], "'2020 11',1"), "t.arff"))
    declared = ["a date 'yyyy-MM-dd zzz'", "y real"]
    with pytest.raises(ValueError, match="only UTC and GMT"):
        load_table(saved(arff(declared, "'2020-01-01 XYZT',1"), "t.arff"))


def test_a_ranking_file_keeps_its_queries_as_groups(saved):
    table = load_table(saved("# a remark\n0 qid:1 1:0.5\n1 qid:1 2:2\n2 qid:7 1:3\n", "t.txt"))
    assert table.X.to_numpy().tolist() == [[0.5, 0], [0, 2], [3, 0]]
    assert (table.groups.tolist(), table.lines) == (["1", "1", "7"], [2, 3, 4])


def test_keel_names_its_target(saved):
    head = "@relation r\n@attribute y{p, q}\n@attribute a real[0.0, 3.0]\n@inputs a\n@outputs y\n"
    table = load_table(saved(head + "@data\np, 1.5\nq, <null>\n", "t.dat"))
    assert (table.y.tolist(), table.X["a"].fillna(-1).tolist()) == (["p", "q"], [1.5, -1])


def test_orange_has_three_header_lines(saved):
    text = "y\tdeck\tage\tname\nd\td\tc\ts\nclass\t\t\tmeta\nno\t1\t5\tAl\nyes\t2\t?\tBo\n"
    table = load_table(saved(text, "t.tab"))
    assert table.X.fillna(-1).to_dict("list") == {"deck": ["1", "2"], "age": [5, -1]}
    assert table.y.tolist() == ["no", "yes"]


def test_typed_cells_are_not_parsed_again(workbook):
    rows = [[1.125, "0,5", datetime(1970, 1, 3), "p"], [2.125, 1.125, "1970-01-05", "q"]]
    table = load_table(workbook([["a", "b", "day", "y"], *rows]), decimal="comma")
    assert table.X.to_numpy().tolist() == [[1.125, 0.5, 2], [2.125, 1.125, 4]]


def test_merged_cells_share_their_value_but_a_title_stays_a_title(workbook):
    rows = [["Survey"], ["site", "a", "y"], ["P", 1, 5], [None, 2, 6], ["Q", 3, 7], [None, 4, 8]]
    table = load_table(workbook(rows, ["A1:C1", "A3:A4"]))
    assert table.X["site"].fillna("gap").tolist() == ["P", "P", "Q", "gap"]


def test_every_error_cell_is_a_gap(workbook):
    path = workbook([["a", "y"], [1.5, "p"], ["#DIV/0!", "q"], ["#REF!", "p"], [2.5, "q"]])
    assert load_table(edited(path, b"#REF!", b"#BUSY!")).X["a"].isna().tolist() == [0, 1, 1, 0]


@pytest.mark.parametrize("value", [b"<v />", b"<v>0</v>"], ids=["openpyxl", "XlsxWriter"])
def test_formulas_need_their_saved_values(workbook, value):
    path = workbook([["a", "cost", "y"], [1, "=A2*2", "p"], [2, "=A3*2", "q"]])
    for options in ({}, {"target": "cost"}):
        with pytest.raises(ValueError, match=r"'cost' has formulas.*line 2.*save it"):
            load_table(edited(path, EMPTY_VALUE, value), **options)
    assert list(load_table(path, drop="cost").X) == ["a"]
    assert load_table(edited(path, EMPTY_VALUE, b"<v>4</v>")).X["cost"].tolist() == [4, 4]


def test_a_sheet_of_notes_is_no_table(workbook):
    path = workbook([["Read me"], ["The data are from a survey."]])
    with pd.ExcelWriter(path, mode="a", engine="openpyxl") as book:
        pd.DataFrame({"a": [1, 2], "y": [3, 4]}).to_excel(book, sheet_name="data", index=False)
    assert load_table(path).y.tolist() == [3, 4]


def test_the_advice_on_a_nul_leads_to_the_table(saved):
    with pytest.raises(ValueError, match="line 3 has a NUL"):
        load_table(saved("a,y\n1,p\n2,q\0\n"))
    path = saved("a,y\n1,p\n2,q\n".encode("utf-16-le"))
    with pytest.raises(ValueError, match="--encoding utf-16-le"):
        load_table(path)
    assert load_table(path, encoding="utf-16-le").y.tolist() == ["p", "q"]


def test_a_hidden_column_is_never_the_default_target(workbook):
    path = workbook([["a", "y", "check"], [1, "p", 5], [2, "q", 6], [3, "q", 7]])
    book = openpyxl.load_workbook(path)
    book.active.column_dimensions["C"].hidden = book.active.row_dimensions[3].hidden = True
    book.save(path)
    table = load_table(path)
    assert table.y.tolist() == ["p", "q", "q"]
    assert "1 row and the column 'check'" in table.notes[0]


def test_the_index_of_a_parquet_file_is_left_out(tmp_path):
    frame = pd.DataFrame({"lot": [7, 3, 4], "a": [1.5, 2.5, 3], "y": ["p", "q", "p"]})
    frame.set_index("lot").to_parquet(tmp_path / "t.parquet")
    table = load_table(tmp_path / "t.parquet")
    assert (list(table.X), table.y.name) == (["a"], "y") and "'lot'" in table.notes[0]


@pytest.mark.skipif(int(pa.__version__.split(".")[0]) < 21, reason="Parquet has no views yet")
def test_string_views_are_text(tmp_path):
    words = pa.array(["loam", None, "clay"], pa.string_view())
    pq.write_table(pa.table({"soil": words, "y": [1, 2, 3]}), tmp_path / "t.parquet")
    assert load_table(tmp_path / "t.parquet").X["soil"].fillna("").tolist() == ["loam", "", "clay"]


def test_parquet_keeps_its_types(tmp_path):
    columns = {
        "price": [Decimal("1.125"), Decimal("2.5")],
        "code": pa.array(["007", "NA"]).dictionary_encode(),
        "day": [date(1970, 1, 2), date(1970, 2, 1)],
        "tags": [[1], [2]],
        "y": ["1", "2"],
    }
    pq.write_table(pa.table(columns), tmp_path / "t.parquet")
    with pytest.raises(ValueError, match=r"'tags'.*--drop"):
        load_table(tmp_path / "t.parquet")
    table = load_table(tmp_path / "t.parquet", drop="tags")
    assert table.X.to_numpy().tolist() == [[1.125, "007", 1], [2.5, "NA", 31]]
    assert table.y.tolist() == ["1", "2"]


def test_gzip(saved):
    packed = gzip.compress(arff(["a real", "y {1,2}"], "1.5,1\n2.5,2").encode())
    assert load_table(saved(packed, "t.arff.gz")).X["a"].tolist() == [1.5, 2.5]
    with pytest.raises(ValueError, match="gzip"):
        load_table(saved(packed[:-12], "t.arff.gz"))


def test_an_old_workbook_is_named(saved):
    with pytest.raises(ValueError, match=r"old \.xls"):
        load_table(saved(b"\xd0\xcf\x11\xe0" + bytes(500), "t.xls"))


@pytest.mark.parametrize(
    ("content", "name", "program"),
    [
        (b"<stata_dta><header>\0", "t.dta", "Stata"),
        (b"r\x02\x01\0", "old.dta", "Stata"),
        (bytes(12) + b"\xc2\xea\x81\x60", "t.data", "SAS"),
        (b"$FL2@(#) SPSS DATA FILE", "t.sav", "SPSS"),
        (gzip.compress(b"X\n\0\0\0\3"), "t.rds", "R data"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_another_program_s_format_is_named(saved, content, name, program):
    with pytest.raises(ValueError, match=f"{program} file.*Save it as CSV.$"):
        load_table(saved(content, name), encoding="utf-8")


@pytest.mark.parametrize("packing", ["zip", "bz2", "xz", "tar", "tar.gz"])
def test_a_packed_file_is_named(tmp_path, packing):
    pd.DataFrame({"a": [1, 2], "y": [3, 4]}).to_csv(tmp_path / f"t.csv.{packing}")
    with pytest.raises(ValueError, match="Unpack it"):
        load_table(tmp_path / f"t.csv.{packing}")


def test_a_given_encoding_is_strict(saved):
    text = "town,a,y\n東京,1,p\n大阪,2,q\n".encode("shift_jis")
    assert load_table(saved(text), encoding="shift_jis").X["town"].tolist() == ["東京", "大阪"]
    assert "--encoding" in load_table(saved(text)).notes[0]
    with pytest.raises(ValueError, match=r"line 4.*Correct that line"):
        load_table(saved(text + b"\x87\x40,3,p\n"), encoding="shift_jis")


def assert_refused_in(megabytes, path, message):
    tracemalloc.start()
    try:
        with pytest.raises(ValueError, match=f"past the limit of .* {message}"):
            load_table(path)
        assert tracemalloc.get_traced_memory()[1] < megabytes * 1e6
    finally:
        tracemalloc.stop()


@pytest.mark.slow
@pytest.mark.parametrize(("cell", "unit"), [("XFD100000", "columns"), ("ZZ100000", "cells")])
def test_a_stray_cell_is_refused_before_expanding(workbook, cell, unit):
    assert_refused_in(30, workbook([["a", "y"], [1, 2]], **{cell: "x"}), f"{unit}.*row 100,000")


@pytest.mark.slow
def test_wide_text_is_refused_before_expanding(saved):
    assert_refused_in(50, saved("1 1:1\n2 4000000:1\n", "t.libsvm"), "columns")
    assert_refused_in(50, saved(("11," * 2_000_000 + "1\n") * 2), "columns")
    attributes = [f"a{index} real" for index in range(1000)]
    assert_refused_in(50, saved(arff(attributes, "{}\n" * 20_000), "t.arff"), "cells")


@pytest.mark.slow
def test_packed_files_are_refused_before_expanding(saved, tmp_path):
    assert_refused_in(120, saved(gzip.compress(bytes(10**6)) * 1000, "t.csv.gz"), "bytes")
    with zipfile.ZipFile(tmp_path / "t.xlsx", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as book:
        book.writestr("xl/sharedStrings.xml", bytes(101_000_000))
    assert_refused_in(10, tmp_path / "t.xlsx", "bytes")
    pd.DataFrame(np.zeros((300_000, 2)), columns=["a", "y"]).to_parquet(tmp_path / "long.parquet")
    assert_refused_in(10, tmp_path / "long.parquet", "rows")
    repeated = pa.DictionaryArray.from_arrays(np.zeros(5000, int), ["x" * 500_000])
    pq.write_table(pa.table({"a": repeated, "y": np.zeros(5000)}), tmp_path / "text.parquet")
    assert_refused_in(120, tmp_path / "text.parquet", "bytes")
