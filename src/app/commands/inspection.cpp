#include "app/commands/inspection.hpp"

#include <algorithm>

#include "engine/engine.hpp"
#include "project/sets/overlap.hpp"

namespace deepassay {
namespace {

constexpr std::size_t most_scored_training_rows = 2000;

Json count_classes(const Dataset& data, const Task& task) {
  std::vector<std::size_t> counts(task.classes);
  for (const float label : data.targets()) ++counts[static_cast<std::size_t>(label)];
  return counts;
}

Json score_file_weights(const Subject& subject, DataView view, bool is_train,
                        const engine::Device& device) {
  if (is_train && view.size() > most_scored_training_rows)
    view = view.select(
        Random(Stream(0)).sample(index_range(0, view.size()), most_scored_training_rows));
  const Outcomes outcomes = engine::evaluate(
      {subject.graph, subject.file_weights, subject.task, subject.recipe.loss}, view, device);
  return {{"rows", view.size()},
          {"metric", json_number(subject.metric.of(subject.task, view.targets, outcomes))},
          {"loss", json_number(Metric{"loss"}.of(subject.task, view.targets, outcomes))}};
}

}  // namespace

Json describe_graph(const Graph& graph) {
  Json json{
      {"inputs", Json::array()}, {"layers", Json::array()}, {"parameters", parameter_count(graph)}};
  for (const GraphInput& input : graph.inputs)
    json["inputs"].push_back({{"name", input.name}, {"shape", input.shape}});
  Json& layers = json["layers"];
  for (const auto& [context, plan] : plan_graph(graph)) {
    const Layer& layer = context.layer;
    if (layer.name.starts_with(layer.owner + "/mask")) continue;
    if (layer.name != layer.owner && !layers.empty() &&
        layers.back().at("name") == layer.inputs[0] &&
        layer.name == layer.inputs[0] + "/activation") {
      layers.back()["activation"] = layer.fields.at("function");
      continue;
    }
    std::size_t parameters = 0;
    for (const ParameterSpec& spec : plan.parameters)
      parameters += layer.shares.empty() ? element_count(spec.shape) : 0;
    layers.push_back(
        {{"name", layer.name},
         {"type", layer.fields.value("operator", layer.type)},
         {"activation", layer.fields.value("function", layer.fields.value("activation", Json()))},
         {"shape", plan.output},
         {"parameters", parameters},
         {"shares", layer.shares.empty() ? Json() : Json(layer.shares)},
         {"frozen", layer.frozen && !plan.parameters.empty()},
         {"pretrained", layer.pretrained && !plan.parameters.empty()}});
  }
  return json;
}

Json describe_sets(const Subject& subject, const engine::Device& device) {
  const TrainingRows train(*subject.train());
  Json sets = Json::object();
  for (const auto& [name, data] : subject.sets) {
    const DataView view = DataView::of(data);
    const bool is_train = sets.empty();
    const auto [least, most] = value_range(data->inputs()[0]);
    sets[name] = {{"rows", data->rows()},
                  {"input_range", {least, most}},
                  {"class_counts",
                   subject.task.is_classification() ? count_classes(*data, subject.task) : Json()},
                  {"overlap",
                   is_train || !subject.has_training_set ? Json() : train.overlap_of(*data).json()},
                  {"model_file", subject.file_weights.empty()
                                     ? Json()
                                     : score_file_weights(subject, view, is_train, device)}};
  }
  if (!subject.has_training_set) sets.erase("train");
  return sets;
}

}  // namespace deepassay
