#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <variant>

#include "core/random.hpp"
#include "model/graph.hpp"
#include "model/tap.hpp"

// These edits change a trained model. The weights, neurons or layers that they affect are drawn
// anew for each instance.
namespace deepassay {

struct TrainedModel {
  Graph graph;
  Weights weights;
};

/// Changes `count` of the layers' weights, not their biases.
struct ChangeWeights {
  enum class How : std::uint8_t { fuzz, fuzz_and_clip, sign, round };
  How how = How::fuzz;
  Names layers;
  /// In a recurrent layer, only this gate's weights change. Gates are numbered in Keras' order.
  std::optional<std::size_t> gate;
  std::size_t count = 0;
  /// Fuzzing multiplies by 1 + N(0, deviation^2).
  double deviation = 0;
};

/// Changes the incoming weights of `count` of the layers' units or filters.
struct ChangeNeurons {
  enum class How : std::uint8_t { zero, shuffle, negate, swap };
  How how = How::zero;
  Names layers;
  std::size_t count = 0;
};

/// Changes one of the layers, together with its activation.
struct ChangeLayer {
  enum class How : std::uint8_t { remove, repeat, add_activation, drop_activation };
  How how = How::remove;
  Names layers;
};

/// Disturbs a recurrent layer at one time step. The tap's factors and earlier step are drawn.
struct TapLayer {
  std::string layer;
  RecurrentTap tap;
};

using ModelEdit = std::variant<ChangeWeights, ChangeNeurons, ChangeLayer, TapLayer>;

/// This version is part of store keys. Raise it whenever an edit with the same description would
/// give another model.
inline constexpr int model_edit_version = 1;

/// DeepMutation++ uses this value for fuzzing weights, states and gates.
inline constexpr double fuzzing_deviation = 0.5;

Json describe_edit(const ModelEdit& edit);
TrainedModel apply_edit(const ModelEdit& edit, TrainedModel model, Stream stream);

}  // namespace deepassay
