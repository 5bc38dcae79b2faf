# A narrow dense network on all of MNIST, shaped as DeepFault's. Put this file beside the data set's four idx files.
model:
  layers:
    - flatten
    - dense: {units: 30, activation: relu}
    - dense: {units: 30, activation: relu}
    - dense: {units: 30, activation: relu}
    - dense: {units: 30, activation: relu}
    - dense: {units: 30, activation: relu}
    - dense: {units: 10, activation: softmax}

data: {train: ., test: .}
preprocess: [{divide: 255}]

training: {epochs: 10, batch_size: 32, optimizer: adam}
