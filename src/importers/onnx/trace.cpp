#include "importers/onnx/trace.hpp"

#include <algorithm>
#include <ranges>

#include "core/error.hpp"
#include "core/interrupt.hpp"
#include "engine/operators.hpp"
#include "importers/onnx/scikit_learn.hpp"
#include "model/graph.hpp"

namespace deepassay::onnx_import {
namespace {

/// Our operators are written to these versions, and another may give one a different meaning.
constexpr std::int64_t least_opset = 9;
constexpr std::int64_t latest_opset = 25;
/// A trace keeps every intermediate value, so a small file could otherwise exhaust the memory.
constexpr double max_traced_bytes = 8e9;

void keep_needed(std::vector<OnnxNode>& nodes, std::set<std::string>& needed) {
  std::vector<OnnxNode> kept;
  for (OnnxNode& node : std::views::reverse(nodes)) {
    while (!node.outputs.empty() && node.op != "Split" && !needed.contains(node.outputs.back()))
      node.outputs.pop_back();
    if (std::ranges::none_of(node.outputs, [&](const auto& name) { return needed.contains(name); }))
      continue;
    for (std::vector<OnnxNode>& branch : node.branches) keep_needed(branch, needed);
    needed.insert(node.inputs.begin(), node.inputs.end());
    needed.erase("");
    kept.push_back(std::move(node));
  }
  nodes.assign(std::move_iterator(kept.rbegin()), std::move_iterator(kept.rend()));
}

void find_unsupported(const std::vector<OnnxNode>& nodes, std::set<std::string>& found) {
  static const Names supported = engine::operator_names();
  for (const OnnxNode& node : nodes) {
    if (node.op != "If" && !std::ranges::binary_search(supported, node.op))
      found.insert(quote(node.op));
    for (const std::vector<OnnxNode>& branch : node.branches) find_unsupported(branch, found);
  }
}

std::string way_around_operators(const OnnxFile& file) {
  const std::string script = "test its training script with 'init --from-script'";
  if (is_from_scikit_learn(file))
    return "of scikit-learn's models, only neural networks and their scalers are read, so " +
           script;
  if (file.producer == "tf2onnx" || file.producer == "keras2onnx")
    return "use the Keras model that it was made from, or " + script;
  return "export it without, or " + script;
}

/// A model exported in training mode keeps its dropout and batch normalisation, switched on. A
/// Dropout node that was on gets the attribute "training_mode" in place of that input.
void switch_to_inference(OnnxFile& file) {
  const auto is_input = [&](const std::string& name) {
    return std::ranges::count(file.inputs, name, &OnnxInput::name) > 0;
  };
  for (OnnxNode& node : file.nodes) {
    if (node.op == "Dropout" && node.inputs.size() > 2 && !is_input(node.inputs[2])) {
      const auto mode = file.constants.find(node.inputs[2]);
      const bool is_off = node.inputs[2].empty() || (mode != file.constants.end() &&
                                                     mode->second.to_floats() == std::vector{0.0F});
      if (!is_off) node.attributes["training_mode"] = 1;
      node.inputs.resize(2);
    }
    if (node.op == "BatchNormalization" && node.inputs.size() > 3 && !is_input(node.inputs[3]))
      node.attributes.erase("training_mode");
  }
}

/// Converts a Reshape's target shape to one sample, if it was written for a larger batch.
Array for_one_sample(const Array& lengths, std::int64_t batch, std::size_t elements) {
  // A longer list is data and no shape, since no model has that many axes.
  if (lengths.dtype() != DType::i64 || lengths.size() > 12) return lengths;
  Shape shape(lengths.values<std::int64_t>().begin(), lengths.values<std::int64_t>().end());
  auto holder = std::ranges::find(shape, batch);
  if (holder == shape.end())
    holder = std::ranges::find_if(shape, [&](std::int64_t length) { return length % batch == 0; });
  const bool is_open = std::ranges::count(shape, -1) > 0;
  if (holder == shape.end() || (is_open ? shape[0] != batch : element_count(shape) == elements))
    return lengths;
  *holder /= batch;
  return {lengths.shape(), shape};
}

class Tracer {
 public:
  Tracer(const OnnxFile& file, std::int64_t written_batch)
      : opset_(file.opset),
        is_from_pytorch_(file.producer == "pytorch"),
        written_batch_(written_batch),
        trace_{.values = file.constants} {
    for (const std::string& name : file.initializers) {
      if (file.constants.at(name).dtype() == DType::f32) trace_.origins[name] = name;
    }
  }

  void feed(const std::string& name, const Array& values) {
    trace_.values[name] = values;
    trace_.varying.insert(name);
  }

  void run(const std::vector<OnnxNode>& nodes) {
    for (const OnnxNode& node : nodes) {
      throw_if_interrupted();
      naming_errors(describe_node(node), [&] { node.op == "If" ? branch(node) : compute(node); });
    }
  }

  Trace take() { return std::move(trace_); }

 private:
  const Array& value(const std::string& name) const {
    const auto found = trace_.values.find(name);
    if (found == trace_.values.end()) throw InputError("nothing above it gives {}", quote(name));
    return found->second;
  }

  void branch(const OnnxNode& node) {
    if (node.inputs.empty() || value(node.inputs[0]).size() != 1)
      throw InputError("its condition is not one value");
    trace_.branched_on_data = trace_.branched_on_data || trace_.varying.contains(node.inputs[0]);
    run(node.branches[value(node.inputs[0]).to_floats()[0] != 0 ? 0 : 1]);
  }

  void compute(const OnnxNode& node) {
    // A trace may have more nodes than a graph, since shape arithmetic folds into constants.
    if (trace_.nodes.size() == 10 * max_nodes)
      throw InputError("the graph has more than the limit of {} nodes", 10 * max_nodes);
    std::vector<std::optional<Array>> operands;
    bool varies = false;
    std::string origin;
    for (const std::string& name : node.inputs) {
      operands.push_back(name.empty() ? std::nullopt : std::optional(value(name)));
      varies = varies || trace_.varying.contains(name);
      if (origin.empty() && trace_.origins.contains(name)) origin = trace_.origins.at(name);
    }
    if (written_batch_ > 1 && varies && node.op == "Reshape" && operands.size() == 2)
      operands[1] =
          for_one_sample(value(node.inputs[1]), written_batch_, value(node.inputs[0]).size());
    const std::vector<Array> results =
        engine::run_operator({node.op, opset_, node.attributes, node.outputs.size()}, operands);
    // PyTorch's older exporter stores equal parameters once, and names the others by such a node.
    if (is_from_pytorch_ && node.op == "Identity" && origin == node.inputs[0] &&
        !node.outputs[0].starts_with('/'))
      origin = node.outputs[0];
    const bool measures = node.op == "Shape" || node.op == "Size";
    for (std::size_t i = 0; i < results.size(); ++i) {
      record(node.outputs[i], results[i], varies && !measures, varies || measures ? "" : origin);
    }
    trace_.nodes.push_back(node);
  }

  void record(const std::string& name, const Array& result, bool varies,
              const std::string& origin) {
    if (!trace_.values.emplace(name, result).second)
      throw InputError("{} is given twice", quote(name));
    if (varies) trace_.varying.insert(name);
    if (!origin.empty()) trace_.origins[name] = origin;
    bytes_ += static_cast<double>(result.bytes().size());
    if (bytes_ > max_traced_bytes)
      throw InputError("one run takes more than the limit of {}", format_bytes(max_traced_bytes));
  }

  std::int64_t opset_;
  bool is_from_pytorch_;
  std::int64_t written_batch_;
  Trace trace_;
  double bytes_ = 0;
};

}  // namespace

std::string describe_node(const OnnxNode& node) {
  return fmt::format("node {} ({})", quote(node.name.empty() ? node.outputs[0] : node.name),
                     node.op);
}

void prepare(OnnxFile& file, const std::string& output) {
  switch_to_inference(file);
  replace_ml_operators(file);
  std::set<std::string> needed{output};
  keep_needed(file.nodes, needed);
  std::set<std::string> unsupported;
  find_unsupported(file.nodes, unsupported);
  if (!unsupported.empty()) {
    throw InputError(
        "it uses {} that {} not supported: {}; {}. 'deepassay reference' lists the operators",
        count_of(unsupported.size(), "operator"), unsupported.size() == 1 ? "is" : "are",
        join_words({unsupported.begin(), unsupported.end()}), way_around_operators(file));
  }
  if (file.opset < least_opset || file.opset > latest_opset) {
    throw InputError("it has opset {}, and {} to {} are read; export it with one of those",
                     file.opset, least_opset, latest_opset);
  }
}

std::set<std::string> values_needed_for(const OnnxFile& file, const std::string& output) {
  std::vector<OnnxNode> nodes = file.nodes;
  std::set<std::string> needed{output};
  keep_needed(nodes, needed);
  return needed;
}

Trace trace(const OnnxFile& file, std::span<const Array> inputs, std::int64_t written_batch) {
  Tracer tracer(file, written_batch);
  for (std::size_t i = 0; i < inputs.size(); ++i) tracer.feed(file.inputs[i].name, inputs[i]);
  tracer.run(file.nodes);
  return tracer.take();
}

}  // namespace deepassay::onnx_import
