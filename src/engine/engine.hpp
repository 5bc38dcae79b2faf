#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/random.hpp"
#include "data/outcomes.hpp"
#include "data/view.hpp"
#include "engine/device.hpp"
#include "model/graph.hpp"
#include "model/recipe.hpp"

// Training and inference. Each call computes on the calling thread alone, so any number may run
// side by side, and its bits depend only on its arguments and the processor.
namespace deepassay::engine {

struct Training {
  Graph graph;
  Recipe recipe;
  Task task;
  DataView data;
  std::optional<DataView> validation;
  Stream stream{0};
  /// Training starts from these weights. Missing parameters are drawn from their initialisers.
  Weights start;
  /// A batch whose activations would hold more values than this is run in parts, whose gradients
  /// are added up. By default, 4 million (16 MB), or 32 million on a GPU. With batch normalisation
  /// a batch is never split.
  std::optional<std::size_t> activation_budget;
  /// The length of a whole epoch, which schedules need if `data` holds only its first batches.
  std::optional<std::size_t> steps_per_epoch;
  /// Snapshots are also taken after these epoch counts, which ascend and are below the recipe's.
  std::vector<std::int64_t> earlier_ends;
  /// If set, a GPU may train the instance in a stack, where this number determines its slot.
  std::optional<std::size_t> replicate;
};

/// Each series has one value per epoch. Losses include penalties, as they do in Keras.
struct LossCurve {
  std::vector<double> loss;
  std::vector<double> validation_loss;
};

struct Trained {
  /// The weights are empty if training diverged.
  Weights weights;
  LossCurve curve;
  /// If training diverged, this holds the reason.
  std::optional<std::string> divergence;
  /// For each of Training::earlier_ends, this holds exactly what training that long would give.
  std::vector<Trained> earlier;
};

/// Throws Interrupted within one step of a request to stop.
Trained train(const Training& training, const Device& device);

/// Returns how many replicates a stack trains as one computation. The width does not depend on how
/// many are requested, so their results do not either.
std::size_t stack_width(const Training& training, const Device& device);

/// Returns what train() would for each member. Members may differ only in streams, epochs and
/// choice of equally many rows. No two replicate numbers may differ by a multiple of the width.
std::vector<Trained> train_together(std::span<const Training> members, const Device& device);

/// Trains for about `seconds`, after a warm-up, and returns the mean time of one instance's step.
double time_step(const Training& training, const Device& device, double seconds);

/// Returns `given`, with any missing parameters drawn from their initialisers.
Weights initial_weights(const Graph& graph, Stream stream, Weights given = {});

struct Evaluation {
  const Graph& graph;
  const Weights& weights;
  const Task& task;
  const Loss& loss;
};

/// Runs the model on every row, in inference mode.
Outcomes evaluate(const Evaluation& evaluation, const DataView& data, const Device& device);

/// Returns the first output in inference mode. The inputs have one row per sample.
Array predict(const Graph& graph, const Weights& weights, std::span<const Array> inputs,
              const Device& device);

/// Returns, for each input, the gradient of each sample's sum(output * direction). `directions` has
/// one row per sample. The gradient is 0 for ids.
std::vector<Array> input_gradients(const Graph& graph, const Weights& weights,
                                   std::span<const Array> inputs, const Array& directions,
                                   const Device& device);

/// Scores precomputed outputs, which are given row after row.
Outcomes judge_outputs(std::vector<float> outputs, const Task& task, const Loss& loss,
                       const DataView& data);

/// Scores a model that gives `output` for every input.
Outcomes evaluate_constant(std::span<const float> output, const Task& task, const Loss& loss,
                           const DataView& data);

}  // namespace deepassay::engine
