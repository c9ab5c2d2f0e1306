"""Minimise ½aᵀKa − tᵀa + ε‖a‖₁ subject to Σa = 0 and lower ≤ a ≤ upper.

With ε = 0, t = y and a box on the side of each label, this is the SVM dual in aᵢ = yᵢαᵢ.
With a box on both sides it is the SVR dual in aᵢ = αᵢ − αᵢ*. Pairs are chosen by the second-order
rule of Fan, Chen and Lin (JMLR 6, 2005). K is (l, l) and every other array is (l,).
"""

import numpy as np
from numpy.typing import NDArray

from floss._util.compiled import add_rows, compiled

MAX_NEWTON_SIZE = 1500
# Iterations times variables in one compiled call: a few tenths of a second, deaf to Ctrl-C.
BURST = 10**8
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
) -> tuple[NDArray, float, NDArray, int, bool]:
    """Solve from `start`, which need not be feasible.

    Returns a, the intercept b, the outputs Ka + b, the iterations used, and whether the largest
    violation of the KKT conditions fell to `tol` within `max_iter` iterations (-1 for no limit).
    """
    a, residual = start.copy(), targets.copy()
    _begin(K, a, residual, lower, upper)
    b, iterations, converged = improve(K, a, residual, epsilon, lower, upper, tol, max_iter)
    return a, b, targets - residual + b, iterations, converged


def improve(
    K: NDArray,
    a: NDArray,
    residual: NDArray,
    epsilon: float,
    lower: NDArray,
    upper: NDArray,
    tol: float,
    max_iter: int,
) -> tuple[float, int, bool]:
    """Move a and its residual t − Ka in place, keeping Σa. Returns b, iterations and success."""
    done, newton_at = 0, -1
    while True:
        pause = done + BURST // len(a)
        pause = pause if max_iter < 0 else min(pause, max_iter)
        b, gap, is_sound, done, newton_at = _iterate(
            K, a, residual, epsilon, lower, upper, tol, done, pause, newton_at
        )
        if not is_sound or gap <= tol or done == max_iter:
            return b, done, is_sound and gap <= tol


@compiled
def _begin(K: NDArray, a: NDArray, residual: NDArray, lower: NDArray, upper: NDArray) -> None:
    make_feasible(a, lower, upper)
    add_rows(residual, -a, K)


@compiled
def _iterate(
    K: NDArray,
    a: NDArray,
    residual: NDArray,
    epsilon: float,
    lower: NDArray,
    upper: NDArray,
    tol: float,
    iteration: int,
    pause: int,
    newton_at: int,
) -> tuple[float, float, bool, int, int]:
    """Returns b, the largest violation, whether to trust it, and the two counters to resume at."""
    size, diagonal = len(a), np.diag(K)
    rise, fall = np.empty(size), np.empty(size)
    set_offsets(rise, fall, a, lower, upper, epsilon)
    if newton_at < 0:
        free = np.sum(rise == fall)
        newton_at = _newton_period(free, size) // 4 if free else size

    while True:
        i = _steepest(residual, rise)
        top = residual[i] + rise[i]
        j, gap = _partner(residual, fall, top, K[i], diagonal, diagonal[i])
        if not gap > tol or iteration == pause:
            break
        iteration += 1
        if iteration > newton_at:
            _newton(K, a, residual, rise, fall, lower, upper, epsilon)
            newton_at = iteration + _newton_period(np.sum(rise == fall), size)
            continue
        curvature = max(diagonal[i] + diagonal[j] - 2 * K[i, j], 1e-12)
        stop_i = _stop(a[i], 1.0, lower[i], upper[i], epsilon)
        stop_j = _stop(a[j], -1.0, lower[j], upper[j], epsilon)
        step = min((top - residual[j] - fall[j]) / curvature, stop_i - a[i], a[j] - stop_j)
        a[i] = stop_i if step == stop_i - a[i] else a[i] + step
        a[j] = stop_j if step == a[j] - stop_j else a[j] - step
        rise[i], fall[i] = _offsets(a[i], lower[i], upper[i], epsilon)
        rise[j], fall[j] = _offsets(a[j], lower[j], upper[j], epsilon)
        for k in range(size):
            residual[k] -= step * (K[i, k] - K[j, k])

    b = intercept(top, np.min(residual + fall))
    return b, gap, np.isfinite(b) and is_precise(a, diagonal, tol), iteration, newton_at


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
def make_feasible(a: NDArray, lower: NDArray, upper: NDArray) -> None:
    """Clip to the box and restore Σa = 0, moving only free variables if they have the room."""
    for k in range(len(a)):
        a[k] = min(max(a[k], lower[k]), upper[k])
    excess = a.sum()
    room = np.zeros(len(a))
    for k in range(len(a)):
        if a[k] != 0 and lower[k] < a[k] < upper[k]:
            room[k] = min(abs(_stop(a[k], -excess, lower[k], upper[k], 1.0) - a[k]), abs(a[k]))
    if room.sum() <= abs(excess):
        room = np.where(a * excess > 0, np.abs(a), 0.0)
    if room.sum() > 0:
        a -= excess / room.sum() * room


@compiled
def set_offsets(
    rise: NDArray, fall: NDArray, a: NDArray, lower: NDArray, upper: NDArray, epsilon: float
) -> None:
    """Raising aₖ gains residual + rise per unit, and lowering it costs residual + fall.

    At a bound they are ∓∞, which keeps the searches free of branches. Elsewhere, off the kink at
    zero, they are equal, and the variable is free.
    """
    for k in range(len(a)):
        rise[k], fall[k] = _offsets(a[k], lower[k], upper[k], epsilon)


@compiled
def _offsets(a: float, lower: float, upper: float, epsilon: float) -> tuple[float, float]:
    rise = -np.inf if a >= upper else -epsilon if a >= 0 else epsilon
    fall = np.inf if a <= lower else -epsilon if a > 0 else epsilon
    return rise, fall


@compiled
def _stop(a: float, direction: float, lower: float, upper: float, epsilon: float) -> float:
    """Where a variable must halt: at its bound, or at the kink of ε|a| at zero."""
    if a * direction < 0 and epsilon > 0:
        return 0.0
    return upper if direction > 0 else lower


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


@compiled
def _newton_period(free: int, size: int) -> int:
    """About how many pair steps cost as much as one Newton step."""
    return 20 + free + (free**3 // 50 + 6 * free**2) // (size + 60)


@compiled
def _newton(
    K: NDArray,
    a: NDArray,
    residual: NDArray,
    rise: NDArray,
    fall: NDArray,
    lower: NDArray,
    upper: NDArray,
    epsilon: float,
) -> None:
    """Move all free variables at once, up to the first bound: pairs crawl on an ill-posed K."""
    free = np.flatnonzero(rise == fall)
    n = len(free)
    if not 2 < n <= MAX_NEWTON_SIZE:
        return
    pull = residual[free] + rise[free]
    # The last variable balances the others, which leaves a positive definite system.
    system, last = np.empty((n - 1, n - 1)), K[free[-1]][free]
    for p in range(n - 1):
        row = K[free[p]]
        for q in range(p + 1):
            system[p, q] = system[q, p] = row[free[q]] - last[p] - last[q] + last[-1]
        system[p, p] += 1e-10 * (row[free[p]] + last[-1]) + 1e-300
    try:
        factor = np.linalg.cholesky(system)
    except Exception:  # Numba cannot name LinAlgError; pair steps carry on without us
        return
    direction = pull - pull[-1]
    _substitute(factor, direction)
    direction[-1] = -direction[:-1].sum()
    move, change = np.zeros(len(a)), np.zeros(len(a))
    move[free] = direction
    add_rows(change, move, K)
    # An exact line search, so that a badly solved system cannot raise the objective.
    slope, curvature = np.sum(direction * pull), np.sum(move * change)
    if not slope > 0:
        return
    step, blocking = slope / curvature if curvature > 0 else np.inf, -1
    for p, k in enumerate(free):
        reach = (_stop(a[k], direction[p], lower[k], upper[k], epsilon) - a[k]) / direction[p]
        if direction[p] != 0 and reach < step:
            step, blocking = reach, p
    for p, k in enumerate(free):
        stop = _stop(a[k], direction[p], lower[k], upper[k], epsilon)
        a[k] = stop if p == blocking else a[k] + step * direction[p]
        rise[k], fall[k] = _offsets(a[k], lower[k], upper[k], epsilon)
    residual -= step * change


@compiled
def _substitute(L: NDArray, x: NDArray) -> None:
    """x ← (LLᵀ)⁻¹x for a lower triangular L, which Numba's linear algebra lacks."""
    for p in range(len(L)):
        x[p] /= L[p, p]
        for q in range(p + 1, len(L)):
            x[q] -= L[q, p] * x[p]
    for p in range(len(L) - 1, -1, -1):
        for q in range(p + 1, len(L)):
            x[p] -= L[q, p] * x[q]
        x[p] /= L[p, p]
