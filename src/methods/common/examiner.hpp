#pragma once

#include <optional>
#include <span>
#include <vector>

#include "data/dataset.hpp"
#include "engine/inference/probe.hpp"
#include "project/subject.hpp"

namespace deepassay {

/// What a model did on one input.
struct Judgement {
  bool fails = false;
  /// 0 for a regression.
  std::size_t predicted = 0;
  /// The cross-entropy, or the mean squared error.
  double loss = 0;
};

/// Asks one trained model about the inputs of one set, and about new inputs that keep their labels.
/// It refers to the subject. Threads may share one.
class Examiner {
 public:
  struct Options {
    std::size_t set = Subject::test_index;
    /// A regression fails where an output errs by more. By default, a tenth of the set does.
    std::optional<double> threshold;
    std::vector<engine::ProbedLayer> layers;
    engine::Device device;
    int workers = 1;
  };

  Examiner(const Subject& subject, const Weights& weights, Options options);

  const Subject& subject() const { return subject_; }
  const Task& task() const { return subject_.task; }
  const Dataset& data() const { return *subject_.sets[set_].data; }
  const engine::Probe& probe() const { return probe_; }
  int workers() const { return workers_; }
  /// Null for a classifier.
  std::optional<double> threshold() const { return threshold_; }

  /// 0 for a regression.
  std::size_t label(std::size_t row) const;
  std::span<const float> target(std::size_t row) const;
  engine::Batch batch(std::span<const std::size_t> rows) const;
  /// Splits rows into parts that are small enough for one batch.
  std::vector<std::span<const std::size_t>> parts(std::span<const std::size_t> rows) const;

  /// Holds answer i to the target of `rows[i]`. Throws RunError if an output is not finite.
  std::vector<Judgement> judge(const engine::Answers& answers,
                               std::span<const std::size_t> rows) const;
  /// Runs the model on these rows, on all workers.
  std::vector<Judgement> judge_rows(std::span<const std::size_t> rows,
                                    std::span<const std::size_t> silenced = {}) const;
  /// Of answer `index`: the class, or the outputs.
  std::vector<float> prediction(const engine::Answers& answers, std::size_t index) const;
  std::vector<double> log_probabilities(const engine::Answers& answers, std::size_t index) const;
  /// Of a regression's answer `index`.
  double largest_error(const engine::Answers& answers, std::size_t index, std::size_t row) const;

  /// How far answer `index` is from failing: in logits, or in tenths of the threshold.
  double lead(const engine::Answers& answers, std::size_t index, std::size_t row) const;

 private:
  std::span<const float> output(const engine::Answers& answers, std::size_t index) const;
  double usual_threshold() const;

  const Subject& subject_;
  std::size_t set_;
  int workers_;
  engine::Probe probe_;
  std::optional<double> threshold_;
};

}  // namespace deepassay
