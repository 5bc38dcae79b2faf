# A user's rating of a film, from an embedding of each.
# A subject of DeepCrime (Humbatova, Jahangirova and Tonella), with the grids of the dissertation
# "Diversity-Aware Mutation Testing".
#
# Data: ratings.csv of MovieLens' ml-latest-small, by Harper and Konstan, from grouplens.org. Its
# terms allow research; commercial use needs GroupLens' permission.
model:
  inputs: {user: [1], movie: [1]}
  layers:
    - embedding:
        {name: user_taste, inputs: user, input_dim: 610, output_dim: 50,
         embeddings_initializer: he_normal, embeddings_regularizer: {l2: 0.000001}}
    - embedding:
        {name: movie_traits, inputs: movie, input_dim: 9724, output_dim: 50,
         embeddings_initializer: he_normal, embeddings_regularizer: {l2: 0.000001}}
    - embedding: {name: user_bias, inputs: user, input_dim: 610, output_dim: 1}
    - embedding: {name: movie_bias, inputs: movie, input_dim: 9724, output_dim: 1}
    - dot: [user_taste, movie_traits]
    - add: [dot, user_bias, movie_bias]
    - flatten
    - activation: sigmoid

data:
  train:
    {path: ratings.csv, x: [userId, movieId], categories: [userId, movieId], encode: ids, label: rating}
  test: {split: 0.18}
  validation: {split: 0.1}
preprocess_targets: [{subtract: 0.5}, {divide: 4.5}]
task: ordinal  # The data operators treat the ten ratings as classes.
metric: loss

training:
  epochs: 5
  batch_size: 64
  optimizer: adam
  loss: binary_crossentropy
  validation_data: validation

mutation:
  instances: 20
  tolerance: 0.12  # A scaled rating this near counts as right.
  grid: full  # Operators without values of their own get the published ones.
  operators:
    change_label: all
    delete_training_data: all
    unbalance_train_data: all
    make_output_classes_overlap: all
    change_optimisation_function: all
    remove_validation_set: all
    change_batch_size: [16, 32, 128, 256]
    disable_batching: all
    change_learning_rate:
      [0.00095, 0.0009, 0.00085, 0.0008, 0.00075, 0.0007, 0.00065, 0.0006, 0.00055, 0.0005]
    change_epochs: all
    change_loss_function:
      [mean_squared_error, mean_absolute_error, mean_absolute_percentage_error,
       mean_squared_logarithmic_error, squared_hinge, hinge, categorical_hinge, logcosh,
       huber_loss, categorical_crossentropy, kullback_leibler_divergence, poisson]
  weak_set: none
