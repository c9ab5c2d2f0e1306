from pathlib import Path

import joblib
import pandas as pd
import pytest
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeClassifier

import floss
from floss.command.predict import predict
from floss.data.table import load_table
from floss.data.transformer import with_rules
from floss.experiment.preprocess import make_preprocessor

V1 = Path(__file__).parents[1] / "released/v1/clinic"
# Only the number decides between low and high, and only the code gives the third class.
ROWS = "0;0,5;low\n1;1,5;low\n0;900,5;high\n1;2000,5;high\n3+;0,5;=big\n3+;900,5;=big\n" * 2


@pytest.fixture
def predicted(tmp_path):
    def run(training, new, rules=True, name="t.csv", **options):
        (tmp_path / name).write_text(training)
        table = load_table(tmp_path / name)
        model = make_pipeline(make_preprocessor(table.X), DecisionTreeClassifier(random_state=0))
        model.fit(table.X, table.y)
        joblib.dump(with_rules(model, table.X) if rules else model, tmp_path / "model.joblib")
        (tmp_path / name).write_text(new)
        predict(tmp_path, tmp_path / name, tmp_path / "out.csv", **options)
        return pd.read_csv(tmp_path / "out.csv")["predicted"].tolist()

    return run


@pytest.mark.parametrize(
    ("new", "expected"),
    [
        ("kids;size;y\n0;1,5;high\n1;950;\n3+;1;?\n", ["low", "high", "'=big"]),
        ("Size;kids\n1,200;0\n", ["low"]),
        ("size;kids\n1.200;0\n", ["high"]),
        ("kids;size\n3+;\n0;1\n1;1\n", ["'=big", "low", "low"]),
        ("New rows\nkids,size,note\n0,950,\n3+,,\n", ["high", "'=big"]),
        ("kids;size\npersons;kg\n0;1\n", ["low"]),
    ],
)
def test_new_rows_are_read_by_the_training_rules(predicted, new, expected):
    assert predicted("kids;size;y\npersons;kg;\n" + ROWS, new) == expected


@pytest.mark.parametrize("rules", [True, False])
@pytest.mark.parametrize("new", ["0;950,5\n", "0;950,5;low\n", "0;950,5;\n"])
def test_a_file_without_a_header(predicted, new, rules):
    assert predicted(ROWS, new, rules) == ["high"]


def test_a_missing_header_is_named_with_its_flag(predicted):
    with pytest.raises(ValueError, match="--header 0"):
        predicted("kids;size;y\n" + ROWS, "0;950\n")
    assert predicted("kids;size;y\n" + ROWS, "0;950\n", header=0) == ["high"]


def test_one_feature_alone(predicted):
    assert predicted("a,y\nred wine,p\nbeer,q\n" + "beer,q\n" * 3, "a\nbeer\nred wine\n") == [
        "q",
        "p",
    ]


def test_tabs_count_as_spaces_if_the_training_file_had_spaces(predicted):
    assert predicted(ROWS.replace(";", " ").replace(",", "."), "0\t\t950\n") == ["high"]


def test_libsvm_rows_keep_the_training_indices(predicted):
    training = "1 0:1\n2 1:1\n3 2:1\n"
    assert predicted(training, "0 1:1\n", name="t.libsvm") == [2]


def test_an_unseen_category_is_printed(predicted, capsys):
    predicted("kids;size;y\n" + ROWS, "kids;size\n7;1\n")
    assert "Warning: Column 'kids' has categories unseen" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("new", "message"),
    [("kids;y\n0;low\n", "column 'size'"), ("kids;size\n0;1\n1;big\n", "'big' on line 3.*'size'")],
)
def test_a_column_that_cannot_be_used_is_named(predicted, new, message):
    with pytest.raises(ValueError, match=message):
        predicted("kids;size;y\n" + ROWS, new)


def test_a_version_1_folder(tmp_path):
    X = floss.load_dataset("heart")[0]
    X.iloc[:, ::-1].to_csv(tmp_path / "new.csv", index=False, na_rep="?")
    predict(V1, tmp_path / "new.csv", tmp_path / "out.csv")
    expected = joblib.load(V1 / "model.joblib").predict(X)
    assert pd.read_csv(tmp_path / "out.csv")["predicted"].tolist() == expected.tolist()


def test_the_input_is_never_overwritten(tmp_path):
    floss.load_dataset("heart")[0].to_csv(tmp_path / "new.csv", index=False)
    (tmp_path / "link.csv").symlink_to(tmp_path / "new.csv")
    with pytest.raises(ValueError, match="--out"):
        predict(V1, tmp_path / "new.csv", tmp_path / "link.csv")


def test_a_missing_or_damaged_model_is_named(tmp_path):
    with pytest.raises(OSError, match=r"no .*model\.joblib"):
        predict(tmp_path, tmp_path / "new.csv", tmp_path / "out.csv")
    (tmp_path / "model.joblib").write_bytes((V1 / "model.joblib").read_bytes()[:500])
    with pytest.raises(ValueError, match="not a model"):
        predict(tmp_path, tmp_path / "new.csv", tmp_path / "out.csv")
