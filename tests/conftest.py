import nbformat
import numpy as np
import pandas as pd
import pytest
from threadpoolctl import threadpool_limits

import floss
from floss.experiment.preprocess import preprocess, to_rows
from floss.experiment.results import Results
from floss.experiment.scores import KEYS


@pytest.fixture(autouse=True, scope="session")
def one_blas_thread():
    with threadpool_limits(1):
        yield


@pytest.fixture
def blobs():
    """Make overlapping Gaussian classes: X (rows, 3) and class indices."""

    def make(seed=0, rows=60, classes=2):
        rng = np.random.default_rng(seed)
        y = rng.permutation(np.arange(rows) % classes)
        return rng.normal(size=(rows, 3)) + 1.5 * np.eye(3)[y], y

    return make


@pytest.fixture
def scaled():
    """Load a built-in dataset as preprocessed arrays."""

    def load(name):
        X, y = floss.load_dataset(name)
        rows = to_rows(X)
        return preprocess(rows, rows)[0], y.to_numpy()

    return load


@pytest.fixture
def results_of():
    def make(gains, metric="accuracy", repeats=10):
        """One family whose L0 scores 0.8 in every fold, and whose variants add their gains."""
        rows = [
            ("m", *name.split(), *divmod(index, 5), 0.8 + value, "{}", 0, 1.0)
            for name, gain in ({"L0 I": 0, "auto auto": 0} | gains).items()
            for index, value in enumerate(np.resize(gain, 5 * repeats))
        ]
        folds = pd.DataFrame(rows, columns=[*KEYS, metric, "params", "stalled", "seconds"])
        return Results(folds, pd.DataFrame(), {"grid": {"metric": metric}})

    return make


@pytest.fixture
def run_notebook():
    def run(path, only=None, edits=(), **given):
        """Run a notebook's cells in this process, or `only` those with these ids, and return their
        variables. Each of `edits` is a text and what replaces it. `given` are its parameters."""
        cells = [cell for cell in nbformat.read(path, 4).cells if cell.cell_type == "code"]
        assert all(any(old in cell.source for cell in cells) for old, _ in edits)
        variables = {}
        for cell in cells:
            is_parameters = any("parameters" in tag for tag in cell.metadata.get("tags", []))
            if is_parameters or only is None or cell.id in only:
                source = cell.source.replace("plt.show()", "plt.close()")
                for old, new in edits:
                    source = source.replace(old, new)
                exec(source, variables)
            if is_parameters:
                variables |= given
        return variables

    return run
