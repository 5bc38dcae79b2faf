#pragma once

#include <optional>

#include "importers/model_file.hpp"
#include "importers/onnx/constant_origins.hpp"
#include "importers/onnx/trace.hpp"
#include "importers/operator_layer.hpp"
#include "model/builder.hpp"

// Lifting turns the nodes of a trace into layers. It uses a native layer where an equivalent one
// exists, so that mutation operators apply to it, and an operator layer otherwise.
namespace deepassay::onnx_import {

/// Sets the model's graph, weights and notes. Throws InputError if a node cannot be converted.
void lift(const OnnxFile& file, const Trace& trace, ImportedModel& model);

/// A constant operand that became a parameter of a layer.
struct WeightUse {
  std::string op;
  Array values;
  ConstantOrigins::Role role;
  ConstantOrigins::Source source;
  /// The layer that has the parameter, and the parameter's key in the weights.
  std::string owner;
  std::string parameter;
};

/// This holds the graph under construction, and maps ONNX values to the graph's values.
class Lifting {
 public:
  Lifting(const OnnxFile& of, const Trace& run);

  const OnnxFile& file;
  const Trace& trace;
  ConstantOrigins constant_origins;
  GraphBuilder builder{Layout::channels_first};
  Weights weights;
  std::vector<StoredArray> stored;
  /// Maps each varying ONNX value to the graph's value with the same elements.
  std::map<std::string, std::string> values;
  /// Maps each ONNX value that a dense or convolution layer produces to that layer.
  std::map<std::string, std::string> heads;
  /// Maps each layer whose bias is a later node's summand to the weights_key() of that node.
  std::map<std::string, Names> bias_keys;
  std::vector<WeightUse> weight_uses;
  /// Constants that retraining leaves alone, though they may have been learned.
  std::set<std::string> kept_constants;
  bool has_idle_dropout = false;

  const Shape& shape(const std::string& name) const { return trace.values.at(name).shape(); }
  /// Returns the node's operand if it is a float constant, and otherwise null.
  const Array* constant(const OnnxNode& node, std::size_t operand) const;
  /// Returns whether the operand is a float constant that the file shows was not trained.
  bool is_fixed(const OnnxNode& node, std::size_t operand) const;
  bool varies(const OnnxNode& node, std::size_t operand) const;
  static bool has(const OnnxNode& node, std::size_t operand);
  bool is_read_once(const std::string& name) const;
  bool is_from_pytorch() const { return file.producer == "pytorch"; }

  /// Returns the graph's value for an ONNX value, reshaped to samples of this shape.
  std::string view(const std::string& name, const Shape& sample);
  /// This overload uses the value's own shape, without the leading 1 of the batch.
  std::string view(const std::string& name);
  static Shape sample_shape(Shape shape);

  /// Names a layer after the node's weights if they have a name, or else after the node.
  std::string name_for(const OnnxNode& node) const;
  /// The key is equal for nodes that use the same weights alike, and empty if none are shared.
  Names weights_key(const OnnxNode& node) const;
  /// Adds a layer for the node with these parameters, in its order, or shares an earlier layer's.
  GraphBuilder::Added add(const OnnxNode& node, Layer layer, const std::vector<Array>& parameters);

  /// Adds an operator layer for the node, which may share an earlier one's parameters.
  Names add_operator(const OnnxNode& node, const std::vector<NewOperand>& operands);

  /// Notes that the node's operand is this parameter of a layer, with its axes in this order.
  void note_origin(const OnnxNode& node, std::size_t operand, const std::string& layer,
                   std::string_view parameter, const std::vector<std::size_t>& order = {});

 private:
  std::map<std::string, int> readers_;
  /// The key is a layer's weights_key(), followed by its type and fields.
  std::map<Names, std::string> first_uses_;
};

/// Each of these functions adds a native layer for the node if one fits, and returns whether it
/// did.
bool lift_weighted(const OnnxNode& node, Lifting& lifting);
bool lift_activation(const OnnxNode& node, Lifting& lifting);
bool lift_recurrent(const OnnxNode& node, Lifting& lifting);

/// Sets the finished model's notes, `retrained_as` and omissions, and freezes its constant layers.
void add_remarks(const Lifting& lifting, ImportedModel& model);

/// Returns PyTorch's default initialiser for most weights.
Json uniform_within_root(std::size_t fan_in);

}  // namespace deepassay::onnx_import
