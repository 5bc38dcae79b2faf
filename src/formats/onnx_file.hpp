#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "core/array.hpp"
#include "core/files.hpp"
#include "core/json.hpp"
#include "core/text.hpp"

// These types hold an ONNX file's content. Booleans are u8, and floats of 16 bits are widened.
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
  /// PyTorch's newer exporter records these as Python text: the call that the node was made from,
  /// and the list of the modules around that call.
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
  /// The outputs that are declared as integers or strings, as class ids are.
  std::set<std::string> id_outputs;
  /// Constant nodes are in `constants` instead.
  std::vector<OnnxNode> nodes;
  std::map<std::string, Array> constants;
  /// This names the constants that are stored as initialisers, as learned weights are.
  std::set<std::string> initializers;
  /// PyTorch's newer exporter records these as Python text: the module's parameters and buffers,
  /// and for each constant that it folded, the list of those that went into it.
  std::string pytorch_signature;
  std::map<std::string, std::string> folded_from;
};

/// Looks for external weights in `folder`, never above it. Throws InputError for a damaged file.
OnnxFile parse_onnx(const Bytes& file, const Path& folder);

}  // namespace deepassay
