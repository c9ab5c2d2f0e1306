"""Wrote v1/. It is a record of how, and gives those files only when run at commit ab9dba7."""

import json
import os
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

import joblib
import torch

import floss
from floss.cli import main

FOLDER = Path(__file__).with_name("v1")
GRID_FILE = """dataset: clinic.csv
target: disease
grid:
  repeats: 2
  outer_folds: 3
  inner_folds: 2
  coupling: {losses: [L1, L5], kinds: [R], neighbours: [2], controls: true}
  models:
    majority: {}
    svm_rbf: {C: [0.1, 1, 10], gamma_scale: [0.4]}
    svm_mm: {C: [0.1, 1], gamma_scale: [0.4]}
"""

X, y = floss.load_dataset("heart")
X, y = X[:72], y[:72]
numbers = X[["age", "cholesterol"]].to_numpy() / [10, 50]
models = {
    "svc": floss.FlossSVC(loss="L1", C=3, random_state=0).fit(numbers, X["chest_pain"]),
    "svr": floss.FlossSVR(solver="pso", random_state=0).fit(numbers, numbers.prod(axis=1)),
    "mlp": floss.FlossMLPClassifier(hidden_layer_sizes=(4,), epochs=20, random_state=0),
}
models["mlp"].fit(numbers, y)
criterion, inputs = floss.FLoss(loss="L4", f_kind="Q", f_gamma=0.5), torch.tensor(numbers)
expected = {
    name: {
        "repr": repr(model),
        "outputs": getattr(model, "decision_function", model.predict)(numbers).tolist(),
    }
    for name, model in models.items()
}
expected["criterion"] = criterion(inputs[:, 0] - 5, torch.arange(72) % 2, inputs).item()

with TemporaryDirectory() as scratch:
    os.chdir(scratch)
    X.assign(disease=y).to_csv("clinic.csv", index=False)
    Path("clinic.yaml").write_text(GRID_FILE)
    main(["run", "clinic.yaml", "--jobs", "1"])
    pictures = shutil.ignore_patterns("*.ipynb", "*.html")
    shutil.copytree("runs/clinic", FOLDER / "clinic", ignore=pictures)
    shutil.copy("clinic.yaml", FOLDER)

results = floss.load_results(FOLDER / "clinic")
expected["results"] = repr(results)
expected["compare"] = floss.compare(results).to_csv(index=False)
expected["model"] = joblib.load(FOLDER / "clinic/model.joblib").decision_function(X).tolist()
for name, stored in (models | {"criterion": criterion, "results": results}).items():
    joblib.dump(stored, FOLDER / f"{name}.joblib", compress=9)
(FOLDER / "expected.json").write_text(json.dumps(expected) + "\n")
