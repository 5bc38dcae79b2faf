#pragma once

#include <map>
#include <optional>
#include <string>

#include "training/edits/variant.hpp"

namespace deepassay {

/// Estimates the time and disk space of one instance, by timing a few steps on the subject's data.
class CostModel {
 public:
  CostModel(const Subject& subject, engine::Device device) : subject_(subject), device_(device) {}

  /// Assumes that the training neither stops early nor diverges. On a GPU it is the time of a whole
  /// stack.
  double training_seconds(const Variant& variant);
  /// Covers the sets from `first_set` on.
  double evaluation_seconds(std::size_t first_set);

  double weight_bytes();
  /// Covers the sets from `first_set` on, and the instance's own entry.
  double outcome_bytes(std::size_t first_set, bool with_outputs) const;

 private:
  double seconds_per_trained_row(const Variant& variant);
  double seconds_per_evaluated_row();

  const Subject& subject_;
  engine::Device device_;
  std::map<std::string, double> trained_row_seconds_;
  std::optional<double> evaluated_row_seconds_;
  std::optional<double> weight_bytes_;
  bool steps_are_slow_ = false;
};

}  // namespace deepassay
