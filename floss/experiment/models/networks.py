"""Networks: candidates that differ only in loss or epochs are trained at once, as one stack."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import fields
from typing import Any

from numpy.typing import NDArray

from floss._util.decisions import classify, probabilities_of
from floss.coupling import Coupling, coupling_of
from floss.experiment.models.model import Candidate, Fold, Grid, Model, Prediction
from floss.losses import coupled_loss_names
from floss.nets.estimator import FlossMLPClassifier, FlossMLPRegressor, Network
from floss.nets.training import Training, building_bytes, outputs_of, stack_bytes

STACK_BYTES = 2**29
# What the networks of one stack share. The run, and not the grid, says where they train.
SHARED = tuple(option.name for option in fields(Training) if option.name != "device")

# For each coupling, the indices of its candidates, which differ only in their epochs.
Stack = dict[Coupling, list[int]]


class Networks(Model):
    def estimator(self, params: dict[str, Any]) -> Network:
        return FlossMLPRegressor(**params) if self.regression else FlossMLPClassifier(**params)

    def fit_and_predict(self, fold: Fold, candidates: list[Candidate]) -> list[Prediction]:
        settings = [fold.params_of(candidate) for candidate in candidates]
        nets = [self.estimator(params | {"device": fold.device}) for params in settings]
        outputs: dict[int, NDArray] = {}
        for stack in _stacks(nets, self.optional, len(fold.train.y)):
            outputs |= _train(fold, stack, nets)
        return [_prediction(fold, outputs[index], params) for index, params in enumerate(settings)]

    def memory(self, class_sizes: list[int], candidates: list[Candidate]) -> tuple[float, str]:
        """The fullest stack that `_halved` allows, and the F that is being built for it."""
        rows = sum(class_sizes)
        nets = [self.sketch(candidate) for candidate in candidates]
        alone = [stack_bytes([coupling_of(net)], rows, net) for net in nets]
        stack = max(*alone, min(sum(alone), STACK_BYTES))
        building = max(building_bytes(coupling_of(net), rows, net) for net in nets)
        return stack + building, "Give the network a batch_size, such as 256"

    def needs_torch(self, grid: Grid) -> bool:
        return True


def _stacks(nets: list[Network], shared: tuple[str, ...], rows: int) -> Iterator[Stack]:
    by_training: dict[str, Stack] = defaultdict(lambda: defaultdict(list))
    for index, net in enumerate(nets):
        training = repr([getattr(net, name) for name in shared])
        by_training[training][coupling_of(net)].append(index)
    for stack in by_training.values():
        first, *_ = next(iter(stack.values()))
        for couplings in _halved(list(stack), rows, nets[first]):
            yield {coupling: stack[coupling] for coupling in couplings}


def _halved(couplings: list[Coupling], rows: int, training: Training) -> list[list[Coupling]]:
    """Parts that fit in STACK_BYTES, or that have one member."""
    if len(couplings) == 1 or stack_bytes(couplings, rows, training) <= STACK_BYTES:
        return [couplings]
    half = len(couplings) // 2
    return _halved(couplings[:half], rows, training) + _halved(couplings[half:], rows, training)


def _train(fold: Fold, stack: Stack, nets: list[Network]) -> dict[int, NDArray]:
    """The held-out outputs of each candidate in a stack, by its index."""
    from floss.network import train  # torch is slow to import

    members = [nets[index] for indices in stack.values() for index in indices]
    data = fold.weighted(getattr(members[0], "class_weight", None))
    checkpoints = [net.epochs for net in members]
    trained = train(data, list(stack), members[0], checkpoints, fold.seed)
    outputs = {epoch: outputs_of(layers, fold.held_out) for epoch, layers in trained.items()}
    return {
        index: outputs[nets[index].epochs][place]
        for place, indices in enumerate(stack.values())
        for index in indices
    }


def _prediction(fold: Fold, outputs: NDArray, params: dict[str, Any]) -> Prediction:
    if fold.train.regression:
        return Prediction(fold.in_target_units(outputs), params)
    return Prediction(classify(outputs), params, outputs, probabilities_of(outputs))


def _model(regression: bool) -> Networks:
    return Networks(
        defaults={
            "hidden_layer_sizes": [(16, 8), (32, 16)],
            "learning_rate": [0.003, 0.01],
            "epochs": [10, 30, 100],
        },
        optional=SHARED if regression else (*SHARED, "class_weight"),
        regression=regression,
        solver="network",
        losses=tuple(coupled_loss_names(regression, "network")),
        # Training could always go on, so the most epochs is a budget.
        limits={"epochs": (1, 300), "learning_rate": (0.001, 0.1)},
    )


MODELS: dict[str, Model] = {"mlp": _model(False), "mlp_regressor": _model(True)}
