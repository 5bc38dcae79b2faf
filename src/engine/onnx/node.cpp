#include "engine/onnx/node.hpp"

#include <ATen/ops/empty.h>
#include <c10/core/GradMode.h>

#include <algorithm>
#include <array>
#include <cstring>

#include "core/registry.hpp"
#include "engine/compute_scope.hpp"
#include "engine/operators.hpp"
#include "engine/torch_messages.hpp"
#include "model/graph.hpp"

namespace deepassay::engine {
namespace onnx {
namespace {

/// The types are listed in the order of DType.
constexpr std::array scalar_types{at::kByte, at::kChar,   at::kUInt16, at::kShort, at::kUInt32,
                                  at::kInt,  at::kUInt64, at::kLong,   at::kFloat, at::kDouble};

const OnnxKernels& operators() {
  static const OnnxKernels all = [] {
    OnnxKernels list;
    for (const auto family :
         {elementwise_operators, shape_operators, indexing_operators, reduction_operators,
          network_operators, window_operators, resize_operators, recurrent_operators}) {
      for (const OnnxKernel& member : family()) list.push_back(member);
    }
    std::ranges::sort(list, {}, &OnnxKernel::name);
    return list;
  }();
  return all;
}

const OnnxKernel& find_operator(std::string_view name) {
  const OnnxKernel* found = find_named(operators(), name);
  if (found == nullptr) throw InputError("the operator {} is not supported", quote(name));
  return *found;
}

Array to_array(const Tensor& tensor) {
  const Tensor host = tensor.contiguous();
  const auto index = std::ranges::find(scalar_types, host.scalar_type()) - scalar_types.begin();
  return Array::from_bytes(
      static_cast<DType>(index), host.sizes().vec(),
      std::string(static_cast<const char*>(host.const_data_ptr()), host.nbytes()));
}

}  // namespace

const Tensor& Node::operator[](std::size_t operand) const {
  if (!has(operand)) throw InputError("its operand {} is missing", operand);
  return operands[operand];
}

std::int64_t Node::integer(const char* name, std::int64_t fallback) const {
  const Shape values = integers(name, Shape{fallback});
  require(values.size() == 1, "a list where one number belongs");
  return values[0];
}

bool Node::flag(const char* name, bool fallback) const {
  return integer(name, fallback ? 1 : 0) != 0;
}

double Node::number(const char* name, double fallback) const {
  return has_attribute(name) ? number_from(call.attributes.at(name)) : fallback;
}

std::string Node::word(const char* name, const char* fallback) const {
  return call.attributes.value(name, fallback);
}

Shape Node::integers(const char* name, const Shape& fallback) const {
  if (!has_attribute(name)) return fallback;
  Shape values;
  for (const Json& value : call.attributes.at(name)) {
    require(value.is_number_integer(), "a fraction where a whole number belongs");
    values.push_back(value.get<std::int64_t>());
  }
  return values;
}

Shape Node::integers(const char* name, std::size_t operand) const {
  return has(operand) ? integers_of(operands[operand]) : integers(name);
}

std::int64_t Node::axis(std::int64_t fallback, std::int64_t rank) const {
  return wrap_axis(integer("axis", fallback), rank);
}

void Node::require(bool supported, std::string_view what) {
  if (!supported) throw InputError("it has {}, which is not supported", what);
}

Shape integers_of(const Tensor& tensor) {
  const Tensor host = tensor.to(at::kCPU, at::kLong).contiguous();
  const auto* first = host.const_data_ptr<std::int64_t>();
  return {first, first + host.numel()};
}

std::vector<double> numbers_of(const Tensor& tensor) {
  const Tensor host = tensor.detach().to(at::kCPU, at::kDouble).contiguous();
  const auto* first = host.const_data_ptr<double>();
  return {first, first + host.numel()};
}

std::int64_t wrap_axis(std::int64_t axis, std::int64_t rank) {
  if (axis < -rank || axis >= rank) throw InputError("its operand has no axis {}", axis);
  return axis < 0 ? axis + rank : axis;
}

void require_room(const Shape& shape) { check_size(shape, max_layer_values, "result"); }

at::ScalarType scalar_type(DType dtype) { return scalar_types.at(static_cast<std::size_t>(dtype)); }

Tensor to_typed_tensor(const Array& array) {
  const Tensor tensor = at::empty(array.shape(), scalar_type(array.dtype()));
  if (!array.empty()) std::memcpy(tensor.data_ptr(), array.bytes().data(), array.bytes().size());
  return tensor;
}

Tensors run(const OperatorCall& call, const Tensors& operands) {
  const OnnxKernel& found = find_operator(call.name);
  try {
    const Node node{call, operands};
    Tensors results = found.single != nullptr ? Tensors{found.single(node)} : found.several(node);
    if (results.size() < call.output_count)
      throw InputError("only its first {} supported",
                       count_of(results.size(), "output is", "outputs are"));
    results.resize(call.output_count);
    for (Tensor& result : results) {
      require_room(result.sizes().vec());
      if (result.scalar_type() == at::kBool) result = result.to(at::kByte);
    }
    return results;
  } catch (const c10::Error& error) {
    if (gpu_failure(error)) throw;
    const std::string_view cause = error.what_without_backtrace();
    throw InputError("it cannot run on its operands: {}", cause.substr(0, cause.find('\n')));
  } catch (const Json::exception& error) {
    throw InputError("an attribute has the wrong type ({})", error.what());
  } catch (const std::out_of_range&) {
    throw InputError("one of its lists is too short");
  }
}

}  // namespace onnx

Names operator_names() { return names_of(onnx::operators()); }

std::vector<std::size_t> constant_operands(std::string_view name) {
  return onnx::find_operator(name).constant_operands;
}

std::vector<Array> run_operator(const OperatorCall& call,
                                std::span<const std::optional<Array>> operands) {
  const ComputeScope scope;
  const c10::NoGradGuard no_gradients;
  onnx::Tensors tensors;
  for (const std::optional<Array>& operand : operands)
    tensors.push_back(operand ? onnx::to_typed_tensor(*operand) : Tensor());
  std::vector<Array> results;
  for (const Tensor& result : onnx::run(call, tensors)) results.push_back(onnx::to_array(result));
  return results;
}

}  // namespace deepassay::engine
