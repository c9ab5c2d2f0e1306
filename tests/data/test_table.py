import numpy as np
import pandas as pd
import pytest

import floss
from floss.data.table import load_table

CLEAN = """größe,dose,ward,outcome
1.5,10,east,well
2.25,,west,ill
-3.5,30,east,well
4.75,40,,ill
5.5,50,west,well
6.125,60,east,None
"""
EXPECTED = pd.DataFrame(
    {
        "größe": [1.5, 2.25, -3.5, 4.75, 5.5, 6.125],
        "dose": [10, np.nan, 30, 40, 50, 60],
        "ward": ["east", "west", "east", np.nan, "west", "east"],
        "outcome": ["well", "ill", "well", "ill", "well", "None"],
    }
)
SAVED = {
    "clean": CLEAN.encode(),
    "tabs": CLEAN.replace(",", "\t").encode(),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ",").encode(),
    "windows": CLEAN.replace("\n", "\r\n").encode(),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
    "empty rows": CLEAN.replace("ill\n", "ill\n\n,,,\n").encode(),
    "marked gaps": CLEAN.replace("25,,", "25,?,").replace("40,,", "40,NA,").encode(),
    "stray spaces": CLEAN.replace(",", " , ").encode(),
}
SAVED_AND_NOTED = {
    "Skipped line 1": "Ward survey\n\n" + CLEAN,
    "read as cp1252.*--encoding": CLEAN.encode("cp1252"),
    "letter case": CLEAN.replace("west,well", "west,WELL"),
    "1 row with no value": CLEAN + "7.5,70,east,\n",
}


def whole(path, **options):
    return pd.concat(floss.read_table(path, **options), axis=1)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("way", SAVED)
def test_any_way_of_saving_gives_the_clean_table(saved, way):
    pd.testing.assert_frame_equal(whole(saved(SAVED[way])), EXPECTED)


@pytest.mark.parametrize("note", SAVED_AND_NOTED)
def test_nothing_is_dropped_or_merged_silently(saved, note):
    with pytest.warns(UserWarning, match=note):
        pd.testing.assert_frame_equal(whole(saved(SAVED_AND_NOTED[note])), EXPECTED)


def test_a_headerless_file_keeps_its_first_row(saved):
    with pytest.warns(UserWarning, match="no header"):
        found = whole(saved(CLEAN.partition("\n")[2], "ward.data"))
    pd.testing.assert_frame_equal(found.set_axis(EXPECTED.columns, axis=1), EXPECTED)


def test_workbooks(tmp_path):
    EXPECTED.to_excel(tmp_path / "one.xlsx", index=False)
    pd.testing.assert_frame_equal(whole(tmp_path / "one.xlsx"), EXPECTED)
    with pd.ExcelWriter(tmp_path / "two.xlsx") as book:
        EXPECTED[:3].to_excel(book, sheet_name="old", index=False)
        EXPECTED.to_excel(book, sheet_name="new", index=False)
    with pytest.raises(ValueError, match="--sheet"):
        whole(tmp_path / "two.xlsx")
    pd.testing.assert_frame_equal(whole(tmp_path / "two.xlsx", sheet="new"), EXPECTED)


def test_arff(saved):
    kinds = ["real", "real", "{east,west}", "{well,ill,None}"]
    head = "".join(f"@attribute {n} {kind}\n" for n, kind in zip(EXPECTED, kinds, strict=True))
    rows = CLEAN.partition("\n")[2].replace(",,", ",?,")
    found = whole(saved(f"@relation wards\n{head}@data\n{rows}", "wards.arff"))
    pd.testing.assert_frame_equal(found, EXPECTED)


def test_libsvm(saved):
    found = whole(saved("+1 1:0.5 3:2\n-1 2:1.5\n", "rows.txt"))
    assert found.to_numpy().tolist() == [[0.5, 0, 2, 1], [0, 1.5, 0, -1]]


@pytest.mark.parametrize(
    ("content", "message", "option", "first"),
    [
        ("a;y\n1,234;x\n2,345;z\n", "--decimal", {"decimal": "comma"}, 1.234),
        ("a,y\n1,x\n2,z\n3,x\nfour,z\n", "'four' on line 5", {"categorical": "a"}, "1"),
        ("2020,2021,y\n1,2,x\n3,4,x\n5,6,z\n7,8,z\n", "--header", {"header": 1}, 1),
    ],
)
def test_an_ambiguous_file_names_the_flag_that_settles_it(saved, content, message, option, first):
    with pytest.raises(ValueError, match=message):
        whole(saved(content))
    assert whole(saved(content), **option).iloc[0, 0] == first


def test_groups_and_dropped_columns_are_no_features(saved):
    table = load_table(saved(CLEAN), "Dose", groups="ward", drop=["outcome"])
    assert (list(table.X), table.y.name, table.groups.name) == (["größe"], "dose", "ward")


def test_a_tilde_is_the_home_folder(saved, tmp_path, monkeypatch):
    for variable in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(variable, str(tmp_path))
    pd.testing.assert_frame_equal(whole(f"~/{saved(CLEAN).name}"), EXPECTED)


def test_a_code_for_one_column_spares_the_others(saved):
    path = saved("visits,pulse,x=y,y\n99,99,1,p\n2,99,2,q\n3,70,1,p\n")
    table = load_table(path, missing=["Visits=99", "x=y=1"])
    assert (table.X.isna().sum().tolist(), table.notes) == ([1, 0, 2], [])
    (note,) = load_table(path, missing=[99, "<=5"]).notes
    assert "1 cell in 'visits', 2 cells in 'pulse'" in note
    with pytest.raises(ValueError, match="Did you mean 'visits'"):
        load_table(path, missing="visit=99")


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_long_ids_stay_distinct_as_side_and_as_groups(tmp_path, suffix):
    frame = pd.DataFrame({"person": 2**60 + np.arange(12) // 3, "a": range(12), "y": [0, 1] * 6})
    getattr(frame, f"to_{suffix}")(tmp_path / f"t.{suffix}", index=False)
    table = load_table(tmp_path / f"t.{suffix}", groups="person", side="person")
    assert table.groups.nunique() == table.side["person"].nunique() == 4


@pytest.mark.parametrize(
    ("name", "shape", "missing"),
    [
        ("sonar", (208, 60), 0),
        ("haberman", (306, 3), 0),
        ("heart", (303, 13), 6),
        ("ionosphere", (351, 34), 0),
        ("wdbc", (569, 30), 0),
        ("breast", (699, 9), 16),
        ("german", (1000, 20), 0),
        ("yacht", (308, 6), 0),
        ("concrete", (1030, 8), 0),
    ],
)
def test_the_datasets_are_whole_and_the_reader_agrees(name, shape, missing):
    X, _ = floss.load_dataset(name)
    assert (X.shape, X.isna().sum().sum()) == (shape, missing)
    pd.testing.assert_frame_equal(load_table(name).X, X, check_dtype=False)
