#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "core/json.hpp"
#include "model/rate_schedule.hpp"

namespace deepassay {

/// Parameters that are updated with another learning rate or decay than the rest.
struct ParameterGroup {
  /// The parameters' names, or patterns with * and ?.
  std::vector<std::string> parameters;
  double rate_factor = 1;
  double weight_decay = 0;
  double l2_decay = 0;

  bool holds(const std::string& parameter) const;
};

/// An exponential moving average of the weights, which replaces them when training ends.
struct WeightAverage {
  /// The momentum is 0 if no average is kept.
  double momentum = 0;
  /// If not 0, the average also replaces the weights after every so many updates.
  std::int64_t overwrite_frequency = 0;
  /// The average starts from the initial weights, as in Keras 2, not from the first updated ones.
  bool includes_start = false;
};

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
  /// Each weight times this is added to its gradient after clipping, like PyTorch's weight_decay.
  double l2_decay = 0;
  /// As in PyTorch, the learning rate scales the momentum buffer and not the gradients that enter
  /// it, and epsilon is added where PyTorch adds it.
  bool like_pytorch = false;
  /// A parameter belongs to the first group that names it.
  std::vector<ParameterGroup> groups;
  LearningRateSchedule rate_schedule;
  /// Each step first shrinks the weights by this fraction whatever the learning rate, as TensorFlow
  /// Addons' AdamW does.
  double fixed_decay = 0;
  /// An update takes the mean gradient of this many batches.
  std::int64_t gradient_accumulation_steps = 1;
  WeightAverage ema;

  /// Returns the factor that the optimiser's schedule and decay put on the rate after `batches`.
  double rate_factor(double batches) const;

  static bool is_switch(std::string_view setting) {
    return setting == "nesterov" || setting == "epsilon_in_root";
  }
};

/// The seven optimisers with the defaults of Keras 2.4, which DeepCrime used.
const std::vector<Optimizer>& optimizer_presets();
Optimizer optimizer_preset(std::string_view name);

/// A setting that only some optimisers take. The presets, the reader and the reference share these.
struct OptimizerSetting {
  std::string name;
  std::string meaning;
  /// The optimisers that take it, each with its default.
  std::map<std::string, double> defaults;
  /// Such a switch is in `settings` only when on, so that adding it changed no existing store key.
  bool is_optional = false;
};

const std::vector<OptimizerSetting>& optimizer_settings();

struct Loss {
  std::string name;
  /// The cross-entropies read the outputs as logits; other losses ignore this.
  bool from_logits = false;
  /// Training multiplies the loss by this. Scores do not.
  double weight = 1;
  /// Training adds up the losses of a batch's rows, instead of taking their mean.
  bool is_summed = false;
  /// A cross-entropy takes the input of a final softmax or sigmoid as its logits, even if the loss
  /// expects the other activation. Keras does so on TensorFlow.
  bool before_activation = false;

  /// Returns what training multiplies the mean loss of a batch by.
  double scale(std::size_t rows) const {
    return is_summed ? weight * static_cast<double>(rows) : weight;
  }
  bool is_crossentropy() const { return name.ends_with("crossentropy"); }
};

struct Clipping {
  /// The kind is "none", or Keras' "clipnorm", "global_clipnorm" or "clipvalue".
  std::string kind = "none";
  double limit = 0;
};

struct EarlyStopping {
  /// The monitored value is "none", "val_loss", "val_accuracy" or "loss".
  std::string monitor = "none";
  std::int64_t patience = 0;
  double min_delta = 0;
  bool restore_best_weights = false;

  bool enabled() const { return monitor != "none"; }
  bool needs_validation() const { return monitor.starts_with("val_"); }
};

/// A factor that changes as training goes on.
struct Schedule {
  /// Each point is (epochs done, factor). Lines join them, and two at the same time make a jump.
  std::vector<std::array<double, 2>> points;

  /// Returns 1 if there are no points.
  double at(double epochs) const;
};

/// These are the settings of ReduceLROnPlateau; model/plateau.hpp has its rules.
struct Plateau {
  /// This takes the same values as in EarlyStopping.
  std::string monitor = "none";
  std::int64_t patience = 10;
  double min_delta = 1e-4;
  double factor = 0.1;
  std::int64_t cooldown = 0;
  double min_learning_rate = 0;
  /// PyTorch waits one epoch longer than Keras, and counts its cooldown differently.
  bool like_pytorch = false;
  /// `min_delta` is a fraction of the best value.
  bool is_relative = false;
  /// A higher loss or a lower accuracy counts as an improvement.
  bool is_reversed = false;

  bool needs_validation() const { return monitor.starts_with("val_"); }
};

/// Training ends with the weights of its best epoch.
struct Checkpoint {
  /// This takes the same values as in EarlyStopping.
  std::string monitor = "none";
  /// Of equally good epochs, the last is kept and not the first.
  bool prefers_later = false;

  bool needs_validation() const { return monitor.starts_with("val_"); }
};

/// A training loop's own gradient accumulation. Unlike an optimiser's, it knows where epochs end.
struct Accumulation {
  /// An update takes the sum of this many batches' gradients, divided by this number.
  std::int64_t batches = 1;
  /// The batches left at the end of an epoch make an "update" of their own, are "drop"ped, or
  /// "carry" over into the next update. With "continue", counting goes on across epochs.
  std::string remainder = "update";
};

/// How much each row counts in the loss, and how often it is drawn.
struct Weighting {
  /// There is one weight for each class, or none at all.
  std::vector<double> class_weights;
  /// The loss is divided by the batch's sum of weights, as in PyTorch, and not by its size.
  bool weighted_mean = false;
  /// If not empty, this says for each class how likely its rows are to be drawn, with replacement.
  std::vector<double> sampler;
  /// An epoch draws this fraction of the rows. The name is fixed because store keys hold it.
  double sampled_share = 1;
};

/// How a graph is trained.
struct Recipe {
  Optimizer optimizer;
  Loss loss;
  std::int64_t epochs = 1;
  std::int64_t batch_size = 32;
  bool shuffle = true;
  Clipping clipping;
  /// The fraction at the end of the training set that is held out.
  double validation_split = 0;
  /// If given, this set is used for validation instead of a split.
  std::string validation_data;
  EarlyStopping early_stopping;
  /// Factors on the learning rate, and on the momentum or beta_1.
  Schedule schedule;
  Schedule momentum_schedule;
  Plateau plateau;
  Checkpoint checkpoint;
  Accumulation accumulation;
  Weighting weighting;
  double label_smoothing = 0;
  /// A last batch that is not full is left out.
  bool drop_last = false;

  bool has_validation() const { return validation_split > 0 || !validation_data.empty(); }
  bool watches_validation() const {
    return early_stopping.needs_validation() || plateau.needs_validation() ||
           checkpoint.needs_validation();
  }
  /// Returns how many of a training set's rows are left to train on.
  std::size_t trained_rows(std::size_t rows) const;
};

void to_json(Json& json, const Plateau& plateau);
void from_json(const Json& json, Plateau& plateau);
void to_json(Json& json, const Optimizer& optimizer);
void from_json(const Json& json, Optimizer& optimizer);
void to_json(Json& json, const Loss& loss);
void from_json(const Json& json, Loss& loss);
void to_json(Json& json, const Recipe& recipe);
void from_json(const Json& json, Recipe& recipe);

}  // namespace deepassay
