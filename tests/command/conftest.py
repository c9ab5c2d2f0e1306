"""Small tables, and stand-ins for the slow parts of `floss run`: its report and its kept model."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import floss
from floss.command import run


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def wards():
    """Write a table in which the sign of `a` gives the class `y`, but for noise."""

    def write(path="wards.csv", rows=60, seed=0):
        rng = np.random.default_rng(seed)
        table = pd.DataFrame(rng.normal(size=(rows, 2)).round(3), columns=["a", "b"])
        noisy = table["a"] + 0.5 * rng.normal(size=rows)
        table["y"] = np.where(noisy > noisy.median(), "p", "q")
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        table.to_csv(path, index=False)
        return table

    return write


@pytest.fixture
def fitted(monkeypatch):
    """The results of each fit that the command makes, which it saves with an empty report."""
    all_results = []

    def fit(*arguments, **options):
        all_results.append(floss.nested_cv(*arguments, **options, progress=False))
        return all_results[-1]

    monkeypatch.setattr(run, "nested_cv", fit)
    monkeypatch.setattr(run, "fit_chosen", lambda *_, **__: None)
    monkeypatch.setattr("floss.runs.saving.page", lambda *_: "")
    return all_results


@pytest.fixture
def without_pictures(monkeypatch):
    monkeypatch.setattr("matplotlib.figure.Figure.savefig", lambda *_, **__: None)
