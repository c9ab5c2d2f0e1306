"""`floss run FOLDER`, `--grid` and `floss compare`."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml
from scipy import stats

import floss
from floss.cli import main
from floss.command import run, source
from floss.command.bundled import bundled
from floss.command.destination import source_of
from floss.experiment.folder import staged

TOP = Path(__file__).parents[2]
CLINIC, SONAR = TOP / "tests/released/v1/clinic", TOP / "reports/sonar"
GRID = {
    "repeats": 2,
    "outer_folds": 2,
    "inner_folds": 2,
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
def fitted(elsewhere, monkeypatch):
    """The results of each fit, which are saved without the slow notebook."""
    Path("g.yaml").write_text(yaml.safe_dump({"grid": GRID}))
    results = []

    def fit(*arguments, **options):
        results.append(floss.nested_cv(*arguments, **options))
        return results[-1]

    def publish(found, folder, placement):
        with staged(folder, source=source_of(found, folder)) as stage:
            results[-1].save(stage)

    monkeypatch.setattr(run, "nested_cv", fit)
    monkeypatch.setattr("floss.command.publish.publish", publish)
    return results


def said(capsys, out="runs"):
    return capsys.readouterr().out, Path(out, "pooled.html").read_text("utf-8")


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
    assert main(["run", "t", *FLAGS]) == 0
    printed, page = said(capsys)
    assert printed.count("all finished earlier") == (1 if fault is KeyboardInterrupt else 2)
    assert "3 of 3 tables" in page


def test_a_shared_grid_leaves_each_table_its_own_target():
    frame = table("a.csv", classes=0)
    found = source.prepare("a.csv", {"grid": str(bundled("params/your_data.yaml"))})
    assert (found.name, found.table.y.tolist()) == ("a", frame["y"].tolist())
    Path("g.yaml").write_text(yaml.safe_dump({"target": "b", "drop": ["a"], "grid": GRID}))
    found = source.prepare("a.csv", {"grid": "g.yaml", "repeats": 7})
    assert (list(found.table.X), list(found.grid["models"])) == (["b"], ["svr_mm"])
    assert (found.grid["repeats"], found.grid["outer_folds"]) == (7, 2)


def test_a_shared_grid_fits_a_dataset_and_replaces_a_grid_files_own():
    assert list(source.prepare("sonar", {"grid": "g.yaml"}).grid["models"]) == ["svm_mm"]
    table("a.csv")
    Path("own.yaml").write_text("{dataset: a.csv, target: b, grid: {models: {mean: {}}}}")
    found = source.prepare("own.yaml", {"grid": "g.yaml"})
    assert (found.table.y.name, list(found.grid["models"])) == ("b", ["svr_mm"])


def test_released_runs_are_pooled_as_scipy_would(capsys):
    folders = [CLINIC, SONAR, TOP / "reports/heart", TOP / "reports/german"]
    assert main(["compare", *map(str, folders)]) == 0
    gains = []
    for folder in folders:
        folds = pd.read_csv(folder / "folds.csv").query("model == 'svm_mm'")
        means = folds.groupby("loss")["accuracy"].mean()
        gains.append(means["auto"] - means["L0"])
    low, high = stats.ttest_1samp(gains, 0).confidence_interval()
    pooled = pd.read_csv("runs/pooled.csv").query("against != 'shuffled'").set_index("model")
    assert pooled["datasets"].to_dict() == {"svm_mm": 4, "svm_pso": 3, "mlp": 3}
    expected = [np.mean(gains), low, high, stats.wilcoxon(gains).pvalue]
    assert list(pooled.loc["svm_mm", ["difference", "low", "high", "p"]]) == pytest.approx(expected)
    assert all(f"{100 * low:+.2f} to {100 * high:+.2f}" in text for text in said(capsys))


def test_no_run_counts_twice_and_none_goes_unmentioned(capsys):
    for name in ("clinic", "copy", "cut"):
        shutil.copytree(CLINIC, f"all/{name}")
    Path("all/cut/folds.csv").write_text("model")
    Path("all/plots").mkdir()
    X, y = (part[:72] for part in floss.load_dataset("heart"))
    coupled = GRID | {"coupling": {"losses": ["L5"]}, "models": {"svm_mm": {"C": [1]}}}
    floss.nested_cv(X, y, coupled, progress=False).save("new/clinic")
    floss.nested_cv(X, y, coupled | {"metric": "auc"}, progress=False).save("new/ranked")
    floss.nested_cv(X, y, {"models": {"majority": {}}}, progress=False).save("new/plain")
    assert main(["compare", "all", "all/clinic", "new"]) == 0
    for text in said(capsys):
        assert "2 of 6 tables went in" in text and "plots (not a run)" in text
        for name in ("copy", "new/clinic"):
            assert f"Left out {name}: It has the same data as all/clinic" in text
        assert "Left out cut: " in text and "Left out plain: Its grid has no coupled" in text
    assert pd.read_csv("runs/pooled.csv")["datasets"].tolist() == [1, 1]
    assert main(["compare", "new/plain"]) == 1


@pytest.mark.parametrize("name", ["pooled.html", "pooled.csv"])
def test_only_an_earlier_answer_is_replaced(fitted, capsys, name):
    table("t/a.csv")
    assert main(["compare", str(CLINIC), "--out", "t"]) == 0
    assert main(["run", "t", *FLAGS, "--out", "t"]) == 0
    assert "1 of 1 table went in" in said(capsys, "t")[1] and len(fitted) == 1
    Path("t", name).write_text("mine")
    assert main(["compare", str(CLINIC), "--out", "t"]) == 1
    assert main(["run", "t", *FLAGS, "--out", "t"]) == 1
    assert capsys.readouterr().err.count(name) == 2
    assert Path("t", name).read_text() == "mine" and len(fitted) == 1
