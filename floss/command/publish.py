"""Execute a run's notebook with papermill, and write it and the report of its results."""

from pathlib import Path
from typing import Any

import joblib
import nbformat
import papermill
from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import AsyncKernelManager
from nbconvert.filters import markdown2html_mistune
from nbformat import NotebookNode
from papermill.exceptions import PapermillExecutionError
from papermill.translators import translate_parameters

from floss.command.destination import source_of
from floss.command.source import Run
from floss.experiment.folder import staged
from floss.experiment.results import load_results
from floss.report.page import page


class OwnKernel(AsyncKernelManager):
    """This interpreter, whatever else the user has registered as "python3"."""

    def __init__(self, **options: Any) -> None:
        specs = KernelSpecManager(kernel_dirs=[])
        super().__init__(**options, kernel_spec_manager=specs)
        self.transport_encryption = "auto"  # which an older jupyter-client ignores


def publish(run: Run, folder: Path, placement: dict[str, Any]) -> None:
    """`placement` says where the work runs and is cached, which the stored notebook leaves out."""
    with staged(folder, source=source_of(run, folder)) as stage:
        placement = placement | {"folder": str(stage)}
        if run.keeps_model:
            # By now the file may have changed, or gone.
            snapshot = stage.parent / "table.joblib"
            joblib.dump(run.table, snapshot)
            placement["snapshot"] = str(snapshot)
        notebook = _execute(run.notebook, run.parameters | placement)
        notebook.metadata.pop("papermill")
        for cell in notebook.cells:
            cell.metadata = {"tags": cell.metadata.tags} if cell.metadata.tags else {}
            if "injected-parameters" in cell.metadata.get("tags", []):
                cell.source = translate_parameters("python3", "python", run.parameters)
        nbformat.write(notebook, stage / f"{run.name}.ipynb")
        (stage / "report.html").write_text(_report(run, notebook, stage), encoding="utf-8")


def _execute(path: Path, parameters: dict[str, Any]) -> NotebookNode:
    try:
        return papermill.execute_notebook(
            nbformat.read(path, as_version=4),
            None,
            parameters,
            progress_bar=False,
            request_save_on_cell_execute=False,
            kernel_manager_class=OwnKernel,
            shutdown_kernel="immediate",
        )
    except PapermillExecutionError as error:
        cause = f"{error.ename}: {error.evalue.rstrip('.')}"
    except RuntimeError as error:
        cause = f"{str(error).rstrip('.')}, perhaps for lack of memory"
    raise ChildProcessError(f"The report's notebook stopped. {cause}.")


def _report(run: Run, notebook: NotebookNode, stage: Path) -> str:
    results = load_results(stage)
    if run.keeps_model:
        return page(results, run.table, joblib.load(stage / "model.joblib"))
    # A dataset's notebook opens with a title, and then tells of the data and credits them.
    story = notebook.cells[0].source.partition("\n")[2]
    return page(results, run.table, story=markdown2html_mistune(story))
