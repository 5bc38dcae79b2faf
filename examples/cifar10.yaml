# DeepFault's CIFAR-10 network with one dense layer. Put this file beside the data set's binary batches.
model:
  layers:
    - conv2d: {filters: 32, kernel_size: 3, padding: same, activation: relu}
    - conv2d: {filters: 32, kernel_size: 3, activation: relu}
    - max_pool2d: 2
    - conv2d: {filters: 64, kernel_size: 3, padding: same, activation: relu}
    - conv2d: {filters: 64, kernel_size: 3, activation: relu}
    - max_pool2d: 2
    - flatten
    - dense: {units: 512, activation: relu}
    - dropout: 0.5
    - dense: {units: 10, activation: softmax}

data: {train: ., test: .}
preprocess: [{divide: 255}]

training: {epochs: 8, batch_size: 32, optimizer: adam}
