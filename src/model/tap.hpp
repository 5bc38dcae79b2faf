#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "core/json.hpp"

namespace deepassay {

/// Describes a fault inside a trained recurrent layer. It is stored in the layer's fields under
/// `field`, and only in graphs that are evaluated without training.
struct RecurrentTap {
  enum class Action : std::uint8_t { clear, reset, scale, round };
  static constexpr const char* field = "tap";
  static constexpr int all = -1;

  Action action = Action::clear;
  /// The tap acts on this gate's output, in Keras' order, or on `all` states after the step.
  int gate = all;
  /// Steps are counted in the direction of reading. A gate may be tapped in `all` steps.
  std::int64_t step = 0;
  /// `reset` restores the states that this earlier step started from.
  std::int64_t earlier_step = 0;
  /// `scale` takes one factor for each unit.
  std::vector<float> factors;

  bool hits(int place, std::int64_t at) const {
    return gate == place && (step == all || step == at);
  }
};

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(RecurrentTap, action, gate, step, earlier_step, factors)

}  // namespace deepassay
