#include "importers/prediction.hpp"

#include <algorithm>

#include "core/error.hpp"
#include "core/registry.hpp"
#include "engine/engine.hpp"
#include "formats/bytes.hpp"
#include "importers/onnx/onnx.hpp"

namespace deepassay {
namespace {

void require_count(const Names& names, std::size_t given, bool has_scalar = false) {
  if (names.size() == given) return;
  throw InputError("it takes {} ({}), but gets {}; give --input once for each, in that order{}",
                   count_of(names.size(), "input"), printable(join_words(names, ", ")), given,
                   has_scalar ? ", or a single number as --constant INPUT=NUMBER" : "");
}

void check_inputs(const Graph& graph, const std::vector<Array>& inputs) {
  require_count(names_of(graph.inputs), inputs.size());
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    Shape given = inputs[i].row_shape();
    Shape wanted = graph.inputs[i].shape;
    std::erase(given, 1);
    std::erase(wanted, 1);
    if (inputs[i].rows() == 0 || given != wanted) {
      throw InputError("its input {} takes a batch of samples of {}, but gets an array of {}",
                       quote(graph.inputs[i].name), to_text(graph.inputs[i].shape),
                       to_text(inputs[i].shape()));
    }
    if (inputs[i].rows() != inputs[0].rows())
      throw InputError("its inputs have {} and {} rows; they need equally many", inputs[0].rows(),
                       inputs[i].rows());
  }
}

Array one_hot_directions(const Array& output, std::optional<std::size_t> element) {
  const std::size_t width = output.size() / output.rows();
  if (element && *element >= width)
    throw InputError("its output has no element {}, only 0 to {}", *element, width - 1);
  std::vector<float> directions(output.size());
  for (std::size_t first = 0; first < directions.size(); first += width) {
    const std::span<const float> row = output.values<float>().subspan(first, width);
    directions[first + element.value_or(std::ranges::max_element(row) - row.begin())] = 1;
  }
  return {output.shape(), std::move(directions)};
}

Prediction run_as_graph(const Bytes& content, const PredictionRequest& request) {
  const ImportedModel model = parse_model(content, request.model);
  check_inputs(model.graph, request.inputs);
  const Array output = engine::predict(model.graph, model.weights, request.inputs, request.device);
  Shape shape = model.output_shape;
  shape.insert(shape.begin(), output.shape()[0]);
  Prediction prediction{output.reshaped(shape)};
  if (request.with_gradients) {
    prediction.gradients =
        engine::input_gradients(model.graph, model.weights, request.inputs,
                                one_hot_directions(output, request.differentiated), request.device);
  }
  return prediction;
}

bool fit_declared(const OnnxFile& file, const std::vector<Array>& inputs, bool may_be_open) {
  return std::ranges::equal(
      file.inputs, inputs, [&](const OnnxInput& declared, const Array& given) {
        const auto fits = [&](std::int64_t own, std::int64_t length) {
          return own == length || (may_be_open && own < 0);
        };
        return declared.has_shape ? std::ranges::equal(declared.shape, given.shape(), fits)
                                  : may_be_open;
      });
}

/// An ONNX graph need not treat its first axis as a batch. It then runs whole, as it is written.
Prediction run_onnx_file(const Bytes& content, PredictionRequest request) {
  OnnxFile file =
      as_requested(parse_onnx(content, request.model.path.parent_path()), request.model);
  // The first output is the default here even if it holds class ids, since nothing is judged.
  const std::string output = file.outputs[request.model.choose_output(file.outputs)];
  request.model.output = output;
  if (request.inputs.size() < file.inputs.size()) drop_unused_scalars(file, output);
  const auto is_scalar = [](const OnnxInput& one) { return one.has_shape && one.shape.empty(); };
  require_count(names_of(file.inputs), request.inputs.size(),
                std::ranges::any_of(file.inputs, is_scalar));
  if (!fit_declared(file, request.inputs, false)) {
    try {
      return run_as_graph(content, request);
    } catch (const InputError&) {
      if (!fit_declared(file, request.inputs, true)) throw;
    }
  }
  return {run_onnx(file, request.inputs, request.model.choose_output(file.outputs))};
}

}  // namespace

Prediction predict_from_file(PredictionRequest request) {
  request.model.samples = [&](const DeclaredInput& input) {
    return input.index < request.inputs.size()
               ? std::optional(request.inputs[input.index].row_shape())
               : std::nullopt;
  };
  const Bytes content = read_model_bytes(request.model.path);
  return naming_errors(request.model.path.string(), [&] {
    return is_onnx(content.view()) && !request.with_gradients ? run_onnx_file(content, request)
                                                              : run_as_graph(content, request);
  });
}

}  // namespace deepassay
