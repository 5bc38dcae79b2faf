#include "formats/onnx_output.hpp"

#include <onnx/onnx_pb.h>

#include <algorithm>
#include <limits>

#include "core/error.hpp"
#include "formats/onnx_file.hpp"

namespace deepassay {
namespace {

using Tensor = onnx::TensorProto;

class Rewriting {
 public:
  explicit Rewriting(onnx::GraphProto& graph) : graph_(graph) {
    for (Tensor& tensor : *graph.mutable_initializer()) initializers_[tensor.name()] = &tensor;
    index(graph);
  }

  void embed(const OnnxFile& parsed) {
    for (const auto& [name, tensor] : initializers_) {
      if (tensor->data_location() != Tensor::EXTERNAL) continue;
      if (tensor->data_type() == Tensor::FLOAT16 || tensor->data_type() == Tensor::BFLOAT16)
        throw InputError("it has 16-bit weights");
      tensor->clear_external_data();
      tensor->clear_data_location();
      tensor->set_raw_data(std::string(parsed.constants.at(name).bytes()));
    }
  }

  void set(const OnnxOperand& given) {
    if (!nodes_.contains(given.node)) throw InputError("no node gives {}", quote(given.node));
    std::string& input = *nodes_.at(given.node)->mutable_input(static_cast<int>(given.operand));
    Tensor* tensor = initializers_.contains(input) ? initializers_.at(input) : nullptr;
    if (tensor != nullptr && tensor->data_type() != Tensor::FLOAT)
      throw InputError("its weights {} are not 32-bit floats", quote(input));
    // Exporters merge equal constants, and compute some from others.
    if (tensor == nullptr || readers_[input]-- > 1) {
      input = fmt::format("{} operand {}", given.node, given.operand);
      tensor = graph_.add_initializer();
    }
    tensor->Clear();
    tensor->set_name(input);
    tensor->set_data_type(Tensor::FLOAT);
    for (const std::int64_t length : given.shape) tensor->add_dims(length);
    tensor->set_raw_data(std::string(Array(given.shape, given.values).bytes()));
  }

 private:
  void index(onnx::GraphProto& graph) {
    for (onnx::NodeProto& node : *graph.mutable_node()) {
      if (node.output_size() > 0) nodes_[first_output(node)] = &node;
      for (const std::string& input : node.input()) ++readers_[input];
      for (onnx::AttributeProto& attribute : *node.mutable_attribute()) {
        if (attribute.has_g()) index(*attribute.mutable_g());
      }
    }
    for (const onnx::ValueInfoProto& output : graph.output()) ++readers_[output.name()];
  }

  /// Returns the name that parse_onnx gives to a node's first output, even if that is omitted.
  static std::string first_output(const onnx::NodeProto& node) {
    std::string last;
    for (const std::string& output : node.output()) last = output.empty() ? last : output;
    return node.output(0).empty() ? last + " 0" : node.output(0);
  }

  onnx::GraphProto& graph_;
  std::map<std::string, Tensor*> initializers_;
  std::map<std::string, onnx::NodeProto*> nodes_;
  std::map<std::string, int> readers_;
};

}  // namespace

std::string with_operands(const Bytes& file, const Path& folder,
                          std::span<const OnnxOperand> operands) {
  const OnnxFile parsed = parse_onnx(file, folder);
  onnx::ModelProto model;
  if (!model.ParseFromString(file.view())) throw InputError("it is not an ONNX file");
  Rewriting rewriting(*model.mutable_graph());
  rewriting.embed(parsed);
  for (const OnnxOperand& operand : operands) rewriting.set(operand);
  // Before IR version 4, every initialiser also had to be an input.
  model.set_ir_version(std::max<std::int64_t>(4, model.ir_version()));
  if (model.ByteSizeLong() > std::numeric_limits<int>::max())
    throw InputError("with its weights it is over the limit of 2 GB");
  return model.SerializeAsString();
}

}  // namespace deepassay
