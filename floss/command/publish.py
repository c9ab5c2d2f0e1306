"""Run a table's notebook, and save its results together with that notebook and the report."""

from pathlib import Path
from tempfile import TemporaryDirectory

import cloudpickle
import joblib
import nbformat
from nbconvert.filters import markdown2html_mistune
from nbformat import NotebookNode

from floss.command.destination import source_of
from floss.command.kernel import execute
from floss.command.source import Flags, Run
from floss.experiment.folder import MODEL, REPORT, read_record, run_of, store_run
from floss.experiment.results import Results
from floss.report.page import page


def publish(run: Run, flags: Flags, results: Results) -> Path:
    """Write the run's folder, and return the report's path.

    The notebook saves to a scratch folder, so that an earlier run stays until all is ready.
    """
    flags.out.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=".partial-", dir=flags.out) as name:
        scratch = Path(name).absolute()
        draft = scratch / "run"
        local = {
            "folder": str(draft),
            "cache": str(flags.cache.absolute()),
            "jobs": flags.jobs,
            "scheduler": flags.scheduler,
            "device": flags.device,
        }
        if run.keeps_model:
            # By now the table's file may have changed, and a user's own code is never cached.
            snapshot = scratch / "snapshot.pickle"
            snapshot.write_bytes(cloudpickle.dumps((run.table, results)))
            local["snapshot"] = str(snapshot)
        if flags.own_code.modules:
            local["imports"] = [module.__name__ for module in flags.own_code.modules]
        notebook = execute(run.notebook, run.parameters, local, scratch)
        record = read_record(draft)
        files = {name: (draft / name).read_bytes() for name in record["checksums"]}
        files[REPORT] = _report(run, results, notebook, draft).encode("utf-8", "backslashreplace")
    text = nbformat.writes(notebook) + "\n"
    files[f"{run.name}.ipynb"] = text.encode("utf-8", "backslashreplace")
    folder = flags.out / run.name
    store_run(folder, run_of(record), files, source_of(run.dataset, folder))
    return folder / REPORT


def _report(run: Run, results: Results, notebook: NotebookNode, draft: Path) -> str:
    if run.keeps_model:
        return page(results, run.table, joblib.load(draft / MODEL))
    # A dataset's notebook opens with a title, and then tells of the data and credits them.
    _title, _, story = notebook.cells[0].source.partition("\n")
    return page(results, run.table, story=markdown2html_mistune(story))
