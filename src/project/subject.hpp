#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "data/dataset.hpp"
#include "data/metrics.hpp"
#include "model/graph.hpp"
#include "model/recipe.hpp"

namespace deepassay {

struct Extension;
struct Presentation;
struct Program;

/// What is under test: a model, how it is trained, and the data that it is judged on.
struct Subject {
  Graph graph;
  Recipe recipe;
  Task task;
  Metric metric;
  /// The sets are "train", "test", then any others in the project file's order.
  std::vector<NamedSet> sets;
  std::uint64_t seed = 0;
  /// The model file's weights for the graph's parameters, and their digest. Both are empty for a
  /// list of layers.
  Weights file_weights;
  std::string file_digest;
  /// Pretrained layers start from these weights, which equal `file_weights` unless the project
  /// names another file.
  Weights start_weights;
  std::string start_digest;
  /// This is set if the user's program trains, and the graph and the recipe then only describe its
  /// training. Code above project/ asks capabilities_of(), and leaves this to training/trainers/.
  std::shared_ptr<const Program> program;
  /// The augmentation applies to the training rows, and may be null.
  std::shared_ptr<const Augmentation> augmentation;
  /// Without a training set, the test set stands in its place and nothing may be trained.
  bool has_training_set = true;
  /// The user's Python functions, of all kinds.
  std::vector<std::shared_ptr<const Extension>> extensions;
  /// Tells the pixels, texts or columns that a script made its model's inputs from. It may be null,
  /// and never affects a training.
  std::shared_ptr<const Presentation> presentation;

  static constexpr std::size_t train_index = 0;
  static constexpr std::size_t test_index = 1;

  const std::shared_ptr<const Dataset>& train() const { return sets[train_index].data; }
  const std::shared_ptr<const Dataset>& test() const { return sets[test_index].data; }
};

}  // namespace deepassay
