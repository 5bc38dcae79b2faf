#include "model/plateau.hpp"

#include <algorithm>
#include <cmath>

namespace deepassay {

bool PlateauScheduler::improves(double value) {
  const bool wants_more = (plateau_.monitor == "val_accuracy") != plateau_.is_reversed;
  const auto beats = [&](double best) {
    const double margin = wants_more ? plateau_.min_delta : -plateau_.min_delta;
    const double bar = plateau_.is_relative ? best * (1 + margin) : best + margin;
    return wants_more ? value > bar : value < bar;
  };
  const bool is_better = best_ ? beats(*best_) : !plateau_.like_pytorch || !std::isnan(value);
  if (is_better) best_ = value;
  bad_epochs_ = is_better ? 0 : bad_epochs_ + 1;
  return is_better;
}

bool PlateauScheduler::is_due(double value) {
  const auto cool_down = [&] {
    if (cooldown_ == 0) return;
    --cooldown_;
    bad_epochs_ = 0;
  };
  if (plateau_.like_pytorch) {
    improves(value);
    cool_down();
    return bad_epochs_ > plateau_.patience;
  }
  cool_down();
  return !improves(value) && cooldown_ == 0 && bad_epochs_ >= plateau_.patience;
}

void PlateauScheduler::step(double value) {
  // PyTorch ignores a reduction of the rate that is no larger than its `eps`.
  constexpr double pytorch_eps = 1e-8;
  if (!is_due(value)) return;
  cooldown_ = plateau_.cooldown;
  bad_epochs_ = 0;
  const double least = plateau_.min_learning_rate / learning_rate_;
  const double lowered = std::max(least, factor_ * plateau_.factor);
  if (plateau_.like_pytorch ? (factor_ - lowered) * learning_rate_ > pytorch_eps : factor_ > least)
    factor_ = lowered;
}

}  // namespace deepassay
