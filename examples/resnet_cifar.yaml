# A short run of the ResNet. Put it and scripts/resnet_cifar.py beside CIFAR-10's binary batches.
program:
  script: resnet_cifar.py
  args: [--depth, 14, --epochs, 6, --batch-size, 32, --rate, 0.1]
metamorphic:
  files:
    train: [data_batch_1.bin, data_batch_2.bin, data_batch_3.bin, data_batch_4.bin, data_batch_5.bin]
    test: test_batch.bin
  intent:
    standardizes_each_input: true
    l2_penalty: 0.0002
    learning_rate: {0: 0.1, 4: 0.01}
    architecture: {parameters: 175322, shortcuts: 3}
