dataset: clinic.csv
target: disease
grid:
  repeats: 2
  outer_folds: 3
  inner_folds: 2
  coupling: {losses: [L1, L5], kinds: [R], neighbours: [2], controls: true}
  models:
    majority: {}
    svm_rbf: {C: [0.1, 1, 10], gamma_scale: [0.4]}
    svm_mm: {C: [0.1, 1], gamma_scale: [0.4]}
