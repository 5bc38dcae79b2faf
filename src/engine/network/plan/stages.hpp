#pragma once

#include <string>

#include "engine/kernels/elementwise.hpp"
#include "engine/kernels/lanes.hpp"
#include "engine/network/network_node.hpp"
#include "engine/network/plan/stage.hpp"
#include "engine/network/plan/view.hpp"
#include "engine/network/used_rows.hpp"
#include "model/layers/window.hpp"

// All kinds of stages. Unless one takes views, its inputs and outputs are contiguous.
namespace deepassay::engine {

/// Each sample has `positions` vectors of `inputs` values, as a sequence has one for each step.
StagePointer dense_stage(std::size_t inputs, std::size_t positions,
                         const StageParameters& parameters);
/// The node must outlive the stage. If the table is trained, `used` gets the rows of its gradient.
StagePointer embedding_stage(const NetworkNode& node, const StageParameters& parameters,
                             UsedRows* used);

// Images are channels-last, and only a depthwise convolution may have dilation.
StagePointer convolution_stage(const Window& window, const StageParameters& parameters);
/// Returns null unless Winograd's method is faster for this convolution.
StagePointer winograd_stage(const Window& window, const StageParameters& parameters);
/// Fuses a convolution with the max pooling after it. Returns null if they are better kept apart.
StagePointer pooled_convolution_stage(const Window& window, const Window& pool,
                                      const StageParameters& parameters);
/// The channels must be a multiple of `lanes`, and each has one filter.
StagePointer depthwise_stage(const Window& window, const StageParameters& parameters);
StagePointer max_pool_stage(const Window& window);

struct BatchNormSettings {
  std::span<float> moving_mean;
  std::span<float> moving_variance;
  float epsilon = 0;
  /// The weight of a batch in the moving averages.
  float batch_weight = 0;
  bool tracks_unbiased_variance = false;
  bool uses_batch_statistics = false;
  /// A second input is added to the normalised values, and the sum is kept within the bounds.
  bool has_shortcut = false;
  Bounds bounds;
};

StagePointer batch_norm_stage(const BatchNormSettings& settings, const StageParameters& parameters);
/// Normalises each run of `width` values.
StagePointer layer_norm_stage(std::size_t width, float epsilon, const StageParameters& parameters);

/// Keeps one input, or the sum of two, within the bounds.
StagePointer clamped_sum_stage(Bounds bounds);
StagePointer dropout_stage(std::string layer, double rate);
/// Adds a penalty on its input to the loss. It has no output.
StagePointer activity_penalty_stage(const ActivityPenalty& penalty);
/// Averages over the rows of each sample, taken as a matrix with `width` columns.
StagePointer mean_stage(std::size_t width);
/// Copies a view's cells in their order.
StagePointer copy_stage(const View& view);
/// Joins matrices with `rows` rows for each sample side by side.
StagePointer concatenation_stage(std::size_t rows);

/// One direction of an LSTM, or of a GRU that resets after the product, with the usual activations.
struct RecurrentSettings {
  bool is_lstm = true;
  std::size_t features = 0;
  std::size_t units = 0;
  bool reads_backwards = false;
  bool writes_backwards = false;
  bool zero_masked_outputs = false;
  bool for_training = false;
};

/// The inputs are the sequence and perhaps its mask. The outputs are the sequence of outputs and
/// the last states. Only a GRU has a recurrent bias.
StagePointer recurrent_stage(const RecurrentSettings& settings, const StageParameters& of_input,
                             const StageParameters& of_state);

struct AttentionSettings {
  /// The inputs are [heads..., steps, features], with the features next to each other.
  View queries;
  View keys;
  View values;
  float scale = 1;
  bool is_causal = false;
  /// The layer that draws the dropout of the probabilities, if the rate is not 0.
  std::string dropout_layer;
  double dropout_rate = 0;
};

/// The output is [steps, heads, features].
StagePointer attention_stage(const AttentionSettings& settings);

/// Runs any node through LibTorch. `gradients` has an entry for each of the node's parameters.
StagePointer libtorch_stage(const NetworkNode& node, std::vector<View> inputs,
                            std::vector<View> outputs, std::vector<Tensor> gradients);

}  // namespace deepassay::engine
