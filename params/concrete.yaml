# The paper's protocol, applied to regression, where the paper ran no experiment.
# docs/method.md says which parts are the paper's, and which are ours.
dataset: concrete
grid:
  repeats: 10
  outer_folds: 5
  inner_folds: 3
  seed: 0
  metric: rmse
  widen: false  # to save time; C has a wide range instead
  coupling:
    losses: [same_side, both_sides]
    kinds: [R, Q, M, L]
    neighbours: [1, 4, 16]  # three widths of F
    normalize: true  # to the identity's norm, as in the paper
  models:
    svr_rbf: {C: [1, 10, 100, 1000], gamma_scale: [0.1, 0.4, 1.6], epsilon: [0.1]}
    svr_pso: {C: [1, 10, 100, 1000], gamma_scale: [0.2, 0.5], epsilon: [0.1]}
    svr_mm: {C: [1, 10, 100, 1000], gamma_scale: [0.2, 0.5], epsilon: [0.1]}  # ours
