"""Side columns in nested cross-validation."""

import numpy as np
import pytest
from small_runs import ONE, SITES, run


def test_side_is_no_feature_and_is_part_of_the_caches_key(blobs, tmp_path):
    X, y = blobs(rows=90)
    scores = [
        run(X, y, {"svm_mm": ONE}, side=side, cache_dir=tmp_path).predictions.groupby("loss")
        for side in (y, np.arange(90), None)
    ]
    # Outputs share one matrix product, whose last bits depend on the other candidates.
    standard, coupled = (
        {tuple(s.get_group(loss)["score"].round(8)) for s in scores} for loss in ("L0", "L5")
    )
    assert (len(standard), len(coupled)) == (1, 3)


@pytest.mark.parametrize(
    ("side", "message"),
    [(SITES[1:], "shape"), (np.full(90, np.nan), "missing"), (SITES, "kind 'same'")],
)
def test_a_bad_side_is_named_before_any_task_runs(blobs, monkeypatch, side, message):
    monkeypatch.setattr("floss.ncv.execute", None)
    with pytest.raises(ValueError, match=message):
        run(*blobs(rows=90), {"svm_mm": {}}, side=side)
