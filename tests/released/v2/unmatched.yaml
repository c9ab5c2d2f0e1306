dataset: shop.csv
target: price
dates: day-first
grid:
  repeats: 2
  outer_folds: 3
  inner_folds: 2
  coupling: {losses: [same_side], kinds: [R], neighbours: [2]}
  models:
    svr_mm: {C: [1], C_l0: [0.3, 3], gamma_scale: [0.4]}
