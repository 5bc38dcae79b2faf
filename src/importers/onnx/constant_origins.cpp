#include "importers/onnx/constant_origins.hpp"

#include <algorithm>
#include <functional>
#include <ranges>

namespace deepassay::onnx_import {
namespace {

/// Returns the text between each `open` and the next character from `close`.
Names enclosed(std::string_view text, std::string_view open, std::string_view close) {
  Names found;
  for (std::size_t at = text.find(open); at != std::string::npos; at = text.find(open, at + 1)) {
    const std::size_t first = at + open.size();
    at = std::min(text.find_first_of(close, first), text.size());
    found.emplace_back(text.substr(first, at - first));
  }
  return found;
}

/// The older exporter names a node "/encoder/layers.0/linear1/MatMul".
std::string path_of(const OnnxNode& node) {
  return node.name.starts_with('/') ? node.name.substr(0, node.name.rfind('/') + 1) : "";
}

}  // namespace

bool mentions(const std::string& name, std::initializer_list<std::string_view> words) {
  return std::ranges::any_of(words,
                             [&](auto word) { return name.find(word) != std::string::npos; });
}

bool is_uniform(const Array& array) {
  const std::vector<float> values = array.to_floats();
  return std::ranges::adjacent_find(values, std::not_equal_to()) == values.end();
}

ConstantOrigins::ConstantOrigins(const OnnxFile& file, const Trace& trace)
    : file_(file), trace_(trace) {
  if (file.producer != "pytorch") return;
  for (const OnnxNode& node : trace.nodes) {
    is_from_newer_exporter_ = is_from_newer_exporter_ || node.name.starts_with("node_");
    modules_.insert(path_of(node));
    if (node.op == "InstanceNormalization" && node.name.starts_with('/'))
      normalizing_modules_.insert(path_of(node));
  }
  // Each line looks like "p_fc_weight: PARAMETER target='fc.weight'".
  for (const auto part : std::views::split(file.pytorch_signature, '\n')) {
    const std::string line(part.begin(), part.end());
    const Names targets = enclosed(line, " target='", "'");
    const bool is_parameter = mentions(line, {": PARAMETER "});
    if (targets.size() != 1 ||
        !(is_parameter || mentions(line, {": BUFFER ", ": CONSTANT_TENSOR "})))
      continue;
    roles_[targets[0]] = is_parameter ? Role::parameter : Role::buffer;
    placeholders_.insert(line.substr(0, line.find(':')));
  }
}

std::string ConstantOrigins::origin(const OnnxNode& node, std::size_t operand) const {
  const auto found = trace_.origins.find(node.inputs[operand]);
  return found == trace_.origins.end() ? "" : found->second;
}

Names ConstantOrigins::tensors_in_call(const OnnxNode& node) const {
  Names names = enclosed(node.pytorch_call, "%", ",)] ");
  std::erase_if(names, [&](const std::string& name) { return !placeholders_.contains(name); });
  return names;
}

std::optional<ConstantOrigins::Role> ConstantOrigins::role_by_signature(
    const std::string& origin) const {
  const auto folded = file_.folded_from.find(origin);
  std::optional<Role> role;
  for (const std::string& name :
       folded == file_.folded_from.end() ? Names{origin} : enclosed(folded->second, "'", "'")) {
    if (roles_.contains(name) && role != Role::parameter) role = roles_.at(name);
  }
  return role;
}

ConstantOrigins::Role ConstantOrigins::role(const OnnxNode& node, std::size_t operand) const {
  const std::string name = origin(node, operand);
  // A normalisation without a scale gets ones, which may be stored as another layer's new weights.
  if (node.op.ends_with("Normalization") && !roles_.empty() && !node.pytorch_call.empty() &&
      tensors_in_call(node).empty() && is_uniform(trace_.values.at(node.inputs[operand])))
    return Role::buffer;
  // The older exporter writes a GroupNorm as an instance normalisation, a product and a sum.
  if (name.starts_with("onnx::") && normalizing_modules_.contains(path_of(node)))
    return Role::parameter;
  if (const std::optional<Role> recorded = role_by_signature(name)) return *recorded;
  if (mentions(name, {"weight", "bias", "gamma", "beta", "ReadVariableOp"})) return Role::parameter;
  if (file_.producer != "pytorch" || is_from_newer_exporter_ || name.starts_with("onnx::") ||
      file_.initializers.empty() || trace_.values.at(node.inputs[operand]).dtype() != DType::f32)
    return Role::computed;
  // The older exporter makes initialisers of the state dict, and Constant nodes of all else.
  return name.empty() ? Role::buffer : Role::named;
}

std::string ConstantOrigins::module_of(const OnnxNode& node) const {
  if (!node.pytorch_scopes.empty())
    return node.pytorch_scopes.substr(0, node.pytorch_scopes.rfind(','));
  if (file_.producer != "pytorch") return "";
  // The second call of "/tower/" is "/tower_1/".
  std::string path = path_of(node);
  const std::size_t suffix = path.rfind('_');
  if (suffix == std::string::npos ||
      path.find_first_not_of("0123456789", suffix + 1) != path.size() - 1)
    return path;
  const std::string first_call = path.substr(0, suffix) + "/";
  return modules_.contains(first_call) ? first_call : path;
}

ConstantOrigins::Source ConstantOrigins::source(const OnnxNode& node, std::size_t operand) const {
  if (const Names tensors = tensors_in_call(node); !tensors.empty()) {
    // A call lists its weight first and its bias last, and so do the nodes that are made from it.
    const std::size_t place = node.op == "Add" ? tensors.size() : std::max<std::size_t>(1, operand);
    return {tensors[std::min(place, tensors.size()) - 1]};
  }
  const std::string name = origin(node, operand);
  const bool is_from_older_exporter = file_.producer == "pytorch" && !is_from_newer_exporter_;
  if (is_from_older_exporter && !name.empty() && !name.starts_with("onnx::")) return {name};
  if (const std::string module = module_of(node); !module.empty())
    return {.name = module, .is_module = true};
  if (is_uniform(trace_.values.at(node.inputs[operand]))) return {};
  return {.name = name.empty() ? node.inputs[operand] : name, .is_array = true};
}

std::optional<std::size_t> ConstantOrigins::batch_norms() const {
  if (roles_.empty()) return std::nullopt;
  return std::ranges::count_if(
      roles_, [](const auto& tensor) { return tensor.first.ends_with("running_mean"); });
}

}  // namespace deepassay::onnx_import
