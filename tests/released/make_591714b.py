"""Wrote 591714b/. It is a record of how, and gives those files only when run at that commit."""

import json
import os
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

import joblib
import nbformat
import pandas as pd
import torch
from released.own_code import cost, focal, ramp
from sklearn.metrics import fbeta_score, make_scorer

import floss
from floss.cli import main

FOLDER = Path(__file__).resolve().with_name("591714b")
CHECKOUT = Path(floss.__file__).parents[1]
FOLDS = {"repeats": 2, "outer_folds": 3, "inner_folds": 2, "widen": False}
SVM = {"svm_mm": {"C": [1], "gamma_scale": [0.4]}}
GRID = FOLDS | {"coupling": {"losses": ["L1"], "kinds": ["R"], "neighbours": [2]}, "models": SVM}

X, y = (part[:72] for part in floss.load_dataset("heart"))
numbers = X[["age", "cholesterol"]].to_numpy() / [10, 50]
loss = floss.Loss(ramp, concave=True, uses_f=False, name="capped")
models = {
    "svc": floss.FlossSVC(loss=loss, random_state=0),
    "svr": floss.FlossSVR(loss="both_sides", solver="pso", random_state=0),
    "mlp": floss.FlossMLPClassifier(
        loss=floss.Loss(focal), hidden_layer_sizes=(4,), epochs=20, random_state=0
    ),
}
targets = {"svc": y, "svr": numbers.prod(axis=1), "mlp": X["chest_pain"]}
expected = {}
for name, model in models.items():
    model.fit(numbers, targets[name])
    expected[name] = getattr(model, "decision_function", model.predict)(numbers).tolist()

criterion = floss.FLoss(loss=floss.Loss(focal), weight=torch.tensor([1.0, 2.0]))
inputs = torch.tensor(numbers)
expected["criterion"] = criterion(inputs[:, 0] - 5, torch.arange(72) % 2, inputs).item()
expected["loss"] = floss.coupled_loss(numbers[:, 0], floss.f_matrix(numbers), y, loss)

scorer = make_scorer(fbeta_score, beta=2, pos_label=y.iloc[0])
results = floss.nested_cv(numbers, y, GRID | {"metric": scorer}, progress=False)
expected["results"] = results.folds[results.metric].tolist()

FOLDER.mkdir()
own_metrics = {"named": cost, "lambda": lambda y_true, y_pred: (y_true == y_pred).mean()}
for name, metric in own_metrics.items():
    floss.nested_cv(numbers, y, GRID | {"metric": metric}, progress=False).save(FOLDER / name)

idea = FOLDS | {"coupling": {"losses": [loss]}, "models": SVM}
runs = floss.run_suite(idea, tables=["haberman"], out=FOLDER / "suite", n_jobs=1, progress=False)
expected["suite"] = runs["haberman"].folds["accuracy"].tolist()

with TemporaryDirectory() as scratch:
    os.chdir(scratch)
    shutil.copy(FOLDER.with_name("v2") / "shop.csv", ".")
    settings = {"dataset": "shop.csv", "target": "returned", "dates": "day-first", "grid": GRID}
    (FOLDER / "shop.yaml").write_text(json.dumps(settings) + "\n")
    main(["run", str(FOLDER / "shop.yaml"), "--jobs", "1", "--out", "."])
    shutil.copytree("shop", FOLDER / "shop", ignore=shutil.ignore_patterns("*.ipynb", "*.html"))
    main(["predict", "shop", "shop.csv", "--out", "predicted.csv"])
    expected["shop"] = pd.read_csv("predicted.csv")["predicted"].tolist()

for name in ("heart", "your_data"):
    notebook = nbformat.read(CHECKOUT / f"notebooks/datasets/{name}.ipynb", as_version=4)
    for cell in notebook.cells:
        if cell.cell_type == "code":
            cell.update(outputs=[], execution_count=None)
    nbformat.write(notebook, FOLDER / f"{name}.ipynb.json")  # not .ipynb, which nbval would run

for name, stored in (models | {"criterion": criterion, "loss": loss, "results": results}).items():
    joblib.dump(stored, FOLDER / f"{name}.joblib", compress=9)
(FOLDER / "expected.json").write_text(json.dumps(expected) + "\n")
