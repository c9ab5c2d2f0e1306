"""A variant is one row of the results: a loss, a kind of F and perhaps a control."""

from typing import NamedTuple

from floss._util import options
from floss.losses import LOSSES

# A user's loss has one more control than an estimator offers: itself, with F = I.
IDENTITY = "identity"
CONTROLS = (*options.CONTROLS, IDENTITY)
# The kind of a loss that ignores F.
NO_F = "none"


class Variant(NamedTuple):
    loss: str
    kind: str = "I"
    control: str | None = None

    @property
    def columns(self) -> tuple[str, str]:
        """As the tables store it, in `loss` and `f_kind`."""
        return self.loss, f"{self.kind}:{self.control}" if self.control else self.kind

    @classmethod
    def from_columns(cls, loss: str, f_kind: str) -> "Variant":
        kind, _, control = f_kind.rpartition(":")
        return cls(loss, kind, control) if kind and control in CONTROLS else cls(loss, f_kind)

    @property
    def is_single(self) -> bool:
        """Whether it is one loss with one kind of F, and neither a baseline nor a control."""
        return self not in BASELINES and self.kind != AUTO.kind and not self.control


# The inner folds choose the loss and F too.
AUTO = Variant("auto", "auto")
# The same search with F shuffled: as many candidates, and no information.
PLACEBO = Variant("placebo", "auto", "shuffled")
# A user's estimator, whose loss is its own affair.
OWN = Variant("own", "own")
SQRT = Variant("L3", "I", "sqrt")
# The rows that couple nothing. Each model has one, which comes first.
BASELINES = (*(Variant(name) for name, loss in LOSSES.items() if loss.standard), OWN)
