#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "core/json.hpp"

namespace deepassay {

/// An update rule with every number explicit.
struct Optimizer {
  std::string name;
  double learning_rate = 0;
  /// The rule's other settings; switches are 0 or 1.
  std::map<std::string, double> settings;
  /// Each step first shrinks the weights by this times the learning rate, as AdamW does.
  double weight_decay = 0;
  /// The rate after n steps is learning_rate / (1 + rate_decay n), as in Keras 2.
  double rate_decay = 0;

  static bool is_switch(std::string_view setting) {
    return setting == "nesterov" || setting == "epsilon_in_root";
  }
};

/// The seven optimisers with the defaults of Keras 2.4, which DeepCrime used.
const std::vector<Optimizer>& optimizer_presets();
Optimizer optimizer_preset(std::string_view name);

struct Loss {
  std::string name;
  /// The cross-entropies read the outputs as logits; other losses ignore this.
  bool from_logits = false;

  bool is_crossentropy() const { return name.ends_with("crossentropy"); }
};

struct Clipping {
  /// "none", or Keras' "clipnorm", "global_clipnorm" or "clipvalue".
  std::string kind = "none";
  double limit = 0;
};

struct EarlyStopping {
  /// "none", "val_loss", "val_accuracy" or "loss".
  std::string monitor = "none";
  std::int64_t patience = 0;
  double min_delta = 0;
  bool restore_best_weights = false;

  bool enabled() const { return monitor != "none"; }
  bool needs_validation() const { return monitor.starts_with("val_"); }
};

/// How a graph is trained.
struct Recipe {
  Optimizer optimizer;
  Loss loss;
  std::int64_t epochs = 1;
  std::int64_t batch_size = 32;
  bool shuffle = true;
  Clipping clipping;
  /// The share at the end of the training set that is held out.
  double validation_split = 0;
  /// Or the name of a set.
  std::string validation_data;
  EarlyStopping early_stopping;

  bool has_validation() const { return validation_split > 0 || !validation_data.empty(); }
  /// How many of a training set's rows are left to train on.
  std::size_t trained_rows(std::size_t rows) const;
};

void to_json(Json& json, const Optimizer& optimizer);
void from_json(const Json& json, Optimizer& optimizer);
void to_json(Json& json, const Loss& loss);
void from_json(const Json& json, Loss& loss);
void to_json(Json& json, const Recipe& recipe);
void from_json(const Json& json, Recipe& recipe);

}  // namespace deepassay
