import numpy as np
import pytest
from threadpoolctl import threadpool_limits

import floss
from floss.experiment.preprocess import preprocess, to_rows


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
