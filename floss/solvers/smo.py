"""Minimise ½aᵀKa − tᵀa + ε‖a‖₁ subject to Σa = 0 and lower ≤ a ≤ upper.

With ε = 0, t = y and a box on the side of each label, this is the SVM dual in aᵢ = yᵢαᵢ.
With a box on both sides it is the SVR dual in aᵢ = αᵢ − αᵢ*. K is (l, l), and all else is (l,).

Sequential minimal optimisation (SMO) raises one variable and lowers another by as much. Pairs are
chosen by the second-order rule of Fan, Chen and Lin (JMLR 6, 2005). They soon find which variables
should leave their bounds, but can be very slow to settle them. So a solve that drags on alternates
a few pair steps with one step of active_set.py, which moves all the free variables at once.
"""

import numpy as np
from numpy.typing import NDArray

from floss._util.compiled import compiled
from floss._util.products import add_rows
from floss.solvers.active_set import BURST, MAX_FREE, ActiveSet, factoring_work
from floss.solvers.bounds import halt, make_feasible, offsets, set_offsets

SIGN_BIT_OFF = np.int64(2**63 - 1)
ROUNDING = float(np.finfo(np.float64).eps)


def smo(
    K: NDArray,
    targets: NDArray,
    epsilon: float,
    lower: NDArray,
    upper: NDArray,
    start: NDArray,
    tol: float,
    max_iter: int,
    active: ActiveSet | None = None,
) -> tuple[NDArray, float, NDArray, int, bool]:
    """Solve from `start`, which need not be feasible. Solves on one K may share `active`.

    Returns a, the intercept b, the outputs Ka + b, the iterations used, and whether the largest
    violation of the KKT conditions fell to `tol` within `max_iter` iterations (-1 for no limit).
    """
    a, residual = start.copy(), targets.copy()
    _begin(K, a, residual, lower, upper)
    active = active or ActiveSet(K)
    b, iterations, converged = improve(active, a, residual, epsilon, lower, upper, tol, max_iter)
    return a, b, targets - residual + b, iterations, converged


def improve(
    active: ActiveSet,
    a: NDArray,
    residual: NDArray,
    epsilon: float,
    lower: NDArray,
    upper: NDArray,
    tol: float,
    max_iter: int,
) -> tuple[float, int, bool]:
    """Move a and its residual t − Ka in place, keeping Σa. Returns b, iterations and success.

    A pair step and an active-set step each count as one iteration.
    """
    K, size = active.K, len(a)
    rise, fall = np.empty(size), np.empty(size)
    pair_work = 5 * size + 300
    iterations = 0
    last_step = 0  # the iteration of the last active-set step
    pairs = 0 if active.count else size // 6
    while True:
        pairs = min(pairs, BURST // pair_work, max_iter - iterations if max_iter >= 0 else pairs)
        taken, gap, b, free, is_sound = _pair_steps(
            K, active.diagonal, a, residual, rise, fall, lower, upper, epsilon, tol, pairs
        )
        iterations += taken
        if not is_sound or gap <= tol or iterations == max_iter:
            return b, iterations, is_sound and gap <= tol

        if not active.count or free > MAX_FREE:
            # Pairs alone finish most easy problems, so they first get half a new factor's work.
            pairs = last_step + int(factoring_work(free) / 2 / pair_work) - iterations
            if pairs > 0:
                continue
        work = active.step(a, residual, rise, fall, lower, upper, epsilon)
        iterations += 1
        last_step = iterations
        # Enough to free a few new variables. These shares were tuned on noisy and on easy tables.
        pairs = 8 + active.count // 5 + work // (20 * pair_work)


@compiled
def _begin(K: NDArray, a: NDArray, residual: NDArray, lower: NDArray, upper: NDArray) -> None:
    make_feasible(a, lower, upper)
    add_rows(residual, -a, K)


@compiled
def _pair_steps(
    K: NDArray,
    diagonal: NDArray,
    a: NDArray,
    residual: NDArray,
    rise: NDArray,
    fall: NDArray,
    lower: NDArray,
    upper: NDArray,
    epsilon: float,
    tol: float,
    most: int,
) -> tuple[int, float, float, int, bool]:
    """Take up to `most` steps, and leave the offsets in `rise` and `fall`.

    Returns the steps taken, the largest violation, b, how many variables are free, and whether
    these numbers can be trusted.
    """
    set_offsets(rise, fall, a, lower, upper, epsilon)
    taken = 0
    while True:
        i = _steepest(residual, rise)
        top = residual[i] + rise[i]
        j, gap = _partner(residual, fall, top, K[i], diagonal, diagonal[i])
        if not gap > tol or taken == most:
            break
        taken += 1
        curvature = max(diagonal[i] + diagonal[j] - 2 * K[i, j], 1e-12)
        stop_i = halt(a[i], 1.0, lower[i], upper[i], epsilon)
        stop_j = halt(a[j], -1.0, lower[j], upper[j], epsilon)
        step = min((top - residual[j] - fall[j]) / curvature, stop_i - a[i], a[j] - stop_j)
        a[i] = stop_i if step == stop_i - a[i] else a[i] + step
        a[j] = stop_j if step == a[j] - stop_j else a[j] - step
        rise[i], fall[i] = offsets(a[i], lower[i], upper[i], epsilon)
        rise[j], fall[j] = offsets(a[j], lower[j], upper[j], epsilon)
        for k in range(len(a)):
            residual[k] -= step * (K[i, k] - K[j, k])

    b = intercept(top, np.min(residual + fall))
    # On the way a may be larger than at the end, so only hopeless rounding ends a solve early.
    is_sound = np.isfinite(b) and is_precise(a, diagonal, 1000 * tol if gap > tol else tol)
    return taken, gap, b, int(np.count_nonzero(rise == fall)), is_sound


@compiled
def intercept(top: float, bottom: float) -> float:
    """b lies between the most that a rise gains and the least that a fall costs."""
    return bottom if np.isinf(top) else top if np.isinf(bottom) else (top + bottom) / 2


@compiled
def is_precise(a: NDArray, diagonal: NDArray, tol: float) -> bool:
    """Whether rounding in Ka is below `tol`. With unscaled features it can exceed the outputs."""
    squares = largest = 0.0
    for k in range(len(a)):
        squares += a[k] ** 2 * diagonal[k]
        largest = max(largest, diagonal[k])
    return ROUNDING * np.sqrt(squares * largest) <= max(tol, 1e-6)


@compiled
def _rank(value: float) -> np.int64:
    """An integer that sorts as `value` does: LLVM vectorises integer maxima, not float argmax."""
    bits = np.float64(value).view(np.int64)
    return bits ^ SIGN_BIT_OFF if bits < 0 else bits


@compiled
def _index_mask(size: int) -> int:
    """The low bits of a rank that make way for an index."""
    mask = 1
    while mask < size:
        mask = 2 * mask + 1
    return mask


@compiled
def _steepest(residual: NDArray, rise: NDArray) -> int:
    """The variable that gains most from rising."""
    mask, best = _index_mask(len(residual)), -SIGN_BIT_OFF
    for k in range(len(residual)):
        best = max(best, _rank(residual[k] + rise[k]) & ~mask | k)
    return int(best & mask)


@compiled
def _partner(
    residual: NDArray, fall: NDArray, top: float, row: NDArray, diagonal: NDArray, own: float
) -> tuple[int, float]:
    """The variable whose fall gains most in exchange, and the largest KKT violation."""
    mask, best, widest = _index_mask(len(residual)), np.int64(0), np.int64(0)
    for k in range(len(residual)):
        gap = top - residual[k] - fall[k]
        gap = gap if gap > 0 else 0.0
        curvature = own + diagonal[k] - 2 * row[k]
        gain = gap * gap / (curvature if curvature > 1e-12 else 1e-12)
        best = max(best, np.float64(gain).view(np.int64) & ~mask | k)
        widest = max(widest, np.float64(gap).view(np.int64))
    return int(best & mask), float(np.int64(widest).view(np.float64))
