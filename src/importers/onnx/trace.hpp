#pragma once

#include <map>
#include <set>
#include <span>

#include "formats/onnx_file.hpp"

namespace deepassay::onnx_import {

// An ONNX graph computes shapes with the same operators as data. Running it once on a sample turns
// all of that arithmetic into constants, so that only the real layers are left to translate.
//
// Invariants. Every value is assigned once, and `nodes` is in the order of execution. A value is
// `varying` exactly if it is an input, or if an operator other than Shape and Size made it from a
// varying one; all others hold for every sample of this shape. Only constants have an origin, which
// they inherit from their first operand that has one. A trace is valid for other samples unless
// `branched_on_data` is set, or the graph mixes samples. The importer detects the latter by
// comparing the translated layers with the file on a batch.

/// A record of one run of an ONNX graph.
struct Trace {
  /// The nodes that ran, with each If replaced by its branch.
  std::vector<OnnxNode> nodes;
  std::map<std::string, Array> values;
  /// The values that depend on the inputs' elements, not just on their shapes.
  std::set<std::string> varying;
  /// Maps each constant to the initialiser that it is or was computed from.
  std::map<std::string, std::string> origins;
  /// This is set if an If node chose its branch from the inputs' values.
  bool branched_on_data = false;
};

/// Keeps only what `output` needs, as it acts in inference. Throws InputError, naming every
/// operator that is not supported.
void prepare(OnnxFile& file, const std::string& output);

std::set<std::string> values_needed_for(const OnnxFile& file, const std::string& output);

/// Fixed shapes that were written for a batch of `written_batch` are cut to fit one sample. Throws
/// InputError if a node fails, or the trace exceeds its limit on nodes or memory.
Trace trace(const OnnxFile& file, std::span<const Array> inputs, std::int64_t written_batch = 1);

std::string describe_node(const OnnxNode& node);

}  // namespace deepassay::onnx_import
