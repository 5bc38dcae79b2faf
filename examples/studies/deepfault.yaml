# DeepFault (Eniser, Gerasimou and Sen), which blames neurons for the errors on a class, against
# DeepFaultGr (Duran, Zhang, Arcaini and Ishikawa), which does so for each pair of classes.
# docs/research/studies.md says how to run it.
# It needs mnist/ and cifar10/ under --data, from `deepassay data fetch`.
title: DeepFault against DeepFaultGr

sizes:
  reduced:
    differences: >-
      MNIST's networks have their published size. Those of CIFAR-10 train for 3 epochs on at most 10,000
      images, are tested on 2,000, and have only the runs with 10 suspects.
    photos: {data.train: {path: ., take: 10000}, data.test: {path: ., take: 2000}, training.epochs: 3}
    photo_suspects: [--top, 10]
  published:
    differences: >-
      CIFAR-10's networks train for 8 epochs, where the paper's stop at a training accuracy of 0.7.
    photos: {data.train: {path: ., take: 40000}}
    photo_suspects:

let:
  leaky: {activation: {function: leaky_relu, negative_slope: 0.01}}
  plain: [{dense: {units: $width, use_bias: false}}, $leaky]
  dropping: [{dense: $width}, $leaky, {dropout: 0.5}]
  digits: {data.train: {path: ., take: 50000}}

notes:
  - $differences
  - All networks are trained anew, and the paper's third one for MNIST, which is not described, is left out.
  - As in the published tool, pairs of classes without a failing input are averaged in.

parts:
  mnist:
    vary:
      network:
        5_30: {width: 30, hidden: [$plain, $plain, $plain, $plain, $plain]}
        8_20: {width: 20, hidden: [$plain, $plain, $plain, $plain, $plain, $plain, $plain, $plain]}
    project: ../dense.yaml
    folder: $data/mnist
    set: [$digits, {model.layers: [flatten, $hidden, {dense: {units: 10, use_bias: false, activation: softmax}}]}]
    command: [train, --save, $network.json]
    measure: {test_accuracy: mean.metric}
  cifar10:
    vary:
      network:
        4_128: {width: 128, hidden: [$dropping, $dropping, $dropping, $dropping]}
        2_256: {width: 256, hidden: [$dropping, $dropping]}
        1_512: {width: 512, hidden: $dropping}
    project: ../cifar10.yaml
    folder: $data/cifar10
    set:
      - $photos
      - model.layers:
          - conv2d: {filters: 32, kernel_size: 3, padding: same, activation: relu}
          - conv2d: {filters: 32, kernel_size: 3, activation: relu}
          - max_pool2d: 2
          - conv2d: {filters: 64, kernel_size: 3, padding: same, activation: relu}
          - conv2d: {filters: 64, kernel_size: 3, activation: relu}
          - max_pool2d: 2
          - flatten
          - $hidden
          - dense: {units: 10, activation: softmax}
    command: [train, --save, $network.json]
    measure: {test_accuracy: mean.metric}
  experiment:
    vary:
      subject:
        mnist:
          example: dense
          changes:
          flags: [--model=$runs/mnist/5_30/5_30.json, --model=$runs/mnist/8_20/8_20.json]
        cifar10:
          example: cifar10
          changes: $photos
          flags:
            - $photo_suspects
            - --model=$runs/cifar10/4_128/4_128.json
            - --model=$runs/cifar10/2_256/2_256.json
            - --model=$runs/cifar10/1_512/1_512.json
    project: ../$example.yaml
    folder: $data/$subject
    set: $changes
    command: [localize, --experiment, --compat, deepfault, $flags]
    measure:
      overlap: networks[network=name].series[formula,top].overlap.mean
      loss:
        - {path: "networks[network=name].series[formula,top].classes.loss", per: class}
        - {path: "networks[network=name].series[formula,top].pairs.loss", per: pair}
      accuracy:
        - {path: "networks[network=name].series[formula,top].classes.accuracy", per: class}
        - {path: "networks[network=name].series[formula,top].pairs.accuracy", per: pair}
      kinds:
        - {path: "networks[network=name].series[formula,top].classes.kinds[label]", per: class}
        - {path: "networks[network=name].series[formula,top].pairs.kinds[label]", per: pair}

tables:
  networks:
    title: The networks
    where: {measure: test_accuracy}
    rows: network
    figure: none
    published:
      - [network, test_accuracy]
      - [5_30, 0.9663]
      - [8_20, 0.9508]
      - [4_128, 0.697]
      - [2_256, 0.722]
      - [1_512, 0.709]
  overlap:
    title: Of 10 suspects, those that a pair shares with its class
    where: {measure: overlap, top: 10}
    rows: network
    columns: formula
    decimals: 2
    published:
      - [network, tarantula, ochiai, dstar, random]
      - [5_30, 3.12, 3.19, 2.34, 0.52]
      - [8_20, 2.83, 3.33, 2.84, 0.44]
  synthesis:
    title: Loss and accuracy on the inputs synthesised for 10 suspects
    where: {measure: [loss, accuracy], top: 10, subject: mnist}
    rows: [network, formula]
    columns: [measure, per]
    decimals: 2
    published:
      - [network, formula, loss class, loss pair, accuracy class, accuracy pair]
      - [5_30, tarantula, 9.24, 9.14, 0.02, 0.10]
      - [5_30, ochiai, 10.00, 9.50, 0.01, 0.10]
      - [5_30, dstar, 7.80, 9.59, 0.17, 0.10]
      - [5_30, random, 3.02, 3.52, 0.52, 0.40]
      - [8_20, tarantula, 7.16, 8.06, 0.06, 0.11]
      - [8_20, ochiai, 8.88, 8.51, 0.02, 0.11]
      - [8_20, dstar, 9.13, 8.66, 0.02, 0.11]
      - [8_20, random, 3.96, 3.59, 0.35, 0.43]
  suspects:
    title: Accuracy on MNIST's synthesised inputs, by the number of suspects
    where: {measure: accuracy, subject: mnist, per: pair}
    rows: top
    columns: [measure, formula]
    decimals: 2
    figure: lines
  kinds:
    title: Kinds of error for each class, with 10 suspects
    where: {measure: kinds, top: 10}
    rows: [subject, formula]
    columns: per
    decimals: 2
    published:
      - [subject, formula, class, pair]
      - [mnist, tarantula, 7.4, 7.1]
      - [mnist, ochiai, 7.45, 7.1]
      - [mnist, dstar, 6.15, 7.1]
      - [mnist, random, 4.55, 4.5]
      - [cifar10, tarantula, 8.1, 8.8]
      - [cifar10, ochiai, 7.0, 8.9]
      - [cifar10, dstar, 5.7, 8.9]
      - [cifar10, random, 6.6, 5.7]

comparisons:
  pairs_against_classes:
    title: Do pairs give more kinds of error? Published, only on CIFAR-10 (p < 0.003 for each formula)
    where: {measure: kinds, top: 10}
    between: per
    against: class
    for_each: [subject, formula]
    paired_by: [network, label]

# These are our detailed results, from one run of the reduced size on two cores of an EPYC with
# AVX-512. Published figures are in brackets. docs/measurements.md has the conclusions.
#
# MNIST's networks reach 0.964 and 0.955 (0.966 and 0.951). All rows are for 10 suspects. The
# overlap counts those that a pair shares with its class, and the accuracy is on the synthesised
# inputs.
#
#     Measure                              Tarantula    Ochiai       DStar        Random
#     5_30: overlap                        3.33 (3.12)  3.68 (3.19)  2.74 (2.34)  0.60 (0.52)
#     8_20: overlap                        3.48 (2.83)  3.68 (3.33)  2.73 (2.84)  0.51 (0.44)
#     5_30: accuracy, per class            0.00 (0.02)  0.00 (0.01)  0.08 (0.17)  0.46 (0.52)
#     5_30: accuracy, per pair             0.08 (0.10)  0.08 (0.10)  0.08 (0.10)  0.51 (0.40)
#     8_20: accuracy, per class            0.00 (0.06)  0.01 (0.02)  0.04 (0.02)  0.37 (0.35)
#     8_20: accuracy, per pair             0.15 (0.11)  0.15 (0.11)  0.15 (0.11)  0.46 (0.43)
#     MNIST: kinds of error, per class     7.35 (7.4)   7.40 (7.45)  6.90 (6.15)  4.90 (4.55)
#     MNIST: kinds of error, per pair      7.30 (7.1)   7.25 (7.1)   7.30 (7.1)   3.70 (4.5)
#     CIFAR-10: kinds of error, per class  5.80 (8.1)   3.50 (7.0)   3.20 (5.7)   3.73 (6.6)
#     CIFAR-10: kinds of error, per pair   6.20 (8.8)   6.40 (8.9)   6.37 (8.9)   2.60 (5.7)
