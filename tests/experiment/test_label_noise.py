"""`label_noise` spoils a share of the training labels, alike for every model, and no others."""

import numpy as np
import pytest
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.neighbors import KNeighborsClassifier

import floss
from floss import notebook

GRID = {"repeats": 1, "outer_folds": 3, "inner_folds": 2, "label_noise": 0.25}
ROWS = 120
X = np.arange(ROWS)[:, None]


def labels_seen(estimator, y):
    """For each outer fold, the rows and labels that each of two models was fitted on."""
    seen = []

    class Spy(estimator):
        def fit(self, X, y):
            seen.append((X[:, 0].astype(int), np.array(y)))
            return super().fit(X, y)

    models = {"first": {"estimator": Spy()}, "second": {"estimator": Spy()}}
    results = floss.nested_cv(X, y, GRID | {"models": models}, preprocess="passthrough")
    assert (results.predictions["actual"] == y[results.predictions["row"]]).all()
    whole = [fit for fit in seen if len(fit[0]) == ROWS * 2 // 3]
    assert len(whole) == 6
    return zip(whole[::2], whole[1::2], strict=True)


def test_a_share_of_the_rows_gets_another_class():
    y = np.random.default_rng(0).permutation(np.arange(ROWS) % 3)
    for (rows, labels), (_, again) in labels_seen(DummyClassifier, y):
        assert np.sum(labels != y[rows]) == 20 and np.array_equal(labels, again)
        assert set((labels - y[rows]) % 3) == {0, 1, 2}


def test_a_quantity_gets_another_training_rows_target():
    y = np.random.default_rng(0).normal(size=ROWS)
    for (rows, targets), (_, again) in labels_seen(DummyRegressor, y):
        assert np.sum(targets != y[rows]) == 20 and np.array_equal(targets, again)
        assert set(targets) <= set(y[rows])


def test_the_kept_model_gets_the_true_labels(blobs):
    X, y = blobs()
    results = floss.nested_cv(
        X, y, GRID | {"models": {"nearest": {"estimator": KNeighborsClassifier(1)}}}
    )
    assert notebook.fit_chosen(X, y, results).score(X, y) == 1


@pytest.mark.parametrize("share", [-0.1, 20, "some"])
def test_a_share_lies_between_0_and_1(share):
    with pytest.raises(ValueError, match="label_noise"):
        notebook.make_grid({"label_noise": share, "models": {"majority": {}}})
