"""Execute a run's notebook with papermill, and write it and its HTML report."""

from html import escape
from pathlib import Path
from typing import Any

import joblib
import nbformat
import papermill
from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import AsyncKernelManager
from nbconvert import HTMLExporter
from nbformat import NotebookNode
from papermill.exceptions import PapermillExecutionError
from papermill.translators import translate_parameters
from traitlets.config import Config

from floss.command.destination import source_of
from floss.command.source import Run
from floss.experiment.folder import staged

STYLE = """
body { font: 16px/1.5 system-ui, sans-serif; color: #222; max-width: 56rem; margin: 2rem auto;
       padding: 0 1rem; }
table { border-collapse: collapse; margin: 1rem 0; font-size: 0.9rem; }
th, td { padding: 0.2rem 0.7rem; text-align: left; border-bottom: 1px solid #ddd; }
img { max-width: 100%; margin: 1rem 0; }
pre, .output_html { overflow-x: auto; }
.anchor-link { display: none; }
"""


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
        (stage / "report.html").write_text(_html(notebook, run.name), encoding="utf-8")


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


def _html(notebook: NotebookNode, name: str) -> str:
    """One file with no scripts: the prose and the outputs, without cells tagged "setup"."""
    config = Config({"TagRemovePreprocessor": {"remove_cell_tags": ["setup"]}})
    exporter = HTMLExporter(
        config, template_name="basic", exclude_input=True, exclude_output_prompt=True
    )
    body, _ = exporter.from_notebook_node(notebook)
    head = f'<meta charset="utf-8"><title>floss: {escape(name)}</title><style>{STYLE}</style>'
    return f'<!DOCTYPE html>\n<html lang="en"><head>{head}</head><body>{body}</body></html>\n'
