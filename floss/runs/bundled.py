"""Files that a checkout has at its top, and that a wheel carries inside the package."""

from pathlib import Path

PACKAGE = Path(__file__).parents[1]


def bundled(path: str) -> Path:
    """Where a file such as "params/sonar.yaml" is in this installation."""
    in_wheel = PACKAGE / "checkout"
    top = in_wheel if in_wheel.is_dir() else PACKAGE.parent
    return top / path
