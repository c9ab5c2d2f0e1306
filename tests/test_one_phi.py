"""Φ is written once: an edit to losses.py reaches every model."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import floss

# Each model under L5, under L0, and under L5 with a cube root written as a user's own loss.
FIT = """
import json, numpy as np, torch, floss
rng = np.random.default_rng(0)
y = np.arange(40) % 2
X = rng.normal(size=(40, 3)) + y[:, None]

def cube_root(errors, F, y):
    return errors ** (1 / 3) @ F @ errors ** (1 / 3)

def answers(loss):
    shared = {"loss": loss, "f_gamma": 0.5, "random_state": 0}
    net = floss.FlossMLPClassifier(**shared, epochs=10, dtype="float64")
    criterion = floss.FLoss(**shared)
    return {
        "mm": floss.FlossSVC(**shared).fit(X, y).objective_,
        "pso": floss.FlossSVC(**shared, solver="pso").fit(X, y).objective_,
        "network": net.fit(X, y).decision_function(X).std(),
        "FLoss": criterion(torch.tensor(X[:, 0]), torch.tensor(y), torch.tensor(X)).item(),
    }

losses = {"L5": "L5", "L0": "L0", "own": floss.Loss(cube_root, concave=True)}
found = {name: answers(loss) for name, loss in losses.items()}
"""


def fit_with_edit(folder, old, new):
    """What FIT finds with a copy of the package whose losses.py has `new` in place of `old`."""
    package = shutil.copytree(Path(floss.__file__).parent, folder / "floss")
    source = (package / "losses.py").read_text("utf-8")
    assert source.count(old) == 1
    (package / "losses.py").write_text(source.replace(old, new), "utf-8")
    script = f"{FIT}\nprint(json.dumps(found))"
    done = subprocess.run([sys.executable, "-c", script], cwd=folder, capture_output=True)
    assert done.returncode == 0, done.stderr.decode()
    return json.loads(done.stdout)


@pytest.fixture(scope="module")
def unedited():
    names = {}
    exec(FIT, names)
    return names["found"]


@pytest.mark.slow
def test_a_cube_root_reaches_every_model_and_leaves_l0_alone(tmp_path, unedited):
    edited = fit_with_edit(tmp_path, "\nEXPONENT = 1 / 2\n", "\nEXPONENT = 1 / 3\n")
    assert edited["L0"] == pytest.approx(unedited["L0"], rel=1e-9)
    assert edited["L5"] == pytest.approx(unedited["own"], rel=1e-4)
    for model, value in edited["L5"].items():
        assert value != pytest.approx(unedited["L5"][model], rel=1e-3), model


@pytest.mark.slow
def test_an_edit_to_the_expression_reaches_every_model(tmp_path, unedited):
    edited = fit_with_edit(tmp_path, "u * (u @ G)", "u * (u @ G) + 3 * u")
    assert edited["L0"] == pytest.approx(unedited["L0"], rel=1e-9)
    for model, value in edited["L5"].items():
        assert value != pytest.approx(unedited["L5"][model], rel=1e-3), model
