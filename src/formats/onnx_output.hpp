#pragma once

#include <span>
#include <vector>

#include "core/bytes.hpp"
#include "core/files.hpp"

namespace deepassay {

/// New elements for a constant that a node reads.
struct OnnxOperand {
  /// The node's first output.
  std::string node;
  std::size_t operand = 0;
  std::vector<std::int64_t> shape;
  std::vector<float> values;
};

/// Returns a copy of an ONNX file with these operands, and with its external weights within it. An
/// initialiser that only that node reads keeps its name. Throws InputError.
std::string with_operands(const Bytes& file, const Path& folder,
                          std::span<const OnnxOperand> operands);

}  // namespace deepassay
