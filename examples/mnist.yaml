# Handwritten digits.
# A subject of DeepCrime (Humbatova, Jahangirova and Tonella), with the grids of the dissertation
# "Diversity-Aware Mutation Testing".
#
# Data: MNIST, by LeCun, Cortes and Burges. Put its four idx files beside this file; one copy is in
# the GitHub repository fgnt/mnist.
model:
  input: [28, 28, 1]
  layers:
    - conv2d: {name: conv_1, filters: 32, kernel_size: 3, activation: relu}
    - conv2d: {name: conv_2, filters: 64, kernel_size: 3, activation: relu}
    - max_pool2d: 2
    - dropout: 0.25
    - flatten
    - dense: {name: hidden, units: 128, activation: relu}
    - dropout: 0.5
    - dense: {name: output, units: 10, activation: softmax}

data:
  train: {x: train-images-idx3-ubyte.gz, y: train-labels-idx1-ubyte.gz}
  test: {x: t10k-images-idx3-ubyte.gz, y: t10k-labels-idx1-ubyte.gz}
preprocess: [{divide: 255}]

training:
  epochs: 12
  batch_size: 128
  optimizer: adadelta
  learning_rate: 1.0
  loss: categorical_crossentropy
  validation_data: test

mutation:
  instances: 20
  grid: full  # Operators without values of their own get the published ones.
  operators:
    change_label: all
    delete_training_data: all
    unbalance_train_data: all
    make_output_classes_overlap: all
    change_optimisation_function: all
    remove_validation_set: all
    add_noise: all
    change_batch_size: all
    change_learning_rate: all
    change_epochs: all
    change_loss_function: all
    remove_activation_function: all
    add_weights_regularisation: {layers: conv_1}
    change_dropout_rate: all
    change_weights_initialisation: {layers: conv_1}
    remove_bias: all
  weak_set: {confidence: 1}
