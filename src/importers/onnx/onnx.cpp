#include "importers/onnx/onnx.hpp"

#include <algorithm>
#include <cmath>
#include <ranges>

#include "core/error.hpp"
#include "core/random.hpp"
#include "core/registry.hpp"
#include "engine/engine.hpp"
#include "formats/bytes.hpp"
#include "importers/onnx/lifting.hpp"

namespace deepassay {
namespace {

using onnx_import::Trace;

Array converted(const Array& array, DType dtype) {
  if (array.dtype() == dtype) return array;
  return visit_dtype(dtype, [&]<class T>(T /*zero*/) {
    std::vector<T> values;
    for (const float value : array.to_floats()) {
      const auto wide = static_cast<double>(value);
      if (std::is_integral_v<T> &&
          (value != std::floor(value) ||
           wide < static_cast<double>(std::numeric_limits<T>::lowest()) ||
           wide > std::min(0x1p24, static_cast<double>(std::numeric_limits<T>::max())))) {
        throw InputError("it takes whole numbers of the type {}, but gets {}", dtype_code(dtype),
                         value);
      }
      values.push_back(static_cast<T>(value));
    }
    return Array(array.shape(), std::move(values));
  });
}

/// Makes trial inputs from 0 to 1. Integers are 0 or 1, which any embedding table has.
Array trial_rows(const OnnxInput& input, Shape shape, std::int64_t rows) {
  shape.insert(shape.begin(), rows);
  check_size(shape, max_layer_values, "input");
  Random random(Stream(0).child(input.name));
  const bool whole = input.dtype != DType::f32 && input.dtype != DType::f64;
  std::vector<float> values(element_count(shape));
  for (float& value : values)
    value = static_cast<float>(whole ? std::round(random.uniform()) : random.uniform());
  return converted(Array(shape, std::move(values)), input.dtype);
}

struct Batching {
  /// The shape of one sample of each input.
  std::vector<Shape> samples;
  /// The batch size that is fixed in the file, or -1 if there is none.
  std::int64_t size = -1;
};

Batching settle_inputs(const OnnxFile& file, const ModelRequest& request) {
  Batching batching;
  for (const OnnxInput& input : file.inputs) {
    std::optional<Shape> declared;
    if (input.has_shape) {
      const std::int64_t own = input.shape.empty() ? 0 : input.shape[0];
      if (own == 0 || (own > 0 && batching.size > 0 && own != batching.size)) {
        throw InputError(
            "its input {} does not start with the batch axis; export it with the batch first",
            quote(input.name));
      }
      batching.size = std::max(batching.size, own);
      declared.emplace(input.shape.begin() + 1, input.shape.end());
    }
    batching.samples.push_back(request.settle({batching.samples.size(), input.name, declared}));
  }
  if (batching.samples.empty()) throw InputError("it has no input");
  return batching;
}

std::vector<Array> trial_batch(const OnnxFile& file, const Batching& batching, std::int64_t rows) {
  std::vector<Array> batch;
  batch.reserve(file.inputs.size());
  for (std::size_t i = 0; i < file.inputs.size(); ++i)
    batch.push_back(trial_rows(file.inputs[i], batching.samples[i], rows));
  return batch;
}

const Array& output_in(const Trace& trace, const std::string& name) {
  if (!trace.values.contains(name)) throw InputError("no node gives its output {}", quote(name));
  return trace.values.at(name);
}

/// The tolerance is relative to the largest output, with a floor for outputs near zero. It is loose
/// because it must catch only a mixing of samples, not a different order of summation.
bool agree(const Array& expected, const Array& found) {
  const std::vector<float> values = expected.to_floats();
  float scale = 1e-3F;
  for (const float value : values)
    scale = std::isfinite(value) ? std::max(scale, std::abs(value)) : scale;
  return std::ranges::equal(values, found.to_floats(), [&](float left, float right) {
    return std::isfinite(left) ? std::abs(left - right) <= 2e-3F * scale : !std::isfinite(right);
  });
}

/// This check fails for a graph that mixes samples, or whose first axis is not the batch.
void check_on_a_batch(const OnnxFile& file, const Batching& batching, const ImportedModel& model) {
  const std::vector<Array> batch =
      trial_batch(file, batching, batching.size > 0 ? batching.size : 2);
  const Trace whole = onnx_import::trace(file, batch);
  if (agree(output_in(whole, model.outputs[model.output]),
            engine::predict(model.graph, model.weights, batch, {}))) {
    return;
  }
  throw InputError(
      "its output for a sample depends on the rest of the batch; export it in eval mode, with the "
      "batch as the first axis of every input and output");
}

/// Returns the value from which the graph picks its class ids, if it does.
std::optional<std::string> scores_behind_ids(const OnnxFile& file) {
  for (const OnnxNode& node : std::views::reverse(file.nodes)) {
    if (node.op == "ArgMax" && !node.inputs.empty()) return node.inputs[0];
  }
  return std::nullopt;
}

std::string ids_without_scores(const OnnxFile& file, const std::string& output) {
  const std::optional<std::string> scores = scores_behind_ids(file);
  if (!file.id_outputs.contains(output) || !scores) return "";
  return fmt::format(
      "its output {} holds class ids and no scores; use the scores with --model-output {}, or "
      "'output' in the project file",
      quote(output), quote(*scores));
}

/// An input without any axis cannot belong to a sample.
void refuse_scalar_inputs(const OnnxFile& file, const std::string& output) {
  for (const OnnxInput& input : file.inputs) {
    if (!input.has_shape || !input.shape.empty()) continue;
    const std::string ids = ids_without_scores(file, output);
    throw InputError(
        "{}its input {} is one number for the whole batch; give it with --constant "
        "INPUT=NUMBER, or under 'constants' in the project file",
        ids.empty() ? "" : ids + ". Otherwise, ", quote(input.name));
  }
}

std::size_t choose_scores(const OnnxFile& file, const ModelRequest& request) {
  const auto scores = std::ranges::find_if(
      file.outputs, [&](const std::string& name) { return !file.id_outputs.contains(name); });
  if (request.output || scores == file.outputs.end()) return request.choose_output(file.outputs);
  return static_cast<std::size_t>(scores - file.outputs.begin());
}

}  // namespace

OnnxFile as_requested(OnnxFile file, const ModelRequest& request) {
  for (const auto& constant : request.constants) {
    const std::string& name = constant.first;
    const OnnxInput& input = get_named(file.inputs, name, "input");
    if (std::ranges::any_of(input.shape, [](std::int64_t length) { return length != 1; }))
      throw InputError("its input {} takes more than one number", quote(name));
    file.constants[name] = naming_errors("input " + quote(name), [&] {
      return converted(Array(input.shape, std::vector{constant.second}), input.dtype);
    });
    std::erase_if(file.inputs, [&](const OnnxInput& one) { return one.name == name; });
  }
  const std::string wanted = request.output.value_or("");
  const auto gives_it = [&](const OnnxNode& node) {
    return std::ranges::count(node.outputs, wanted) > 0;
  };
  const bool is_index =
      parse_number(wanted).value_or(INFINITY) < static_cast<double>(file.outputs.size());
  if (!is_index && std::ranges::count(file.outputs, wanted) == 0 &&
      std::ranges::any_of(file.nodes, gives_it))
    file.outputs.push_back(wanted);
  return file;
}

void drop_unused_scalars(OnnxFile& file, const std::string& output) {
  const std::set<std::string> needed = onnx_import::values_needed_for(file, output);
  std::erase_if(file.inputs, [&](const OnnxInput& input) {
    return input.has_shape && input.shape.empty() && !needed.contains(input.name);
  });
}

ImportedModel import_onnx(OnnxFile file, const ModelRequest& request) {
  file = as_requested(std::move(file), request);
  ImportedModel model{
      .format = fmt::format("ONNX opset {} by {}", file.opset, quote(file.producer)),
      .outputs = file.outputs,
      .output = choose_scores(file, request)};
  const std::string& output = model.outputs[model.output];
  onnx_import::prepare(file, output);
  drop_unused_scalars(file, output);
  refuse_scalar_inputs(file, output);
  if (const std::string ids = ids_without_scores(file, output); !ids.empty())
    model.notes.push_back(ids);
  const Batching batching = settle_inputs(file, request);
  {
    const std::string hint = batching.size > 1
                                 ? fmt::format(
                                       "its batch size is fixed at {}, and for 1 it fails; "
                                       "export it with a batch of 1 or an open one",
                                       batching.size)
                                 : "on one sample";
    const Trace trace = naming_errors(hint, [&] {
      return onnx_import::trace(file, trial_batch(file, batching, 1), batching.size);
    });
    const Shape& shape = output_in(trace, output).shape();
    if (trace.branched_on_data || !trace.varying.contains(output))
      throw InputError("its output is a constant, or it branches on the input's values");
    model.output_shape.assign(shape.begin() + (!shape.empty() && shape[0] == 1 ? 1 : 0),
                              shape.end());
    onnx_import::lift(file, trace, model);
  }
  check_on_a_batch(file, batching, model);
  return model;
}

Array run_onnx(OnnxFile file, std::span<const Array> inputs, std::size_t output) {
  const std::string name = file.outputs.at(output);
  onnx_import::prepare(file, name);
  std::vector<Array> typed;
  typed.reserve(inputs.size());
  for (const OnnxInput& input : file.inputs) {
    typed.push_back(naming_errors("input " + quote(input.name),
                                  [&] { return converted(inputs[typed.size()], input.dtype); }));
  }
  return output_in(onnx_import::trace(file, typed), name);
}

}  // namespace deepassay
