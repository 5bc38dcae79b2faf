#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/builder.hpp"
#include "model/layers/operator.hpp"

namespace deepassay {

/// An operand of a new operator layer; with neither `input` nor `constant`, it is absent.
struct NewOperand {
  /// A value of the graph, with the shape and type in which the operator sees one sample of it.
  std::string input;
  Shape shape;
  DType dtype = DType::f32;

  std::optional<Array> constant;
  /// The initialiser is set only if the constant was learned.
  Json initializer;
};

/// Adds the layer, and its larger constants to `weights`. `outputs` are the shapes of its results
/// for one sample. Returns their names. Throws InputError if an operand that must be constant
/// varies.
Names add_operator_layer(GraphBuilder& builder, Weights& weights, const std::string& name,
                         const OperatorCall& call, const std::vector<NewOperand>& operands,
                         const std::vector<Shape>& outputs);

}  // namespace deepassay
