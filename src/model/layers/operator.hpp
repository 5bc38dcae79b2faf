#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/layer.hpp"

// The layer type "operator": one of ONNX's operators, applied to each sample as if it were the
// whole batch. It stands for whatever an imported model computes beyond our own layers.
namespace deepassay {

struct OperatorCall {
  std::string name;
  std::int64_t opset = 0;
  Json attributes = Json::object();
  std::size_t output_count = 1;
};

/// Booleans are stored as u8.
struct Operand {
  enum class Source : std::uint8_t { absent, input, literal, parameter };
  Source source = Source::absent;
  DType dtype = DType::f32;
  /// The shape that the operator sees. An input is reshaped to it.
  Shape shape;
  /// The values of a literal.
  Array values;
  /// This initialises a parameter (see resolve_initializer), or is null to keep the file's values.
  Json initializer;
};

/// The fields of an operator layer. Inputs and parameters are used in the order of the operands.
struct OperatorFields {
  OperatorCall call;
  std::vector<Operand> operands;
  /// The shapes of one sample of each output.
  std::vector<Shape> outputs;

  /// Throws InputError if the layer's fields are damaged or name no output.
  static OperatorFields of(const Layer& layer);
  Json to_fields() const;
  static std::string parameter_name(std::size_t operand);
};

}  // namespace deepassay
