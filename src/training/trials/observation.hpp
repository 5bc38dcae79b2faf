#pragma once

#include <array>
#include <map>

#include "core/fields.hpp"
#include "data/metrics.hpp"
#include "model/graph.hpp"
#include "training/store/entry.hpp"

namespace deepassay {

/// This maps each training step to a value.
using StepSeries = std::map<double, double>;

/// The spread of a set's first input as it reaches the model; see hook/samples.py.
struct InputMoments {
  double variance = 0;
  double mean_square = 0;

  void declare(Fields& fields);
};

/// What a few steps showed of one parameter; see hook/gradients.py.
struct InspectedParameter {
  std::string name;
  std::size_t size = 0;
  bool is_trained = false;
  /// The gradient without the data's part, as a multiple of the weights: at the weights as they
  /// are, and at half of them.
  std::array<double, 2> coefficients{};
  /// The cosine similarity between that gradient and the weights.
  double cosine = 1;
  /// The optimiser's own weight decay.
  double decay = 0;
  /// This says whether the data gave the parameter any gradient.
  bool learns = false;
  std::vector<std::size_t> idle_channels;

  void declare(Fields& fields);
};

struct Inspection {
  std::vector<InspectedParameter> parameters;
  /// How many values the model holds beside its parameters, such as running statistics.
  std::size_t other_values = 0;
  /// This holds the multiple of its input that each module returns once its parameters are 0.
  /// Only PyTorch scripts have these.
  std::optional<Keyed<double>> block_gains;

  void declare(Fields& fields);
};

/// What a model gave for the rows of one query.
struct QueryAnswer {
  Outcomes outcomes;
  /// A support vector machine's decision values, for each pair of classes.
  Array decisions;
};

/// What a trial showed. It is stored as KEY.trial.
struct Observation {
  /// Why training was given up, if it was.
  std::optional<std::string> divergence;
  /// The fingerprint is equal for identical trainings on one type of processor.
  std::string fingerprint;
  /// Whether trainings that differ may well have the same fingerprint.
  bool is_coarse = false;
  std::string cpu;
  std::size_t epochs = 0;
  StepSeries learning_rates;
  StepSeries training_loss;
  StepSeries held_out_loss;
  /// The moments are keyed by the name of the set.
  std::map<std::string, InputMoments> moments;
  std::optional<Inspection> inspection;
  /// The test set's targets as the program read them, and the model's outcomes there.
  std::vector<float> targets;
  Outcomes test;
  /// The answers are keyed by the name of the query.
  std::map<std::string, QueryAnswer> answers;
  Weights weights;

  /// It is NaN if the model gave no finite outputs.
  double test_loss() const;

  /// Declares the two fields that the hook reports in the same form as the store keeps them.
  void declare(Fields& fields);
  Entry entry() const;
  static Observation of(const Entry& entry);
};

}  // namespace deepassay
