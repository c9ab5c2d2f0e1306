"""Wrote v2/. It is a record of how, and gives those files only when run at commit 737a01b."""

import json
import os
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

import joblib
import numpy as np
import pandas as pd
import torch
from released.own_code import focal

import floss
from floss.cli import main

FOLDER = Path(__file__).resolve().with_name("v2")
MATCHED = """dataset: shop.csv
target: returned
dates: day-first
grid:
  repeats: 2
  outer_folds: 3
  inner_folds: 2
  matched: true
  coupling: {losses: [L1], kinds: [R], neighbours: [2]}
  models:
    majority: {}
    svm_mm: {C: [1, 10], gamma_scale: [0.4]}
"""
UNMATCHED = """dataset: shop.csv
target: price
dates: day-first
grid:
  repeats: 2
  outer_folds: 3
  inner_folds: 2
  coupling: {losses: [same_side], kinds: [R], neighbours: [2]}
  models:
    svr_mm: {C: [1], C_l0: [0.3, 3], gamma_scale: [0.4]}
"""

rng = np.random.default_rng(0)
price, days = rng.uniform(5, 90, 60), rng.integers(0, 300, 60)
colour = rng.choice(["red", "green", "blue"], 60)
risk = price / 30 + (colour == "red") - days / 300 + 0.3 * rng.normal(size=60)
shop = pd.DataFrame(
    {
        "sold": (pd.Timestamp("2024-01-01") + pd.to_timedelta(days, "D")).strftime("%d/%m/%Y"),
        "price": [f"${amount:.2f}" for amount in price],
        "colour": colour,
        "returned": np.where(risk > np.median(risk), "yes", "no"),
    }
)

X, y = floss.load_dataset("heart")
X, y = X[:72], y[:72]
numbers = X[["age", "cholesterol"]].to_numpy() / [10, 50]
loss = floss.Loss(focal)
models = {
    "svc": floss.FlossSVC(loss="L1", f_nearest=5, f_normalize="mean", random_state=0),
    "svr": floss.FlossSVR(loss="discount", f_strength=3, random_state=0),
    "pso": floss.FlossSVC(loss=loss, solver="pso", random_state=0),
    "mlp": floss.FlossMLPClassifier(hidden_layer_sizes=(4,), epochs=20, random_state=0),
}
targets = {"svc": X["chest_pain"], "svr": numbers.prod(axis=1), "pso": y, "mlp": y}
expected = {}
for name, model in models.items():
    model.fit(numbers, targets[name])
    expected[name] = getattr(model, "decision_function", model.predict)(numbers).tolist()

criterion = floss.FLoss(loss="L4", weight=torch.tensor([1.0, 2.0]), label_smoothing=0.1)
inputs = torch.tensor(numbers)
expected["criterion"] = criterion(inputs[:, 0] - 5, torch.arange(72) % 2, inputs).item()
F = floss.f_matrix(numbers, gamma=0.5)
expected["loss"] = floss.coupled_loss(numbers[:, 0], F, y, loss)

FOLDER.mkdir()
with TemporaryDirectory() as scratch:
    os.chdir(scratch)
    shop.to_csv("shop.csv", index=False)
    shutil.copy("shop.csv", FOLDER)
    for name, text in {"matched": MATCHED, "unmatched": UNMATCHED}.items():
        Path(f"{name}.yaml").write_text(text)
        shutil.copy(f"{name}.yaml", FOLDER)
        main(["run", f"{name}.yaml", "--jobs", "1", "--out", name])
        pictures = shutil.ignore_patterns("*.ipynb", "*.html")
        shutil.copytree(f"{name}/shop", FOLDER / name / "shop", ignore=pictures)
        main(["predict", f"{name}/shop", "shop.csv", "--out", "predicted.csv"])
        results = floss.load_results(FOLDER / name / "shop")
        expected[name] = {
            "predicted": pd.read_csv("predicted.csv")["predicted"].tolist(),
            "scores": results.folds[results.metric].tolist(),
        }

results = floss.load_results(FOLDER / "matched/shop")
for name, stored in (models | {"criterion": criterion, "loss": loss, "results": results}).items():
    joblib.dump(stored, FOLDER / f"{name}.joblib", compress=9)
(FOLDER / "expected.json").write_text(json.dumps(expected) + "\n")
