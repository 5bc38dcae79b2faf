#include "training/engine_copy/comparison.hpp"

#include <algorithm>
#include <cmath>

#include "engine/engine.hpp"
#include "formats/bytes.hpp"
#include "formats/npy.hpp"
#include "formats/npz.hpp"

namespace deepassay {
namespace {

/// These relative tolerances allow for float32 sums in another order. The weights get the wider
/// one, because training steps magnify rounding errors.
constexpr double output_tolerance = 1e-3;
constexpr double weight_tolerance = 0.05;

double distance(const Array& left, const Array& right) {
  const std::vector<float> one = left.to_floats();
  const std::vector<float> other = right.to_floats();
  double sum = 0;
  for (std::size_t i = 0; i < one.size(); ++i) sum += std::pow(one[i] - other.at(i), 2);
  return std::sqrt(sum);
}

double output_error(const Subject& subject, const Array& expected) {
  if (expected.size() != expected.rows() * subject.task.outputs) return HUGE_VAL;
  const DataView rows = DataView::of(subject.test(), 0, expected.rows());
  // Outcomes keep only some of a segmentation's scores, so both sides pass through them.
  const std::vector<float> theirs = Outcomes::of(subject.task, expected.to_floats(),
                                                 std::vector<float>(rows.size()), rows.targets)
                                        .outputs;
  const std::vector<float> ours =
      engine::evaluate({subject.graph, subject.file_weights, subject.task, subject.recipe.loss},
                       rows, {})
          .outputs;
  double difference = 0;
  double size = 1;
  for (std::size_t i = 0; i < ours.size(); ++i) {
    if (!std::isfinite(ours[i] - theirs[i])) return HUGE_VAL;
    difference = std::max<double>(difference, std::abs(ours[i] - theirs[i]));
    size = std::max<double>(size, std::abs(theirs[i]));
  }
  return difference / size;
}

/// Switches off dropout, noise and augmentation, as the hook does in the framework, because the
/// framework's random numbers are not ours.
Graph without_randomness(Graph graph) {
  for (Layer& layer : graph.layers) {
    for (const char* field : {"rate", "dropout", "recurrent_dropout", "stddev"}) {
      if (layer.fields.contains(field)) layer.fields[field] = 0.0;
    }
    layer.inference_only = layer.inference_only || layer.traits().augmentation;
  }
  return graph;
}

engine::Training first_steps(const Subject& subject, const Npz& check, Weights start) {
  std::vector<Input> inputs;
  while (inputs.size() < subject.graph.inputs.size())
    inputs.push_back({check.read(fmt::format("x{}", inputs.size()))});
  Recipe recipe = subject.recipe;
  recipe.epochs = 1;
  recipe.shuffle = false;
  recipe.weighting.sampler.clear();
  recipe.checkpoint = {};
  return {
      .graph = without_randomness(subject.graph),
      .recipe = recipe,
      .task = subject.task,
      .data =
          DataView::of(std::make_shared<Dataset>(std::move(inputs), check.read("y").to_floats())),
      .start = std::move(start),
      .steps_per_epoch = static_cast<std::size_t>(check.read("steps_per_epoch").to_floats().at(0))};
}

/// Reversing each batch changes only the rounding, which shows how much of a difference is noise.
engine::Training with_batches_reversed(engine::Training training) {
  std::vector<std::size_t> order = index_range(0, training.data.size());
  const auto batch = static_cast<std::size_t>(training.recipe.batch_size);
  for (std::size_t first = 0; first < order.size(); first += batch)
    std::ranges::reverse(std::span(order).subspan(first, std::min(batch, order.size() - first)));
  training.data = training.data.select(order);
  return training;
}

/// A bias before batch normalisation cancels out, so its gradient is only rounding, which differs
/// between any two implementations. Such a parameter can be moved far without changing the loss.
bool cancels_out(engine::Training training, const std::string& name, double loss) {
  // A relative change of the loss this small is put down to float32 rounding.
  constexpr double rounding = 1e-4;
  Array& parameter = training.start.at(name);
  if (parameter.shape().size() != 1) return false;
  std::vector<float> values = parameter.to_floats();
  for (std::size_t i = 0; i < values.size(); ++i) values[i] += i % 2 == 0 ? 1.0F : -2.0F;
  parameter = Array(parameter.shape(), std::move(values));
  const engine::Trained moved = engine::train(training, {});
  return !moved.divergence && std::abs(moved.curve.loss[0] - loss) <= rounding * std::abs(loss);
}

Names disagreements_in(const CopyCheck& check, const std::string& worst_parameter) {
  const auto& [outputs, steps, loss, weights, final_scores] = check;
  Names found;
  if (!(outputs <= output_tolerance))
    found.push_back(fmt::format(
        "the model's outputs differ from the framework's by {:.2g} of their size", outputs));
  if (!(loss <= 10 * output_tolerance)) {
    found.push_back(
        fmt::format("the loss of the first steps differs from the framework's by {:.2g} of its "
                    "size; the script may add to its loss",
                    loss));
  } else if (!(weights <= weight_tolerance)) {
    found.push_back(
        fmt::format("after {}, {} differs from the framework's by {:.2g} of the way that it moved; "
                    "the script may change gradients or weights itself",
                    count_of(steps, "step"), quote(worst_parameter), weights));
  }
  return found;
}

}  // namespace

ImportedModel load_captured(const Json& capture, const char* key, const Path& survey) {
  const auto samples = [&](const DeclaredInput& input) {
    return SourcedArray{
        parse_npy(read_unpacked(survey / fmt::format("train.x{}.npy", input.index)))}
        .sample_shape();
  };
  return load_model({.path = survey / capture.at(key).get<std::string>(), .samples = samples});
}

FrameworkComparison compare_with_framework(const Subject& subject, const Json& capture,
                                           const Path& survey) {
  const Npz check(read_unpacked(survey / "check.npz"));
  const auto weights_of = [&](const char* key) {
    return load_captured(capture, key, survey).weights;
  };
  const engine::Training training = first_steps(subject, check, weights_of("before"));
  const engine::Trained ours = engine::train(training, {});
  const engine::Trained again = engine::train(with_batches_reversed(training), {});
  if (ours.divergence || again.divergence)
    throw InputError("its first steps diverge on our engine");
  const double loss = check.read("loss").to_floats().at(0);
  const auto rows_a_step =
      static_cast<std::size_t>(training.recipe.batch_size * training.recipe.accumulation.batches);
  std::string worst_parameter;
  CopyCheck comparison{
      .outputs = output_error(subject, check.read("outputs")),
      .steps = (training.data.size() + rows_a_step - 1) / rows_a_step,
      .loss = std::abs(ours.curve.loss[0] - loss) / std::max(1e-3, std::abs(loss))};
  for (const auto& [name, theirs] : weights_of("after")) {
    const Array& result = ours.weights.at(name);
    const Array& start = training.start.at(name);
    const double moved = std::max(distance(theirs, start), distance(result, start));
    // Adam takes full-size steps even on a gradient that is only rounding error, as for a bias
    // before batch normalisation. So a parameter that rounding alone moves as far is left out.
    const double size = distance(start, Array(start.shape(), std::vector<float>(start.size())));
    const double noise = (4 * distance(result, again.weights.at(name))) + (2e-7 * size);
    const double error = distance(result, theirs);
    const bool is_only_noise = error <= noise && noise > moved * weight_tolerance / 10;
    if (error == 0 || is_only_noise || error / moved <= comparison.weights) continue;
    if (error / moved > weight_tolerance && cancels_out(training, name, ours.curve.loss[0]))
      continue;
    comparison.weights = error / moved;
    worst_parameter = name;
  }
  return {comparison, disagreements_in(comparison, worst_parameter)};
}

LayerOrigins sort_by_origin(const ImportedModel& one, const ImportedModel& other) {
  std::map<std::string, bool> is_loaded;
  Names owners;
  for (const auto& [name, layer, spec] : parameters_of(one.graph)) {
    if (spec.initializer.kind == Initializer::Kind::kept) continue;
    if (!is_loaded.contains(layer->owner)) owners.push_back(layer->owner);
    const std::vector<float> values = one.weights.at(name).to_floats();
    const bool is_as_initialized = spec.initializer.kind == Initializer::Kind::identity ||
                                   (spec.initializer.kind == Initializer::Kind::constant &&
                                    std::ranges::all_of(values, [&](float value) {
                                      return value == static_cast<float>(spec.initializer.centre) ||
                                             (spec.unit_forget_bias && value == 1);
                                    }));
    is_loaded[layer->owner] |= !is_as_initialized && values == other.weights.at(name).to_floats();
  }
  LayerOrigins origins;
  for (const std::string& owner : owners)
    (is_loaded[owner] ? origins.loaded : origins.drawn).push_back(owner);
  return origins;
}

}  // namespace deepassay
