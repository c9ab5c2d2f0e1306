"""Execute a notebook with papermill, on a kernel that the user's surroundings cannot change."""

import os
import sys
from pathlib import Path

import nbformat
import papermill
from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import AsyncKernelManager
from nbformat import NotebookNode
from papermill.exceptions import PapermillExecutionError
from papermill.translators import translate_parameters

from floss.runs.grid_file import Settings

# The tag of a cell that is no part of a run's record, such as the loss that a reader may edit.
SKIPPED = "not-in-floss-run"


class OwnKernel(AsyncKernelManager):
    """A kernel on this interpreter and its modules, whatever is registered as "python3"."""

    def __init__(self, **options: object) -> None:
        super().__init__(**options, kernel_spec_manager=KernelSpecManager(kernel_dirs=[]))
        self.transport_encryption = "auto"  # which an older jupyter-client ignores

    async def start_kernel(self, **options: object) -> None:  # type: ignore[override]
        environment = dict(os.environ)
        environment.pop("MPLBACKEND", None)  # with which ipykernel would draw no figures
        environment["PYDEVD_DISABLE_FILE_VALIDATION"] = "1"  # or an old ipykernel warns at length
        environment["PYTHONPATH"] = os.pathsep.join(os.path.abspath(p) for p in sys.path if p)
        await super().start_kernel(**options, env=environment)


def execute(path: Path, parameters: Settings, local: Settings, scratch: Path) -> NotebookNode:
    """The notebook at `path` after running with both sets of parameters.

    It shows no trace of the `local` ones, such as this machine's paths. It runs in the folder
    `scratch`, since a kernel would import a user's pandas.py from the working directory.
    """
    source = nbformat.read(path, as_version=4)
    source.cells = [cell for cell in source.cells if SKIPPED not in cell.metadata.get("tags", [])]
    try:
        notebook = papermill.execute_notebook(
            source,
            None,
            parameters | local,
            progress_bar=False,
            request_save_on_cell_execute=False,
            kernel_manager_class=OwnKernel,
            shutdown_kernel="immediate",
            resources={"metadata": {"path": str(scratch)}},
        )
    except PapermillExecutionError as error:
        cause = f"{error.ename}: {error.evalue.rstrip('.')}"
        raise ChildProcessError(f"The report's notebook stopped. {cause}.") from None
    except RuntimeError as error:  # the kernel died
        cause = f"{str(error).rstrip('.')}, perhaps for lack of memory"
        raise ChildProcessError(f"The report's notebook stopped. {cause}.") from None

    notebook.metadata.pop("papermill")
    for cell in notebook.cells:
        tags = cell.metadata.tags
        cell.metadata = {"tags": tags} if tags else {}
        if "injected-parameters" in tags:
            cell.source = translate_parameters("python3", "python", parameters)
    return notebook
