dataset: concrete
grid:
  repeats: 5
  outer_folds: 5
  inner_folds: 3
  seed: 0
  metric: rmse
  widen: true
  coupling:
    losses: [same_side, both_sides]
    kinds: [R, Q, M, L]
    neighbours: [4]
  extra:  # more rows like auto
    paper: {losses: [same_side], kinds: [R], neighbours: [1, 16], normalize: true}
    author: {losses: [same_side], kinds: [R], gamma: [32, 512], normalize: false}
  models:
    mean: {}
    svr_rbf: {C: [1, 10, 100, 1000], gamma_scale: [0.1, 0.4, 1.6], epsilon: [0.1]}
    svr_pso: {C: [10, 100, 1000], gamma_scale: [0.1, 0.4, 1.6], epsilon: [0.1]}
    svr_mm: {C: [10, 100, 1000], gamma_scale: [0.1, 0.4, 1.6], epsilon: [0.1]}
