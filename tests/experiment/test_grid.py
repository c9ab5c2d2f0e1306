import pytest
import yaml

import floss
from floss.experiment.grid import resolve_grid

SVM = {"models": {"svm_mm": {}}}


@pytest.mark.parametrize(
    ("grid", "message"),
    [
        (SVM | {"repeat": 2}, "'repeat'. Did you mean 'repeats'"),
        (SVM | {"repeats": 2.5}, "grid.repeats: 2.5 is not a whole number"),
        (SVM | {"metric": "acuracy"}, "grid.metric: .* Did you mean 'accuracy'"),
        (SVM | {"coupling": {"neighbors": 1}}, "Did you mean 'neighbours'"),
        (SVM | {"coupling": {"losses": ["l5"]}}, "grid.coupling.losses: .* Did you mean 'L5'"),
        (SVM | {"coupling": {"gamma": 1, "neighbours": 1}}, "not both"),
        ({"models": {"svm_rfb": {}}}, "Did you mean 'svm_rbf'"),
        ({"models": {"svm_rbf": {"c": 1}}}, "grid.models.svm_rbf: .* Did you mean 'C'"),
        ({"models": {"svm_rbf": {"C": [1, -1]}}}, "grid.models.svm_rbf.C: -1 is not"),
        ({"models": {"svm_rbf": {"C": "nan"}}}, "grid.models.svm_rbf.C: nan is not"),
        ({"models": {"svm_rbf": {"C": []}}}, "give 1 to 1000 values"),
        ({"models": {"mlp": {"hidden_layer_sizes": [16, 8]}}}, "give each network"),
        ({"models": {"svm_rbf": {}, "svr_rbf": {}}}, "cannot share"),
        ({"models": {"svm_mm": {"C": range(1, 999), "gamma": range(1, 999)}}}, "limit is 20,000"),
        ({}, "name at least one"),
    ],
)
def test_a_mistake_is_named(grid, message):
    with pytest.raises(ValueError, match=message):
        resolve_grid(grid)


def test_yamls_1e_3_is_a_number():
    grid = resolve_grid(yaml.safe_load("models: {mlp: {learning_rate: [1e-3]}}"))
    assert grid["models"]["mlp"]["learning_rate"] == [0.001]


@pytest.mark.parametrize(("word", "meant"), [("yes", True), ("No", False), ("off", False)])
def test_true_or_false_keys_take_words(word, meant):
    coupling = {"normalize": word, "controls": word}
    models = {"svm_mm": {"restarts": word}}
    grid = resolve_grid({"widen": word, "coupling": coupling, "models": models})
    assert grid["widen"] is grid["coupling"]["normalize"] is meant
    assert grid["models"]["svm_mm"]["restarts"] == [meant]
    assert ("controls" in grid["coupling"]) == meant


def squares(errors, F, y, power=2):
    return (errors**power).sum()


@pytest.mark.parametrize(
    ("loss", "models", "message"),
    [
        ("discount", ["svm_mm"], "discount does not suit svm_mm.*svm_convex"),
        (floss.Loss(squares), ["mlp", "svm_mm"], "squares does not suit svm_mm.*svm_gradient"),
        (floss.Loss(squares), ["svr_convex"], "squares does not suit svr_convex.*svr_gradient"),
    ],
)
def test_a_loss_that_does_not_suit_its_model_is_sent_to_one_that_it_does(loss, models, message):
    with pytest.raises(ValueError, match=message):
        resolve_grid({"coupling": {"losses": [loss]}, "models": dict.fromkeys(models)})


def test_a_losss_own_values_count_towards_the_limit_on_candidates():
    loss = floss.Loss(squares, tune={"power": range(1, 1000)})
    with pytest.raises(ValueError, match="candidates, and the limit"):
        resolve_grid({"coupling": {"losses": [loss]}, "models": {"svm_gradient": {}}})
