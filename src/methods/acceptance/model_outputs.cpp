#include "methods/acceptance/model_outputs.hpp"

#include <algorithm>

#include "core/parallel.hpp"
#include "engine/engine.hpp"
#include "formats/npz.hpp"

namespace deepassay::acceptance {
namespace {

/// The graph of a script only outlines its model, and may not know the inputs' shapes.
Shape sample_shape_of(const Subject& subject, std::size_t index) {
  const Input& input = subject.test()->inputs()[index];
  const std::vector<GraphInput>& declared = subject.graph.inputs;
  if (index < declared.size() && element_count(declared[index].shape) == input.sample_size())
    return declared[index].shape;
  return input.values.row_shape();
}

Array samples_of(const Subject& subject, std::size_t index, std::span<const std::size_t> rows) {
  const Input& input = subject.test()->inputs()[index];
  const std::size_t size = input.sample_size();
  std::vector<float> values(rows.size() * size);
  for (std::size_t i = 0; i < rows.size(); ++i)
    input.read(rows[i], std::span(values).subspan(i * size, size));
  Shape shape = sample_shape_of(subject, index);
  shape.insert(shape.begin(), std::ssize(rows));
  return {shape, std::move(values)};
}

/// Axes of length 1 and flattening keep the order of the values, but moving the channels does not.
void require_same_samples(const Graph& graph, const Subject& subject) {
  if (graph.inputs.size() != subject.test()->inputs().size()) {
    throw InputError("it takes {}, but the test set has {}", count_of(graph.inputs.size(), "input"),
                     subject.test()->inputs().size());
  }
  for (std::size_t index = 0; index < graph.inputs.size(); ++index) {
    const Shape given = sample_shape_of(subject, index);
    std::array shapes{graph.inputs[index].shape, given};
    for (Shape& shape : shapes) std::erase(shape, 1);
    const bool is_flat = shapes[0].size() < 2 || shapes[1].size() < 2;
    if (is_flat ? element_count(shapes[0]) == element_count(shapes[1]) : shapes[0] == shapes[1])
      continue;
    throw InputError(
        "it takes samples of shape {}, but those of the test set have {}; run it yourself, and "
        "give its outputs as --predictions",
        to_text(graph.inputs[index].shape), to_text(given));
  }
}

}  // namespace

ImportedModel load_for(ModelRequest request, const Subject& subject) {
  const Dataset& test = *subject.test();
  request.samples = [&](const DeclaredInput& input) -> std::optional<Shape> {
    if (input.index >= test.inputs().size()) return std::nullopt;
    return sample_shape_of(subject, input.index);
  };
  ImportedModel model = load_model(request);
  naming_errors(request.path.string(), [&] { require_same_samples(model.graph, subject); });
  return model;
}

Array outputs_of(const ImportedModel& model, const Subject& subject, const engine::Device& device,
                 int workers) {
  const Dataset& test = *subject.test();
  // Each part sets the network up anew, so it is large, but its inputs take at most 128 MB.
  const std::size_t part =
      std::clamp<std::size_t>(32'000'000 / test.inputs()[0].sample_size(), 1, 2048);
  Shape shape = output_shape(model.graph);
  const std::size_t width = element_count(shape);
  std::vector<float> outputs(test.rows() * width);
  for_each_index((test.rows() + part - 1) / part, workers, [&](std::size_t number) {
    const auto rows = index_range(number * part, std::min((number + 1) * part, test.rows()));
    std::vector<Array> inputs;
    inputs.reserve(test.inputs().size());
    for (std::size_t index = 0; index < test.inputs().size(); ++index)
      inputs.push_back(samples_of(subject, index, rows));
    engine::predict(model.graph, model.weights, inputs, device)
        .copy_as_float(0, std::span(outputs).subspan(rows[0] * width, rows.size() * width));
  });
  shape.insert(shape.begin(), static_cast<std::int64_t>(test.rows()));
  return {shape, std::move(outputs)};
}

std::string archive_of_inputs(const Subject& subject) {
  const Dataset& test = *subject.test();
  std::map<std::string, Array> arrays;
  for (std::size_t index = 0; index < test.inputs().size(); ++index) {
    const Input& input = test.inputs()[index];
    Array samples = samples_of(subject, index, index_range(0, test.rows()));
    const DType stored = input.values.dtype();
    const bool are_ids = (stored == DType::i64 || stored == DType::i32) && input.steps.empty();
    if (are_ids || input.holds_only_ids()) {
      const std::span<const float> values = samples.values<float>();
      samples = {samples.shape(), std::vector<std::int64_t>(values.begin(), values.end())};
    }
    arrays[fmt::format("x{}", index)] = std::move(samples);
  }
  return to_npz(arrays);
}

}  // namespace deepassay::acceptance
