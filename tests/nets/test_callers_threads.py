"""A run with networks leaves torch's threads as it found them."""

import subprocess
import sys

import pytest

THREADS = """
import floss, numpy as np, torch
torch.set_num_threads(2)
before = torch.__config__.parallel_info()
grid = {"repeats": 1, "outer_folds": 2, "widen": False, "coupling": {"losses": "L0"}}
floss.nested_cv(np.eye(20), np.arange(20) % 2, grid | {"models": {"mlp": {"epochs": 1}}})
assert torch.__config__.parallel_info() == before
"""


@pytest.mark.slow
def test_networks_leave_the_callers_threads_as_they_were():
    done = subprocess.run([sys.executable, "-c", THREADS], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
