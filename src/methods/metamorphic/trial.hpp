#pragma once

#include "methods/metamorphic/curves.hpp"
#include "methods/metamorphic/table.hpp"
#include "project/subject.hpp"
#include "training/store/entry.hpp"

namespace deepassay::metamorphic {

enum class Length : std::uint8_t {
  none,   ///< The trained model only predicts.
  brief,  ///< A few steps, or where there are no steps a sample of the rows.
  epoch,
  five_epochs,
  whole,
};

/// One run of the subject on changed data.
struct Trial {
  Length length = Length::whole;
  /// Identifies the change, in the store too. Empty if there is none.
  std::string name;
  Change change;
  /// Whether its outcomes on the test set are wanted. A whole training always gives them.
  bool evaluates = false;
  /// Whether it serves to measure penalties and gradients.
  bool inspects = false;
  std::size_t seed = 0;
  /// Tells runs apart that should be the same.
  std::size_t repeat = 0;
};

/// What a model gave for the rows of one set.
struct Answers {
  Outcomes outcomes;
  /// A support vector machine's, for each pair of classes.
  Array decisions;
};

struct Observation {
  /// Why training was given up, if it was.
  std::optional<std::string> divergence;
  /// Equal for equal trainings.
  std::string fingerprint;
  /// Whether trainings that differ may well have the same fingerprint.
  bool is_coarse = false;
  std::size_t epochs = 0;
  /// By step.
  Curve rates;
  Curve training_loss;
  Curve held_out_loss;
  /// `moments` and `inspection`, as hook/samples.py and hook/gradients.py make them.
  Json facts = Json::object();
  /// The test set's, as the program read them, and its outcomes there.
  std::vector<float> targets;
  Outcomes test;
  /// By the query's name.
  std::map<std::string, Answers> answers;
  Weights weights;

  double test_loss() const;

  Entry entry() const;
  static Observation of(const Entry& entry);
};

/// A trial gave no answer, so that a check has none either.
class Undecided : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace deepassay::metamorphic
