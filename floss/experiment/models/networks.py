"""Networks: candidates that differ only in loss or epochs are trained as one stack."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import fields
from typing import Any

from scipy.special import log_softmax

from floss._util.decisions import classify
from floss.coupling import Coupling, coupling_of
from floss.experiment.models.model import Candidate, Fold, Model, Prediction
from floss.losses import RootLoss, loss_names
from floss.nets.estimator import FlossMLPClassifier
from floss.nets.network import Training, building_bytes, logits, stack_bytes

STACK_BYTES = 2**29
# The run, and not the grid, says where networks train.
SHARED = (*(f.name for f in fields(Training) if f.name != "device"), "class_weight")


class Networks(Model):
    def estimator(self, params: dict[str, Any]) -> Any:
        return FlossMLPClassifier(**params)

    def predict(self, fold: Fold, candidates: list[Candidate]) -> list[Prediction]:
        settings = [fold.absolute(candidate) for candidate in candidates]
        nets = [self.estimator(params | {"device": fold.device}) for params in settings]
        stacks: dict[str, dict[Coupling, list[int]]] = defaultdict(lambda: defaultdict(list))
        for index, net in enumerate(nets):
            stacks[repr([getattr(net, name) for name in SHARED])][coupling_of(net)].append(index)

        predictions = {}
        for members in stacks.values():
            training = nets[next(iter(members.values()))[0]]
            for couplings in _split(members, len(fold.train.y), training):
                stack = {coupling: members[coupling] for coupling in couplings}
                for index, scores in _train(fold, stack, nets).items():
                    predictions[index] = Prediction(classify(scores), scores, settings[index])
        return [predictions[index] for index in range(len(candidates))]

    def memory(self, sizes: list[int], candidates: list[Candidate]) -> tuple[float, str]:
        """The fullest stack that `_split` allows, and the F that is being built for it."""
        options, rows = self.estimator({}).get_params(), sum(sizes)
        nets = [self.estimator({k: c[k] for k in c if k in options}) for c in candidates]
        alone = [stack_bytes([coupling_of(net)], rows, net) for net in nets]
        building = max(building_bytes(coupling_of(net), rows, net) for net in nets)
        held = max(*alone, min(sum(alone), STACK_BYTES))
        return held + building, "Give mlp a batch_size, such as 256"

    def growth(self, candidates: list[Candidate]) -> float:
        return 1.0 if candidates[-1].get("batch_size") else 1.3

    def needs_torch(self, candidates: list[Candidate]) -> bool:
        return True


def _train(fold: Fold, members: dict[Coupling, list[int]], nets: list[Any]) -> dict[int, Any]:
    """Held-out scores by candidate, for one stack."""
    from floss.nets.stack import train_stack  # torch is slow to import

    stacked = [nets[index] for indices in members.values() for index in indices]
    train, epochs = fold.weighted(stacked[0].class_weight), [net.epochs for net in stacked]
    trained = train_stack(train, list(members), stacked[0], epochs, fold.seed)
    outputs = {epoch: logits(layers, fold.held_out) for epoch, layers in trained.items()}
    if len(fold.classes) > 2:
        outputs = {epoch: log_softmax(scores, axis=2) for epoch, scores in outputs.items()}
    return {
        index: outputs[nets[index].epochs][member]
        for member, indices in enumerate(members.values())
        for index in indices
    }


def _split(couplings: Iterable[Coupling], rows: int, training: Training) -> list[list[Coupling]]:
    """Stacks that fit in STACK_BYTES, or that have one member."""
    whole = list(couplings)
    if len(whole) == 1 or stack_bytes(whole, rows, training) <= STACK_BYTES:
        return [whole]
    half = len(whole) // 2
    return _split(whole[:half], rows, training) + _split(whole[half:], rows, training)


DEFAULTS: dict[str, list[Any]] = {
    "hidden_layer_sizes": [(16, 8), (32, 16)],
    "learning_rate": [0.003, 0.01],
    "epochs": [10, 30, 100],
}
# Training could always go on, so the most epochs is a budget.
LIMITS: dict[str, tuple[float, float]] = {"epochs": (1, 300), "learning_rate": (0.001, 0.1)}
LOSSES = tuple(loss_names(False, RootLoss)[1:])
MODELS: dict[str, Model] = {"mlp": Networks(DEFAULTS, SHARED, losses=LOSSES, limits=LIMITS)}
