#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/array.hpp"
#include "core/json.hpp"
#include "core/text.hpp"
#include "model/parameters.hpp"

namespace deepassay {

enum class Layout : std::uint8_t { channels_last, channels_first };

/// One node of a graph.
struct Layer {
  std::string name;
  std::string type;
  /// Names of earlier layers or of the graph's inputs.
  Names inputs;
  /// Every field of the type, in its order.
  Json fields = Json::object();
  /// The layer that users know it as part of: for the activation of a dense layer, that layer.
  std::string owner;

  template <class T>
  T get(const char* field) const {
    return fields.at(field).get<T>();
  }
};

/// Shapes leave out the batch axis.
struct LayerContext {
  const Layer& layer;
  std::vector<Shape> inputs;
  Layout layout;

  /// The axis of the first input that holds channels.
  std::size_t channel_axis() const;
};

/// What follows from a layer's fields and inputs.
struct LayerPlan {
  Shape output;
  std::vector<ParameterSpec> parameters;
};

struct Field {
  enum class Kind : std::uint8_t {
    count,     ///< A whole number from 1.
    pair,      ///< Two counts, or one for both.
    axis,      ///< As in Keras: the batch is axis 0, and -1 is the last.
    fraction,  ///< From 0 to below 1.
    positive,
    flag,
    padding,  ///< "valid" or "same".
    activation,
    initializer,  ///< See resolve_initializer.
    regularizer,  ///< A Penalty.
  };
  std::string_view name;
  Kind kind;
  /// Null if the field must be given; a string "=OTHER" for the value of an earlier field.
  Json fallback;
};

struct LayerType {
  std::string_view name;
  std::string_view meaning;
  /// The first is the one that `- dropout: 0.5` sets.
  std::vector<Field> fields;
  /// Throws InputError if the inputs do not fit.
  LayerPlan (*plan)(const LayerContext&) = nullptr;
  /// It is followed by an activation node of its own, if only a linear one.
  bool has_activation = false;
  /// It takes two or more inputs, not one.
  bool merges = false;
  std::vector<std::string_view> aliases;
};

const std::vector<LayerType>& layer_types();

/// The type with this name or alias. Throws InputError.
const LayerType& layer_type(std::string_view name);

}  // namespace deepassay
