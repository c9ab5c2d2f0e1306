"""One batch of rows as a stack needs it: the inputs, the labels and each member's loss.

A member is one network of the stack, with its own coupling. With u = √e its loss is uᵀGu / b, whose
gradient is 2Gu / b. Each G is kept in the form that makes that product cheapest.
"""

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from scipy import sparse
from torch import Tensor

from floss.coupling import Coupling, TrainingSet, make_penalties
from floss.losses import RootLoss
from floss.nets.network import keeps_matrix, source_of

# A user's loss may take the root of a product of two errors, which must not round to zero.
LEAST_ERROR = 1e-15
# Smaller entries lead to subnormal numbers, which are many times slower to multiply.
LEAST_ENTRY = 1e-20


class SparseMatrix(NamedTuple):
    """A sparse G, and the members whose G it is."""

    members: list[int]
    rows: Tensor
    columns: Tensor
    entries: Tensor


class OwnLoss(NamedTuple):
    """A user's `Loss` with its F, and the members that it trains."""

    members: list[int]
    function: Callable[[Tensor, Tensor | None, Tensor], Tensor]
    F: Tensor | None


class Batch:
    """The tensors of one training step, with the type and device of `like`."""

    def __init__(
        self, data: TrainingSet, couplings: Sequence[Coupling], seed: int, like: Tensor
    ) -> None:
        self.inputs = like.new_tensor(data.X.T).contiguous()
        self.labels = torch.tensor(data.y, device=like.device)
        self.weights = like.new_tensor(data.weights)

        members_of = defaultdict(list)
        for member, coupling in enumerate(couplings):
            members_of[source_of(coupling)].append(member)
        size = len(data.y)
        diagonal = np.zeros((len(couplings), size))  # where G is a diagonal
        linear = np.zeros((len(couplings), size))  # L3, which is linear in u
        self._sparse: list[SparseMatrix] = []
        self._own: list[OwnLoss] = []
        teams: list[list[int]] = []  # the members that share each dense matrix
        matrices = like.new_empty((sum(map(keeps_matrix, members_of)), size, size))
        by_class = np.argsort(data.y, kind="stable")

        penalties = make_penalties(data, members_of, seed)
        for (source, members), penalty in zip(members_of.items(), penalties, strict=True):
            if source.loss.needs_torch:
                F = None if penalty.F is None else like.new_tensor(penalty.F)
                self._own.append(OwnLoss(members, penalty.function, F))
            elif penalty.root:
                linear[members] = penalty.G
            elif penalty.G.ndim == 1:
                diagonal[members] = penalty.G
            elif sparse.issparse(penalty.G):
                self._sparse.append(_sparse_matrix(members, penalty.G, like))
            else:
                matrices[len(teams)] = torch.from_numpy(penalty.G[by_class])
                teams.append(members)

        matrices = torch.threshold_(matrices[: len(teams)], LEAST_ENTRY, 0)
        self._dense = SharedMatrices(matrices, teams, couplings, self.labels) if teams else None
        self._diagonal = like.new_tensor(diagonal)
        self._linear = like.new_tensor(linear)

    def loss_gradient(self, u: Tensor) -> Tensor:
        """∂loss/∂u for u (members, b). Autograd would take two products with G, and we take one."""
        product = self._diagonal * u
        if self._dense:
            product[self._dense.members] = self._dense.times(u)
        for members, rows, columns, entries in self._sparse:
            for member in members:
                product[member].index_add_(0, rows, entries * u[member].index_select(0, columns))
        gradient = self._linear + 2 * product
        for members, function, F in self._own:
            with torch.enable_grad():
                root = u[members].requires_grad_()
                errors = root.square().clamp_min(LEAST_ERROR)
                values = [function(e, F, self.labels) for e in errors]
                gradient[members] = torch.autograd.grad(values, root)[0]
        return gradient / u.shape[1]


class SharedMatrices:
    """Gu for teams of members, with one pass over the F that each team shares.

    `matrices` (teams, b, b) have their rows sorted by class. A class's rows multiply its part of u,
    which then counts `same` times within that class, and `cross` times outside it.
    """

    def __init__(
        self,
        matrices: Tensor,
        teams: list[list[int]],
        couplings: Sequence[Coupling],
        labels: Tensor,
    ) -> None:
        # Short teams repeat their members, so that one batched product serves all.
        slots: NDArray = np.array([np.resize(team, max(map(len, teams))) for team in teams])
        self.members = labels.new_tensor(slots)
        classes, counts = labels.unique(return_counts=True)
        self._by_class = labels.argsort(stable=True)
        self._class_sizes = counts.tolist()
        self._blocks = matrices.split(self._class_sizes, dim=1)
        self._in_class = classes[:, None] == labels

        losses: list[RootLoss] = [couplings[member].loss for member in slots.flat]
        factors = matrices.new_tensor([(loss.own, loss.same, loss.cross) for loss in losses])
        self._factors = factors.T.reshape(3, *slots.shape, 1)

        # "mean" divides a member's G by its mean row sum, which is the mean of G·1.
        is_mean = [couplings[member].similarity.normalize == "mean" for member in slots.flat]
        if any(is_mean):
            ones = matrices.new_ones((len(couplings), len(labels)))
            sums = self.times(ones).mean(dim=2, keepdim=True)
            is_scaled = torch.tensor(is_mean, device=sums.device).view_as(sums) & (sums > 0)
            self._factors /= torch.where(is_scaled, sums, 1)

    def times(self, u: Tensor) -> Tensor:
        """Gu (teams, size, b) for the `members` (teams, size), given everyone's u (members, b)."""
        u = u[self.members]
        own, same, cross = self._factors
        product = own * u
        parts = u[..., self._by_class].split(self._class_sizes, dim=2)
        for part, block, in_class in zip(parts, self._blocks, self._in_class, strict=True):
            product.addcmul_(torch.bmm(part, block), torch.where(in_class, same, cross))
        return product


def _sparse_matrix(members: list[int], G: sparse.sparray, like: Tensor) -> SparseMatrix:
    pairs = G.tocoo()
    rows = torch.tensor(pairs.row, dtype=torch.long, device=like.device)
    columns = torch.tensor(pairs.col, dtype=torch.long, device=like.device)
    entries = like.new_tensor(np.where(pairs.data > LEAST_ENTRY, pairs.data, 0))
    return SparseMatrix(members, rows, columns, entries)
