# A regression with two inputs and a residual block: gaze angles from an eye and the head's pose.
# It expects an archive with the arrays image (36 x 60), head_pose (2) and gaze (2).
model:
  inputs: {eye: [36, 60, 1], pose: [2]}
  layers:
    - conv2d: {filters: 8, kernel_size: 5, strides: 2, activation: relu}
    - max_pool2d: {name: stem}
    - conv2d: {filters: 8, kernel_size: 3, padding: same, use_bias: false}
    - batch_norm: {name: branch, momentum: 0.9}
    - add: [stem, branch]
    - activation: relu
    - max_pool2d
    - flatten
    - concatenate: [flatten, pose]
    - dense: {units: 32, activation: relu}
    - dense: 2

data:
  train: {path: unityeyes_small.npz, x: [image, head_pose], y: gaze}
  # Only to show the form: a real test set shares no sample with the training set.
  test: {path: unityeyes_small.npz, x: [image, head_pose], y: gaze}
preprocess:
  eye: [{divide: 255}]
metric: {within_tolerance: 0.2}

training: {epochs: 20, batch_size: 16, loss: mse}
