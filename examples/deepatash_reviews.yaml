# The IMDB subject of DeepAtash (Zohdinasab, Riccio and Tonella), whose recipe is that of a sibling
# project, since none is published.
#
# Data: the Large Movie Review Dataset, by Maas and others (ACL 2011), as two tables with the columns
# text and label (0 or 1).
model:
  layers:
    - embedding: {input_dim: 10000, output_dim: 50}
    - conv1d: {filters: 250, kernel_size: 3, activation: relu}
    - dropout: 0.4
    - global_max_pool1d
    - dense: {units: 250, activation: relu}
    - dropout: 0.4
    - dense: {units: 2, activation: softmax}

data:
  train: {path: train.csv.gz, text: text, label: label}
  test: test.csv.gz
preprocess: [{tokenize: {length: 2000, words: 10000, style: tokenizer}}]

training:
  epochs: 10
  batch_size: 32
  optimizer: adam
  validation_split: 0.1
  early_stopping: {monitor: val_loss, patience: 3, restore_best_weights: true}

generation:
  class: 1
