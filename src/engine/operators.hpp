#pragma once

#include <optional>
#include <span>
#include <vector>

#include "model/layers/operator.hpp"

// ONNX's operators, on whole arrays. Booleans are u8.
namespace deepassay::engine {

/// Returns the names of the supported operators, sorted.
Names operator_names();

/// Which of an operator's operands set shapes or options, and so must not vary between samples.
/// Throws InputError for an operator that is not supported.
std::vector<std::size_t> constant_operands(std::string_view name);

/// Gives `call.output_count` arrays. Throws InputError.
std::vector<Array> run_operator(const OperatorCall& call,
                                std::span<const std::optional<Array>> operands);

}  // namespace deepassay::engine
