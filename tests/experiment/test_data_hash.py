"""A table's hash is the one that stored runs have, on any Python."""

import json
import pickle
from functools import partial
from pathlib import Path

import pytest

import floss
from floss.experiment.dataset import make_dataset
from floss.experiment.record import data_hash

STORED = Path(__file__).parents[1] / "released/591714b/suite/haberman/run.json"


@pytest.mark.parametrize("default", [4, 5])
def test_the_hash_does_not_follow_pickles_default_protocol(monkeypatch, default):
    monkeypatch.setattr(pickle, "dumps", partial(pickle.dumps, protocol=default))
    data = make_dataset(*floss.load_dataset("haberman"), regression=False)
    assert data_hash(data) == json.loads(STORED.read_text("utf-8"))["data"]["hash"]
