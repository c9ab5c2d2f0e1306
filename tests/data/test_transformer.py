import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

from floss.data.table import load_table
from floss.data.transformer import with_rules
from floss.experiment.preprocess import make_preprocessor

COLUMNS = {
    " job": [" clerk", " smith", " CLERK", " clerk"],
    "smoker": ["TRUE", "FALSE", "FALSE", ""],
    "zip": ["007", "010", "", "007"],
    "price": ["$1.50", "($2)", "$3", "?"],
    "day": ["13/01/2024", "01/02/2024", "02/01/2024", "03/01/2024"],
    "sensor": ["1.5", "-200", "2.5", "3"],
    "count": ["1", "2", "3", "4"],
    "y": ["p", "q", "p", "q"],
}


def trained(X, y):
    model = make_pipeline(make_preprocessor(X), LogisticRegression()).fit(X, y)
    return pickle.loads(pickle.dumps(with_rules(model, X)))


@pytest.fixture
def case(saved):
    path = saved(pd.DataFrame(COLUMNS).to_csv(index=False))
    table = load_table(path, categorical="zip", missing=-200)
    return table, pd.read_csv(path), trained(table.X, table.y)


@pytest.mark.filterwarnings("error")
def test_either_reading_becomes_the_training_frame(case):
    table, raw, model = case
    for frame in (table.X, raw, raw.iloc[:, ::-1], raw.convert_dtypes()):
        pd.testing.assert_frame_equal(model[0][0].transform(frame), table.X)
    assert model[0][0].transform(raw[1:2])["day"].item() == table.X["day"][1]


def test_it_clones_and_refits_on_either_reading(case):
    table, raw, model = case
    for frame in (table.X, raw):
        again = clone(model).fit(frame, table.y)
        np.testing.assert_allclose(again.predict_proba(raw), model.predict_proba(table.X))


def test_an_unseen_category_gives_a_warning(case):
    _, raw, model = case
    with pytest.warns(UserWarning, match="'job'.*'baker'"):
        model.predict(raw.replace(" smith", "baker"))


@pytest.mark.parametrize(
    ("name", "value"), [("count", "many"), ("price", "€3"), ("day", 20240113), ("day", "soon")]
)
def test_a_column_that_cannot_be_used_is_named(case, name, value):
    _, raw, model = case
    for frame in (raw.assign(**{name: value}), raw.drop(columns=name)):
        with pytest.raises(ValueError, match=f"'{name}'"):
            model.predict(frame)


@pytest.mark.parametrize(
    ("cells", "options"),
    [
        (["1", "01", "2", "2"], {"categorical": "a"}),
        (["1.200", "2.500", "800", "3.000"], {"decimal": "comma"}),
        (["None", "some", "", "some"], {}),
    ],
)
def test_what_pandas_has_lost_is_refused(saved, cells, options):
    path = saved(pd.DataFrame({"a": cells, "y": list("pqpq")}).to_csv(index=False))
    table = load_table(path, **options)
    model = trained(table.X, table.y)
    pd.testing.assert_frame_equal(model[0][0].transform(table.X), table.X)
    with pytest.raises(ValueError, match="'a'"):
        model.predict(pd.read_csv(path))


def test_a_category_that_pandas_takes_for_a_gap_is_restored(saved):
    path = saved("a,y\nNone,p\nsome,q\nNone,p\nsome,q\n")
    table = load_table(path)
    with pytest.warns(UserWarning, match="keep_default_na"):
        assert "".join(trained(table.X, table.y).predict(pd.read_csv(path))) == "pqpq"


def test_merged_cells_that_pandas_leaves_empty_are_refused(workbook):
    path = workbook([["a", "b", "y"], ["P", 1, "p"], [None, 2, "q"], ["Q", 3, "p"]], ["A2:A3"])
    table = load_table(path)
    with pytest.raises(ValueError, match="'a' has merged cells"):
        trained(table.X, table.y).predict(pd.read_excel(path))


@pytest.mark.filterwarnings("error")
def test_any_other_frame_gives_its_rules_by_dtype():
    X = pd.DataFrame({0: [1.5, 2.5, 3.5], 1: ["a", "A", None], 2: [True, False, True]})
    X[3] = pd.Categorical([7, 8, 7])
    rules = trained(X, [0, 1, 0])[0][0]
    pd.testing.assert_frame_equal(rules.transform(X), X)
    pd.testing.assert_frame_equal(rules.transform(X.to_numpy()), X)


def test_the_rules_survive_ordinary_pandas(case, tmp_path):
    table, raw, _ = case
    pd.concat([table.X[:2], table.X[2:]]).drop(columns="count").to_parquet(tmp_path / "X.parquet")
    X = pd.read_parquet(tmp_path / "X.parquet")
    assert trained(X, table.y)[0][0].transform(raw)["price"][1] == -2
