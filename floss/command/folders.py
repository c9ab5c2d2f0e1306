"""What a folder holds: its tables or its runs, and a note of all that is skipped."""

from os.path import expanduser
from pathlib import Path

from floss.data.builtin import DATASETS

# The reader refuses an .xls with advice, which is better than passing over a table.
SUFFIXES = [".csv", ".tsv", ".tab", ".txt", ".dat", ".data", ".xlsx", ".xlsm", ".xls"]
SUFFIXES += [".arff", ".parquet", ".libsvm", ".svm", ".svmlight"]
DOCUMENTS = ("readme", "license", "licence", "changelog")


def is_folder(source: str) -> bool:
    """A dataset's name is never one, though ./sonar may be."""
    return bool(source) and source not in DATASETS and Path(expanduser(source)).is_dir()


def find_tables(sources: list[str], ours: list[Path]) -> tuple[list[str], list[str]]:
    """`sources` with each folder's tables in its place, less `ours`, and the notes."""
    found, skipped = [], []
    for source in sources:
        if not is_folder(source):
            found.append(source)
            continue
        paths = sorted(Path(expanduser(source)).iterdir())
        reasons = {path: _why_skipped(path, ours) for path in paths}
        if all(reasons.values()):
            raise ValueError(
                f"The folder {source} holds no table, in a file that ends in "
                f"{', '.join(SUFFIXES)}. Subfolders are not searched."
            )
        found += [str(path) for path, reason in reasons.items() if not reason]
        skipped += [f"{path.name} ({reason})" for path, reason in reasons.items() if reason]
    return found, _notes(skipped)


def find_runs(folders: list[str]) -> tuple[list[Path], list[str]]:
    """Each of `folders` is a run, or a folder of runs."""
    found, skipped = [], []
    for folder in (Path(expanduser(name)) for name in folders):
        if not folder.is_dir():
            raise FileNotFoundError(f"There is no folder {str(folder)!r}.")
        inside = [folder] if _is_run(folder) else sorted(filter(Path.is_dir, folder.glob("[!.]*")))
        if not any(map(_is_run, inside)):
            raise ValueError(f"{folder} is not a run, since it has no run.json, and holds no runs.")
        found += [path for path in inside if _is_run(path)]
        skipped += [f"{path.name} (not a run)" for path in inside if not _is_run(path)]
    return found, _notes(skipped)


def _is_run(folder: Path) -> bool:
    return (folder / "run.json").exists()


def _notes(skipped: list[str]) -> list[str]:
    return [f"Skipped: {', '.join(skipped)}."] if skipped else []


def _why_skipped(path: Path, ours: list[Path]) -> str:
    name = Path(path.name.lower().removesuffix(".gz"))
    reasons = {
        "hidden": path.name.startswith("."),
        "a lock file": path.name.startswith("~$"),
        "a subfolder": path.is_dir(),
        "written by floss": path.resolve() in (file.resolve() for file in ours),
        "not a table": name.suffix not in SUFFIXES or name.stem in DOCUMENTS,
    }
    return next((reason for reason, holds in reasons.items() if holds), "")
