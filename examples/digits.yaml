# The demo: a small classifier on 5,000 MNIST digits (by LeCun, Cortes and Burges).
# Edit this file and run 'deepassay run' beside it; only what changed is trained.
model:
  input: [28, 28]
  layers:
    - flatten
    - dense: {name: hidden, units: 64, activation: relu}
    - dropout: 0.25
    - dense: {name: output, units: 10, activation: softmax}

data:
  train: digits-train.npz
  test: digits-test.npz
preprocess: [{divide: 255}]
metric: accuracy

training:
  epochs: 5
  batch_size: 64
  optimizer: adam
  learning_rate: 0.001
  loss: sparse_categorical_crossentropy

mutation:
  instances: 20

generation:
  budget: 30s
