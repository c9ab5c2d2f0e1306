"""A small run of nested cross-validation, which several files of tests share."""

import json

import numpy as np

import floss

PROTOCOL = {"repeats": 2, "outer_folds": 3, "inner_folds": 2, "widen": False}
MACHINE = {"C": [0.2, 2], "gamma": [0.05, 0.5]}
ONE = {"C": [1], "gamma": [0.3]}
COUPLING = {"losses": ["L5"], "kinds": ["R"], "neighbours": [2]}
SVM = {"svm_rbf": {"C": [1], "gamma_scale": [0.5]}}
SITES = np.array([f"site {index % 15}" for index in range(90)])


def run(X, y, models, grid=None, **options):
    grid = PROTOCOL | {"coupling": COUPLING, "models": models} | (grid or {})
    return floss.nested_cv(X, y, grid, progress=False, **options)


def run_once(X, y, models=SVM, grid=None, **options):
    """One repeat, with no coupling unless the grid has one."""
    grid = PROTOCOL | {"repeats": 1, "models": models} | (grid or {})
    return floss.nested_cv(X, y, grid, progress=False, **options)


def first_fold(results):
    """For each variant: its stored parameters, the training rows, and the held-out predictions."""
    rows = ["model", "loss", "f_kind"]
    params = results.folds.query("repeat == 0 and fold == 0").set_index(rows)["params"]
    for row, held_out in results.predictions.query("repeat == 0 and fold == 0").groupby(rows):
        train = np.setdiff1d(np.arange(results.run["data"]["rows"]), held_out["row"])
        yield json.loads(params[row]), train, held_out
