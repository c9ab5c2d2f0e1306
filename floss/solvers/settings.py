"""The options that the solvers read, with their defaults. Estimators and grids take these."""

from collections.abc import Callable
from dataclasses import dataclass, field

from floss.coupling import CouplingOptions


@dataclass(kw_only=True, repr=False, eq=False)
class SVMOptions:
    """The options shared with scikit-learn's SVMs. `tol` and `max_iter` bound each solve by SMO."""

    C: float = 1.0
    kernel: str = "rbf"
    gamma: float | str = "scale"
    degree: int = 3
    coef0: float = 0.0
    tol: float = 1e-4
    max_iter: int = 1_000_000
    # Only regression has a tube.
    epsilon: float | None = field(default=None, init=False)


@dataclass(kw_only=True, repr=False, eq=False)
class MMOptions:
    """The options of majorise-minimise."""

    max_steps: int = 200
    restarts: bool = False


@dataclass(kw_only=True, repr=False, eq=False)
class SwarmOptions:
    """The options of the particle swarm. All the defaults but `scatter` are the paper's."""

    n_particles: int = 20
    n_updates: int = 10
    inertia: float = 0.7
    phi_p: float = 1.0
    phi_g: float = 1.0
    scatter: float | tuple[float, float] | None = None


@dataclass(kw_only=True, repr=False, eq=False)
class Machine(SwarmOptions, MMOptions, CouplingOptions, SVMOptions):
    """Everything that decides one fit. The solvers need both gammas to be numbers."""

    f_strength: float = 1.0
    solver: str | Callable = "mm"
