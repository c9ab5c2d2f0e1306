dataset: shop.csv
target: returned
dates: day-first
grid:
  repeats: 2
  outer_folds: 3
  inner_folds: 2
  matched: true
  coupling: {losses: [L1], kinds: [R], neighbours: [2]}
  models:
    majority: {}
    svm_mm: {C: [1, 10], gamma_scale: [0.4]}
