"""The notebook that `floss run` leaves in a result folder: filled in, and ready to run."""

from pathlib import Path

import nbformat
from papermill.translators import translate_parameters

from floss.runs.bundled import dataset_notebook
from floss.runs.prepare import Run
from floss.runs.saving import path_from

# The limit of the usual file systems.
MAX_NAME_BYTES = 255
GO_BACK = """\
import os

# JupyterLab starts in the result folder, but the paths above start where floss run was typed.
if os.path.exists("run.json"):
    os.chdir({!r})"""


def notebook_name(run: Run) -> str:
    """The file's name, or a ValueError if the table's name will not do for one."""
    name = f"{run.name}.ipynb"
    try:
        size = len(name.encode("utf-8"))
    except UnicodeEncodeError:
        raise ValueError(
            f"The name of {run.dataset!a} is not UTF-8, so no report can show it. Rename the file."
        ) from None
    if size > MAX_NAME_BYTES:
        raise ValueError(
            f"The name of {run.dataset!r} is too long for a notebook. Rename the file."
        )
    return name


def ready_notebook(run: Run, folder: Path) -> str:
    """The run's notebook without outputs, and with its parameters as papermill would add them."""
    parameters = translate_parameters("python3", "python", run.parameters)
    added = [nbformat.v4.new_code_cell(parameters, metadata={"tags": ["injected-parameters"]})]
    if run.keeps_model:
        added.append(nbformat.v4.new_code_cell(GO_BACK.format(path_from(folder, Path.cwd()))))

    notebook = dataset_notebook(run.notebook)
    cells = []
    for cell in notebook.cells:
        if cell.cell_type == "code":
            cell.update(outputs=[], execution_count=None)
        cells.append(cell)
        if "parameters" in cell.metadata.get("tags", []):
            cells += added
    notebook.cells = cells
    return nbformat.writes(notebook) + "\n"
