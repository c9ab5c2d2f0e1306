"""`floss run FOLDER`, `--grid` and `floss compare`."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import floss
from floss.cli import main
from floss.command import run

TOP = Path(__file__).parents[2]
CLINIC, SONAR = TOP / "tests/released/v1/clinic", TOP / "reports/sonar"
GRID = {
    "repeats": 2,
    "outer_folds": 2,
    "inner_folds": 2,
    "widen": False,
    "coupling": {"losses": ["L5", "same_side"], "kinds": ["R"], "neighbours": [2]},
    "models": {name: {"C": [1], "gamma_scale": [1]} for name in ("svm_mm", "svr_mm")},
}
FLAGS = ["--grid", "g.yaml", "--jobs", "1"]


def table(path, classes=2, seed=0):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.normal(size=(42, 2)).round(3), columns=["a", "b"])
    y = (frame["a"] + rng.normal(size=42)).round(3)
    frame["y"] = pd.qcut(y, classes, labels=list("pqr")[:classes]) if classes else y
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    frame.to_csv(path, index=False)
    return frame


@pytest.fixture(autouse=True)
def grid_file(elsewhere, fitted):
    Path("g.yaml").write_text(json.dumps({"grid": GRID}))


@pytest.fixture(autouse=True)
def undrawn(monkeypatch):
    """Drawing the forests is slow, and is tested with the page."""
    monkeypatch.setattr("floss.report.pooled.plot_pooled", lambda *_, **__: None)


def said(capsys, out="runs"):
    return capsys.readouterr().out, Path(out, "pooled.html").read_text("utf-8")


@pytest.mark.slow
def test_a_mixed_folder_ends_with_one_answer(capsys):
    for seed, (name, classes) in enumerate({"t/a.csv": 2, "t/A.txt": 3, "t/b.csv": 0}.items()):
        table(name, classes, seed)
    table("u/b.csv", 0, seed=9)
    others = [".a.csv", "~$a.xlsx", "README.txt", "notes.md", "old.csv/c.csv"]
    for name in others:
        table(f"t/{name}")
    assert main(["run", "t", "u", *FLAGS]) == 0
    for text in said(capsys):
        assert "4 of 4 tables went in" in text
        assert all(f"{Path(name).parts[0]} (" in text for name in others)
    tasks = {"a-csv": "binary", "A-txt": "multiclass", "t-b": "regression", "u-b": "regression"}
    assert {n: floss.load_results(f"runs/{n}").run["data"]["task"] for n in tasks} == tasks
    pooled = pd.read_csv("runs/pooled.csv")
    assert dict(pooled[["metric", "datasets"]].to_numpy()) == {"accuracy": 2, "rmse": 2}
    assert main(["compare", "runs", "--out", "again"]) == 0
    pd.testing.assert_frame_equal(pd.read_csv("again/pooled.csv"), pooled)


@pytest.mark.slow
def test_every_table_that_cannot_run_is_named_before_any_fitting(fitted, capsys):
    frame = table("t/fine.csv")
    Path("t/torn.xlsx").write_text("no workbook")
    # This one can be read, but not divided into folds.
    Path("t/rare.csv").write_text(frame.to_csv(index=False) + "1,2,rare\n")
    assert main(["run", "t", *FLAGS]) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert "2 of 3" in line and "torn.xlsx" in line and "rare.csv" in line and "fine" not in line
    assert not fitted


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("run empty", "empty holds no table"),
        ("run t --grid absent.yaml", "no file 'absent.yaml'"),
        ("run t --grid bare.yaml", "needs 'grid'"),
        ("run g.yaml", "--grid"),
        ("run t t/a.csv", "Two sources"),
        ("compare absent", "no folder 'absent'"),
        ("compare sonar t", "t is not a run"),
    ],
)
def test_bad_input_gives_one_line(fitted, capsys, arguments, cause):
    table("t/a.csv")
    shutil.copytree(SONAR, "sonar")
    Path("empty").mkdir()
    Path("bare.yaml").write_text("target: y")
    assert main(arguments.split()) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line and not fitted and not list(Path().glob("runs/*"))


@pytest.mark.slow
@pytest.mark.parametrize("fault", [KeyboardInterrupt, ValueError("No luck.")])
def test_a_stopped_run_carries_on(monkeypatch, capsys, fault):
    for seed, name in enumerate("abc"):
        table(f"t/{name}.csv", seed=seed)

    def fit(X, *arguments, usual=run.nested_cv, **options):
        if X.attrs["name"] == "b":
            raise fault
        return usual(X, *arguments, **options)

    with monkeypatch.context() as patch:
        patch.setattr(run, "nested_cv", fit)
        assert main(["run", "t", *FLAGS]) == (130 if fault is KeyboardInterrupt else 1)
    if fault is not KeyboardInterrupt:
        assert all("2 of 3 tables" in t and "Left out b: No luck." in t for t in said(capsys))
    finished = {entry: entry.stat().st_mtime_ns for entry in Path("runs/.cache").iterdir()}
    assert main(["run", "t", *FLAGS]) == 0
    assert all(entry.stat().st_mtime_ns == time for entry, time in finished.items())
    assert len(finished) == (4 if fault is KeyboardInterrupt else 8)
    assert "3 of 3 tables" in said(capsys)[1]


@pytest.mark.slow
def test_a_table_does_not_take_the_name_of_the_answer():
    table("t/pooled.csv.gz")
    assert main(["run", "t", *FLAGS]) == 0
    assert Path("runs/pooled.csv").is_file() and Path("runs/pooled-csv-gz").is_dir()


@pytest.mark.slow
def test_released_runs_are_pooled_as_scipy_would(capsys):
    folders = [CLINIC, TOP / "tests/released/v2/matched/shop", SONAR]
    assert main(["compare", *map(str, folders)]) == 0
    gains = []
    for folder in folders:
        folds = pd.read_csv(folder / "folds.csv").query("model == 'svm_mm'")
        means = folds.groupby("loss")["accuracy"].mean()
        gains.append(means["auto"] - means["L0"])
    low, high = stats.ttest_1samp(gains, 0).confidence_interval()
    pooled = pd.read_csv("runs/pooled.csv").query("against != 'shuffled'").set_index("model")
    assert pooled["datasets"].to_dict() == {"svm_mm": 3, "svm_pso": 1, "mlp": 1}
    expected = [np.mean(gains), low, high, stats.wilcoxon(gains).pvalue]
    assert list(pooled.loc["svm_mm", ["difference", "low", "high", "p"]]) == pytest.approx(expected)
    assert all(f"{100 * low:+.2f} to {100 * high:+.2f}" in text for text in said(capsys))


@pytest.mark.slow
def test_no_run_counts_twice_and_none_goes_unmentioned(capsys):
    for name in ("clinic", "copy", "cut"):
        shutil.copytree(CLINIC, f"all/{name}")
    Path("all/cut/folds.csv").write_text("model")
    Path("all/plots").mkdir()
    X, y = (part[:72] for part in floss.load_dataset("heart"))
    coupled = GRID | {"coupling": {"losses": ["L5"]}, "models": {"svm_mm": {"C": [1]}}}
    floss.nested_cv(X, y, coupled, progress=False).save("new/clinic")
    floss.nested_cv(X, y, coupled | {"metric": "auc"}, progress=False).save("new/ranked")
    floss.nested_cv(X, y, coupled | {"models": {"majority": {}}}, progress=False).save("new/plain")
    assert main(["compare", "all", "all/clinic", "new"]) == 0
    for text in said(capsys):
        assert "2 of 6 tables went in" in text and "plots (not a run)" in text
        for name in ("copy", "new/clinic"):
            assert f"Left out {name}: It has the same data as all/clinic" in text
        assert "Left out cut: " in text and "Left out plain: Its grid has no coupled" in text
    pooled = pd.read_csv("runs/pooled.csv").query("against == 'standard'")
    assert pooled["datasets"].tolist() == [1, 1]
    assert main(["compare", "new/plain"]) == 1


@pytest.mark.slow
@pytest.mark.parametrize("name", ["pooled.html", "pooled.csv"])
def test_only_an_earlier_answer_is_replaced(fitted, capsys, name):
    table("t/a.csv")
    assert main(["compare", str(CLINIC), "--out", "t"]) == 0
    assert main(["run", "t", *FLAGS, "--out", "t"]) == 0
    assert "1 of 1 table went in" in said(capsys, "t")[1] and len(fitted) == 1
    edited = Path("t", name).read_text("utf-8").replace("model", "my model", 1)
    Path("t", name).write_text(edited, "utf-8")
    assert main(["compare", str(CLINIC), "--out", "t"]) == 1
    assert main(["run", "t", *FLAGS, "--out", "t"]) == 1
    assert capsys.readouterr().err.count(name) == 2
    assert Path("t", name).read_text("utf-8") == edited and len(fitted) == 1
