// Faults in training that starts from a model file's weights.
#include <algorithm>
#include <cmath>

#include "methods/mutation/operators/families.hpp"
#include "methods/mutation/operators/values.hpp"

namespace deepassay::mutation {
namespace {

std::string needs_pretraining(const OperatorContext& context) {
  const auto is_pretrained = [](const GraphParameter& parameter) {
    return parameter.layer->pretrained;
  };
  if (std::ranges::any_of(parameters_of(context.subject.graph), is_pretrained)) return "";
  return "no layer starts from a model file's weights";
}

/// Returns the layers that have trainable weights, starting at the input.
std::vector<const Layer*> learning_layers(const Graph& graph) {
  std::vector<const Layer*> layers;
  for (const auto& [name, layer, spec] : parameters_of(graph)) {
    const bool is_constant = spec.initializer.kind == Initializer::Kind::kept;
    if (!is_constant && (layers.empty() || layers.back() != layer)) layers.push_back(layer);
  }
  return layers;
}

MutantChange change_frozen_layers(const OperatorChoice& choice) {
  const std::vector<const Layer*> layers = learning_layers(choice.context.subject.graph);
  const double fraction = choice.number() / 100;
  const auto count =
      static_cast<std::size_t>(std::round(fraction * static_cast<double>(layers.size() - 1)));
  FreezeLayers edit;
  for (const Layer* layer : std::span(layers).first(count)) edit.layers.push_back(layer->owner);
  const auto own = std::ranges::count_if(layers, [](const Layer* layer) { return layer->frozen; });
  return {{edit},
          fmt::format("{} of the {} layers with weights are frozen{}, instead of {}", count,
                      layers.size(), count > 0 ? ", up to " + quote(edit.layers.back()) : "", own)};
}

const Names& scalings() {
  static const Names names{"0_to_255", "0_to_1", "-1_to_1", "standardized"};
  return names;
}

RescaleInput standardizing(const Input& input) {
  const ColumnSummary columns = summarize_columns(input);
  const auto count = static_cast<double>(columns.mean.size());
  double mean = 0;
  double square = 0;
  for (std::size_t i = 0; i < columns.mean.size(); ++i) {
    mean += columns.mean[i] / count;
    square += (std::pow(columns.deviation[i], 2) + std::pow(columns.mean[i], 2)) / count;
  }
  const double deviation = std::sqrt(std::max(1e-12, square - (mean * mean)));
  return {1 / deviation, -mean / deviation};
}

RescaleInput stretching(double least, double most, const std::string& range) {
  const double low = range == "-1_to_1" ? -1 : 0;
  const double scale = ((range == "0_to_255" ? 255 : 1) - low) / std::max(1e-12, most - least);
  return {scale, low - (least * scale)};
}

MutantChange change_input_normalisation(const OperatorChoice& choice) {
  const Input& input = choice.context.subject.train()->inputs()[0];
  const auto [least, most] = value_range(input);
  const bool standardizes = choice.word() == "standardized";
  RescaleInput edit = standardizes ? standardizing(input) : stretching(least, most, choice.word());
  // Data need not quite fill the range that they were scaled to.
  if (std::abs(edit.scale - 1) < 0.05 && std::abs(edit.offset) < 0.05 * (most - least)) edit = {};
  std::string range = choice.word();
  std::ranges::replace(range, '_', ' ');
  return {{edit},
          fmt::format("the inputs {} instead of running from {:.3g} to {:.3g}",
                      standardizes ? "are standardised" : "run from " + range, least, most)};
}

std::string needs_scalable_input(const OperatorContext& context) {
  const Subject& subject = context.subject;
  const std::vector<bool>& marks = subject.train()->inputs()[0].categorical;
  if (std::ranges::count(marks, true) > 0 || subject.graph.inputs[0].shape.empty())
    return "the first input holds ids or categories";
  return needs_pretraining(context);
}

}  // namespace

std::vector<Operator> fine_tuning_operators() {
  return {
      {.name = "remove_pretraining",
       .code = "FRP",
       .meaning = "No layer starts from the model file's weights; frozen layers stay frozen",
       .change =
           [](const OperatorChoice&) {
             return MutantChange{{ForgetPretraining{}}, "the pretrained weights are never loaded"};
           },
       .obstacle = needs_pretraining},
      {.name = "change_frozen_layers",
       .code = "FFL",
       .meaning = "Freezes the first p% of the layers with weights, never the last, and no others",
       .change = change_frozen_layers,
       .read_value = read_percent,
       .grid =
           [](const OperatorContext&) { return ValueGrid{{0, 25, 50, 75, 100}, {0, 100, 50}, 2}; },
       .obstacle = needs_pretraining,
       .unit = "%"},
      {.name = "change_input_normalisation",
       .code = "FIN",
       .meaning = "Rescales the first input, in training and evaluation, to `0_to_255`, `0_to_1`, "
                  "`-1_to_1` or `standardized`",
       .change = change_input_normalisation,
       .read_value = [](const Setting& setting) -> OperatorValue {
         return setting.word(scalings());
       },
       .grid =
           [](const OperatorContext&) {
             const std::vector<OperatorValue> values(scalings().begin(), scalings().end());
             return ValueGrid{values, values, 2};
           },
       .obstacle = needs_scalable_input},
  };
}

}  // namespace deepassay::mutation
