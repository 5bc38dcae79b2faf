#include "methods/mutation/pull_request/backbone.hpp"

#include <set>

#include "core/hash.hpp"
#include "core/parallel.hpp"
#include "core/registry.hpp"
#include "data/sample_space.hpp"

namespace deepassay::mutation {
namespace {

/// The features of all sets are held in memory, and this many floats take 2 GB.
constexpr std::size_t most_values = 500'000'000;
/// This is a usual batch size, so that a backbone needs no more memory here than in training.
constexpr std::size_t rows_at_once = 32;

/// A cut divides a graph into the backbone, whose output training cannot change, and the head.
struct BackboneCut {
  /// Training can change the outputs of these layers.
  std::vector<Layer> head;
  /// The values that the head reads from the backbone and from the model's inputs.
  std::set<std::string> crossing;
  std::size_t backbone_layers = 0;
};

BackboneCut cut_of(const Graph& graph) {
  std::set<std::string> steady;
  for (const GraphInput& input : graph.inputs) steady.insert(input.name);
  const auto is_steady = [&](const std::string& value) { return steady.contains(value); };
  BackboneCut cut;
  for (const auto& [context, plan] : plan_graph(graph)) {
    const Layer& layer = context.layer;
    const bool is_fixed =
        layer.pretrained && (layer.is_fixed() || (layer.frozen && layer.inference_only));
    if ((plan.parameters.empty() || is_fixed) && !layer.is_stochastic() &&
        std::ranges::all_of(layer.inputs, is_steady)) {
      for (std::size_t i = 0; i <= plan.further_outputs.size(); ++i)
        steady.insert(layer.output_name(i));
      cut.backbone_layers += plan.parameters.empty() ? 0 : 1;
      continue;
    }
    cut.head.push_back(layer);
    std::ranges::copy_if(layer.inputs, std::inserter(cut.crossing, cut.crossing.end()), is_steady);
    if (is_steady(layer.shares)) cut.crossing.insert(layer.shares + " parameters");
  }
  return cut;
}

Array compute_features(const Subject& subject, const Graph& backbone, const Dataset& data,
                       const engine::Device& device, int workers) {
  Shape shape = output_shape(backbone);
  const std::size_t width = element_count(shape);
  std::vector<float> values(data.rows() * width);
  for_each_index((data.rows() + rows_at_once - 1) / rows_at_once, workers, [&](std::size_t part) {
    const std::size_t first = part * rows_at_once;
    const std::vector<std::size_t> rows =
        index_range(first, std::min(data.rows(), first + rows_at_once));
    std::vector<Array> batch;
    for (const GraphInput& wanted : backbone.inputs) {
      const Input& input = data.inputs()[find_named(subject.graph.inputs, wanted.name) -
                                         subject.graph.inputs.data()];
      batch.push_back(preprocess_samples(input, stored_samples(input, rows)));
    }
    engine::predict(backbone, subject.start_weights, batch, device)
        .copy_as_float(0, std::span(values).subspan(first * width, rows.size() * width));
  });
  shape.insert(shape.begin(), static_cast<std::int64_t>(data.rows()));
  return {shape, std::move(values)};
}

}  // namespace

std::optional<std::string> replace_backbone(Subject& subject, Store& store,
                                            const engine::Device& device, int workers) {
  const BackboneCut cut = cut_of(subject.graph);
  if (cut.backbone_layers == 0 || cut.head.empty()) return std::nullopt;
  const auto left = [](std::string_view reason) {
    return fmt::format("The frozen layers run in every training, because {}.", reason);
  };
  if (subject.augmentation) return left("the inputs are augmented");
  if (cut.crossing.size() != 1) return left("the others read more than one of their results");
  Graph backbone = subject.graph;
  backbone.outputs = {*cut.crossing.begin()};
  backbone = needed_for_first_output(std::move(backbone));
  const Shape shape = output_shape(backbone);
  std::size_t rows = 0;
  for (const NamedSet& set : subject.sets) rows += set.data->rows();
  if (rows * element_count(shape) > most_values) return left("their features would take over 2 GB");

  // The features are stored, because those of another processor would differ in their last bits,
  // and that would change the store key of every instance.
  const std::string model = fmt::format("{} {} {}", to_text(Json(backbone)), subject.start_digest,
                                        engine::numerics_version);
  for (NamedSet& set : subject.sets) {
    const std::string name = digest_of(model + set.data->digest()) + ".features";
    Entry entry = store.load(name).value_or(Entry());
    if (entry.arrays.empty()) {
      entry.arrays["features"] = compute_features(subject, backbone, *set.data, device, workers);
      store.save(name, entry);
    }
    set.data = std::make_shared<Dataset>(std::vector{Input{entry.arrays.at("features")}},
                                         set.data->targets());
  }
  subject.graph.inputs = {{backbone.outputs[0], shape}};
  subject.graph.layers = cut.head;
  return fmt::format("The features of {}, up to {}, are computed once.",
                     count_of(cut.backbone_layers, "frozen layer"), quote(backbone.outputs[0]));
}

}  // namespace deepassay::mutation
