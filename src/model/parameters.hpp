#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "core/array.hpp"
#include "core/json.hpp"
#include "model/vocabulary.hpp"

namespace deepassay {

/// The distribution that a parameter starts from, in explicit numbers.
struct Initializer {
  enum class Kind : std::uint8_t {
    constant,
    uniform,
    normal,
    truncated_normal,
    orthogonal,
    identity,
    kept,  ///< A constant of an imported model: it always has the file's values.
  };
  Kind kind = Kind::constant;
  double centre = 0;
  /// Half the range of a uniform, the deviation of a normal before truncation, or the gain.
  double spread = 0;
};

/// The first `deepcrime_initializers` are those that DeepCrime's operator chooses from.
const std::vector<Term>& initializer_terms();
inline constexpr std::size_t deepcrime_initializers = 13;

/// Gives Keras' meaning to `{"name": NAME, ARGUMENT: NUMBER, ...}` for a parameter of this shape.
/// Throws InputError for an argument that the initialiser does not take.
Initializer resolve_initializer(const Json& setting, const Shape& shape);

/// Adds l1 sum(abs(w)) + l2 sum(w^2) to the loss.
struct Penalty {
  double l1 = 0;
  double l2 = 0;

  bool any() const { return l1 > 0 || l2 > 0; }
  bool operator==(const Penalty&) const = default;
};

const std::vector<Term>& regularizer_terms();

/// Returns Keras' penalty of that name, with factors of 0.01.
Penalty named_penalty(std::string_view name);

void to_json(Json& json, const Penalty& penalty);
void from_json(const Json& json, Penalty& penalty);

/// A penalty on a layer's output.
struct ActivityPenalty {
  Penalty factors;
  /// The penalty is summed over a batch's rows, as in Keras 3.0 to 3.13, and not averaged.
  bool is_summed = false;
};

/// What is done to a parameter after each update.
struct Constraint {
  enum class Kind : std::uint8_t { none, non_negative, norm };
  Kind kind = Kind::none;
  /// The norms over these axes move by the fraction `rate` of the way into [least, most].
  Shape axes;
  double least = 0;
  double most = 0;
  double rate = 1;
};

/// Gives Keras' meaning to `{"name": NAME, ARGUMENT: VALUE, ...}` for a parameter of this shape.
/// Throws InputError for an unknown name or an invalid argument.
Constraint resolve_constraint(const Json& setting, const Shape& shape);

const std::vector<Term>& constraint_terms();

struct ParameterSpec {
  /// The parameter's name within its layer, such as "kernel".
  std::string name;
  /// The shape is in Keras' layout.
  Shape shape;
  Initializer initializer;
  Penalty penalty;
  bool trainable = true;
  /// The parameter's second quarter, the bias of an LSTM's forget gate, starts at 1.
  bool unit_forget_bias = false;
  Constraint constraint;
};

/// The keys have the form "LAYER/PARAMETER".
using Weights = std::map<std::string, Array>;

}  // namespace deepassay
