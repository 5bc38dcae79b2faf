#include "app/commands/inspection.hpp"

#include "engine/engine.hpp"

namespace deepassay::app {
namespace {

/// `check` should answer at once, and a sample shows as well whether the weights fit the data.
constexpr std::size_t most_scored_training_rows = 2000;

std::vector<std::size_t> class_counts(const Dataset& data, const Task& task) {
  std::vector<std::size_t> counts(task.classes);
  for (const float label : data.targets()) ++counts[static_cast<std::size_t>(label)];
  return counts;
}

InspectedSet::WeightsScore score_file_weights(const Subject& subject, DataView view, bool is_train,
                                              const engine::Device& device) {
  if (is_train && view.size() > most_scored_training_rows)
    view = view.select(
        Random(Stream(0)).sample(index_range(0, view.size()), most_scored_training_rows));
  const Outcomes outcomes = engine::evaluate(
      {subject.graph, subject.file_weights, subject.task, subject.recipe.loss}, view, device);
  return {view.size(), subject.metric.of(subject.task, view.targets, outcomes),
          Metric{"loss"}.of(subject.task, view.targets, outcomes)};
}

std::optional<std::string> activation_of(const Layer& layer) {
  const Json name = layer.fields.value("function", layer.fields.value("activation", Json()));
  return name.is_string() ? std::optional(name.get<std::string>()) : std::nullopt;
}

}  // namespace

InspectedModel inspect_model(const Graph& graph, const std::optional<ImportedModel>& file) {
  InspectedModel model;
  if (file) model = {file->format, file->outputs, file->outputs[file->output]};
  model.parameters = parameter_count(graph);
  for (const GraphInput& input : graph.inputs) model.inputs.push_back({input.name, input.shape});
  for (const auto& [context, plan] : plan_graph(graph)) {
    const Layer& layer = context.layer;
    if (layer.name.starts_with(layer.owner + "/mask")) continue;
    if (layer.name != layer.owner && !model.layers.empty() &&
        model.layers.back().name == layer.inputs[0] &&
        layer.name == layer.inputs[0] + "/activation") {
      model.layers.back().activation = activation_of(layer);
      continue;
    }
    std::size_t parameters = 0;
    for (const ParameterSpec& spec : plan.parameters)
      parameters += layer.shares.empty() ? element_count(spec.shape) : 0;
    model.layers.push_back(
        {.name = layer.name,
         .type = layer.fields.value("operator", layer.type),
         .activation = activation_of(layer),
         .shape = plan.output,
         .parameters = parameters,
         .shares = layer.shares.empty() ? std::nullopt : std::optional(layer.shares),
         .frozen = layer.frozen && !plan.parameters.empty(),
         .pretrained = layer.pretrained && !plan.parameters.empty()});
  }
  return model;
}

Keyed<InspectedSet> inspect_sets(const Subject& subject, const engine::Device& device) {
  const TrainingRows train(*subject.train());
  Keyed<InspectedSet> sets;
  for (const auto& [name, data] : subject.sets) {
    const bool is_train = name == "train";
    if (is_train && !subject.has_training_set) continue;
    const auto [least, most] = value_range(data->inputs()[0]);
    InspectedSet set{data->rows(), {least, most}};
    if (subject.task.is_classification()) set.class_counts = class_counts(*data, subject.task);
    if (!is_train && subject.has_training_set) set.overlap = train.overlap_of(*data);
    if (!subject.file_weights.empty())
      set.model_file = score_file_weights(subject, DataView::of(data), is_train, device);
    sets.emplace_back(name, set);
  }
  return sets;
}

}  // namespace deepassay::app
