# The MNIST subject of DeepAtash (Zohdinasab, Riccio and Tonella), with the bounds of its maps.
#
# Data: MNIST, by LeCun, Cortes and Burges. Put its four idx files beside this file.
model:
  input: [28, 28, 1]
  layers:
    - conv2d: {filters: 64, kernel_size: 3, activation: relu}
    - conv2d: {filters: 64, kernel_size: 3, activation: relu}
    - max_pool2d: 2
    - dropout: 0.5
    - flatten
    - dense: {units: 128, activation: relu}
    - dropout: 0.5
    - dense: {units: 10, activation: softmax}

data: {train: ., test: .}
preprocess: [{divide: 255}]

training: {epochs: 12, batch_size: 128, optimizer: adam, validation_split: 0.1}

generation:
  class: 5
  bounds: {moves: [0, 33], orientation: [-169, 175], luminosity: [2, 204]}
  edges: deepatash
