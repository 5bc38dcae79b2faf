#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "core/array.hpp"
#include "core/files.hpp"
#include "core/json.hpp"
#include "core/text.hpp"

// What an ONNX file holds. Booleans are u8, and floats of 16 bits are widened.
namespace deepassay {

struct OnnxNode {
  std::string name;
  /// The operator's name includes its domain, unless that is ONNX's own.
  std::string op;
  /// An empty name marks an omitted input.
  Names inputs;
  /// There is at least one output, and each has a name.
  Names outputs;
  Json attributes = Json::object();
  /// An If node has a true and then a false branch. Each ends by giving the node's outputs.
  std::vector<std::vector<OnnxNode>> branches;
  /// What PyTorch's newer exporter records, as Python prints it: the call that the node was made
  /// from, and the list of the modules around that call.
  std::string pytorch_call;
  std::string pytorch_scopes;
};

struct OnnxInput {
  std::string name;
  DType dtype = DType::f32;
  /// A dynamic dimension is -1.
  Shape shape;
  bool has_shape = true;
};

struct OnnxFile {
  std::int64_t opset = 0;
  std::string producer;
  std::vector<OnnxInput> inputs;
  Names outputs;
  /// Constant nodes are in `constants` instead.
  std::vector<OnnxNode> nodes;
  std::map<std::string, Array> constants;
  /// The constants that are initialisers, as learned ones are.
  std::set<std::string> initializers;
  /// What PyTorch's newer exporter records, as Python prints it: the module's parameters and
  /// buffers, and for a constant that it computed, the list of those that went into it.
  std::string pytorch_signature;
  std::map<std::string, std::string> folded_from;
};

/// External weights are looked for in `folder`, and never above it. Throws InputError.
OnnxFile parse_onnx(const Bytes& file, const Path& folder);

}  // namespace deepassay
