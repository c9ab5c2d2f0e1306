dataset: sonar
grid:
  repeats: 5
  outer_folds: 5
  inner_folds: 3
  seed: 0
  metric: accuracy
  widen: true
  coupling:
    losses: [L1, L2, L3, L4, L5, L6]
    kinds: [R, Q, M, L]
    neighbours: [4]
  extra:  # more rows like auto
    paper: {losses: [L5], kinds: [R], neighbours: [1, 16], normalize: true}
    author: {losses: [L5], kinds: [R], gamma: [32, 512], normalize: false}
  models:
    majority: {}
    logistic: {C: [0.01, 0.1, 1, 10, 100]}
    adaboost: {max_depth: [1, 3], learning_rate: [0.3, 1], n_estimators: [10, 25, 50]}
    svm_linear: {C: [0.01, 0.1, 1, 10, 100]}
    svm_poly: {C: [0.1, 1, 10, 100], degree: [2, 3], gamma_scale: [0.3, 1]}
    svm_rbf: {C: [0.1, 1, 10, 100], gamma_scale: [0.03, 0.1, 0.4, 1.6]}
    svm_pso: {C: [0.3, 3, 30], gamma_scale: [0.08, 0.4, 2]}
    svm_mm: {C: [0.3, 3, 30], gamma_scale: [0.08, 0.4, 2]}
    mlp: {hidden_layer_sizes: [[16, 8], [32, 16]], learning_rate: [0.02], epochs: [3, 8, 20, 50]}
