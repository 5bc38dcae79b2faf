# LeNet-5 on all of MNIST. Put this file beside the data set's four idx files.
model:
  input: [28, 28, 1]
  layers:
    - conv2d: {filters: 6, kernel_size: 5, activation: relu}
    - max_pool2d: 2
    - conv2d: {filters: 16, kernel_size: 5, activation: relu}
    - max_pool2d: 2
    - flatten
    - dense: {units: 120, activation: relu}
    - dense: {units: 84, activation: relu}
    - dense: {units: 10, activation: softmax}

data:
  train: {x: train-images-idx3-ubyte.gz, y: train-labels-idx1-ubyte.gz}
  test: {x: t10k-images-idx3-ubyte.gz, y: t10k-labels-idx1-ubyte.gz}
preprocess: [{divide: 255}]

training: {epochs: 4, batch_size: 64, optimizer: adam}
