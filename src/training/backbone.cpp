#include "training/backbone.hpp"

#include "core/registry.hpp"
#include "data/sample_space.hpp"

namespace deepassay {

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

SplitGraph::SplitGraph(const Graph& graph, const BackboneCut& cut) : backbone(graph), head(graph) {
  backbone.outputs = {*cut.crossing.begin()};
  backbone = needed_for_first_output(std::move(backbone));
  head.inputs = {{backbone.outputs[0], output_shape(backbone)}};
  head.layers = cut.head;
  for (const GraphInput& input : backbone.inputs)
    inputs.push_back(find_named(graph.inputs, input.name) - graph.inputs.data());
}

void SplitGraph::compute_features(const Weights& weights, const Dataset& data, std::size_t part,
                                  const engine::Device& device, std::span<float> all) const {
  const std::size_t width = element_count(feature_shape());
  const std::size_t first = part * rows_at_once;
  const std::vector rows = index_range(first, std::min(data.rows(), first + rows_at_once));
  std::vector<Array> batch;
  for (const std::size_t index : inputs) {
    const Input& input = data.inputs()[index];
    batch.push_back(preprocess_samples(input, stored_samples(input, rows)));
  }
  engine::predict(backbone, weights, batch, device)
      .copy_as_float(0, all.subspan(first * width, rows.size() * width));
}

Array SplitGraph::as_features(std::vector<float> all) const {
  Shape shape = feature_shape();
  shape.insert(shape.begin(), static_cast<std::int64_t>(all.size() / element_count(shape)));
  return {shape, std::move(all)};
}

}  // namespace deepassay
