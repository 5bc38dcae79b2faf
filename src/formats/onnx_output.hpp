#pragma once

#include <span>
#include <vector>

#include "core/bytes.hpp"
#include "core/files.hpp"

namespace deepassay {

/// New elements for a constant that a node reads.
struct OnnxOperand {
  /// The node is identified by the name of its first output.
  std::string node;
  std::size_t operand = 0;
  std::vector<std::int64_t> shape;
  std::vector<float> values;
};

/// Returns a copy of an ONNX file with these operands and its external weights embedded. Unshared
/// initialisers keep their names. Throws InputError if an operand cannot be replaced.
std::string with_operands(const Bytes& file, const Path& folder,
                          std::span<const OnnxOperand> operands);

}  // namespace deepassay
