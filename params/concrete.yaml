dataset: concrete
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
    svr_rbf: {C: [1, 10, 100, 1000], gamma_scale: [0.1, 0.4, 1.6], epsilon: [0.1]}
    svr_pso: {C: [3, 10, 30], gamma_scale: [0.4, 1.6], epsilon: [0.1]}
    svr_mm: {C: [3, 10, 30], gamma_scale: [0.4, 1.6], epsilon: [0.1]}
