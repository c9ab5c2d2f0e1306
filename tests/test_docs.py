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


def prose(path):
    if path.suffix != ".ipynb":
        return path.read_text("utf-8")
    cells = nbformat.read(path, 4).cells
    return "\n".join(cell.source for cell in cells if cell.cell_type == "markdown")


def anchors(path, linked_from):
    """As JupyterLab makes them, for a link in a notebook, and otherwise as GitHub does."""
    headings = [text.replace(" ", "-") for text in re.findall(r"^#+ (.+)", prose(path), re.M)]
    return (
        headings
        if linked_from.suffix == ".ipynb"
        else [re.sub(r"[^\w-]", "", h.lower()) for h in headings]
    )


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
def test_links_lead_to_files_that_make_lab_serves(path):
    """JupyterLab opens no folder, and nothing above its root. The README may link to a folder."""

    def leads_somewhere(link):
        name, _, anchor = link.partition("#")
        target = (path.parent / name).resolve() if name else path
        opens = target.is_file() or (path.suffix == ".md" and target.is_dir())
        return (
            opens
            and TOP.resolve() in target.parents
            and (not anchor or anchor in anchors(target, path))
        )

    links = re.findall(r"\]\((?!http)([^)]+)\)", prose(path))
    assert [link for link in links if not leads_somewhere(link)] == []


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: str(path.relative_to(TOP)))
def test_a_notebook_is_stored_with_outputs_and_no_local_path(path):
    """nbval would pass one that had never been run."""
    cells = nbformat.read(path, 4).cells
    assert all(cell.execution_count for cell in cells if cell.cell_type == "code")
    assert not re.search("site-packages|/tmp/|/home/", path.read_text("utf-8"))
