#include "project/sets/inputs.hpp"

#include <algorithm>

#include "core/registry.hpp"

namespace deepassay {
namespace {

Shape without_ones(Shape shape) {
  std::erase(shape, 1);
  return shape;
}

std::string way_out(const Shape& given, const Shape& wanted) {
  if (given.size() == 2 && wanted == Shape{given[1], given[0]})
    return "if the model takes their two axes the other way round, add the step 'channels_first' "
           "under 'preprocess'";
  if (element_count(given) == element_count(wanted))
    return "if their values are already in that order, add a 'reshape' step under 'preprocess'";
  return "change the model's input, the data, a table's 'columns' or 'drop', the steps under "
         "'preprocess', or the order of several inputs under 'x'";
}

/// Images whose shape is the model's but for the place of the channels fit it in one way only.
void fit_layout(Pipeline& pipeline, const Shape& wanted) {
  const Shape given = pipeline.shape;
  if (given.size() != 3 || reshapes_in_one_way(given, wanted)) return;
  if (wanted == Shape{given[2], given[0], given[1]}) pipeline.put_channels_first();
  if (wanted == Shape{given[1], given[2], given[0]}) pipeline.put_channels_last();
}

void check_fit(const RawSet& set, const SourcedArray& source, const Pipeline& pipeline,
               const Shape& wanted) {
  const Shape stored = source.texts ? pipeline.stored : source.sample_shape();
  const Shape own = without_ones(stored);
  const Shape trained = without_ones(pipeline.stored);
  const bool is_reshaped =
      pipeline.shape != pipeline.stored ||
      std::ranges::any_of(pipeline.steps, [](const auto& step) { return !step.to.empty(); });
  if (own != trained && (is_reshaped || (own.size() > 1 && trained.size() > 1))) {
    set.fail(
        "the samples of {} have the shape {}, but those of the training set {}; save both alike",
        source.source, to_text(stored), to_text(pipeline.stored));
  }
  const Shape& given = is_reshaped ? pipeline.shape : stored;
  if (reshapes_in_one_way(given, wanted)) return;
  set.fail("the samples of {} have the shape {}{}, which does not fit the model's input {}; {}",
           source.source, to_text(stored), is_reshaped ? ", preprocessed to " + to_text(given) : "",
           to_text(wanted), way_out(given, wanted));
}

void check_ids(const RawSet& set, const Input& input, const Layer& embedding) {
  const auto [least, most] = value_range(input);
  const auto known = embedding.get<std::int64_t>("input_dim");
  if (least >= 0 && most < static_cast<float>(known)) return;
  set.fail(
      "layer {} has vectors for the ids 0 to {}, but gets {}; number a table's ids with "
      "'categories' and 'encode: ids', limit the 'words' of a text, or enlarge the layer",
      quote(embedding.owner), known - 1, least < 0 ? least : most);
}

}  // namespace

/// A row of numbers can be a grey image in one way only, but a colour image in two: with its
/// channels interleaved, or one after another.
bool reshapes_in_one_way(const Shape& from, const Shape& to) {
  const Shape source = without_ones(from);
  const Shape target = without_ones(to);
  return element_count(from) == element_count(to) &&
         (source == target || target.size() == 1 || (source.size() == 1 && target.size() == 2));
}

const Layer* embedding_of(const Graph& graph, const std::string& input) {
  const auto found = std::ranges::find_if(graph.layers, [&](const Layer& layer) {
    return layer.type == "embedding" && layer.inputs[0] == input;
  });
  return found == graph.layers.end() ? nullptr : &*found;
}

const Pipeline& InputPreparation::pipeline(std::size_t index, const std::string& name) {
  if (!pipelines_.contains(index)) {
    const Setting* steps = &preprocess_;
    if (train_.inputs.size() > 1) steps = preprocess_.is_map() ? preprocess_.find(name) : nullptr;
    pipelines_[index] = Pipeline::of(steps, train_, index, folder_);
  }
  return pipelines_.at(index);
}

std::optional<Shape> InputPreparation::sample_shape(const DeclaredInput& input) {
  if (input.index >= train_.inputs.size()) return std::nullopt;
  return pipeline(input.index, input.name).shape;
}

void InputPreparation::check_section(const Graph& graph) const {
  if (graph.inputs.size() == 1 || preprocess_.is_null() ||
      (preprocess_.is_list() && preprocess_.items().empty()))
    return;
  if (!preprocess_.is_map()) {
    preprocess_.fail("the model has several inputs, so give the steps for each: {{{}: [...]}}",
                     graph.inputs[0].name);
  }
  preprocess_.allow_only(names_of(graph.inputs));
}

std::vector<Input> InputPreparation::prepare(const RawSet& set, const Graph& graph) {
  if (set.inputs.size() != graph.inputs.size()) {
    set.fail(
        "the model has {}, but this set gives {}; list one under 'x' for each, in the order {}",
        count_of(graph.inputs.size(), "input"), set.inputs.size(),
        printable(join_words(names_of(graph.inputs), ", ")));
  }
  check_section(graph);
  std::vector<Input> inputs;
  for (const auto& [name, shape] : graph.inputs) {
    const std::size_t index = inputs.size();
    const Pipeline& steps = pipeline(index, name);
    fit_layout(pipelines_.at(index), shape);
    check_fit(set, set.inputs[index], steps, shape);
    inputs.push_back(steps.apply(set, index));
    if (const Layer* embedding = embedding_of(graph, name)) {
      check_ids(set, inputs.back(), *embedding);
      inputs.back().categorical.assign(element_count(shape), true);
    }
  }
  return inputs;
}

}  // namespace deepassay
