# The paper's protocol. docs/method.md says which parts are the paper's, and which are ours.
dataset: breast
grid:
  repeats: 10
  outer_folds: 5
  inner_folds: 3
  seed: 0
  metric: accuracy
  widen: false  # to save time; C has a wide range instead
  coupling:
    losses: [L1, L2, L3, L4, L5, L6]
    kinds: [R, Q, M, L]
    neighbours: [1, 4, 16]  # three widths of F
    normalize: true  # to the identity's norm, as in the paper
  models:
    svm_linear: {C: [0.01, 0.1, 1, 10, 100]}
    svm_poly: {C: [0.1, 1, 10, 100], degree: [2, 3], gamma_scale: [0.3, 1]}
    svm_rbf: {C: [0.1, 1, 10, 100], gamma_scale: [0.03, 0.1, 0.4, 1.6]}
    adaboost: {max_depth: [1, 3], learning_rate: [0.3, 1], n_estimators: [10, 25, 50]}
    svm_pso: {C: [0.03, 0.3, 3, 30], gamma_scale: [0.08, 0.4]}
    svm_mm: {C: [0.03, 0.3, 3, 30], gamma_scale: [0.08, 0.4]}  # ours
    mlp: {hidden_layer_sizes: [[16, 8], [32, 16]], learning_rate: [0.003, 0.02, 0.1], epochs: [30]}
