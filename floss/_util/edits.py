"""Whether floss has been edited since this process imported it.

Such a process runs the old code, or a mix of old and new. Its work must not be stored as the new
code's, and nothing stored may stand in for it.
"""

from pathlib import Path

PACKAGE = Path(__file__).parents[1]


def _save_times() -> dict[Path, int]:
    return {file: file.stat().st_mtime_ns for file in PACKAGE.rglob("[!.]*.py")}


_AT_IMPORT = _save_times()


def was_edited() -> bool:
    return _save_times() != _AT_IMPORT
