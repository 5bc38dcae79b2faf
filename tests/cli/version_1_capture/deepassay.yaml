# Captured from train.py (torch 2.10.0). Capture it again after changing it.
model: deepassay-captured/model.json
data:
  train: {x: deepassay-captured/train.x0.npy, y: deepassay-captured/train.y.npy}
  test: {x: deepassay-captured/test.x0.npy, y: deepassay-captured/test.y.npy}
task: classification
training:
  epochs: 5
  batch_size: 10
  loss: sparse_categorical_crossentropy
  from_logits: true
  optimizer:
    name: adam
    like_pytorch: true
    learning_rate: 0.05
    epsilon: 1e-08
    beta_1: 0.9
    beta_2: 0.999
mutation: {instances: 3, operators: {change_label: [95]}}
gates: {baseline: baseline.json}
