#pragma once

#include <optional>

#include "model/recipe.hpp"

namespace deepassay {

/// Follows a monitored value from epoch to epoch, as ReduceLROnPlateau does in Keras or PyTorch.
class PlateauScheduler {
 public:
  PlateauScheduler(Plateau plateau, double learning_rate)
      : plateau_(std::move(plateau)), learning_rate_(learning_rate) {}

  /// Takes an epoch's loss or accuracy.
  void step(double value);
  /// The factor on the first learning rate.
  double factor() const { return factor_; }

 private:
  bool improves(double value);
  bool is_due(double value);

  Plateau plateau_;
  double learning_rate_;
  double factor_ = 1;
  std::optional<double> best_;
  std::int64_t bad_epochs_ = 0;
  std::int64_t cooldown_ = 0;
};

}  // namespace deepassay
