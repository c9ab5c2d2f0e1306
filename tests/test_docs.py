import re
import shlex
import subprocess
from pathlib import Path

import nbformat
import pytest
import yaml

import floss
from floss.cli import main
from floss.experiment.grid import resolve_grid

TOP = Path(__file__).parents[1]
PAGES = [TOP / "README.md", *sorted(TOP.glob("docs/*.md"))]
NOTEBOOKS = [*sorted(TOP.glob("notebooks/**/[!.]*.ipynb")), *sorted(TOP.glob("reports/*/*.ipynb"))]
NOTEBOOKS = [path for path in NOTEBOOKS if path.parent.name != ".ipynb_checkpoints"]


def snippets(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)


@pytest.mark.parametrize("page", [p for p in PAGES if snippets(p, "python")], ids=lambda p: p.name)
def test_python_snippets_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec("\n".join(snippets(page, "python")), {})


def test_the_readmes_commands_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    X, y = floss.load_dataset("heart")
    X.assign(outcome=y)[:60].to_csv("patients.csv", index=False)
    for line in "".join(snippets(PAGES[0], "sh")).splitlines():
        program, *arguments = shlex.split(line, comments=True)
        if program == "floss":
            assert main([*arguments, "--repeats", "1", "--jobs", "1"]) == 0
        elif program == "make":
            subprocess.run(["make", "--dry-run", "-C", TOP, *arguments], check=True)
    assert (tmp_path / "runs/patients/report.html").exists()


def test_the_documented_grid_shows_the_defaults():
    grid = yaml.safe_load(*snippets(TOP / "docs/running.md", "yaml"))["grid"]
    assert resolve_grid(grid) == resolve_grid({"models": dict.fromkeys(grid["models"])})


@pytest.mark.parametrize("path", PAGES + NOTEBOOKS, ids=lambda path: str(path.relative_to(TOP)))
def test_links_lead_somewhere(path):
    text = path.read_text("utf-8")
    if path.suffix == ".ipynb":
        cells = nbformat.reads(text, 4).cells
        text = "".join(cell.source for cell in cells if cell.cell_type == "markdown")
    targets = re.findall(r"\]\((?!http)([^)#]+)", text)
    assert [target for target in targets if not (path.parent / target).exists()] == []


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: str(path.relative_to(TOP)))
def test_a_notebook_is_stored_with_outputs_and_no_local_path(path):
    """nbval would pass one that had never been run."""
    cells = nbformat.read(path, 4).cells
    assert all(cell.execution_count for cell in cells if cell.cell_type == "code")
    assert not re.search("site-packages|/tmp/|/home/", path.read_text("utf-8"))
