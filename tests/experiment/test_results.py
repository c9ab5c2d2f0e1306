import json

import pandas as pd
import pytest

import floss

GRID = {"repeats": 2, "coupling": {"losses": ["L5"], "kinds": ["R"], "neighbours": [2]}}
GRID |= {"models": {"majority": {}, "svm_pso": {"C": [1], "gamma_scale": [1]}}}


@pytest.mark.parametrize("labels", [(0, 1), ("None", "NA"), ("=1+1", "'@x"), ("01", "1")])
def test_a_folder_opens_whole(blobs, tmp_path, labels):
    X, y = blobs()
    results = floss.nested_cv(X, [labels[index] for index in y], GRID, progress=False)
    results.save(tmp_path)
    loaded = floss.load_results(tmp_path)
    pd.testing.assert_frame_equal(loaded.folds, results.folds)
    pd.testing.assert_frame_equal(loaded.predictions, results.predictions)
    assert repr(loaded) == repr(results)
    written = pd.read_csv(tmp_path / "predictions.csv.gz", dtype=str, keep_default_na=False)
    assert not written["actual"].str.startswith("=").any()


def test_a_failed_save_leaves_the_earlier_results(blobs, tmp_path, monkeypatch):
    floss.nested_cv(*blobs(), GRID, progress=False).save(tmp_path / "run")
    before = {file: file.read_bytes() for file in tmp_path.glob("*/*")}
    monkeypatch.setattr("floss.experiment.results.summary", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        floss.nested_cv(*blobs(seed=1), GRID, progress=False).save(tmp_path / "run")
    assert {file: file.read_bytes() for file in tmp_path.glob("*/*")} == before


def test_a_later_format_is_refused(tmp_path):
    (tmp_path / "run.json").write_text(json.dumps({"format_version": 99}))
    with pytest.raises(ValueError, match="Upgrade floss"):
        floss.load_results(tmp_path)
