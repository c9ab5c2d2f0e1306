import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

from floss.data.new_rows import read_new_rows
from floss.data.rules import Rule, Rules
from floss.data.table import load_table
from floss.data.transformer import with_rules
from floss.experiment.preprocess import make_preprocessor

TRAINING = "a,smoker,y\n" + "1,yes,p\n2,no,q\n3,no,q\n" * 4


@pytest.fixture
def trained(saved):
    """The step that holds the rules of a model trained on this text."""

    def train(text, name="table.csv", **options):
        X, y = load_table(saved(text, name), **options)[:2]
        model = make_pipeline(make_preprocessor(X), LogisticRegression()).fit(X, y)
        return with_rules(model, X)[0][0]

    return train


def values_of(path, step, name="a"):
    X, _ = read_new_rows(path, step.rules)
    return step.transform(X)[name].fillna(-1).tolist()


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a,smoker\n1,no\n,\n2,no\n", [1, -1, 2]),
        ("a,smoker\n,\n1,no\n,\n", [-1, 1, -1]),
        ("a,smoker\n\n1,no\n\n2,no\n\n", [1, 2]),
        ("New rows,\n,\na,smoker\n1,no\n", [1]),
        ('a,smoker,remark\n1,no,"two\nlines"\n2,no,\n', [1, 2]),
    ],
)
def test_each_row_gets_one_answer(trained, saved, text, expected):
    step = trained(TRAINING)
    assert values_of(saved(text), step) == expected


def test_a_blank_line_is_a_row_of_a_workbook_or_of_one_column(trained, saved, workbook):
    path = workbook([["a", "smoker"], [1, "no"], [], [2, "no"]])
    assert values_of(path, trained(TRAINING)) == [1, -1, 2]
    step = trained(TRAINING, drop="smoker")
    assert values_of(saved('a\n1\n\n2\n""\n\n'), step) == [1, -1, 2, -1]


@pytest.mark.parametrize("answers", [["Y", "N"] * 10, ["Y"] * 2 + ["no"] * 18, ["1"]])
def test_a_column_that_is_spelt_another_way_is_refused(trained, answers):
    with pytest.raises(ValueError, match=r"'smoker'.*'no', 'yes'.*--meant"):
        trained(TRAINING).check_categories(pd.DataFrame({"a": 1, "smoker": answers}))


def test_a_rare_new_category_and_new_names_are_not_refused(trained):
    rows = "".join(f"case {row},{['yes', 'no'][row % 2]},{row % 3}\n" for row in range(30))
    new = pd.DataFrame({"name": [f"new {row}" for row in range(9)]})
    new["smoker"] = ["yes", "NO"] * 4 + ["once"]
    assert trained("name,smoker,y\n" + rows).check_categories(new) is None


def test_a_column_that_was_empty_in_training_is_not_used(trained, saved):
    step = trained("a,remark,y\n1,,p\n2,,q\n")
    for text in ("a,remark\n1,new seal\n", "a,remark\n1,500\n", "a\n1\n"):
        path = saved(text)
        assert values_of(path, step, "remark") == [-1]
        assert step.transform(pd.read_csv(path))["remark"].isna().all()
        assert "'remark' was empty in training" in read_new_rows(path, step.rules)[1][0]


def test_a_code_for_one_column_holds_for_new_rows(trained, saved):
    step = trained("a,b,y\n99,99,p\n2,70,q\n", missing="a=99")
    path = saved("a,b\n99,99\n")
    for X in (read_new_rows(path, step.rules)[0], pd.read_csv(path)):
        np.testing.assert_array_equal(step.transform(X), [[np.nan, 99]])


def test_an_infinite_value_is_named_by_line(trained, saved):
    rules = trained(TRAINING).rules
    path = saved("a,smoker\n1,no\ninf,no\n")
    with pytest.raises(ValueError, match=r"line 3.*--missing inf"):
        read_new_rows(path, rules)
    assert read_new_rows(path, rules, missing="inf")[0]["a"].isna().tolist() == [False, True]


@pytest.mark.parametrize(("row", "index"), [("0 3:1", 3), ("0 0:1", 0)])
def test_a_libsvm_index_that_training_lacked_is_refused(trained, saved, row, index):
    rules = trained("1 1:1\n2 2:1\n", "t.libsvm").rules
    with pytest.raises(ValueError, match=f"Line 2 has the index {index}.*1 to 2"):
        read_new_rows(saved(f"0 2:1\n{row}\n", "new.libsvm"), rules)


def test_stored_rules_keep_their_century(saved):
    """Rules from before `last_year` put 55 in 2055, and their models were trained so."""
    stored = Rules({"a": Rule("date", None, "", "day-first", False, False)}, ["a", "y"])
    X, _ = read_new_rows(saved("a\n01/01/55\n01/01/70\n"), stored)
    assert X["a"].tolist() == [31046, 0]


def test_a_new_row_of_ticks_is_not_taken_for_the_surveys_second_header(saved, trained):
    header = "a,b,y\nTea,Coffee,Response\n"
    step = trained(header + "Tea,,Often\n,Coffee,Seldom\n" * 8)
    for text in (header + "Tea,Coffee,\nTea,,\n", "a,b\nTea,Coffee\nTea,\n"):
        assert values_of(saved(text, "new.csv"), step) == ["Tea", "Tea"]
