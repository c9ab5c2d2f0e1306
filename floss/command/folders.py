"""What a folder holds: its tables or its runs, and a note of all that is skipped."""

from os.path import expanduser
from pathlib import Path

from floss.data.builtin import DATASETS
from floss.experiment.folder import RECORD

TEXT_SUFFIXES = (".csv", ".tsv", ".tab", ".txt", ".dat", ".data")
# The reader refuses an .xls with advice, which is better than passing over a table.
WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xls")
SUFFIXES = (*TEXT_SUFFIXES, *WORKBOOK_SUFFIXES, ".arff", ".parquet", ".libsvm", ".svm", ".svmlight")
DOCUMENTS = ("readme", "license", "licence", "changelog")


def is_folder(source: str) -> bool:
    """Whether a source is a folder. A dataset's name is never one, though ./sonar may be."""
    return bool(source) and source not in DATASETS and Path(expanduser(source)).is_dir()


def find_tables(sources: list[str], ours: list[Path]) -> tuple[list[str], list[str]]:
    """`sources` with each folder's tables in its place, and notes. The files `ours` are skipped."""
    tables, skipped = [], []
    for source in sources:
        if not is_folder(source):
            tables.append(source)
            continue
        inside = []
        for path in sorted(Path(expanduser(source)).iterdir()):
            if reason := _why_skipped(path, ours):
                skipped.append(f"{path.name} ({reason})")
            else:
                inside.append(str(path))
        if not inside:
            raise ValueError(
                f"The folder {source} holds no table, in a file that ends in "
                f"{', '.join(SUFFIXES)}. Subfolders are not searched."
            )
        tables += inside
    return tables, _notes(skipped)


def find_runs(folders: list[str]) -> tuple[list[Path], list[str]]:
    """The result folders, and notes. Each of `folders` is one, or is a folder of them."""
    runs, skipped = [], []
    for name in folders:
        folder = Path(expanduser(name))
        if not folder.is_dir():
            raise FileNotFoundError(f"There is no folder {str(folder)!r}.")
        if _is_run(folder):
            runs.append(folder)
            continue
        subfolders = sorted(path for path in folder.glob("[!.]*") if path.is_dir())
        if not any(_is_run(path) for path in subfolders):
            raise ValueError(f"{folder} is not a run, since it has no {RECORD}, and holds no runs.")
        runs += [path for path in subfolders if _is_run(path)]
        skipped += [f"{path.name} (not a run)" for path in subfolders if not _is_run(path)]
    return runs, _notes(skipped)


def _is_run(folder: Path) -> bool:
    return (folder / RECORD).is_file()


def _notes(skipped: list[str]) -> list[str]:
    return [f"Skipped: {', '.join(skipped)}."] if skipped else []


def _why_skipped(path: Path, ours: list[Path]) -> str | None:
    if path.name.startswith("."):
        return "hidden"
    if path.name.startswith("~$"):
        return "a lock file"
    if path.is_dir():
        return "a subfolder"
    if path.resolve() in [file.resolve() for file in ours]:
        return "written by floss"
    unpacked = Path(path.name.lower().removesuffix(".gz"))
    if unpacked.suffix not in SUFFIXES or unpacked.stem in DOCUMENTS:
        return "not a table"
    return None
