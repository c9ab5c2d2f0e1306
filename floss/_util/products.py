"""The product uG, which the solvers take at every step, with few reads of G."""

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from floss._util.compiled import add_rows, compiled

# A larger G leaves the processor's cache, and is best read once for a whole batch of vectors.
CACHED_ROWS = 1000


def times(u: NDArray, G: NDArray | sparse.sparray, column_sums: NDArray) -> NDArray:
    """u @ G for u (..., l) and G (l, l)."""
    vectors = u.reshape(-1, u.shape[-1])
    if not isinstance(G, np.ndarray) or (len(vectors) > 2 and len(G) > CACHED_ROWS):
        return (vectors @ G).reshape(u.shape)
    product = np.empty_like(vectors)
    _times_above_floor(product, vectors, G, column_sums)
    return product.reshape(u.shape)


@compiled
def _times_above_floor(product: NDArray, u: NDArray, G: NDArray, column_sums: NDArray) -> None:
    """All rows without slack share the least u, so most rows of G need not be read."""
    for vector in range(len(u)):
        floor = u[vector].min()
        product[vector] = floor * column_sums
        add_rows(product[vector], u[vector] - floor, G)
