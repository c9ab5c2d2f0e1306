"""One batch of rows as a stack needs it: the inputs, the labels and each member's loss."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from scipy import sparse
from torch import Tensor

from floss.coupling import Coupling, TrainingSet, make_penalties
from floss.losses import TorchPenalty
from floss.nets.network import is_dense, source_of

# A user's loss may take the root of a product of two errors, which must not round to zero.
LEAST_ERROR = 1e-15
# Smaller entries lead to subnormal numbers, which are many times slower to multiply.
LEAST_ENTRY = 1e-20


class Batch:
    """Tensors with the type and device of `like`."""

    def __init__(
        self, data: TrainingSet, couplings: Sequence[Coupling], seed: int, like: Tensor
    ) -> None:
        self.inputs = like.new_tensor(data.X.T).contiguous()
        self.labels = torch.tensor(data.y, device=like.device)
        self.weights = like.new_tensor(data.weights)

        sources = defaultdict(list)
        for member, coupling in enumerate(couplings):
            sources[source_of(coupling)].append(member)
        diagonal, linear = np.zeros((2, len(couplings), len(data.y)))
        self._sparse, self._functions = [], []
        shape = (sum(map(is_dense, sources)), len(data.y), len(data.y))
        matrices, teams = like.new_empty(shape), list[list[int]]()
        by_class = np.argsort(data.y, kind="stable")
        penalties = make_penalties(data, sources, seed)
        for members, penalty in zip(sources.values(), penalties, strict=True):
            if isinstance(penalty, TorchPenalty):
                self._functions.append((members, penalty.function, like.new_tensor(penalty.F)))
            elif penalty.G.ndim == 1:
                (linear if penalty.root else diagonal)[members] = penalty.G
            elif sparse.issparse(penalty.G):
                G = penalty.G.tocoo()
                i, j = torch.tensor(np.array([G.row, G.col]), dtype=torch.long, device=like.device)
                entries = like.new_tensor(G.data * (G.data > LEAST_ENTRY))
                self._sparse += [(member, i, j, entries) for member in members]
            else:
                matrices[len(teams)] = torch.from_numpy(penalty.G[by_class])
                teams.append(members)
        matrices = torch.threshold_(matrices[: len(teams)], LEAST_ENTRY, 0)
        self._dense = SharedMatrices(matrices, teams, couplings, self.labels) if teams else None
        self._diagonal, self._linear = like.new_tensor(diagonal), like.new_tensor(linear)

    def loss_gradient(self, u: Tensor) -> Tensor:
        """∂loss/∂u for u (models, b). G is symmetric, so uᵀGu takes one product, not two."""
        product = self._diagonal * u
        if self._dense:
            product[self._dense.members] = self._dense.times(u)
        for member, i, j, entries in self._sparse:
            product[member].index_add_(0, i, entries * u[member].index_select(0, j))
        gradient = self._linear + 2 * product
        for members, function, F in self._functions:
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
        self, matrices: Tensor, teams: list[list[int]], couplings: Sequence[Any], labels: Tensor
    ) -> None:
        # Short teams repeat their members, so that one batched product serves all.
        slots = np.array([np.resize(team, max(map(len, teams))) for team in teams])
        self.members = labels.new_tensor(slots)
        classes, counts = labels.unique(return_counts=True)
        self._order, self._counts = labels.argsort(stable=True), counts.tolist()
        self._blocks = matrices.split(self._counts, dim=1)
        self._in_class = classes[:, None] == labels
        chosen = [couplings[member] for member in slots.flat]
        factors = matrices.new_tensor([(c.loss.own, c.loss.same, c.loss.cross) for c in chosen])
        self._factors = factors.T.reshape(3, *slots.shape, 1)

        is_mean = [coupling.similarity.normalize == "mean" for coupling in chosen]
        if any(is_mean):
            sums = self.times(matrices.new_ones((len(couplings), len(labels)))).mean(2, True)
            is_scaled = sums.new_tensor(is_mean).view_as(sums) * sums > 0
            self._factors /= torch.where(is_scaled, sums, 1)

    def times(self, u: Tensor) -> Tensor:
        """Gu (teams, size, b) for the `members` (teams, size) of u (models, b)."""
        u, (own, same, cross) = u[self.members], self._factors
        product, parts = own * u, u[..., self._order].split(self._counts, dim=2)
        for part, block, in_class in zip(parts, self._blocks, self._in_class, strict=True):
            product.addcmul_(torch.bmm(part, block), torch.where(in_class, same, cross))
        return product
