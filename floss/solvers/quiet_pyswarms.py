"""The parts of pyswarms that pso.py uses, imported without its side effects.

Left alone, pyswarms reconfigures the root logger and opens ./report.log whenever one of its
objects is made. It does neither if the variable LOG_CFG names a configuration that is empty.
"""

import os
from contextlib import AbstractContextManager
from pathlib import Path
from unittest.mock import patch

__all__ = ["STAR", "Swarm", "compute_pbest", "quietly"]


def quietly() -> AbstractContextManager[object]:
    """A context in which pyswarms leaves logging alone."""
    return patch.dict(os.environ, LOG_CFG=str(Path(__file__).with_suffix(".yaml")))


with quietly():
    from pyswarms.backend import Swarm, compute_pbest
    from pyswarms.backend.topology import Star

    # The topology in which every particle sees the best of them all.
    STAR = Star()
