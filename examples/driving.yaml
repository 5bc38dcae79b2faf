# The steering angle, from a car's front camera. The studies call this subject "udacity".
# A subject of DeepCrime (Humbatova, Jahangirova and Tonella), with the grids of the dissertation
# "Diversity-Aware Mutation Testing".
#
# Data: record laps of the lake track in the training mode of Udacity's simulator (the GitHub
# repository udacity/self-driving-car-sim), and put driving_log.csv and IMG/ into driving/.
model:
  input: [160, 320, 3]
  layers:
    - rescaling: {scale: 0.00784313725, offset: -1}
    - conv2d: {name: conv_1, filters: 24, kernel_size: 5, strides: 2, activation: elu}
    - conv2d: {name: conv_2, filters: 36, kernel_size: 5, strides: 2, activation: elu}
    - conv2d: {name: conv_3, filters: 48, kernel_size: 5, strides: 2, activation: elu}
    - conv2d: {name: conv_4, filters: 64, kernel_size: 3, activation: elu}
    - conv2d: {name: conv_5, filters: 64, kernel_size: 3, activation: elu}
    - dropout: 0.5
    - flatten
    - dense: {units: 100, activation: elu}
    - dense: {units: 50, activation: elu}
    - dense: {units: 10, activation: elu}
    - dense: {name: output, units: 1}

data:
  # The log's columns are the centre, left and right images, then the steering angle. Without side
  # cameras, remove 'views' and 'swap_view'.
  train: {path: driving/driving_log.csv, header: false, files: 0, label: 3, views: {1: 0.2, 2: -0.2}}
  # As published. Neighbouring frames look alike, so 'method: stretches' is the harder test.
  test: {split: 0.2, method: random}
augment:
  probability: 0.6
  steps:
    - swap_view
    - mirror: {target_factor: -1}
    - shift: {columns: 50, rows: 5, target_per_column: 0.002}
    - shadow: [0.2, 0.5]
    - brightness: [0.8, 1.2]
preprocess:
  - crop: {top: 60, bottom: 25}
  - resize: [160, 320]
  - color: yuv
task: regression
metric: loss

training:
  epochs: 20
  batch_size: 16
  optimizer: adam
  learning_rate: 0.0001
  loss: mean_squared_error
  validation_data: test

mutation:
  instances: 20
  tolerance: 0.3  # An angle this near counts as right.
  grid: full  # Operators without values of their own get the published ones.
  operators:
    change_label: all
    delete_training_data: all
    unbalance_train_data: all
    make_output_classes_overlap: all
    change_optimisation_function: all
    remove_validation_set: all
    change_learning_rate:
      [0.000095, 0.000085, 0.000075, 0.000065, 0.000055, 0.000045, 0.000035, 0.000025, 0.000015,
       0.00001]
    change_epochs: [1, 3, 5, 7, 9, 11, 13, 15, 17, 19]
    change_loss_function:
      [mean_absolute_error, mean_absolute_percentage_error, mean_squared_logarithmic_error,
       squared_hinge, hinge, categorical_hinge, logcosh, huber_loss, binary_crossentropy,
       kullback_leibler_divergence, poisson]
    change_activation_function:
      layers: conv_4
      values:
        [softmax, selu, softplus, softsign, relu, tanh, sigmoid, hard_sigmoid, exponential]
    remove_activation_function: all
    add_weights_regularisation: {layers: conv_3}
    change_dropout_rate: all
    change_weights_initialisation: {layers: conv_3}
    remove_bias: all
