#pragma once

#include <string>
#include <vector>

#include "core/error.hpp"
#include "engine/tensor.hpp"
#include "model/layers/operator.hpp"

// Operators may run under vmap, so they read the values of only their constant operands.
namespace deepassay::engine::onnx {

using Tensors = std::vector<Tensor>;

/// A node holds an operator's attributes and operands. Accessors throw InputError for invalid ones.
struct Node {
  const OperatorCall& call;
  /// An absent operand is an undefined tensor.
  const Tensors& operands;

  bool has(std::size_t operand) const {
    return operand < operands.size() && operands[operand].defined();
  }
  const Tensor& operator[](std::size_t operand) const;

  bool has_attribute(const char* name) const { return call.attributes.contains(name); }
  std::int64_t integer(const char* name, std::int64_t fallback) const;
  bool flag(const char* name, bool fallback = false) const;
  double number(const char* name, double fallback) const;
  std::string word(const char* name, const char* fallback) const;
  Shape integers(const char* name, const Shape& fallback = {}) const;
  /// Reads a list that is an attribute in early opsets and an operand later. It is empty if absent.
  Shape integers(const char* name, std::size_t operand) const;

  /// Returns the attribute "axis" as a non-negative index into a tensor of this rank.
  std::int64_t axis(std::int64_t fallback, std::int64_t rank) const;
  /// Refuses the node unless `supported`; `what` completes "it has ...".
  static void require(bool supported, std::string_view what);
};

Shape integers_of(const Tensor& tensor);
std::vector<double> numbers_of(const Tensor& tensor);
std::int64_t wrap_axis(std::int64_t axis, std::int64_t rank);
/// Refuses a result that is too large, before it is made.
void require_room(const Shape& shape);

at::ScalarType scalar_type(DType dtype);
Tensor to_typed_tensor(const Array& array);

struct OnnxKernel {
  std::string_view name;
  /// Exactly one of these two functions is set.
  Tensor (*single)(const Node&) = nullptr;
  std::vector<std::size_t> constant_operands;
  Tensors (*several)(const Node&) = nullptr;
};

using OnnxKernels = std::vector<OnnxKernel>;

OnnxKernels elementwise_operators();
OnnxKernels shape_operators();
OnnxKernels indexing_operators();
OnnxKernels reduction_operators();
OnnxKernels network_operators();
OnnxKernels window_operators();
OnnxKernels resize_operators();
OnnxKernels recurrent_operators();

/// Returns `call.output_count` tensors. Throws InputError if the operator is unsupported, its
/// operands or attributes are invalid, or a result is too large.
Tensors run(const OperatorCall& call, const Tensors& operands);

}  // namespace deepassay::engine::onnx
