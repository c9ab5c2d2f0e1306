import errno
import shutil
from pathlib import Path

import joblib
import pandas as pd
import pytest
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeClassifier

import floss
from floss.cli import main
from floss.command.predict import predict
from floss.data.table import load_table
from floss.data.transformer import with_rules
from floss.experiment.preprocess import make_preprocessor

V1 = Path(__file__).parents[1] / "released/v1/clinic"
V2 = V1.parents[1] / "v2"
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


def test_categories_that_are_mostly_new_must_be_meant(predicted, capsys):
    with pytest.raises(ValueError, match=r"(?s)'kids'.*--meant"):
        predicted("kids;size;y\n" + ROWS, "kids;size\n" + "7;1\n8;1\n" * 15)
    assert main(["predict", ".", "t.csv", "--out", "out.csv", "--meant"]) == 0
    assert capsys.readouterr().out.count("Warning: Column 'kids' has categories unseen") == 1
    assert len(pd.read_csv("out.csv")) == 30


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


@pytest.fixture
def shop():
    """`floss predict --out`, with a released run whose training table is at data/shop.csv."""
    shutil.copytree(V2 / "matched/shop", "data/runs/shop")
    shutil.copy(V2 / "shop.csv", "data")
    shutil.copy(V2 / "shop.csv", "new.csv")
    return lambda out: main(["predict", "data/runs/shop", "new.csv", "--out", out])


@pytest.mark.parametrize(
    ("out", "what"),
    [
        ("new.csv", "an input"),
        ("link.csv", "an input"),
        ("data/runs/shop/model.joblib", "an input"),
        ("data/runs/shop/folds.csv", "a file of a run"),
        ("data/runs/shop/run.json", "a file of a run"),
        ("other/summary.csv", "a file of a run"),
        ("data/shop.csv", "the training table"),
        ("moved.csv", "a table with the model's columns"),
    ],
)
def test_data_and_runs_are_never_overwritten(shop, capsys, out, what):
    Path("link.csv").symlink_to("new.csv")
    shutil.copy("data/shop.csv", "moved.csv")
    shutil.copytree(V1, "other")
    before = Path(out).read_bytes()
    assert shop(out) == 1 and Path(out).read_bytes() == before
    assert f"--out: {Path(out)} is {what}" in capsys.readouterr().err


@pytest.mark.parametrize("out", ["data/runs/shop/answers.csv", "more/answers.csv.gz"])
def test_earlier_predictions_are_replaced_whole_or_not_at_all(shop, monkeypatch, capsys, out):
    def fill_the_disk(path, content, original=Path.write_bytes):
        original(path, content[:20])
        raise OSError(errno.ENOSPC, "No space left on device")

    assert shop(out) == 0 and shop(out) == 0
    monkeypatch.setattr(Path, "write_bytes", fill_the_disk)
    assert shop(out) == 1 and "No space" in capsys.readouterr().err
    assert len(pd.read_csv(out)) == 60 and not list(Path(out).parent.glob(".*"))


def test_a_missing_or_damaged_model_is_named(tmp_path):
    with pytest.raises(OSError, match=r"no .*model\.joblib"):
        predict(tmp_path, tmp_path / "new.csv", tmp_path / "out.csv")
    (tmp_path / "model.joblib").write_bytes((V1 / "model.joblib").read_bytes()[:500])
    with pytest.raises(ValueError, match="not a model"):
        predict(tmp_path, tmp_path / "new.csv", tmp_path / "out.csv")
