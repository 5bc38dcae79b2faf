#include "formats/onnx_file.hpp"

#include <onnx/onnx_pb.h>

#include <algorithm>
#include <limits>

#include "core/error.hpp"
#include "core/mapping.hpp"
#include "formats/bytes.hpp"
#include "formats/raw_array.hpp"

namespace deepassay {
namespace {

using Proto = onnx::TensorProto;

RawArray element_type(int type) {
  static const std::map<int, RawArray> types{
      {Proto::FLOAT, {DType::f32}},
      {Proto::DOUBLE, {DType::f64}},
      {Proto::BOOL, {DType::u8}},
      {Proto::UINT8, {DType::u8}},
      {Proto::INT8, {DType::i8}},
      {Proto::INT16, {DType::i16}},
      {Proto::INT32, {DType::i32}},
      {Proto::INT64, {DType::i64}},
      {Proto::FLOAT16, {.dtype = DType::u16, .narrow = RawArray::Narrow::half}},
      {Proto::BFLOAT16, {.dtype = DType::u16, .narrow = RawArray::Narrow::brain}}};
  if (types.contains(type)) return types.at(type);
  throw InputError(
      "its element type, {}, is not supported; export the model with 32-bit floats",
      Proto::DataType_IsValid(type) ? std::string(Proto::DataType_Name(type)) : "unknown");
}

/// Returns the values of a tensor that keeps them in a typed list.
std::string listed_bytes(const Proto& tensor, DType dtype) {
  return visit_dtype(dtype, [&]<class T>(T /*zero*/) {
    std::string bytes;
    const auto append = [&](const auto& list) {
      for (const auto given : list) {
        const auto value = static_cast<T>(given);
        bytes.append(reinterpret_cast<const char*>(&value), sizeof(value));
      }
    };
    if constexpr (std::is_same_v<T, float>) append(tensor.float_data());
    if constexpr (std::is_same_v<T, double>) append(tensor.double_data());
    if constexpr (std::is_same_v<T, std::int64_t>) append(tensor.int64_data());
    if constexpr (std::is_integral_v<T> && sizeof(T) <= 4) append(tensor.int32_data());
    return bytes;
  });
}

Json read_attribute(const onnx::AttributeProto& attribute) {
  using Kind = onnx::AttributeProto;
  Json list = Json::array();
  for (const std::int64_t value : attribute.ints()) list.push_back(value);
  for (const float value : attribute.floats()) list.push_back(json_number(value));
  for (const std::string& value : attribute.strings()) list.push_back(value);
  if (attribute.type() == Kind::INT) return attribute.i();
  if (attribute.type() == Kind::FLOAT) return json_number(attribute.f());
  return attribute.type() == Kind::STRING ? Json(attribute.s()) : list;
}

OnnxInput read_input(const onnx::ValueInfoProto& value) {
  if (!value.type().has_tensor_type()) throw InputError("it is not a tensor");
  const auto& type = value.type().tensor_type();
  const RawArray element = element_type(type.elem_type());
  if (element.narrow != RawArray::Narrow::no)
    throw InputError(
        "it takes 16-bit floats, whose rounding is not reproduced; export the model with 32-bit "
        "floats");
  OnnxInput input{value.name(), element.dtype, {}, type.has_shape()};
  for (const auto& axis : type.shape().dim())
    input.shape.push_back(axis.has_dim_value() && axis.dim_value() >= 0 ? axis.dim_value() : -1);
  return input;
}

template <class Message>
std::string metadata(const Message& message, std::string_view key) {
  for (const auto& entry : message.metadata_props()) {
    if (entry.key() == key) return entry.value();
  }
  return "";
}

class OnnxReader {
 public:
  explicit OnnxReader(Path folder) : folder_(std::move(folder)) {}

  Array read_tensor(const Proto& tensor) {
    return naming_errors("tensor " + quote(tensor.name()), [&] {
      RawArray header = element_type(tensor.data_type());
      header.shape.assign(tensor.dims().begin(), tensor.dims().end());
      if (tensor.data_location() == Proto::EXTERNAL) return take_array(header, external(tensor));
      return take_array(
          header, tensor.has_raw_data() ? tensor.raw_data() : listed_bytes(tensor, header.dtype));
    });
  }

  OnnxFile read(const onnx::ModelProto& model) {
    file_.producer = model.producer_name();
    for (const auto& set : model.opset_import()) {
      if (set.domain().empty() || set.domain() == "ai.onnx") file_.opset = set.version();
    }
    file_.nodes = read_graph(model.graph());
    file_.pytorch_signature =
        metadata(model.graph(), "pkg.torch.export.ExportedProgram.graph_signature");
    for (const onnx::ValueInfoProto& value : model.graph().value_info()) {
      std::string sources = metadata(value, "pkg.onnxscript.optimizer.folded_from");
      if (!sources.empty()) file_.folded_from[value.name()] = std::move(sources);
    }
    for (const onnx::ValueInfoProto& input : model.graph().input()) {
      if (file_.constants.contains(input.name())) continue;
      file_.inputs.push_back(
          naming_errors("input " + quote(input.name()), [&] { return read_input(input); }));
    }
    for (const onnx::ValueInfoProto& output : model.graph().output()) {
      file_.outputs.push_back(output.name());
      const int type = output.type().tensor_type().elem_type();
      if (type == Proto::INT64 || type == Proto::INT32 || type == Proto::STRING)
        file_.id_outputs.insert(output.name());
    }
    if (file_.outputs.empty()) throw InputError("its graph has no output");
    return std::move(file_);
  }

 private:
  Bytes external(const Proto& tensor) {
    std::map<std::string, std::string> keys;
    for (const auto& entry : tensor.external_data()) keys[entry.key()] = entry.value();
    const Path location = Path(keys["location"]).lexically_normal();
    if (location.empty() || location.is_absolute() || *location.begin() == "..") {
      throw InputError("its values are said to be in {}, which is not in the model's folder",
                       quote(keys["location"]));
    }
    if (!side_files_.contains(location)) side_files_[location] = map_file(folder_ / location);
    const Bytes& whole = side_files_[location];
    const auto size = static_cast<double>(whole.size());
    const double offset = parse_number(keys["offset"]).value_or(0);
    const double length = parse_number(keys["length"]).value_or(size - offset);
    if (offset >= 0 && length >= 0 && offset + length <= size)
      return whole.part(static_cast<std::size_t>(offset), static_cast<std::size_t>(length));
    throw InputError("its values lie beyond the end of {}; copy that file again",
                     quote(location.string()));
  }

  Array read_constant(const onnx::AttributeProto& value) {
    if (value.has_t()) return read_tensor(value.t());
    if (value.name() == "value_int") return {{}, std::vector<std::int64_t>{value.i()}};
    if (value.name() == "value_float") return {{}, std::vector{value.f()}};
    if (value.name() == "value_ints")
      return {{value.ints_size()}, std::vector(value.ints().begin(), value.ints().end())};
    if (value.name() == "value_floats")
      return {{value.floats_size()}, std::vector(value.floats().begin(), value.floats().end())};
    throw InputError("a constant is given as {}, which is not supported", quote(value.name()));
  }

  std::vector<OnnxNode> read_branch(const onnx::GraphProto& graph, const Names& outputs) {
    std::vector<OnnxNode> nodes = read_graph(graph);
    for (int i = 0; i < graph.output_size() && i < std::ssize(outputs); ++i)
      nodes.push_back({"", "Identity", {graph.output(i).name()}, {outputs[i]}});
    return nodes;
  }

  OnnxNode read_node(const onnx::NodeProto& proto) {
    const bool standard = proto.domain().empty() || proto.domain() == "ai.onnx";
    OnnxNode node{proto.name(),
                  (standard ? "" : proto.domain() + ".") + proto.op_type(),
                  {proto.input().begin(), proto.input().end()},
                  {proto.output().begin(), proto.output().end()}};
    while (!node.outputs.empty() && node.outputs.back().empty()) node.outputs.pop_back();
    // No standard operator has nearly 100 attributes, so more of them indicate damage.
    if (node.outputs.empty() || proto.attribute_size() > 100)
      throw InputError("its node {} is damaged", quote(node.name));
    for (std::size_t i = 0; i < node.outputs.size(); ++i) {
      if (node.outputs[i].empty()) node.outputs[i] = fmt::format("{} {}", node.outputs.back(), i);
    }
    node.pytorch_call = metadata(proto, "pkg.torch.onnx.fx_node");
    node.pytorch_scopes = metadata(proto, "pkg.torch.onnx.name_scopes");
    if (node.op == "If") node.branches.resize(2);
    for (const onnx::AttributeProto& attribute : proto.attribute()) {
      if (node.op == "Constant") {
        file_.constants[node.outputs[0]] = read_constant(attribute);
      } else if (node.op == "ConstantOfShape") {
        node.inputs.push_back(node.outputs[0] + " value");
        file_.constants[node.inputs.back()] = read_tensor(attribute.t());
      } else if (node.op == "If") {
        node.branches[attribute.name() == "then_branch" ? 0 : 1] =
            read_branch(attribute.g(), node.outputs);
      } else {
        node.attributes[attribute.name()] = read_attribute(attribute);
      }
    }
    return node;
  }

  std::vector<OnnxNode> read_graph(const onnx::GraphProto& graph) {
    if (graph.sparse_initializer_size() > 0) throw InputError("sparse weights are not supported");
    for (const Proto& tensor : graph.initializer()) {
      // These are the names of classes, which only an output that we cannot give would need.
      if (tensor.data_type() == Proto::STRING) continue;
      file_.constants[tensor.name()] = read_tensor(tensor);
      file_.initializers.insert(tensor.name());
    }
    std::vector<OnnxNode> nodes;
    for (const onnx::NodeProto& proto : graph.node()) {
      OnnxNode node = read_node(proto);
      if (node.op != "Constant") nodes.push_back(std::move(node));
    }
    return nodes;
  }

  Path folder_;
  OnnxFile file_;
  std::map<Path, Bytes> side_files_;
};

template <class Message>
Message parse_message(const Bytes& file) {
  Message message;
  if (file.size() <= std::numeric_limits<int>::max() && message.ParseFromString(file.view()))
    return message;
  throw InputError("it is not an ONNX file, or is truncated or damaged; export or copy it again");
}

}  // namespace

OnnxFile parse_onnx(const Bytes& file, const Path& folder) {
  return OnnxReader(folder).read(parse_message<onnx::ModelProto>(file));
}

}  // namespace deepassay
