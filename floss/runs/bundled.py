"""Files that a checkout has at its top, and that a wheel carries inside the package."""

from pathlib import Path

import mistune
import nbformat

from floss._util.edits import PACKAGE


def bundled(path: str) -> Path:
    """Where a file such as "params/sonar.yaml" is in this installation."""
    in_wheel = PACKAGE / "checkout"
    top = in_wheel if in_wheel.is_dir() else PACKAGE.parent
    return top / path


def dataset_notebook(name: str) -> nbformat.NotebookNode:
    """The notebook of a built-in dataset, or your_data."""
    return nbformat.read(bundled(f"notebooks/datasets/{name}.ipynb"), as_version=4)


def story_of(dataset: str) -> str:
    """As HTML, the text under a notebook's title, which tells of the data and credits them."""
    _title, _, story = dataset_notebook(dataset).cells[0].source.partition("\n")
    return str(mistune.html(story))
