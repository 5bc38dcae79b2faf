#pragma once

#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "core/json.hpp"
#include "training/edits/groups.hpp"

// Primitive changes to a subject. Edits of the data say how many rows they hit; which ones is drawn
// anew for each instance.
namespace deepassay {

struct DropRows {
  Grouping grouping;
  /// How many rows each group loses.
  std::vector<std::size_t> counts;
};

/// Appends copies of one group's rows, labelled in turn with another group's distinct targets.
struct CopyRows {
  Grouping grouping;
  std::size_t from = 0;
  std::size_t to = 0;
  std::size_t count = 0;
};

/// Gives rows of one class a label drawn uniformly from the other classes.
struct Relabel {
  std::size_t classes = 0;
  std::size_t label = 0;
  std::size_t count = 0;
  /// See Grouping::levels.
  std::vector<float> levels;
};

/// In `count` of the rows that have a label, or a class in their mask, puts another in its place.
struct ReplaceLabel {
  Grouping grouping;
  std::size_t label = 0;
  /// By default each row gets one drawn uniformly from the labels that it lacks, or from the other
  /// classes.
  std::optional<std::size_t> replacement;
  std::size_t count = 0;
  /// Whether the changed rows are appended as copies, so that the right ones stay too.
  bool copies = false;
};

/// Adds Gaussian noise to every target.
struct NoiseTargets {
  double deviation = 0;
};

/// Adds Gaussian noise to the inputs of `count` rows; see InputNoise.
struct NoiseInputs {
  std::size_t count = 0;
  double relative_deviation = 0;
  std::vector<float> column_deviations;
};

/// Sets a field of a layer, in every use if the layer is shared.
struct SetLayerField {
  std::string layer;
  std::string field;
  Json value;
};

/// Makes these layers, by their owners' names, the frozen ones.
struct FreezeLayers {
  Names layers;
};

/// No layer starts from the model file's weights; frozen ones stay frozen.
struct ForgetPretraining {};

/// The model gets its first input as x scale + offset, in training and in evaluation.
struct RescaleInput {
  double scale = 1;
  double offset = 0;
};

struct SetRecipeField {
  /// A JSON pointer into the recipe, such as "/optimizer/learning_rate".
  std::string field;
  Json value;
};

/// Passes the training rows through one of the subject's operators in Python.
struct CallExtension {
  std::string name;
  Json value;
};

using DataEdit = std::variant<DropRows, CopyRows, Relabel, ReplaceLabel, NoiseTargets, NoiseInputs>;
using Edit = std::variant<DataEdit, SetLayerField, SetRecipeField, FreezeLayers, ForgetPretraining,
                          RescaleInput, CallExtension>;

Json describe_edit(const Edit& edit);

/// Returns whether the edit affects no row.
bool changes_nothing(const DataEdit& edit);

DataView apply_edit(const DataEdit& edit, DataView data, Stream stream);

}  // namespace deepassay
