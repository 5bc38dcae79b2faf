#pragma once

#include <algorithm>
#include <map>
#include <string>
#include <vector>

#include "formats/hdf5.hpp"
#include "importers/model_file.hpp"
#include "model/builder.hpp"

// These are the stages of importing a Keras model. They throw InputError for an unsupported or
// inconsistent model, and Json::exception for a configuration that Keras would not write.
namespace deepassay::keras {

struct KerasVersion {
  bool is_3 = false;
  /// This is set for multi-backend Keras 2.0 to 2.3, as opposed to TensorFlow's own Keras.
  bool is_multi_backend = false;
  /// The minor version, such as 15 for 3.15.1, or -1 if the file does not record it.
  int minor = -1;

  bool is_at_least_3(int wanted_minor) const { return is_3 && minor >= wanted_minor; }

  static KerasVersion parse(const std::string& text);
};

/// This locates a layer among nested models, from the outermost inwards.
struct LayerPlace {
  Names names;
  std::vector<std::size_t> positions;
  /// This is the layer's group in a Keras 3 weights file, such as "layers/functional/layers/dense".
  std::string group;
  bool frozen = false;
  bool inference_only = false;
  /// If set, the layer runs in training mode during inference too.
  bool always_trains = false;
};

/// One call of a layer. In the arguments, a tensor is {"tensor": VALUE OF THE GRAPH}.
struct Call {
  std::string class_name;
  /// This is the Python module of the layer's class, if the file records it.
  std::string module;
  const Json& config;
  Json arguments;
  Json keywords;
  LayerPlace place;
  /// The identity is the same for all calls of one layer.
  std::string identity;
  /// This is set if the layer's class is not one of Keras' own.
  bool is_custom = false;

  std::string name() const;
};

/// Returns the tensors in the arguments, in the order in which Keras flattens them.
Names tensors_in(const Json& arguments);

/// A layer whose weights are still to be found.
struct PendingWeights {
  LayerPlace place;
  /// The subgroups of the place's group that hold the layer's arrays, in order.
  Names groups;
  std::string layer;
  std::vector<ParameterSpec> parameters;
};

struct Translation {
  explicit Translation(KerasVersion of)
      : version(of),
        builder(Layout::channels_last,
                of.is_3 ? GraphBuilder::MaskRule::keras_3 : GraphBuilder::MaskRule::keras_2) {}

  void omit(const Omission& omission) {
    if (std::ranges::count(omissions, omission.name, &Omission::name) == 0)
      omissions.push_back(omission);
  }

  KerasVersion version;
  GraphBuilder builder;
  Weights weights;
  std::vector<StoredArray> stored;
  std::vector<PendingWeights> wanted;
  /// Maps each Call::identity to the first layer that was added for it.
  std::map<std::string, std::string> first_uses;
  std::vector<Omission> omissions;
  /// Whether the model may have been trained on TensorFlow. Only .h5 files name their back end.
  bool may_be_tensorflow = true;
};

/// Adds what the chosen output needs, and returns that output. Sets the model's `outputs`.
std::string walk_model(const Json& model, const ModelRequest& request, Translation& translation,
                       ImportedModel& imported);

/// add_layer() and add_operation() return the names of the call's outputs.
Names add_layer(const Call& call, Translation& translation);
bool is_operation(const Call& call);
Names add_operation(const Call& call, Translation& translation);

/// Converts the named layer's configuration to our fields. Any key that is not one of our fields
/// must be harmless.
Json read_options(const LayerType& type, const Json& config, const std::string& layer,
                  Translation& translation);
/// Returns the factors of a Keras L1 or L2 regulariser, or nothing for any other regulariser.
std::optional<Penalty> read_penalty(const Json& regularizer);
/// Returns an activation layer's fields, given a function's name or a serialised layer.
Json read_activation(const Json& activation, const Translation& translation);

void load_weights(const Hdf5& file, Translation& translation);

/// Sets the model's `training`, from the arguments of compile().
void read_compiled(const Json& compiled, ImportedModel& model, const Translation& translation);

/// Returns the class of a serialised object, or the name of a function.
std::string name_of(const Json& object);
/// Whether the file records that a serialised class or function is not Keras' own.
bool is_custom(const Json& object);

/// Returns the numbers that a configuration holds as lists, or as a NumPy array or tensor.
Json plain_value(const Json& value);

}  // namespace deepassay::keras
