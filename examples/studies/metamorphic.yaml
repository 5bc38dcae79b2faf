# The faults and the clean networks of Dwarakanath et al. (ISSTA 2018), judged by their sigma_max.
# docs/research/studies.md says how to run it.
# It needs a Python with PyTorch, and cifar10/ under --data, from `deepassay data fetch`.
title: Metamorphic testing of image classifiers

sizes:
  reduced:
    differences: >-
      This size trains a ResNet of depth 14, with a quarter of the channels, for 3 epochs on 320
      images, and tests on 200. MR-2 has only the four variants that keep the axes. The threshold of 9
      is for the published size.
    arguments: [--depth, 14, --epochs, 3, --batch-size, 32]
    mirrors: true
    smaller:
      "Path(name).read_bytes() for": 'Path(name).read_bytes()[: 3073 * (200 if "test" in name else 64)] for'
      "[convolution(3, 16, 3, 1)], 16": "[convolution(3, 4, 3, 1)], 4"
      "((16, 1), (32, 2), (64, 2))": "((4, 1), (8, 2), (16, 2))"
      "nn.BatchNorm2d(64)": "nn.BatchNorm2d(16)"
      "nn.Linear(64, 10)": "nn.Linear(16, 10)"
  published:
    differences: >-
      This size has the published ResNet and recipe, on the first 1,006 images of each training file
      and 1,010 test images; the paper does not say which it took.
    arguments: []
    mirrors: false  # So that MR-2 has all eight variants, as published.
    smaller:
      "Path(name).read_bytes() for": 'Path(name).read_bytes()[: 3073 * (1010 if "test" in name else 1006)] for'

let:
  read: [data_batch_1.bin, data_batch_2.bin, data_batch_3.bin, data_batch_4.bin, data_batch_5.bin]
  other_network:
    "import torch\n": "import plain_networks\nimport torch\n"
    "network(args.depth)": plain_networks.$network()
    "args.rate * factor": args.rate * factor / 10
  zero_channel:
    "nn.Conv2d(inputs, outputs": nn.Conv2d(inputs + (stride == 2), outputs
    "    return layer\n": "    return nn.Sequential(nn.ConstantPad3d((0, 0, 0, 0, $sides), 0), layer) if stride == 2 else layer\n"
  project:
    program: {script: $run/resnet_cifar.py, args: $arguments, folder: .}
    metamorphic:
      files:
        train: $read
        test: test_batch.bin
      intent: {symmetric: true, mirrors: $mirrors}
  scripts:
    resnet_cifar.py: {from: ../scripts/resnet_cifar.py, replace: [$smaller, $edits]}
    plain_networks.py: {from: ../scripts/plain_networks.py}
  relations: [metamorphic, --full, --check, "channel_order,orientation", --criterion, sigma_max]

notes:
  - $differences
  - >-
    The paper's test loss includes the weight penalty, and ours does not. Its AlexNet, VGG and Network
    in Network are unpublished, so ours are small networks of those kinds. Its three further data sets
    are left out.
  - >-
    The paper's c44 is really 3.7e8 and 7.3e10, since its script skipped numbers with exponents, and
    its c29 under MR-1 is from its logs.
  - Our runs are always seeded and on CPUs, so three rows of the determinism table have no partner.

parts:
  faults:
    vary:
      program:
        clean: {edits: }
        c9:
          edits: {"range(1, 6)": "range(1, 4)"}
          read: [data_batch_1.bin, data_batch_2.bin, data_batch_3.bin]
        c116:
          edits: {"range(1, 6)": "range(2, 6)"}
          read: [data_batch_2.bin, data_batch_3.bin, data_batch_4.bin, data_batch_5.bin]
        c29: {edits: {"+ PENALTY * squares": "- PENALTY * squares"}}
        c30: {edits: {"+ PENALTY * squares": "+ PENALTY / squares"}}
        c31: {edits: {"+ PENALTY * squares": "+ torch.floor(PENALTY / squares)"}}
        c32: {edits: {"+ PENALTY * squares": "+ PENALTY**squares"}}
        c43: {edits: {"args.rate * factor": "args.rate / factor"}}
        c44: {edits: {"args.rate * factor": "args.rate // factor"}}
        c45: {edits: {"args.rate * factor": "args.rate**factor"}}
        c49:
          edits:
            "(TRAINING_FILES, augment=True": "(TEST_FILES, augment=True"
            "(TEST_FILES, augment=False": "(TRAINING_FILES, augment=False"
        c50:
          edits:
            "augment=True), args.batch_size, shuffle=True": "augment=False), args.batch_size"
            "augment=False), 100, shuffle=False": "augment=True), 100, shuffle=True"
        c221: {edits: {"model.train()": "model.train(False)", "model.eval()": "model.train(True)"}}
        r6: {edits: {"+ shortcut": "- shortcut"}}
        r48: {edits: $zero_channel, sides: "1, 0"}
        r49: {edits: $zero_channel, sides: "0, 1"}
        r67: {edits: {"(depth - 2) // 6": "(depth - 2) // 6 - 1"}}
    project: $project
    folder: $data/cifar10
    copy: $scripts
    command: $relations
    measure: {sigma_max: "checks[check=name].sigma_max"}
  networks:
    vary:
      program:
        AlexNet: {edits: $other_network, network: alexnet}
        VGG: {edits: $other_network, network: vgg}
        NiN: {edits: $other_network, network: network_in_network}
    project: $project
    folder: $data/cifar10
    copy: $scripts
    command: $relations
    measure: {sigma_max: "checks[check=name].sigma_max"}
  determinism:
    vary:
      setup: {CPU seeded: {edits: }}
    project: $project
    folder: $data/cifar10
    copy: $scripts
    command: [metamorphic, --full, --check, determinism]
    measure: {loss_deviation: checks.0.loss_deviation}

tables:
  faults:
    title: sigma_max of each planted fault; above 9 is a kill
    where: {part: faults, check: [channel_order, orientation]}
    rows: program
    columns: check
    decimals: 2
    published:
      - [program, channel_order, orientation]
      - [clean, 4.78, 3.63]
      - [c9, 2.30, 3.12]
      - [c116, 1.59, 2.63]
      - [c29, 6.70, 18.1]
      - [c30, 3.44, 3.65]
      - [c31, 5.25, 9.1]
      - [c32, 5.25, 9.1]
      - [c43, 9.6, 11.5]
      - [c44, 27.4, 9.2]
      - [c45, 4.78, 3.63]
      - [c49, 23.3, 23.8]
      - [c50, 4.20, 5.17]
      - [c221, inf, 0.92]
      - [r6, 2.13, 2.09]
      - [r48, 2.71, 2.58]
      - [r49, 2.04, 3.02]
      - [r67, 3.41, 3.91]
  networks:
    title: sigma_max of clean networks
    where: {part: networks, check: [channel_order, orientation]}
    rows: program
    columns: check
    decimals: 2
    published:
      - [program, channel_order, orientation]
      - [AlexNet, 0.3, 0.3]
      - [VGG, 0.1, 0.1]
      - [NiN, 0.2, 0.2]
  determinism:
    title: The deviation of the last test loss over five equal runs
    where: {part: determinism}
    rows: setup
    figure: none
    published:
      - [setup, loss_deviation]
      - [CPU seeded, 0]
      - [CPU unseeded, 1.90]
      - [GPU seeded, 6.33]
      - [GPU unseeded, 3.73]

# These are our detailed results, from one run of the reduced size on two cores of an EPYC with
# AVX-512. Published figures are in brackets. docs/measurements.md has the conclusions.
#
# The table has sigma_max, of which more than 9 is a kill. Only c43 and c44 are killed both here and
# in the paper. Five seeded runs on the CPU have a deviation of 0 (0).
#
#     Program   MR-1, channel_order  MR-2, orientation
#     clean     1.17 (4.78)          1.21 (3.63)
#     c9        0.09 (2.30)          0.09 (3.12)
#     c116      0.35 (1.59)          1.86 (2.63)
#     c29       1.08 (6.70)          1.16 (18.1)
#     c30       1.17 (3.44)          1.18 (3.65)
#     c31, c32  1.81 (5.25)          2.09 (9.1)
#     c43       56 (9.6)             179 (11.5)
#     c44       2,455 (27.4)         3,299 (9.2)
#     c45       44 (4.78)            207 (3.63)
#     c49       0.04 (23.3)          0.05 (23.8)
#     c50       0.13 (4.20)          0.19 (5.17)
#     c221      0.01 (inf)           0.00 (0.92)
#     r6        0.36 (2.13)          1.61 (2.09)
#     r48       0.32 (2.71)          0.66 (2.58)
#     r49       0.95 (2.04)          1.23 (3.02)
#     r67       0.38 (3.41)          0.44 (3.91)
#     AlexNet   0.05 (0.3)           0.04 (0.3)
#     VGG       0.10 (0.1)           0.10 (0.1)
#     NiN       0.04 (0.2)           0.01 (0.2)
