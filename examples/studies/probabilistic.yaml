# The probabilistic mutation testing of Tambon, Khomh and Antoniol, on pools that we train and on
# their own. docs/research/studies.md says how to run it.
#
# It needs these folders under --data:
#   mnist  From `deepassay data fetch`.
#   pmt    The folder raw_data of the authors' replication package.
title: Probabilistic mutation testing

let:
  pools:
    trained: {files: $runs/training/metrics}
    authors: {files: $data/pmt/mnist}

sizes:
  reduced:
    differences: >-
      The trained pools are of a small dense network, after 2 epochs on 6,000 digits. The sampling
      effect is measured at four sizes, with 20 repeats for 100.
    changes:
      model.layers: [flatten, {dense: {units: 32, activation: relu}}, {dense: {units: 10, activation: softmax}}]
      data.train.take: 6000
      training: {epochs: 2, batch_size: 32, optimizer: adam}
    sampling: [--sizes, "25,50,100,190", --repeats, 20]
  published:
    differences: The trained pools are of the published network, recipe and data.
    changes:
    sampling:

notes:
  - $differences
  - The authors' pools are their stored accuracies, so those rows test our statistics alone.
  - All analyses follow the authors' conventions, as --compat pmt does.

parts:
  training:
    project: ../mnist.yaml
    folder: $data/mnist
    set:
      - $changes
      - mutation.weak_set: none
        mutation.operators: {change_label: [3.12], delete_training_data: [3.1, 9.29, 12.38, 18.57, 30.93]}
    command: [mutate, --pool, 200, --metric-files, --keep-weights, none]
    measure:
      accuracy: sets.test.original.mean
  flakiness:
    vary: {pool: $pools}
    command: [stats, flakiness, $files, --operator, delete_training_data, --compat, pmt]
    measure:
      kills: [{path: originals.0.mean, mutant: original}, "mutants[mutant=parameter].mean"]
      deviation: [{path: originals.0.deviation, mutant: original}, "mutants[mutant=parameter].deviation"]
  posterior:
    vary: {pool: $pools}
    command: [stats, posterior, $files, --operator, delete_training_data, --compat, pmt]
    measure:
      mean: [{path: originals.0.mean, mutant: original}, "mutants[mutant=parameter].mean"]
      ratio: [{path: originals.0.ratio, mutant: original}, "mutants[mutant=parameter].ratio"]
  error:
    vary:
      pool: &one_mutant
        trained: {stem: $runs/training/metrics/results_model}
        authors: {stem: $data/pmt/mnist/results_mnist}
    command: [stats, error, "${stem}_original.csv", "${stem}_change_label_mutated0_MP_3.12.csv", --compat, pmt]
    measure:
      mean: [{path: mean.average, end: estimate}, {path: mean.interval.0, end: lower}, {path: mean.interval.1, end: upper}]
      variance:
        [{path: variance.average, end: estimate}, {path: variance.interval.0, end: lower}, {path: variance.interval.1, end: upper}]
  sampling:
    vary: {pool: *one_mutant}
    command:
      [stats, sampling, "${stem}_original.csv", "${stem}_change_label_mutated0_MP_3.12.csv", $sampling, --compat, pmt]
    measure:
      median: sizes[instances=size].mean.estimate.median
      low: sizes[instances=size].mean.estimate.interval.0
      high: sizes[instances=size].mean.estimate.interval.1

tables:
  accuracy:
    title: The original's accuracy
    where: {part: training}
    figure: none
    published: [[accuracy], [0.9915]]
  flakiness:
    title: The share of single tests that kill, by the percentage of data deleted
    where: {part: flakiness}
    rows: mutant
    columns: [measure, pool]
    decimals: 3
    published:
      - [mutant, kills authors, deviation authors]
      - [original, 0.06, 0.051]
      - [3.1, 0.13, 0.093]
      - [9.29, 0.45, 0.120]
      - [12.38, 0.47, 0.143]
      - [18.57, 0.85, 0.091]
      - [30.93, 1.00, 0.001]
  posteriors:
    title: The posterior's mean and its ratio of distances, by the percentage of data deleted
    where: {part: posterior}
    rows: mutant
    columns: [measure, pool]
    decimals: 3
    figure: none
    published:
      - [mutant, ratio authors]
      - [original, 0.757]
      - [3.1, 0.914]
      - [9.29, 0.999]
      - [12.38, 1.000]
      - [18.57, 1.048]
      - [30.93, 281]
  error:
    title: The Monte-Carlo error of the posterior, with 3.12% of a class mislabelled
    where: {part: error}
    rows: end
    columns: [measure, pool]
    decimals: 4
    figure: none
    published:
      - [end, mean authors, variance authors]
      - [estimate, 0.3688, 0.0171]
      - [lower, 0.3658, 0.0166]
      - [upper, 0.3719, 0.0176]
  sampling:
    title: That posterior's mean on 30 sub-pools, with its quantiles at 2.5% and 97.5%
    where: {part: sampling}
    rows: instances
    columns: [measure, pool]
    decimals: 3
    figure: lines
    published:
      - [instances, median authors, low authors, high authors]
      - [25, 0.368, 0.025, 0.978]

# These are our detailed results, from one run of the reduced size on two cores of an EPYC with
# AVX-512. Published figures are in brackets. docs/measurements.md has the conclusions.
#
# Our network's accuracy is 0.902 (0.9915). With 30.93% of the data deleted, every test kills, on
# both pools and as published. These are the ratios of distances; one that is far above 1 varies by
# multiples between seeds.
#
#     Data deleted  Their pools  Ours
#     None          0.79 (0.76)  0.83
#     3.1%          0.94 (0.91)  0.85
#     9.29%         1.00 (1.00)  1.04
#     12.38%        1.00 (1.00)  1.13
#     18.57%        1.11 (1.05)  8.7
#     30.93%        56 (281)     inf
#
#     With 3.12% mislabelled            Their pools                      Ours
#     The mean's Monte-Carlo interval   0.368 to 0.373 (0.366 to 0.372)  0.067 to 0.068
#     Its 95% range on sub-pools of 25  0.03 to 0.99 (0.02 to 0.98)      0.02 to 0.57
#     On sub-pools of 100               0.21 to 0.59                     0.06 to 0.13
#     On sub-pools of 190               0.32 to 0.41                     0.07
