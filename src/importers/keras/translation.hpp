#pragma once

#include <algorithm>
#include <map>
#include <string>
#include <vector>

#include "formats/hdf5.hpp"
#include "importers/model_file.hpp"
#include "model/builder.hpp"

// The stages of importing a Keras model. They throw InputError, and Json::exception for a
// configuration that Keras would not write.
namespace deepassay::keras {

struct Version {
  bool is_3 = false;
  /// The Keras of 2.0 to 2.3 that ran on several back ends, not TensorFlow's own.
  bool is_multi_backend = false;

  static Version parse(const std::string& text);
};

/// Where a layer stands among nested models, from the outermost in.
struct Place {
  Names names;
  std::vector<std::size_t> positions;
  /// Its group in a weights file of Keras 3, such as "layers/functional/layers/dense_1".
  std::string group;
  bool frozen = false;
  bool inference_only = false;
};

/// One call of a layer. In the arguments, a tensor is {"tensor": VALUE OF THE GRAPH}.
struct Call {
  std::string class_name;
  /// The Python module of its class, where the file tells.
  std::string module;
  const Json& config;
  Json arguments;
  Json keywords;
  Place place;
  /// The same for all calls of one layer.
  std::string identity;

  std::string name() const;
};

/// The tensors in some arguments, in the order of Keras' own flattening.
Names tensors_in(const Json& arguments);

/// A layer whose weights are still to be found.
struct Wanted {
  Place place;
  /// Below the place's group, those that hold its arrays, in order.
  Names groups;
  std::string layer;
  std::vector<ParameterSpec> parameters;
};

struct Translation {
  explicit Translation(Version of)
      : version(of),
        builder(Layout::channels_last,
                of.is_3 ? GraphBuilder::MaskRule::keras_3 : GraphBuilder::MaskRule::keras_2) {}

  void note(const std::string& text) {
    if (std::ranges::count(notes, text) == 0) notes.push_back(text);
  }

  Version version;
  GraphBuilder builder;
  Weights weights;
  std::vector<StoredArray> stored;
  std::vector<Wanted> wanted;
  /// By Call::identity.
  std::map<std::string, std::string> first_uses;
  Names notes;
};

/// Adds what the chosen output needs, and returns that output. Sets the model's `outputs`.
std::string walk_model(const Json& model, const ModelRequest& request, Translation& translation,
                       ImportedModel& imported);

/// These return the call's outputs.
Names add_layer(const Call& call, Translation& translation);
bool is_operation(const Call& call);
Names add_operation(const Call& call, Translation& translation);

/// Our fields for a layer's configuration. Keys that are not among them must be harmless.
Json read_options(const LayerType& type, const Json& config, Translation& translation);
/// The fields of an activation layer, for a function's name or a layer's description.
Json read_activation(const Json& activation, const Translation& translation);

void load_weights(const Hdf5& file, Translation& translation);

SavedTraining read_compiled(const Json& compiled, const ImportedModel& model,
                            Translation& translation);

/// The numbers that a configuration holds as lists, or as a NumPy array or tensor.
Json plain_value(const Json& value);

}  // namespace deepassay::keras
