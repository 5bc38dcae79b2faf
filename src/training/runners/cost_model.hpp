#pragma once

#include <map>
#include <optional>
#include <string>

#include "training/edits/variant.hpp"

namespace deepassay {

/// The time and disk that one instance takes, from short trials on the subject's own data.
class CostModel {
 public:
  CostModel(const Subject& subject, engine::Device device) : subject_(subject), device_(device) {}

  /// For all its epochs, and on a card for a whole stack, as if it neither stopped early nor
  /// diverged.
  double training_seconds(const Variant& variant);
  /// On the sets from this one on.
  double evaluation_seconds(std::size_t first_set);

  double weight_bytes();
  /// On those sets, with the instance's record.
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
