"""Networks: candidates that differ only in loss or epochs are trained as one stack."""

from collections import defaultdict

from scipy.special import log_softmax

from floss.decisions import classify
from floss.experiment.families.fold import Candidate, Fold, Prediction
from floss.losses import Coupling, coupling_of
from floss.nets.network import Training, logits, network_bytes

STACK_BYTES = 2**29


def predict_networks(fold: Fold, candidates: list[Candidate]) -> list[Prediction]:
    from floss.nets.stack import one_thread, train_stack  # torch is slow to import

    settings = [fold.absolute(candidate) for candidate in candidates]
    stacks: dict[tuple[Training, str | None], dict[Coupling, list[int]]]
    stacks = defaultdict(lambda: defaultdict(list))
    for index, params in enumerate(settings):
        fields = {key: params[key] for key in Training.__annotations__ if key in params}
        training = Training(**fields, device=fold.device)
        stacks[training, params.get("class_weight")][coupling_of(params)].append(index)

    predictions = {}
    for (training, class_weight), members in stacks.items():
        weights, size = fold.weights(class_weight), _stack_size(fold, training)
        for first in range(0, len(members), size):
            couplings = list(members)[first : first + size]
            epochs = [settings[index]["epochs"] for c in couplings for index in members[c]]
            with one_thread():
                nets = train_stack(fold.X, fold.y, weights, couplings, training, epochs, fold.seed)
            outputs = {epoch: logits(layers, fold.held_out) for epoch, layers in nets.items()}
            for member, coupling in enumerate(couplings):
                for index in members[coupling]:
                    scores = outputs[settings[index]["epochs"]][member]
                    if fold.n_classes > 2:
                        scores = log_softmax(scores, axis=1)
                    predictions[index] = Prediction(classify(scores), scores, settings[index])
    return [predictions[index] for index in range(len(candidates))]


def _stack_size(fold: Fold, training: Training) -> int:
    """How many networks fit in STACK_BYTES, and at least one."""
    rows = min(training.batch_size or len(fold.y), len(fold.y))
    units = sum(training.hidden_layer_sizes)
    each = network_bytes(rows, units, coupled=False) + 4 * rows**2 + 16 * units * len(fold.held_out)
    return max(1, int(STACK_BYTES // each))
