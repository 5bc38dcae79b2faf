# k-score against d-score on DeepCrime's five subjects (Humbatova, Jahangirova and Tonella), as in
# the dissertation "Diversity-Aware Mutation Testing". docs/research/studies.md says how to run it.
#
# It needs these folders under --data:
#   mnist      From `deepassay data fetch`.
#   speakers   For the reduced size, the Free Spoken Digit Dataset (Jackson and contributors), as
#              recordings/SPEAKER/*.wav. For the published size, what ../audio.yaml describes.
#   gaze       What ../gaze.yaml describes.
#   driving    What ../driving.yaml describes.
#   movielens  What ../movies.yaml describes.
title: k-score against d-score

sizes:
  reduced:
    instances: 8
    differences: >-
      This size has 8 instances for 20, a few mutants of each operator, few epochs, narrower
      networks, and at most 10,080 training rows. The speakers are those of the Free Spoken Digit
      Dataset, without added noise, and the drives have no side cameras.
    all: {mutation.grid: default, mutation.allow_weak_original: true, mutation.operators: $operators}
    operators:
      change_label: [15, 55, 95]
      delete_training_data: [15, 55, 95]
      unbalance_train_data: [55, 95]
      make_output_classes_overlap: [55, 95]
      change_epochs: [1, 2]
      change_optimisation_function: [sgd, adagrad]
      change_loss_function: [mean_absolute_error, poisson]
    mnist:
      data.train.take: 1500
      data.test.take: 1000
      model.layers.0.conv2d.filters: 8
      model.layers.1.conv2d.filters: 8
      training: {epochs: 3, batch_size: 32, optimizer: adadelta, learning_rate: 1.0}
      mutation.weak_set: {share: 0.5}
    audio:
      data.train: {path: recordings, length: 2000, take: 400}
      augment:
      preprocess: [{fft_magnitude: 300}]
      model:
        input: [300, 1]
        layers:
          - conv1d: {filters: 16, kernel_size: 3, padding: same, activation: relu}
          - max_pool1d: 2
          - conv1d: {filters: 32, kernel_size: 3, padding: same, activation: relu}
          - max_pool1d: 2
          - flatten
          - dense: {units: 64, activation: relu}
          - dense: {units: 6, activation: softmax}
      training: {epochs: 5, batch_size: 16, optimizer: adam}
      mutation.weak_set: {share: 0.5}
    gaze: {data.train.take: 113, training.epochs: 8, training.batch_size: 16, model.layers.5.dense.units: 50}
    driving:
      data.train: {path: driving/driving_log.csv, header: false, files: 0, label: 3, size: [32, 64]}
      augment: [{mirror: {target_factor: -1}}]
      preprocess: [{crop: {top: 12, bottom: 4}}]
      model:
        input: [16, 64, 3]
        layers:
          - rescaling: {scale: 0.00784313725, offset: -1}
          - conv2d: {filters: 12, kernel_size: 5, strides: 2, activation: elu}
          - conv2d: {filters: 16, kernel_size: 3, strides: 2, activation: elu}
          - flatten
          - dense: {units: 50, activation: elu}
          - dense: 1
      training: {epochs: 4, batch_size: 16, optimizer: adam, loss: mean_squared_error}
    movies:
      data.train.take: 14000
      model.layers.0.embedding.output_dim: 8
      model.layers.1.embedding.output_dim: 8
      training: {epochs: 3, batch_size: 128, optimizer: adam, learning_rate: 0.01, loss: binary_crossentropy}
  published:
    instances: 20
    differences: >-
      This size has the published networks, recipes, grids and instances. Splits and weak sets are
      drawn anew, and mutants that change nothing are not counted.
    all:
    mnist:
    audio:
    gaze:
    driving:
    movies:

notes:
  - $differences
  - >-
    The score tables of DeepCrime and of the dissertation are not available. The published figures
    are the effect sizes, without signs, of DeepCrime's 20 instances, as Tambon, Khomh and Antoniol stored them.
  - The gaze is scored by whether each of its two angles, not the direction, is within 5 degrees.

parts:
  scores:
    vary:
      subject:
        mnist: {changes: $mnist, files: mnist}
        audio: {changes: $audio, files: speakers}
        gaze: {changes: $gaze, files: gaze}
        driving: {changes: $driving, files: driving}
        movies: {changes: $movies, files: movielens}
    project: ../$subject.yaml
    folder: $data/$files
    set: [$all, $changes]
    command: [mutate, --instances, $instances, --keep-weights, originals]
    measure:
      k_score:
        - {path: "operators[operator=code].sets[set].k_score", scope: single}
        - {path: "sets[set].k_score", operator: overall}
      d_score:
        - {path: "operators[operator=code].sets[set].d_score", scope: single}
        - {path: "sets[set].d_score", operator: overall}
      d_corrected:
        - {path: "operators[operator=code].sets[set].d_score_corrected", scope: single}
        - {path: "sets[set].d_score_corrected", operator: overall}

  effects:
    vary:
      subject:
        mnist:
          changes: $mnist
          files: mnist
          scored: accuracy
          mutants:
            delete_training_data: [3.1, 9.29, 12.38, 18.57, 30.93]
            change_activation_function: {layers: hidden, values: [elu, tanh, sigmoid, softmax]}
            change_weights_initialisation: {layers: conv_1, values: [zeros, he_normal, glorot_normal]}
        gaze:
          changes: $gaze
          files: gaze
          scored: {within_tolerance: 0.0872665}
          mutants: {change_optimisation_function: [adam, rmsprop, adagrad, adadelta]}
        movies:
          changes: $movies
          files: movielens
          scored: {within_tolerance: 0.12}
          mutants: {change_label: [3.12, 6.25, 18.75]}
    project: ../$subject.yaml
    folder: $data/$files
    set: [$changes, {metric: $scored, mutation.operators: $mutants, mutation.weak_set: none}]
    command: [mutate, --instances, $instances, --allow-weak-original, --keep-weights, originals]
    measure:
      share_right: sets.test.original.values[instance]
      effect_size: mutants[operator,setting=value].sets.test.effect_size

tables:
  overall:
    title: Scores of all operators together
    where: {part: scores, operator: overall, set: [train, test, weak]}
    rows: subject
    columns: [measure, set]
    decimals: 2
  operators:
    title: Scores of each operator
    where: {part: scores, set: [train, test, weak], measure: [k_score, d_score]}
    rows: [subject, operator]
    columns: [measure, set]
    decimals: 2
  originals:
    title: The originals' share of right answers
    where: {measure: share_right}
    rows: subject
    summary: mean_sd
    decimals: 4
    published:
      - [subject, share_right]
      - [mnist, 0.9915]
      - [gaze, 0.906]
      - [movies, 0.395]
  effects:
    title: Cohen's d of single mutants
    where: {measure: effect_size}
    rows: [subject, operator, setting]
    decimals: 2
    figure: none
    published:
      - [subject, operator, setting, effect_size]
      - [mnist, delete_training_data, 3.1, 0.04]
      - [mnist, delete_training_data, 9.29, 0.62]
      - [mnist, delete_training_data, 12.38, 0.27]
      - [mnist, delete_training_data, 18.57, 1.01]
      - [mnist, delete_training_data, 30.93, 1.63]
      - [mnist, change_activation_function, elu, 1.93]
      - [mnist, change_activation_function, tanh, 1.94]
      - [mnist, change_activation_function, sigmoid, 3.47]
      - [mnist, change_activation_function, softmax, 5.30]
      - [mnist, change_weights_initialisation, zeros, 1962]
      - [mnist, change_weights_initialisation, he_normal, 0.38]
      - [mnist, change_weights_initialisation, glorot_normal, 0.19]
      - [gaze, change_optimisation_function, adam, 0.08]
      - [gaze, change_optimisation_function, rmsprop, 0.82]
      - [gaze, change_optimisation_function, adagrad, 4.96]
      - [gaze, change_optimisation_function, adadelta, 14.8]
      - [movies, change_label, 3.12, 0.62]
      - [movies, change_label, 6.25, 1.07]
      - [movies, change_label, 18.75, 3.97]

comparisons:
  criteria:
    title: The d-score against the k-score
    where: &single_operators {scope: single, set: [train, test, weak]}
    between: measure
    against: k_score
    for_each: set
    paired_by: [subject, operator]
  sets:
    title: The other sets against the test set
    where: *single_operators
    between: set
    against: test
    paired_by: [subject, operator]

# These are our detailed results, from one run of the reduced size on two cores of an EPYC with
# AVX-512. Published figures are in brackets. docs/measurements.md has the conclusions.
#
# The data were all of MNIST and MovieLens, 1,800 clips, 1,140 frames and 113 eyes. Scores are for
# the training, test and weak set.
#
#     Subject  k-score           d-score           Corrected d-score
#     mnist    0.69, 0.62, 0.62  1.00, 1.00, 0.82  0.76, 0.59, 0.47
#     audio    0.64, 0.57, 0.71  1.00, 1.00, 0.73  0.60, 0.47, 0.27
#     gaze     0.36, 0.36, 0.36  0.92, 0.75, 0.67  0.25, 0.25, 0.25
#     driving  0.94, 0.44, 0.31  1.00, 1.00, 1.00  0.35, 0.35, 0.41
#     movies   1.00, 0.69        1.00, 1.00        0.88, 0.88
#
# The originals' share of right answers is 0.884 (0.9915) for mnist, 0.02 (0.906) for gaze, and
# 0.423 (0.395) for movies. These are the values of Cohen's d, in the order of the table `effects`.
# The published ones have no sign.
#
#     mnist, data deleted   -0.77 (0.04), -0.06 (0.62), 0.59 (0.27), 0.83 (1.01), 1.35 (1.63)
#     mnist, activations    -1.98 (1.93), -1.84 (1.94), 1.65 (3.47), 5.76 (5.30)
#     mnist, initialisers   96 (1,962), -1.03 (0.38), -0.96 (0.19)
#     gaze, optimisers      -0.89 (0.08), 0.34 (0.82), 0.94 (4.96), 0.34 (14.8)
#     movies, wrong labels  0.21 (0.62), 1.09 (1.07), 1.81 (3.97)
