import numpy as np
import pandas as pd
import pytest

from floss import load_dataset
from floss.experiment.preprocess import make_preprocessor, preprocess, to_rows

AWKWARD = pd.DataFrame(
    {
        "seen late": [np.nan] * 4 + [1.0, 2.0],
        "constant": [0.1] * 6,
        "colour": ["red", None, "blue", "red", "green", None],
        "flag": [True, False, True, True, False, True],
    }
)


@pytest.mark.parametrize("name", ["heart", "german", "ionosphere", "breast", "awkward"])
def test_the_fast_preprocessor_is_scikit_learns(name):
    X = AWKWARD if name == "awkward" else load_dataset(name)[0]
    train, test = np.split(np.arange(len(X)), [2 * len(X) // 3])
    peer, rows = make_preprocessor(X).fit(X.iloc[train]), to_rows(X)
    found = preprocess(rows.take(train), rows.take(test))
    for ours, index in zip(found, (train, test), strict=True):
        np.testing.assert_allclose(ours, peer.transform(X.iloc[index]), atol=1e-12)
