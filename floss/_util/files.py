"""The one way in which floss writes files: whole, or not at all.

One file is written beside its place and then renamed, which either happens or does not. Several
files need several renames, so `write_together` first records how to undo them, in a hidden folder:

    .saving/new/        the files to put in place
    .saving/earlier/    a copy of each file that will be replaced or removed
    .saving/added/      an empty file for each name that is new
    .saving/under-way   exists from before the first rename until after the last

A failed save is undone at once, and a killed one by whoever next opens the folder. All of it is
inside the folder, since a rename cannot cross file systems, and the folder may be a mount point.
"""

import errno
import filecmp
import os
import shutil
import uuid
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import SoftFileLock, Timeout

SCRATCH = ".saving"
LOCK = ".saving.lock"
LOCK_SECONDS = 60


def write_whole(path: Path, content: bytes) -> None:
    """Write one file, so that a failure leaves any earlier one as it was."""
    if path.exists() and not path.is_file():  # such as /dev/stdout, which a rename would destroy
        path.write_bytes(content)
        return
    target = Path(os.path.realpath(path))
    partial = target.with_name(f".partial-{uuid.uuid4().hex}")
    with _naming(path):
        try:
            partial.write_bytes(content)
            _move_over(partial, target)
        finally:
            partial.unlink(missing_ok=True)


def write_together(folder: Path, files: Mapping[str, bytes], remove: Iterable[str] = ()) -> None:
    """Write `files` by name and delete those in `remove`, or else change nothing.

    Call this within `locked(folder)`, after checking there that nothing will be lost.
    """
    scratch = folder / SCRATCH
    remove = [name for name in remove if name not in files]
    try:
        for part in ("new", "earlier", "added"):
            (scratch / part).mkdir(parents=True)
        for name in [*files, *remove]:
            with _naming(folder / name):
                if name in files:
                    (scratch / "new" / name).write_bytes(files[name])
                if (folder / name).exists():
                    shutil.copyfile(folder / name, scratch / "earlier" / name)
                    _copy_permissions(folder / name, scratch / "earlier" / name)
                else:
                    (scratch / "added" / name).touch()
        (scratch / "under-way").touch()
        for name in files:
            with _naming(folder / name):
                _move_over(scratch / "new" / name, folder / name)
        for name in remove:
            (folder / name).unlink()
        (scratch / "under-way").unlink()
    finally:
        with suppress(OSError):  # the scratch folder then stays, for another try
            _undo_unfinished(folder)


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Make `folder`, and keep other saves out of it, so that a check holds until the write."""
    is_new = not folder.exists()
    folder.mkdir(parents=True, exist_ok=True)
    try:
        # This kind of lock leaves no file behind, and is taken over if its process has died.
        with SoftFileLock(folder / LOCK, timeout=LOCK_SECONDS):
            _undo_unfinished(folder)
            yield
    except Timeout:
        raise TimeoutError(
            f"Another program is saving to {folder}. If none is, delete {folder / LOCK}."
        ) from None
    finally:
        if is_new:
            with suppress(OSError):  # it stays if anything was written
                folder.rmdir()


def settle(folder: Path) -> None:
    """Before reading `folder`, wait for a save that is under way, or undo one that was killed."""
    if (folder / SCRATCH / "under-way").exists():
        with locked(folder):
            pass


def check_writable(folder: Path) -> None:
    """Refuse a folder in which no file could be made. This makes neither it nor its parents."""
    existing = next(path for path in (folder, *folder.parents) if os.path.lexists(path))
    trial = existing / f".partial-{uuid.uuid4().hex}"
    try:
        trial.mkdir()
        trial.rmdir()
    except OSError as error:
        raise OSError(
            f"Cannot write to {folder}: {error.strerror}. Choose another --out or folder."
        ) from None


def _undo_unfinished(folder: Path) -> None:
    """Put back the files from before an unfinished save. Doing so twice does no harm."""
    scratch = folder.resolve() / SCRATCH
    earlier = scratch / "earlier"
    # A link in a stranger's folder must not make us move the files that it points at.
    if (scratch / "under-way").exists() and earlier.resolve() == earlier:
        for mark in (scratch / "added").iterdir():
            (folder / mark.name).unlink(missing_ok=True)
        for copy in list(earlier.iterdir()):
            file = folder / copy.name
            # A file that could not be replaced, as when a spreadsheet has it open, needs nothing.
            if not (file.exists() and filecmp.cmp(copy, file, shallow=False)):
                os.replace(copy, file)
        (scratch / "under-way").unlink()
    shutil.rmtree(scratch, ignore_errors=True)


def _move_over(new: Path, target: Path) -> None:
    """Rename `new` to `target`. The permissions of a file that is there still hold."""
    if target.exists():
        if not os.access(target, os.W_OK):
            raise PermissionError(errno.EACCES, "The file is read-only")
        _copy_permissions(target, new)
    os.replace(new, target)


def _copy_permissions(file: Path, copy: Path) -> None:
    with suppress(OSError):  # some file systems have none
        shutil.copymode(file, copy)


@contextmanager
def _naming(path: Path) -> Iterator[None]:
    """Make an OSError name `path`, where it would name a scratch file or none."""
    try:
        yield
    except OSError as error:
        raise OSError(error.errno, error.strerror or str(error), str(path)) from None
