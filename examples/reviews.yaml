# Whether a film review is positive, with a bidirectional LSTM.
#
# Data: the Large Movie Review Dataset, by Maas and others (ACL 2011), as two tables with the columns
# text and label (0 or 1).
model:
  layers:
    - embedding: {input_dim: 5000, output_dim: 16}
    - lstm: {units: 16, bidirectional: concat, return_sequences: true}
    - global_max_pool1d
    - dropout: 0.25
    - dense: {units: 1, activation: sigmoid}

data:
  train: {path: train.csv.gz, text: text, label: label}
  test: test.csv.gz
preprocess: [{tokenize: {length: 100, words: 5000, truncating: pre}}]

training: {epochs: 2, batch_size: 64, optimizer: adam, learning_rate: 0.005}
