#pragma once

#include <cstdint>
#include <vector>

#include "engine/tensor.hpp"
#include "model/recipe.hpp"

namespace deepassay::engine {

/// Applies an optimiser and its clipping to a list of parameters.
class Updater {
 public:
  Updater(const Recipe& recipe, const std::vector<Tensor>& parameters, const Device& device);

  /// Takes one gradient for each parameter.
  void step(std::vector<Tensor> gradients);

  /// A parameter with the two running values that no rule exceeds.
  struct Slot {
    Tensor weight;
    Tensor first;
    Tensor second;
  };

  struct Clock {
    /// Counts from 1.
    double step = 0;
    /// Nadam's running product of momenta.
    double momentum_product = 1;
  };

 private:
  Optimizer optimizer_;
  double first_rate_;
  Clipping clipping_;
  bool fused_;
  std::vector<Slot> slots_;
  Clock clock_;
};

}  // namespace deepassay::engine
