"""Minimise ½aᵀKa − tᵀa + ε‖a‖₁ as `smo` does, in memory that is linear in the rows.

Each round solves for some variables with the rest held, then updates every row's residual t − Ka
by matrix products. Early rounds take the worst violators of the KKT conditions. Once most variables
rest at a bound, a round takes all the others, which are a smaller problem of the same kind.
"""

import numpy as np
from numpy.typing import NDArray

from floss.solvers.active_set import ActiveSet
from floss.solvers.dual import make_feasible, set_offsets
from floss.solvers.kernels import LazyKernel
from floss.solvers.smo import improve, intercept, is_precise

# The most rows whose K is held whole, in 72 MB. Blocks are the faster way from about here.
DENSE_ROWS = 3000
# A block's violation need only fall to this share, since the next block will disturb it.
EASE = 0.03


def smo_in_blocks(
    K: LazyKernel,
    targets: NDArray,
    epsilon: float,
    lower: NDArray,
    upper: NDArray,
    start: NDArray,
    tol: float,
    max_iter: int,
) -> tuple[NDArray, float, NDArray, int, bool]:
    """Takes and returns what `smo` does. `max_iter` counts the iterations of all blocks."""
    a = start.copy()
    make_feasible(a, lower, upper)
    residual = targets - a @ K
    b, iterations, converged = _improve(K, a, residual, epsilon, lower, upper, tol, max_iter)
    return a, b, targets - residual + b, iterations, converged


def _improve(
    K: LazyKernel,
    a: NDArray,
    residual: NDArray,
    epsilon: float,
    lower: NDArray,
    upper: NDArray,
    tol: float,
    max_iter: int,
) -> tuple[float, int, bool]:
    """As `smo.improve`, which it calls on each block that is small enough to hold."""
    if len(a) <= DENSE_ROWS:
        active = ActiveSet(K.toarray())
        return improve(active, a, residual, epsilon, lower, upper, tol, max_iter)
    rise, fall = np.empty((2, len(a)))
    rng = np.random.default_rng(0)
    iterations = 0
    solved = True
    while True:
        set_offsets(rise, fall, a, lower, upper, epsilon)
        gains, costs = residual + rise, residual + fall
        top, bottom = gains.max(), costs.min()
        if not (solved and top - bottom > tol):
            converged = top - bottom <= tol and is_precise(a, K.diagonal(), tol)
            return intercept(top, bottom), iterations, bool(converged)
        rows = np.flatnonzero((gains > bottom) | (costs < top))
        aim = tol
        if len(rows) > len(a) / 2:
            rows = _worst(gains, costs, rng)
            aim = max(tol, EASE * (top - bottom))
        block = a[rows]
        left = max_iter - iterations if max_iter >= 0 else -1
        _, used, solved = _improve(
            K.among(rows), block, residual[rows], epsilon, lower[rows], upper[rows], aim, left
        )
        change = np.zeros(len(a))
        change[rows] = block - a[rows]
        a[rows] = block
        residual -= change @ K
        iterations += used


def _worst(gains: NDArray, costs: NDArray, rng: np.random.Generator) -> NDArray:
    """The variables that most want to rise and to fall, and as many free ones as a block holds."""
    count = DENSE_ROWS // 12
    rising, falling = np.argpartition(-gains, count)[:count], np.argpartition(costs, count)[:count]
    free = rng.permutation(np.flatnonzero(gains == costs))[: DENSE_ROWS - 2 * count]
    return np.unique(np.concatenate([rising, falling, free]))
