"""Every SVM and SVR, standard or coupled."""

from floss.decisions import classify, vote
from floss.experiment.families.fold import Candidate, Fold, Prediction
from floss.similarity import Array, kernel_matrix
from floss.solvers.machines import Kernel, fit_machines, machine_of


def predict_machines(fold: Fold, candidates: list[Candidate]) -> list[Prediction]:
    settings = [fold.absolute(candidate) for candidate in candidates]
    kernels: dict[Kernel, Array] = {}
    predictions = {}
    for class_weight in dict.fromkeys(params.get("class_weight") for params in settings):
        machines = {
            index: machine_of(params)
            for index, params in enumerate(settings)
            if params.get("class_weight") == class_weight
        }
        weights = fold.weights(class_weight)
        fits = fit_machines(fold.X, fold.y, weights, list(machines.values()), fold.seed)
        for (index, machine), fit in zip(machines.items(), fits, strict=True):
            if machine.kernel not in kernels:
                kernels[machine.kernel] = kernel_matrix(fold.held_out, fold.X, *machine.kernel)
            outputs = kernels[machine.kernel] @ fit.coef.T + fit.intercept
            scores = vote(outputs, fold.n_classes) if fold.n_classes else outputs[:, 0]
            is_swarm = machine.solver == "pso" and machine.coupling.loss != "L0"
            predictions[index] = Prediction(
                classify(scores) if fold.n_classes else scores,
                scores,
                settings[index],
                None if is_swarm else all(solution.converged for solution in fit.solutions),
            )
    return [predictions[index] for index in range(len(candidates))]
