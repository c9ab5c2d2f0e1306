dataset: yacht
grid:
  repeats: 10
  outer_folds: 5
  inner_folds: 3
  seed: 0
  metric: rmse
  coupling:
    losses: [same_side, both_sides]
    kinds: [R, Q, M, L]
    neighbours: [1, 16]
    normalize: true
  models:
    mean: {}
    svr_rbf: {C: [1, 10, 100, 1000], gamma_scale: [0.1, 0.4, 1.6], epsilon: [0.03]}
    svr_pso: {C: [10, 100, 1000], gamma_scale: [0.4, 1.6], epsilon: [0.03]}
    svr_mm: {C: [10, 100, 1000], gamma_scale: [0.4, 1.6], epsilon: [0.03]}
