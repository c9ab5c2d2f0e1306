"""Find the rows that are copies of one another, so that no fold is tested on what it trained on.

Equal rows are not always copies. In a coarse table they are different people, and keeping them all
in one fold would hide whole kinds of row from training. So equal rows count as copies only if they
are too alike for chance: l·∏ⱼ pⱼ(xⱼ) < 0.01, where pⱼ is the frequency of a value in column j among
the distinct rows. The left side is how many such rows independent columns would give.
"""

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from floss.experiment.preprocess import Rows

BY_CHANCE = 0.01


def find_copies(rows: Rows) -> NDArray | None:
    """Codes (l,), from 0 up, that only copies share. None if there are no copies."""
    size = len(rows.numbers)
    columns = []
    for column in (*rows.numbers.T, *rows.codes.T):
        codes, values = pd.factorize(column, use_na_sentinel=False)
        if len(values) == size:  # so no two rows are equal
            return None
        columns.append(codes)
    distinct, kind_of_row = np.unique(np.column_stack(columns), axis=0, return_inverse=True)
    kind_of_row = kind_of_row.ravel()

    log_chance = sum(np.log(np.bincount(column)[column] / len(distinct)) for column in distinct.T)
    is_improbable = np.log(size) + log_chance < np.log(BY_CHANCE)
    alone = len(distinct) + np.arange(size)
    codes, sets = pd.factorize(np.where(is_improbable[kind_of_row], kind_of_row, alone))
    return codes if len(sets) < size else None


def join_groups(groups: NDArray, copies: NDArray) -> NDArray:
    """Codes (l,) in which groups that share a copy have become one.

    A few copies can chain every site of a study together. If that would put over a fifth of the
    rows in one fold for good, the groups stay as they are, and `without_copies` stops the leak.
    """
    holds = sparse.coo_array((np.ones(len(groups)), (groups, copies))).tocsr()
    joined = connected_components(holds @ holds.T, directed=False)[1][groups]
    largest = max(np.bincount(groups).max(), len(groups) / 5)
    return joined if np.bincount(joined).max() <= largest else groups


def without_copies(train: NDArray, test: NDArray, copies: NDArray) -> NDArray:
    """The training indices, less those of any copy of a test row."""
    return train[~np.isin(copies[train], copies[test])]
