"""F from columns that are no features."""

import numpy as np
import pandas as pd
import pytest
import sklearn
from sklearn.base import clone
from sklearn.model_selection import GroupKFold, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from floss import FlossMLPClassifier, FlossSVC, FlossSVR, f_matrix

NETWORK = FlossMLPClassifier(epochs=8, dtype="float64", random_state=0)
ESTIMATORS = [
    FlossSVC(loss="L4"),
    FlossSVC(loss="discount"),
    FlossSVR(),
    NETWORK,
    clone(NETWORK).set_params(batch_size=16),
]
each_estimator = pytest.mark.parametrize("estimator", ESTIMATORS, ids=repr)
SITES = np.array(list("abcdef") * 10)


def outputs(model, X):
    return getattr(model, "decision_function", model.predict)(X)


@each_estimator
def test_the_features_as_side_give_the_fit_without_side(blobs, estimator):
    X, y = blobs(classes=3)
    plain, beside, other = (clone(estimator).fit(X, y, side=side) for side in (None, X, X[::-1]))
    np.testing.assert_array_equal(outputs(plain, X), outputs(beside, X))
    assert np.abs(outputs(plain, X) - outputs(other, X)).max() > 1e-3


@each_estimator
def test_side_follows_the_rows_through_pairs_batches_and_zero_weights(blobs, estimator):
    (X, y), weights = blobs(classes=3), np.arange(60) % 7 > 0
    whole = f_matrix(X, "Q", 0.5, normalize=False)

    def indexed(side, gamma):
        return whole[np.ix_(side[:, 0], side[:, 0])]

    expected = clone(estimator).set_params(f_kind="Q", f_gamma=0.5).fit(X, y, weights)
    found = clone(estimator).set_params(f_kind=indexed).fit(X, y, weights, np.arange(60))
    np.testing.assert_allclose(outputs(found, X), outputs(expected, X), atol=1e-6)


@pytest.mark.parametrize(
    "side",
    [
        SITES,
        list(SITES),
        pd.Categorical(SITES),
        2**60 + np.arange(60) % 6,
        pd.Series(pd.date_range("2020-01-01", periods=6).tolist() * 10),
        pd.DataFrame({"person": 2**60 + np.arange(60) % 6, "dose": 0.5}),
        pd.DataFrame({"person": 2**63 + np.arange(60, dtype=np.uint64) % 6, "visit": 1}),
        pd.DataFrame({"ward": list("xy") * 30, "floor": np.arange(60) % 3}),
    ],
    ids=lambda side: type(side).__name__,
)
def test_same_is_one_where_rows_are_equal(side):
    np.testing.assert_array_equal(f_matrix(side, "same", normalize=False), SITES[:, None] == SITES)


def test_long_integers_and_booleans_beside_fractions_are_still_numbers(blobs):
    X, y = blobs()
    side = pd.DataFrame({"step": np.arange(60), "dose": X[:, 0], "treated": 1 * (X[:, 1] > 0)})
    awkward = side.assign(step=side["step"] + 2**60, treated=side["treated"] == 1)
    expected, model = (FlossSVC().fit(X, y, side=columns) for columns in (side, awkward))
    assert model.objective_ == pytest.approx(expected.objective_)


def test_times_are_days_and_side_is_never_scaled():
    days = pd.Series(pd.to_datetime(["2020-01-01", "2020-01-03"]))
    assert f_matrix(days, "L", 0.5, normalize=False)[0, 1] == pytest.approx(np.exp(-1))


@each_estimator
@pytest.mark.parametrize(
    ("side", "message"),
    [
        (np.arange(59), r"shape \(60,\)"),
        (np.where(np.arange(60) == 7, np.nan, 1.0), "missing .* position 7"),
        ([*SITES[:59], None], "missing"),
        (pd.array([1] * 59 + [pd.NA]), "missing"),
        (SITES, "Use the kind 'same'"),
    ],
)
def test_a_bad_side_is_named(blobs, estimator, side, message):
    with pytest.raises(ValueError, match=message):
        clone(estimator).fit(*blobs(), side=side)


@each_estimator
def test_metadata_routing_delivers_side(blobs, estimator):
    (X, y), model = blobs(), clone(estimator).set_params(f_kind="same")
    train, _ = split = next(GroupKFold(3).split(X, y, SITES))
    with sklearn.config_context(enable_metadata_routing=True):
        pipeline = make_pipeline(StandardScaler(), clone(model).set_fit_request(side=True))
        runs = cross_validate(
            pipeline, X, y, cv=[split], params={"side": SITES}, return_estimator=True
        )
    scaler, routed = runs["estimator"][0]
    model.fit(scaler.transform(X[train]), y[train], side=SITES[train])
    np.testing.assert_allclose(outputs(routed, X), outputs(model, X), atol=1e-6)
