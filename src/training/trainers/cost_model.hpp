#pragma once

#include <map>
#include <optional>
#include <string>

#include "training/edits/variant.hpp"
#include "training/trainers/feature_cache.hpp"

namespace deepassay {

/// Estimates the time and disk space of one instance, by timing a few steps on the subject's data.
class CostModel {
 public:
  CostModel(const Subject& subject, engine::Device device)
      : subject_(subject),
        device_(device),
        split_(split_for(subject.graph, DataView::of(subject.train()))) {}

  /// Assumes that the training neither stops early nor diverges. On a GPU it is the time of a whole
  /// stack.
  double training_seconds(const Variant& variant);
  /// Covers the sets from `first_set` on. With `of_head`, a frozen backbone's features are at hand.
  double evaluation_seconds(std::size_t first_set, bool of_head);
  /// Returns the time of computing those features, which all instances share.
  double feature_seconds();

  double weight_bytes();
  /// Covers the sets from `first_set` on, and the instance's own entry.
  double outcome_bytes(std::size_t first_set, bool with_outputs) const;

 private:
  double seconds_per_trained_row(const Variant& variant);
  double seconds_per_evaluated_row(bool of_head);

  const Subject& subject_;
  engine::Device device_;
  std::optional<SplitGraph> split_;
  std::map<std::string, double> trained_row_seconds_;
  /// These two are 0 until they are timed.
  double evaluated_row_seconds_ = 0;
  double head_row_seconds_ = 0;
  std::optional<double> weight_bytes_;
  bool steps_are_slow_ = false;
};

}  // namespace deepassay
