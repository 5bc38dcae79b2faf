#pragma once

#include <optional>
#include <span>
#include <vector>

#include "model/layers/operator.hpp"

// These functions run ONNX operators on whole arrays. Booleans are stored as u8.
namespace deepassay::engine {

/// Returns the names of the supported operators, sorted.
Names operator_names();

/// Returns the operands that set shapes or options, and so must not vary between samples.
/// Throws InputError for an operator that is not supported.
std::vector<std::size_t> constant_operands(std::string_view name);

/// Returns `call.output_count` arrays. Throws InputError if the operator is unsupported, its
/// operands or attributes are invalid, or a result is too large.
std::vector<Array> run_operator(const OperatorCall& call,
                                std::span<const std::optional<Array>> operands);

}  // namespace deepassay::engine
