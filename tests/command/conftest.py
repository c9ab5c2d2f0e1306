"""Stand-ins for the two slow parts of `floss run`: its kernel, and its notebook and report."""

from pathlib import Path

import nbformat
import numpy as np
import pandas as pd
import pytest

import floss
from floss.command import publish, run
from floss.command.destination import source_of
from floss.experiment.results import save_results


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
    """The results of each fit that the command makes, which it saves without a notebook."""
    all_results = []

    def fit(*arguments, **options):
        all_results.append(floss.nested_cv(*arguments, **options, progress=False))
        return all_results[-1]

    def save(prepared, flags, results):
        folder = flags.out / prepared.name
        notebook = {f"{prepared.name}.ipynb": b"{}"}
        save_results(results, folder, notebook, source_of(prepared.dataset, folder))

    monkeypatch.setattr(run, "nested_cv", fit)
    monkeypatch.setattr(run, "publish", save)
    return all_results


@pytest.fixture
def without_kernel(monkeypatch):
    """Run the notebook's cells in this process, but for those that only show something."""

    def execute(path, parameters, local, scratch=None):
        notebook, variables = nbformat.read(path, 4), {}
        for cell in notebook.cells:
            if cell.cell_type == "code" and not cell.source.startswith("report."):
                exec(cell.source, variables)
            if "parameters" in cell.metadata.get("tags", []):
                assert parameters.keys() | local.keys() <= variables.keys()
                variables |= parameters | local
        return notebook

    monkeypatch.setattr(publish, "execute", execute)
    monkeypatch.setattr("matplotlib.figure.Figure.savefig", lambda *_, **__: None)
    return execute
