#pragma once

#include <algorithm>
#include <memory>
#include <span>
#include <vector>

#include "engine/network/pass.hpp"

namespace deepassay::engine {

/// The rows of a batch, end to end and followed by `slack`.
using Values = std::span<float>;

/// Copies nothing if the target is empty, or if the plan gave both the same memory.
inline void hand_on(Values from, Values to) {
  if (!to.empty() && from.data() != to.data()) std::ranges::copy(from, to.begin());
}

/// The memory that the plan gives a stage. In the backward pass, inputs and outputs are valid only
/// if the stage's traits say that it keeps them.
struct StageData {
  std::size_t rows = 0;
  std::vector<Values> inputs;
  std::vector<Values> outputs;
  /// An input's gradient is empty if nothing before it is trained.
  std::vector<Values> input_gradients;
  /// An output's gradient is empty if nothing reads the output. A stage may overwrite them.
  std::vector<Values> output_gradients;
  /// Whether each input's gradient already holds that of another reader; see StageTraits::adds.
  std::vector<bool> holds_gradient;

  /// Returns `count` rows of one of the arrays above.
  Values row(Values all, std::size_t first, std::size_t count = 1) const {
    return all.subspan(first * (all.size() / rows), count * (all.size() / rows));
  }

  /// Makes all input gradients ready to be added to.
  void start_sums() const {
    for (std::size_t i = 0; i < input_gradients.size(); ++i) {
      if (!holds_gradient[i]) std::ranges::fill(input_gradients[i], 0.0F);
    }
  }
};

struct StageTraits {
  /// The backward pass reads this many of the first inputs.
  std::size_t kept_inputs = 0;
  /// The backward pass reads the first output.
  bool keeps_output = false;
  /// The first output may share the first input's memory, and likewise their gradients.
  bool in_place = false;
  /// The stage adds to an input's gradient if that holds one. Other stages always overwrite it, and
  /// the plan does the adding.
  bool adds = false;
  /// If this is not 0, the stage has one input and keeps nothing else for its backward pass, so a
  /// batch may go through it in parts. Parts of this many rows are as fast as the whole.
  std::size_t rows_at_once = 0;
};

/// One step of a Plan: a layer, several fused layers, or a part of one.
class Stage {
 public:
  explicit Stage(StageTraits traits) : traits_(traits) {}
  virtual ~Stage() = default;
  Stage(const Stage&) = delete;
  Stage& operator=(const Stage&) = delete;

  const StageTraits& traits() const { return traits_; }

  /// Packs the current weights, if the stage keeps a copy of them.
  virtual void read_parameters() {}
  virtual void forward(const StageData& data, const Pass& pass) = 0;
  /// Backpropagates the last forward pass, and adds to the parameters' gradients.
  virtual void backward(const StageData& data, const Pass& pass) = 0;
  /// Adds what the stage has held back to the parameters' gradients, after a batch.
  virtual void finish_gradients() {}

 private:
  StageTraits traits_;
};

using StagePointer = std::unique_ptr<Stage>;

/// Arrays are in Keras' layout, and empty where there is no such parameter or it is not trained. A
/// normalisation has its gamma as the kernel and its beta as the bias.
struct StageParameters {
  std::span<const float> kernel;
  std::span<const float> bias;
  /// The kernel's gradient is followed by `slack`.
  std::span<float> kernel_gradient;
  std::span<float> bias_gradient;
  /// This is false if nothing before the stage is trained, so its input needs no gradient.
  bool passes_gradient_on = false;
  /// If this is set, the kernel's gradient does not start a batch as zeros, and the stage must
  /// overwrite it after each read_parameters(). That saves a pass over a large matrix.
  bool starts_kernel_gradient = false;
};

}  // namespace deepassay::engine
