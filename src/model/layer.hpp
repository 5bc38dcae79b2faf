#pragma once

#include <cstdint>
#include <optional>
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

/// What a layer type declares about itself, so that no code has to guess from the type's name.
struct LayerTraits {
  /// The layer has a kernel with one unit for each output feature.
  bool dense = false;
  /// This covers plain, depthwise, separable and transposed convolutions.
  bool convolution = false;
  /// The layer is a transposed convolution, whose kernel has filters before input channels.
  bool transposed = false;
  bool recurrent = false;
  /// This covers windowed, adaptive and global pooling.
  bool pooling = false;
  /// The layer pools over all positions.
  bool global_pooling = false;
  /// The layer pools by the maximum, not the mean.
  bool max_pooling = false;
  /// The layer draws random numbers in training, as dropout does. Recurrent and attention layers do
  /// so only with some settings, so ask Layer::is_stochastic() about a given layer.
  bool stochastic = false;
  /// The layer changes an image at random, and has no rate that would switch that off.
  bool augmentation = false;
  /// The layer drops whole channels, as spatial dropout does.
  bool drops_channels = false;
  /// The layer works on this many spatial axes.
  std::size_t axes = 0;

  /// Whether the layer reads along one axis, as recurrent layers and 1D convolutions do.
  bool reads_sequences() const { return recurrent || (convolution && axes == 1); }
};

struct Layer {
  std::string name;
  std::string type;
  /// Names of the graph's inputs, of earlier layers, or of their further outputs.
  Names inputs;
  /// This holds every field of the layer's type, in the order of their declaration.
  Json fields = Json::object();
  /// The layer that users see this node as part of, such as the dense layer of an activation.
  std::string owner;
  /// These name the purpose of the last entries of `inputs`, such as "mask".
  Names roles;
  /// If the layer is reused, this names its first use, which holds the parameters.
  std::string shares;
  /// Training does not update the layer's parameters.
  bool frozen = false;
  /// Training starts from the model file's values of its parameters.
  bool pretrained = false;
  /// The layer behaves in training as it does in inference.
  bool inference_only = false;
  /// The node only stands for a layer of the user's program, and cannot be run. It has the fields
  /// that can be edited there, an output `shape` and a number of `parameters`.
  bool outline = false;
  /// The activity regulariser acts on the layer's first output.
  ActivityPenalty activity;

  /// Returns the traits of the layer's type. An outline of an unknown type has none.
  const LayerTraits& traits() const;
  /// Whether the layer draws random numbers in training.
  bool is_stochastic() const;
  /// Whether the moving averages are frozen too. Only Keras stops them in a frozen layer.
  bool is_fixed() const { return frozen && !fields.value("like_pytorch", false); }
  /// Whether training normalises by the mean and variance of each batch.
  bool uses_batch_statistics() const {
    return type == "batch_norm" && !outline && !inference_only && !is_fixed();
  }

  template <class T>
  T get(const char* field) const {
    return fields.at(field).get<T>();
  }

  /// Returns the number of inputs that have no role.
  std::size_t operand_count() const { return inputs.size() - roles.size(); }
  std::optional<std::size_t> input_for(std::string_view role) const;
  std::string parameter_name(std::string_view parameter) const;
  /// Returns the name by which other layers read an output; 0 is the layer's own name.
  std::string output_name(std::size_t index) const;
};

/// Shapes leave out the batch axis.
struct LayerContext {
  const Layer& layer;
  std::vector<Shape> inputs;
  Layout layout;

  /// Returns the axis of the first input that holds channels.
  std::size_t channel_axis() const;
  /// Converts a Keras axis of the first input to an axis of one sample. Throws InputError if it is
  /// the batch axis or out of range.
  std::size_t sample_axis(std::int64_t axis) const;
  /// Applies sample_axis() to a field that lists axes, and sorts the result.
  std::vector<std::size_t> sample_axes(const char* field) const;
  /// Throws InputError if there is an input in this role with another shape.
  void require_shape(std::string_view role, const Shape& shape) const;
};

/// Holds the output shapes and parameters that follow from a layer's fields and inputs.
struct LayerPlan {
  Shape output;
  std::vector<ParameterSpec> parameters;
  std::vector<Shape> further_outputs;
};

struct Field {
  enum class Kind : std::uint8_t {
    count,     ///< A whole number from 1.
    counts,    ///< One count for each of the layer's axes, or one for all.
    margins,   ///< For each of the layer's axes, how many cells before and after.
    axis,      ///< As in Keras: the batch is axis 0, and -1 is the last.
    integers,  ///< A list; -1 also stands for Keras' None.
    fraction,  ///< From 0 to below 1.
    positive,
    number,
    numbers,
    flag,
    word,     ///< One of `words`.
    padding,  ///< One of `words`, or margins.
    activation,
    initializer,  ///< See resolve_initializer.
    regularizer,  ///< A Penalty.
    constraint,   ///< See resolve_constraint.
    document,     ///< Any JSON; the layer's plan checks it.
  };
  std::string_view name;
  Kind kind;
  /// The default is null for a required field. "=OTHER" takes the value of an earlier field.
  Json fallback;
  Names words;
  /// A late field is written only if it differs from `fallback`, so adding it changed no store key.
  bool late = false;
};

/// What a layer does with the mask that marks the padded steps of its input.
enum class Masking : std::uint8_t { drops, passes, reads };

struct LayerType {
  std::string name;
  std::string_view meaning;
  /// The first field is the one that the shorthand `- dropout: 0.5` sets.
  std::vector<Field> fields;
  /// Throws InputError if the inputs do not fit.
  LayerPlan (*plan)(const LayerContext&) = nullptr;
  /// The layer is always followed by its own activation node, even if that is linear.
  bool has_activation = false;
  std::size_t least_inputs = 1;
  std::size_t most_inputs = 1;
  Names aliases;
  LayerTraits traits;
  Masking masking = Masking::drops;
  /// These name the optional inputs that the layer can take; see Layer::roles.
  Names roles;
  /// The layer's input may be a single scalar for each sample.
  bool takes_scalars = false;

  bool merges() const { return least_inputs > 1; }
  /// Fills in the defaults. Throws InputError for a field that is unknown, missing or invalid.
  Json complete(const Json& given) const;
};

/// As `most_inputs`, this stands for no limit, since it exceeds the inputs of any real layer.
inline constexpr std::size_t any_number = 1000;

const std::vector<LayerType>& layer_types();

/// Returns the type with this name or alias, or null.
const LayerType* find_layer_type(std::string_view name);
/// Works like find_layer_type(), but throws InputError for an unknown name.
const LayerType& layer_type(std::string_view name);

}  // namespace deepassay
