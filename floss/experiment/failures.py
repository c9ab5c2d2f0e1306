"""What is a candidate's own failure, which is recorded, and what is the machine's, which stops."""

import re
from concurrent.futures import BrokenExecutor

import numpy as np

from floss.experiment.models.model import Prediction

# A SystemError is how Ctrl-C can surface from compiled code.
OF_THE_MACHINE = (MemoryError, SystemError, OSError, ImportError, BrokenExecutor)
# torch raises a RuntimeError for all of these.
OUT_OF_MEMORY = re.compile(r"out of memory|allocate memory|not enough memory|bad_alloc", re.I)
OF_THE_DEVICE = re.compile(r"CUDA|CUBLAS|cuDNN|NCCL|can't start new thread")


def raise_if_fault_of_machine(error: BaseException) -> None:
    """Another run might not meet such a fault, so it must be neither scored nor cached."""
    if isinstance(error, OF_THE_MACHINE):
        raise error
    if isinstance(error, RuntimeError):
        if type(error).__name__ == "OutOfMemoryError" or OUT_OF_MEMORY.search(str(error)):
            raise MemoryError(f"A fit ran out of memory. {describe_error(error)}") from error
        if OF_THE_DEVICE.search(str(error)):
            raise error
    if error.__cause__ is not None:
        raise_if_fault_of_machine(error.__cause__)


def flaw_of(prediction: Prediction) -> str:
    """Why a fit that raised no error must not be scored, or "" if it may be."""
    if prediction.cut_short:
        return (
            "The solver stopped before it had converged. Raise max_iter or max_steps, or lower C."
        )
    for answers in (prediction.predicted, prediction.decisions, prediction.probabilities):
        if answers is not None and not np.isfinite(answers).all():
            return "Some of its predictions are NaN or infinite."
    return ""


def describe_error(error: BaseException) -> str:
    return " ".join(f"{type(error).__name__}: {error}".split())
