"""Files that a checkout has at its top, and that a wheel carries inside the package."""

from pathlib import Path


def bundled(path: str) -> Path:
    package = Path(__file__).parents[1]
    return package / "checkout" / path if (package / "checkout").is_dir() else package.parent / path
