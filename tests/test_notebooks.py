"""The dataset notebooks, the steps that they call, and the settings of `make lab`."""

import json
import runpy
from collections import defaultdict
from pathlib import Path
from types import SimpleNamespace

import nbformat
import pandas as pd
import pytest
from traitlets.config import Config

from floss import notebook
from floss.command.variables import in_variables
from floss.data.builtin import DATASETS

TOP = Path(__file__).parents[1]
NOTEBOOKS = sorted([*TOP.glob("notebooks/*.ipynb"), *TOP.glob("notebooks/datasets/*.ipynb")])
GRID = {"seed": 1, "models": {"svm_mm": {"C": [1], "gamma_scale": [2]}}}


def cells(name):
    return nbformat.read(TOP / f"notebooks/datasets/{name}.ipynb", 4).cells


def parameters(name):
    (cell,) = (cell for cell in cells(name) if "parameters" in cell.metadata.get("tags", []))
    exec(cell.source, found := {})
    return found


def test_the_cells_that_dataset_notebooks_share_are_alike():
    """A cell's id says who shares it: own-* nobody, svm-* or svr-* one task, and any other all."""
    sources, orders = defaultdict(set), set()
    for name in DATASETS:
        orders.add(tuple(cell.id.replace("svr-", "svm-") for cell in cells(name)))
        for cell in cells(name):
            if not cell.id.startswith("own-"):
                sources[cell.id].add(cell.source.replace(name, "NAME"))
    assert [cell for cell, versions in sources.items() if len(versions) > 1] == []
    assert len(orders) == len({tuple(parameters(name)) for name in DATASETS}) == 1


@pytest.mark.parametrize("name", ["sonar", "your_data"])
def test_a_typo_in_the_grid_fails_in_the_next_cell(name):
    found = parameters(name)
    found["grid"]["models"]["svm_mm"]["gama_scale"] = [1]
    _, following, *_ = (cell.source for cell in cells(name) if cell.cell_type == "code")
    with pytest.raises(ValueError, match="Did you mean 'gamma_scale'"):
        exec(following, found)


@pytest.mark.parametrize(
    "changes",
    [
        "models.svm_mm.C: [3, 4], coupling.kinds: Q",
        "{grid.models.svm_mm.C: [3, 4], coupling.kinds: [Q]}",
        {"models": {"svm_mm": {"C": [3, 4]}}, "coupling.kinds": ["Q"]},
    ],
)
def test_a_change_leaves_the_rest_of_the_grid(changes):
    grid = notebook.make_grid(GRID, 3, changes)
    assert (grid["repeats"], grid["seed"], grid["coupling"]["kinds"]) == (3, 1, ["Q"])
    assert grid["models"]["svm_mm"]["C"] == [3, 4] and grid["models"]["svm_mm"]["gamma_scale"] == [
        2
    ]
    assert GRID["models"]["svm_mm"]["C"] == [1]


@pytest.mark.parametrize("changes", ["seed=3", "seed: [", 3, "models.svm_m.C: 1"])
def test_a_faulty_change_is_refused(changes):
    with pytest.raises(ValueError, match=r"changes: expected|Did you mean 'svm_mm'"):
        notebook.make_grid(GRID, None, changes)


@pytest.mark.parametrize(
    ("y", "unused", "losses"),
    [
        (["a", "b"] * 9, ["mean", "svr_mm"], ["L1", "L5"]),
        (range(18), ["majority", "logistic", "svm_mm"], ["same_side"]),
    ],
)
def test_the_other_tasks_models_may_be_deleted(y, unused, losses):
    grid = parameters("your_data")["grid"]
    for name in unused:
        del grid["models"][name]
    assert notebook.adapt_grid(grid, pd.Series(y))["coupling"]["losses"] == losses


def test_a_notebook_reads_from_home_and_names_its_variables(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    rows = "".join(f"{i},{i % 2},{i % 2}\n" for i in range(30))
    (tmp_path / "t.csv").write_text(f"a,copy,y\n{rows}")
    table = notebook.load_table("~/t.csv")
    assert "out with `drop`" in repr(notebook.introduce(table, notebook.make_grid(GRID)))
    with pytest.raises(ValueError, match="`target`: there is no column '--z'"):
        notebook.load_table("~/t.csv", "--z")
    with pytest.raises(FileNotFoundError, match="The path starts at"):
        notebook.load_table("absent.csv")


@pytest.mark.parametrize(
    ("flags", "variables"),
    [
        (
            "the header's line with --header, or --header 0",
            "the header's line with `header`, or `header = 0`",
        ),
        ("Give --dates day-first.", 'Give `dates = "day-first"`.'),
        ("give --missing -9.5. Or", "give `missing = ['-9.5']`. Or"),
        ("give --categorical 'a b'.", "give `categorical = ['a b']`."),
        ("in --categorical or --drop.", "in `categorical` or `drop`."),
        ("with --rows all", 'with `grid["rows"] = None`'),
    ],
)
def test_a_flag_becomes_a_variable(flags, variables):
    assert in_variables(flags) == variables


def test_saving_in_jupyterlab_keeps_the_stored_versions():
    config, path = Config(), "notebooks/00_start.ipynb"
    runpy.run_path(str(TOP / ".jupyter/jupyter_server_config.py"), {"get_config": lambda: config})
    assert config.LabApp.default_url.endswith(path)
    stored, saved = (json.loads((TOP / path).read_bytes()) for _ in range(2))
    saved["metadata"]["language_info"]["version"] = "3.99"
    saved["metadata"]["kernelspec"]["display_name"] = "another"
    manager = SimpleNamespace(root_dir=TOP)
    for name in ("new.ipynb", f"/{path}"):
        config.FileContentsManager.pre_save_hook({"content": saved}, name, manager)
        assert (saved == stored) == (name != "new.ipynb")


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda p: p.stem)
def test_a_notebook_is_stored_as_jupyter_writes_it(path):
    """Otherwise the first save would reorder its keys, or give its cells ids."""
    text = path.read_text("utf-8")
    stored = nbformat.reads(text, 4)
    assert stored.nbformat_minor >= 5 and nbformat.writes(stored) + "\n" == text
