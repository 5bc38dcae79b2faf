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
  /// With its domain, if that is not ONNX's own.
  std::string op;
  /// An empty name is one that is left out.
  Names inputs;
  /// Each has a name, and there is at least one.
  Names outputs;
  Json attributes = Json::object();
  /// Of an If node: for true, then for false. Each ends by giving the node's outputs.
  std::vector<std::vector<OnnxNode>> branches;
  /// What PyTorch's newer exporter records, as Python prints it: the call that the node was made
  /// from, and the list of the modules around that call.
  std::string pytorch_call;
  std::string pytorch_scopes;
};

struct OnnxInput {
  std::string name;
  DType dtype = DType::f32;
  /// -1 for a length that is left open.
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
