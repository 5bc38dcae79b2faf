# The direction of a gaze, from an image of the eye and the pose of the head. The studies call this
# subject "lenet".
# A subject of DeepCrime (Humbatova, Jahangirova and Tonella), with the grids of the dissertation
# "Diversity-Aware Mutation Testing".
#
# Data: eyes rendered with UnityEyes (Wood and others); the GitHub repository
# testingautomated-usi/deepmetis has samples. Save them as unityeyes.npz, with the arrays image
# (36 x 60 bytes), head_pose and gaze (two angles each, in radians).
model:
  inputs: {eye: [36, 60, 1], pose: [2]}
  layers:
    - conv2d:
        {name: conv_1, filters: 20, kernel_size: 5, activation: relu,
         kernel_initializer: {name: random_normal, stddev: 0.1}}
    - max_pool2d: 2
    - conv2d:
        {name: conv_2, filters: 50, kernel_size: 5, activation: relu,
         kernel_initializer: {name: random_normal, stddev: 0.1}}
    - max_pool2d: 2
    - flatten
    - dense: {name: hidden, units: 500, activation: relu, kernel_initializer: glorot_normal}
    - concatenate: [pose, hidden]
    - dense: {name: output, units: 2}

data:
  train: {path: unityeyes.npz, x: [image, head_pose], y: gaze}
  test: {split: 0.2, method: random}
preprocess:
  eye: [{divide: 255}]
task: regression
metric: loss

training:
  epochs: 50
  batch_size: 128
  optimizer: sgd
  learning_rate: 0.01
  loss: gaze_angle
  validation_split: 0.1

mutation:
  instances: 20
  tolerance: 0.0872665  # A gaze within 5 degrees counts as right.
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
    change_learning_rate:
      [0.0095, 0.0085, 0.0075, 0.0065, 0.0055, 0.0045, 0.0035, 0.0025, 0.0015, 0.0005]
    change_epochs: [1, 5, 10, 15, 20, 25, 30, 35, 40, 45]
    change_loss_function:
      [mean_squared_error, mean_absolute_error, mean_absolute_percentage_error,
       mean_squared_logarithmic_error, squared_hinge, hinge, categorical_hinge, logcosh,
       huber_loss, kullback_leibler_divergence, poisson]
    change_activation_function:
      [elu, softmax, selu, softplus, softsign, tanh, sigmoid, hard_sigmoid, exponential]
    remove_activation_function: all
    add_activation_function:
      [elu, softmax, selu, softplus, softsign, tanh, sigmoid, hard_sigmoid, exponential]
    add_weights_regularisation: all
    change_weights_initialisation:
      [zeros, ones, constant, random_uniform, truncated_normal, orthogonal, lecun_uniform,
       lecun_normal, glorot_uniform, glorot_normal, he_uniform, he_normal]
    remove_bias: all
