# A small cut of the paper's protocol for any table of classes. `make run` uses it on Sonar, and
# so does the Sonar notebook as it is stored. sonar.yaml has the whole protocol.
grid:
  repeats: 2
  widen: false
  coupling: {losses: [L1, L5, L6], kinds: [R, L], neighbours: [4], normalize: true}
  models:
    svm_linear: {C: [0.01, 0.1, 1]}
    svm_rbf: {C: [0.3, 3, 30], gamma_scale: [0.4]}
    svm_pso: {C: [0.3, 3, 30], gamma_scale: [0.4]}
    svm_mm: {C: [0.3, 3, 30], gamma_scale: [0.4]}
    mlp: {hidden_layer_sizes: [[16, 8]], learning_rate: [0.02], epochs: [30]}
