"""The settings of `make lab`, which starts at the top of the checkout."""

import json
from contextlib import suppress
from pathlib import Path
from typing import Any


def keep_versions(model: dict[str, Any], path: str, contents_manager: Any) -> None:
    """JupyterLab writes this machine's Python into a notebook, which git would show as a change."""
    with suppress(OSError, ValueError, KeyError, TypeError):  # a new file, or no notebook
        new = model["content"]["metadata"]
        old = json.loads(Path(contents_manager.root_dir, path.strip("/")).read_bytes())["metadata"]
        if new["kernelspec"]["name"] == old["kernelspec"]["name"]:
            new |= {key: old[key] for key in ("kernelspec", "language_info")}


c = get_config()  # noqa: F821 (Jupyter supplies it)
c.LabApp.default_url = "/lab/tree/notebooks/00_start.ipynb"
c.FileContentsManager.pre_save_hook = keep_versions
