"""scikit-learn's kernels, and the outputs of the machines that use them."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.distance import cdist

PREDICTION_BATCH = 2000
# Past this γ‖x‖², cancellation in ‖a‖² + ‖b‖² − 2a·b would cost K more than 1e-10.
LARGEST_EXPONENT = 1e5


class Kernel(NamedTuple):
    name: str
    gamma: float
    degree: int = 3
    coef0: float = 0.0

    def matrix(self, A: NDArray, B: NDArray) -> NDArray:
        """K between A (m, d) and B (l, d), in one (m, l) allocation."""
        if self.name == "rbf" and len(B):
            K = _rbf_exponent(A, B, self.gamma)
            return np.exp(K, out=K)
        K = A @ B.T
        if self.name == "poly":
            K *= self.gamma
            K += self.coef0
            K **= self.degree
        return K

    def outputs(self, A: NDArray, B: NDArray, coef: NDArray) -> NDArray:
        """Σⱼ coefⱼK(a, bⱼ) for each row of A (m, d) and of coef (n, l), as (m, n)."""
        starts = range(0, len(A), PREDICTION_BATCH)
        return np.vstack([self.matrix(A[i : i + PREDICTION_BATCH], B) @ coef.T for i in starts])


def _rbf_exponent(A: NDArray, B: NDArray, gamma: float) -> NDArray:
    """−γ‖a − b‖², by a matrix product where that is accurate, as centring usually makes it."""
    centre = B.mean(axis=0)
    near_a, near_b = A - centre, B - centre
    own_a, own_b = gamma * (near_a**2).sum(axis=1), gamma * (near_b**2).sum(axis=1)
    if own_b.max() > LARGEST_EXPONENT:
        exponent = cdist(A, B, "sqeuclidean")
        exponent *= -gamma
        return exponent
    exponent = (2 * gamma * near_a) @ near_b.T
    exponent -= own_a[:, None]
    exponent -= own_b
    return exponent
