# Which of five speakers is talking, from the spectrum of one second of speech.
# A subject of DeepCrime (Humbatova, Jahangirova and Tonella), with the grids of the dissertation
# "Diversity-Aware Mutation Testing".
#
# Data: the "Speaker Recognition Dataset" on Kaggle, which Keras' speaker recognition example uses.
# Put the five speakers' folders into audio/, and its two folders of noise into noise/, at 16 kHz.
model:
  inputs: {audio: [8000, 1]}
  layers:
    - conv1d: {name: conv_1_1, filters: 16, kernel_size: 3, padding: same, activation: relu}
    - conv1d: {name: conv_1_2, filters: 16, kernel_size: 3, padding: same}
    - conv1d: {name: shortcut_1, inputs: audio, filters: 16, kernel_size: 1}
    - add: [conv_1_2, shortcut_1]
    - activation: {name: relu_1, function: relu}
    - max_pool1d: {name: block_1}

    - conv1d: {name: conv_2_1, filters: 32, kernel_size: 3, padding: same, activation: relu}
    - conv1d: {name: conv_2_2, filters: 32, kernel_size: 3, padding: same}
    - conv1d: {name: shortcut_2, inputs: block_1, filters: 32, kernel_size: 1}
    - add: [conv_2_2, shortcut_2]
    - activation: {name: relu_2, function: relu}
    - max_pool1d: {name: block_2}

    - conv1d: {name: conv_3_1, filters: 64, kernel_size: 3, padding: same, activation: relu}
    - conv1d: {name: conv_3_2, filters: 64, kernel_size: 3, padding: same, activation: relu}
    - conv1d: {name: conv_3_3, filters: 64, kernel_size: 3, padding: same}
    - conv1d: {name: shortcut_3, inputs: block_2, filters: 64, kernel_size: 1}
    - add: [conv_3_3, shortcut_3]
    - activation: {name: relu_3, function: relu}
    - max_pool1d: {name: block_3}

    - conv1d: {name: conv_4_1, filters: 128, kernel_size: 3, padding: same, activation: relu}
    - conv1d: {name: conv_4_2, filters: 128, kernel_size: 3, padding: same, activation: relu}
    - conv1d: {name: conv_4_3, filters: 128, kernel_size: 3, padding: same}
    - conv1d: {name: shortcut_4, inputs: block_3, filters: 128, kernel_size: 1}
    - add: [conv_4_3, shortcut_4]
    - activation: {name: relu_4, function: relu}
    - max_pool1d: {name: block_4}

    - conv1d: {name: conv_5_1, filters: 128, kernel_size: 3, padding: same, activation: relu}
    - conv1d: {name: conv_5_2, filters: 128, kernel_size: 3, padding: same, activation: relu}
    - conv1d: {name: conv_5_3, filters: 128, kernel_size: 3, padding: same}
    - conv1d: {name: shortcut_5, inputs: block_4, filters: 128, kernel_size: 1}
    - add: [conv_5_3, shortcut_5]
    - activation: {name: relu_5, function: relu}
    - max_pool1d: {name: block_5}

    - average_pool1d: 3
    - flatten
    - dense: {units: 256, activation: relu}
    - dense: {units: 128, activation: relu}
    - dense: {name: output, units: 5, activation: softmax}

data:
  train: {path: audio, length: 16000}
  test: {split: 0.18}
  validation: {split: 0.1}
augment: [{mix_noise: {folder: noise, scale: 0.5}}]
preprocess: [{fft_magnitude: 8000}]

training:
  epochs: 20
  batch_size: 128
  optimizer: adam
  loss: sparse_categorical_crossentropy
  validation_data: validation
  early_stopping: {patience: 10, restore_best_weights: true}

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
    change_learning_rate:
      [0.00095, 0.0009, 0.00085, 0.0008, 0.00075, 0.0007, 0.00065, 0.0006, 0.00055, 0.0005]
    change_epochs: [1, 3, 5, 7, 9, 11, 13, 15, 17, 19]
    change_earlystopping_patience: [1, 2, 3, 4, 5, 6, 7, 8, 9, 10]
    change_loss_function: all
    change_activation_function:
      layers: conv_1_1
      values:
        [elu, softmax, selu, softplus, softsign, relu, tanh, sigmoid, hard_sigmoid]
    remove_activation_function: all
    add_activation_function:
      [elu, softmax, selu, softplus, softsign, relu, tanh, sigmoid, hard_sigmoid]
    add_weights_regularisation: {layers: conv_2_1}
    change_weights_initialisation: {layers: conv_1_1}
    remove_bias: all
  weak_set: {confidence: 1}
