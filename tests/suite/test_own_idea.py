"""A user's own loss or model, from its rows in the results to its pooled verdict."""

import copy
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from scipy import stats
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.neighbors import KNeighborsClassifier

import floss
from floss import notebook, report
from floss.cli import main
from floss.data.table import Table
from floss.experiment.candidates import expand
from floss.experiment.grid import resolve_grid
from floss.experiment.results import Results
from floss.experiment.scores import KEYS
from floss.report.page import page
from helpers import suite, suite_report

GRID = {"repeats": 2, "outer_folds": 3, "inner_folds": 2, "widen": False}
SVM = {"svm_mm": {"C": [3], "gamma_scale": [0.4]}}


def ramp(errors, F, y):
    assert F is None
    return errors.clamp(max=2).sum()


def rooted(errors, F, y):
    return errors.sqrt() @ F @ errors.sqrt()


RAMP = floss.Loss(ramp, concave=True, uses_f=False)
ROOTED = floss.Loss(rooted, concave=True)


def grid_of(*losses, models=SVM, kinds=("R",)):
    return GRID | {
        "coupling": {"losses": losses, "kinds": kinds, "neighbours": [4]},
        "models": models,
    }


def rows_of(grid):
    return [variant.columns for variant in expand(resolve_grid(grid), "svm_mm")[1]]


def test_a_loss_that_ignores_f_gets_one_row_and_no_placebo():
    grid = grid_of(RAMP, kinds=["R", "Q"])
    grid["coupling"]["controls"] = True
    assert rows_of(grid) == [("L0", "I"), ("auto", "auto"), ("ramp", "none")]


def test_a_loss_that_uses_f_gets_its_own_controls():
    own = [row for row in rows_of(grid_of(ROOTED, "L1")) if row[0] in ("rooted", "L1")]
    assert own == [("rooted", "R"), ("rooted", "R:shuffled"), ("L1", "R"), ("rooted", "I:identity")]


def test_losses_from_one_factory_sit_side_by_side():
    losses = [floss.Loss(ramp, True, name, uses_f=False) for name in ("ramp 1", "ramp 2")]
    assert rows_of(grid_of(*losses))[2:] == [("ramp 1", "none"), ("ramp 2", "none")]
    assert pickle.loads(pickle.dumps(losses[1])) == losses[1]


def plain(errors, F, y):
    assert F is None
    return errors.sum()


@pytest.mark.slow
def test_without_f_the_plain_sum_is_the_standard_loss(blobs):
    (X, y), loss = blobs(), floss.Loss(plain, concave=True, uses_f=False)
    for model in (floss.FlossSVC(), floss.FlossMLPClassifier(epochs=5, random_state=0)):
        ours, standard = (
            model.set_params(loss=each).fit(X, y).decision_function(X) for each in (loss, "L0")
        )
        np.testing.assert_allclose(ours, standard, atol=2e-3)
    logits, targets = torch.tensor(X), torch.tensor(y)
    expected = torch.nn.functional.cross_entropy(logits, targets)
    assert floss.FLoss(loss=loss)(logits, targets).item() == pytest.approx(expected.item())


@pytest.mark.slow
def test_the_report_leads_with_the_users_loss(blobs):
    X, y = blobs(rows=90)
    results = floss.nested_cv(X, y, grid_of(ROOTED), progress=False)
    means = 100 * results.folds.groupby(["loss", "f_kind"])["accuracy"].mean()
    assert means["rooted", "I:identity"] == pytest.approx(means["L0", "I"])
    _, own, auto, _ = report.verdict(results).paragraphs
    assert (
        f"{means['rooted', 'R']:.1f}% with rooted (F: Gaussian)" in own and "free to couple" in auto
    )
    assert f"shuffled, scored {means['rooted', 'R:shuffled']:.1f}%" in own and "F = I" in own


@pytest.mark.slow
def test_a_loss_that_ignores_f_is_not_called_coupled(blobs, tmp_path):
    runs = {
        seed: floss.nested_cv(*blobs(seed, 90), grid_of(RAMP), name="t", progress=False)
        for seed in (0, 1)
    }
    X, y = blobs(rows=90)
    html = page(runs[0], Table(pd.DataFrame(X), pd.Series(y), None, "an array", []))
    assert "Does ramp help" in html and "free to couple" not in html and "coupled loss" not in html
    for seed, results in runs.items():
        results.save(tmp_path / str(seed))
    assert main(["compare", str(tmp_path), "--out", str(tmp_path)]) == 0
    assert pd.read_csv(tmp_path / "pooled.csv")["loss"].tolist() == ["ramp", "auto"]
    text = (tmp_path / "pooled.html").read_text("utf-8")
    assert text.index("<h2>ramp") < text.index("<h2>Free to choose")
    assert main(["compare", str(tmp_path), "--out", str(tmp_path), "--loss", "ramp"]) == 0
    assert pd.read_csv(tmp_path / "pooled.csv")["loss"].tolist() == ["ramp"]


def runs_with(gains, tables=8, metric="accuracy", noise=0.002):
    """Runs in which L0 scores 0.8, and each named row adds its gain and some noise."""
    rng, runs = np.random.default_rng(0), {}
    for table in range(tables):
        rows = []
        for name, gain in ({"L0 I": 0, "auto auto": 0} | gains).items():
            score = 0.8 + gain + (name != "L0 I") * noise * rng.normal()
            rows += [("m", *name.split(), 0, fold, score, "{}") for fold in range(2)]
        folds = pd.DataFrame(rows, columns=[*KEYS, metric, "params"])
        runs[f"table {table}"] = Results(folds, pd.DataFrame(), {"grid": {"metric": metric}})
    return runs


@pytest.mark.parametrize(
    ("gains", "options", "verdict", "reason"),
    [
        ({"mine none": -0.03}, {}, "worse", ""),
        ({"mine none": 0.03}, {}, "better", ""),
        ({"mine none": 0.03}, {"tables": 5}, "undecided", "fewer than six"),
        ({"mine none": 0.003}, {"noise": 1e-4}, "equivalent", ""),
        ({"mine none": 0.007}, {"noise": 1e-4}, "better", ""),
        ({"mine none": 0.007}, {"noise": 1e-4, "metric": "rmse"}, "equivalent", ""),
        ({"mine none": 0.03}, {"metric": "rmse"}, "worse", ""),
        ({"mine none": 0}, {"noise": 0}, "equivalent", ""),
        ({"mine none": 0}, {"noise": 0.03}, "undecided", "interval"),
        ({"mine R": 0.03, "mine R:shuffled": 0, "mine I:identity": 0}, {}, "better", ""),
        (
            {"mine R": 0.03, "mine R:shuffled": 0, "mine I:identity": 0.03},
            {},
            "undecided",
            "identity",
        ),
        ({"mine R": 0.03, "mine R:shuffled": 0.06}, {}, "undecided", "shuffled"),
        ({"mine R": -0.03, "mine R:shuffled": 0}, {"metric": "rmse"}, "better", ""),
    ],
)
def test_the_pooled_verdict_is_about_the_named_loss(gains, options, verdict, reason):
    ((_, row),) = floss.pool(runs_with(gains, **options), loss="mine").iterrows()
    assert (
        row["verdict"] == verdict
        and reason in row["reason"]
        and bool(reason) == bool(row["reason"])
    )


def test_each_kind_gets_a_row_and_holm_covers_them():
    runs = runs_with({"mine R": 0.03, "mine Q": 0.03}, tables=6)
    pooled = floss.pool(runs, loss="mine")
    p = stats.wilcoxon(np.arange(1, 7)).pvalue
    assert pooled["f_kind"].tolist() == ["R", "Q"] and p < 0.05 < 2 * p
    assert pooled["p_holm"].tolist() == pytest.approx([2 * p] * 2)
    assert set(pooled["verdict"]) == {"undecided"}
    with pytest.raises(ValueError, match="Did you mean 'mine'"):
        floss.pool(runs, loss="mien")


@pytest.mark.slow
def test_the_five_verdicts_of_the_suite_come_out_of_one_call():
    folder = Path(__file__).parents[2] / "reports/suite"
    stored = suite.load_suite(folder)
    runs = {f"{name} {model}": run for model in stored for name, run in stored[model].items()}
    pooled = floss.pool(runs).set_index("model")
    planned = suite_report.planned_tests(pd.read_csv(folder / "scores.csv")).dropna(
        subset="verdict"
    )
    columns = ["datasets", "difference", "p_holm", "verdict"]
    pd.testing.assert_frame_equal(
        pooled[columns], planned.set_index("model").loc[pooled.index, columns]
    )
    models = ["svm_mm", "svm_convex", "mlp", "svr_mm", "svr_convex"]
    assert pooled["verdict"].to_dict() == dict.fromkeys(models, "equivalent")


def test_any_two_models_can_be_pooled(blobs):
    models = {"majority": {}, "knn": {"estimator": KNeighborsClassifier()}}
    runs = {
        seed: floss.nested_cv(*blobs(seed), GRID | {"models": models}, progress=False)
        for seed in range(6)
    }
    means = pd.DataFrame(run.folds.groupby("model")["accuracy"].mean() for run in runs.values())
    row = floss.pool(runs, against="knn").iloc[0]
    assert (row["model"], row["verdict"]) == ("majority", "worse")
    assert row["difference"] == pytest.approx((means["majority"] - means["knn"]).mean())
    assert "from knn" in report.plot_forest(runs, against="knn").axes[0].get_xlabel()


class Corner(ClassifierMixin, BaseEstimator):
    """It reads the label off one pixel of raw images."""

    def fit(self, X, y):
        self.classes_ = np.unique(y)
        return self

    def predict(self, X):
        assert X.shape[1:] == (1, 3, 4) and X.dtype == np.uint8
        return (X[:, 0, 2, 3] > 200).astype(int)


def test_passthrough_hands_images_over_as_they_are():
    images = np.random.default_rng(0).integers(200, size=(60, 1, 3, 4), dtype=np.uint8)
    y = np.arange(60) % 2
    images[y == 1, 0, 2, 3] = 255
    grid = GRID | {"models": {"corner": {"estimator": Corner()}, "svm_rbf": {"C": [10]}}}
    results = floss.nested_cv(images, y, grid, preprocess="passthrough", progress=False)
    means = results.folds.groupby("model")["accuracy"].mean()
    assert means["corner"] == 1 and means["svm_rbf"] > 0.8
    for model in grid["models"]:
        kept = notebook.fit_chosen(images, y, results, model=model, preprocess="passthrough")
        assert kept.score(images, y) > 0.9
    with pytest.raises(ValueError, match="passthrough"):
        floss.nested_cv(images, y, grid)


def test_the_placebo_of_floss_shuffles_f_within_classes_and_leaves_torchs_generator():
    seen = []

    def spy(F, y):
        seen.append(F)
        return F

    inputs, targets, errors = (
        torch.randn(12, 5).double(),
        torch.arange(12) % 3,
        torch.rand(12).double(),
    )
    floss.FLoss(loss=spy)(errors=errors, targets=targets, inputs=inputs)
    placebo, state = floss.FLoss(loss=spy, control="shuffled"), torch.get_rng_state()
    twin = copy.deepcopy(placebo)
    for criterion in (placebo, placebo, twin):
        criterion(errors=errors, targets=targets, inputs=inputs)
    assert torch.equal(torch.get_rng_state(), state)
    true, first, second, again = seen
    # A row of F is known by its sum.
    order = np.abs(first.sum(1)[:, None] - true.sum(1)).argmin(axis=1)
    np.testing.assert_allclose(first, true[np.ix_(order, order)])
    assert targets[order].equal(targets) and sorted(order) == list(range(12)) != list(order)
    assert np.array_equal(first, again) and not np.array_equal(first, second)
