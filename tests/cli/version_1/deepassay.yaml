model: {layers: [{dense: {units: 2, activation: softmax}}]}
data:
  train: {path: train.csv, label: label}
  test: test.csv
training: {epochs: 20, learning_rate: 0.1}
mutation: {instances: 2, operators: {change_label: [90]}}
