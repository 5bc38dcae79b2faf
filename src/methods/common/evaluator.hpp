#pragma once

#include <optional>
#include <span>
#include <vector>

#include "data/dataset.hpp"
#include "project/subject.hpp"
#include "training/model.hpp"

namespace deepassay {

/// What a model did on one input.
struct Judgement {
  bool fails = false;
  /// The predicted class is 0 unless each input has one class.
  std::size_t predicted = 0;
  /// The loss is the cross-entropy, or the mean squared error for a regression.
  double loss = 0;
  /// See Task::error().
  double error = 0;
};

/// Returns the error beyond which an input fails: the `given` one, or else the one that a tenth of
/// `errors` exceeds.
double failure_threshold(std::optional<double> given, std::vector<double> errors);

/// Says what a model should have answered and what it did, as in "cat, predicted dog". A mask is
/// described by its error, so it needs no `prediction`.
std::string describe_failure(const Task& task, std::span<const float> target,
                             std::span<const float> prediction, double error);

/// Judges a model on the inputs of one set, and on new inputs that keep those labels. The subject
/// must outlive the evaluator. Threads may share one evaluator.
class Evaluator {
 public:
  struct Options {
    std::size_t set = Subject::test_index;
    /// A regression or a segmentation fails where it errs by more than this. The default is the
    /// error that a tenth of the set exceeds.
    std::optional<double> threshold;
    int workers = 1;
  };

  Evaluator(const Subject& subject, std::shared_ptr<const Model> model, Options options);

  const Subject& subject() const { return subject_; }
  const Task& task() const { return subject_.task; }
  const Dataset& data() const { return *subject_.sets[set_].data; }
  const Model& model() const { return *model_; }
  int workers() const { return workers_; }
  /// Classes and labels are right or wrong, so they have no threshold.
  std::optional<double> threshold() const { return threshold_; }

  /// Returns 0 unless each input has one class.
  std::size_t label(std::size_t row) const;
  std::span<const float> target(std::size_t row) const;
  engine::Batch batch(std::span<const std::size_t> rows) const;
  /// Splits rows into parts that are small enough for one batch.
  std::vector<std::span<const std::size_t>> parts(std::span<const std::size_t> rows) const;

  /// Compares answer i with the target of `rows[i]`. Throws RunError if an output is not finite.
  std::vector<Judgement> judge(const engine::ProbeOutputs& answers,
                               std::span<const std::size_t> rows) const;
  /// Runs the model on these rows, on all workers.
  std::vector<Judgement> judge_rows(std::span<const std::size_t> rows,
                                    std::span<const std::size_t> silenced = {}) const;
  /// Returns what answer `index` says, in the form of a target.
  std::vector<float> prediction(const engine::ProbeOutputs& answers, std::size_t index) const;
  std::vector<double> log_probabilities(const engine::ProbeOutputs& answers,
                                        std::size_t index) const;
  /// Returns Task::error() of answer `index`: for a regression, its largest absolute error.
  double largest_error(const engine::ProbeOutputs& answers, std::size_t index,
                       std::size_t row) const;

  /// Returns how far answer `index` is from failing, in logits or in tenths of the threshold.
  double lead(const engine::ProbeOutputs& answers, std::size_t index, std::size_t row) const;

 private:
  std::span<const float> output(const engine::ProbeOutputs& answers, std::size_t index) const;
  double usual_threshold() const;

  const Subject& subject_;
  std::size_t set_;
  int workers_;
  std::shared_ptr<const Model> model_;
  std::optional<double> threshold_;
};

}  // namespace deepassay
