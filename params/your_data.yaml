# The default grid of `floss run TABLE`. Copy this file, and put your table's path and target here.
dataset: heart
target: disease
grid:
  # On a large table, floss run TABLE adds `rows: 3000` and makes 2 repeats. A copy runs as written.
  repeats: 5
  outer_folds: 5
  inner_folds: 3
  seed: 0
  # With no metric named, imbalanced classes are scored by balanced accuracy and offered weights.
  widen: true  # each fold extends the grid past any edge that its inner folds choose
  coupling:
    losses: [L1, L5, L6, same_side, both_sides]
    kinds: [R, L]
    neighbours: [1, 16]
  # Only the models and losses that suit the task run.
  models:
    majority: {}
    logistic: {C: [0.01, 0.1, 1, 10, 100]}
    svm_rbf: {C: [0.1, 1, 10, 100], gamma_scale: [0.03, 0.1, 0.4, 1.6]}
    svm_mm: {C: [0.3, 3, 30], gamma_scale: [0.08, 0.4, 2]}
    mlp: {hidden_layer_sizes: [[32, 16]], learning_rate: [0.01], epochs: [3, 10, 30, 100]}
    mean: {}
    svr_rbf: {C: [0.1, 1, 10, 100], gamma_scale: [0.03, 0.1, 0.4, 1.6]}
    svr_mm: {C: [1, 10, 100], gamma_scale: [0.08, 0.4, 2]}
