#include "subject/inspection.hpp"

#include <algorithm>
#include <unordered_map>

#include "core/hash.hpp"
#include "core/interrupt.hpp"
#include "engine/engine.hpp"

namespace deepassay {
namespace {

constexpr std::size_t most_scored_training_rows = 2000;

/// Of the preprocessed samples, so that their type on disk does not matter.
std::vector<std::uint64_t> row_hashes(const Dataset& data) {
  std::vector<std::uint64_t> hashes(data.rows());
  for (const Input& input : data.inputs()) {
    std::vector<float> sample(input.sample_size());
    for (std::size_t row = 0; row < hashes.size(); ++row) {
      throw_if_interrupted();
      input.read(row, sample);
      hashes[row] =
          hash64({reinterpret_cast<const char*>(sample.data()), std::span(sample).size_bytes()},
                 hashes[row]);
    }
  }
  return hashes;
}

using RowsByHash = std::unordered_multimap<std::uint64_t, std::size_t>;

Json describe_overlap(const DataView& set, const DataView& train, const RowsByHash& known) {
  std::size_t repeated = 0;
  std::size_t conflicting = 0;
  const std::vector<std::uint64_t> hashes = row_hashes(*set.data);
  for (std::size_t row = 0; row < hashes.size(); ++row) {
    const auto [first, end] = known.equal_range(hashes[row]);
    if (first == end) continue;
    ++repeated;
    const auto agrees = [&](const auto& twin) {
      return std::ranges::equal(set.target(row), train.target(twin.second));
    };
    if (std::none_of(first, end, agrees)) ++conflicting;
  }
  return {{"rows", repeated}, {"with_another_label", conflicting}};
}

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
  const DataView train = DataView::of(subject.train());
  RowsByHash known;
  for (const std::uint64_t hash : row_hashes(*subject.train())) known.emplace(hash, known.size());
  Json sets = Json::object();
  for (const auto& [name, data] : subject.sets) {
    const DataView view = DataView::of(data);
    const bool is_train = sets.empty();
    const auto [least, most] = value_range(data->inputs()[0]);
    sets[name] = {
        {"rows", data->rows()},
        {"input_range", {least, most}},
        {"class_counts",
         subject.task.is_classification() ? count_classes(*data, subject.task) : Json()},
        {"overlap",
         is_train || !subject.has_training_set ? Json() : describe_overlap(view, train, known)},
        {"model_file", subject.file_weights.empty()
                           ? Json()
                           : score_file_weights(subject, view, is_train, device)}};
  }
  if (!subject.has_training_set) sets.erase("train");
  return sets;
}

}  // namespace deepassay
