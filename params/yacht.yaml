# The paper's protocol, applied to regression, where the paper ran no experiment.
# docs/method.md says which parts are the paper's, and which are ours.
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
    neighbours: [1, 4, 16]  # three widths of F
    normalize: true  # to the identity's norm, as in the paper
  models:
    svr_rbf: {C: [100, 1000, 10000, 100000], gamma_scale: [0.1, 0.4, 1.6], epsilon: [0.03]}
    svr_pso: {C: [1000, 10000, 100000], gamma_scale: [0.1, 0.4, 1.6], epsilon: [0.03]}
    svr_mm: {C: [1000, 10000, 100000], gamma_scale: [0.1, 0.4, 1.6], epsilon: [0.03]}  # ours
