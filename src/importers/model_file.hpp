#pragma once

#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string>

#include "core/bytes.hpp"
#include "core/files.hpp"
#include "model/graph.hpp"
#include "model/recipe.hpp"

namespace deepassay {

/// An input as a model declares it.
struct DeclaredInput {
  std::size_t index = 0;
  std::string name;
  /// The shape of one sample, with -1 for an unknown length. It is unset if the rank is unknown.
  std::optional<Shape> shape;
};

/// Gives the shape of the samples that an input will get, where known.
using SampleShapes = std::function<std::optional<Shape>(const DeclaredInput&)>;

struct ModelRequest {
  Path path;
  /// The weights file of a JSON architecture. The default is the file beside it.
  std::optional<Path> weights;
  /// The output to use, by name or by index from 0. The default is the first, but for those of an
  /// ONNX file that hold class ids.
  std::optional<std::string> output;
  SampleShapes samples = [](const DeclaredInput&) { return std::nullopt; };
  /// The values of an ONNX file's inputs that are one number for the whole batch.
  std::map<std::string, double> constants;

  /// Returns the input's shape, with unknown lengths taken from the samples. Throws InputError if
  /// samples are needed but missing, or do not fit.
  Shape settle(const DeclaredInput& input) const;
  /// Returns the index of the requested output. Throws InputError if there is no such output.
  std::size_t choose_output(const Names& outputs) const;
};

/// This holds the training settings that a model file records.
struct SavedTraining {
  std::optional<Optimizer> optimizer;
  std::optional<Loss> loss;
  Clipping clipping;
  /// Maps "optimizer" or "loss" to the reason why the file's setting cannot be used.
  std::map<std::string, std::string> unusable;
  double label_smoothing = 0;

  static SavedTraining of(const Recipe& recipe) {
    return {recipe.optimizer, recipe.loss, recipe.clipping, {}, recipe.label_smoothing};
  }
};

/// A part of a model's own training that cannot be repeated here.
struct Omission {
  enum class Kind : std::uint8_t {
    rule,         ///< The omitted part acts in every training step.
    initializer,  ///< It matters only if the layer starts from its initialisers.
    constant,     ///< The layer's weights may be a constant; any `freeze` says whether they are.
  };
  /// The name that the key `leave_out` uses for it, such as "dense/kernel_constraint".
  std::string name;
  /// A description for messages, such as "the constraint 'Clip' of layer 'dense'".
  std::string what;
  /// If this is not empty, freezing the named layer makes the omission irrelevant.
  std::string layer;
  Kind kind = Kind::rule;
};

void to_json(Json& json, const Omission& omission);
void from_json(const Json& json, Omission& omission);

/// An array of a model file that holds some of the graph's parameters.
struct StoredArray {
  /// The path of a Keras data set, or the first output of the ONNX node that reads it.
  std::string place;
  /// For ONNX, this is the array's index among the operands of the node at `place`.
  std::size_t operand = 0;
  Names parameters;
  Shape shape;
  /// Computes the array's elements, in the file's order, from those parameters.
  std::function<std::vector<float>(std::span<const Array>)> arrange =
      [](std::span<const Array> arrays) { return arrays[0].to_floats(); };
};

struct ImportedModel {
  /// The name of the format, such as "Keras 3.15.1".
  std::string format;
  /// The graph has only the chosen output.
  Graph graph;
  Weights weights;
  SavedTraining training;
  /// The names of all the file's outputs, and the index of the chosen one.
  Names outputs;
  std::size_t output = 0;
  /// The shape of one sample of the chosen output, as the file's framework would give it.
  Shape output_shape;
  /// Remarks on the file, which are shown as warnings.
  Names notes;
  /// These sentences tell the user how the retrained network may differ from the original.
  Names retrained_as;
  /// Retraining is refused until the project file settles each of these.
  std::vector<Omission> omissions;
  /// This records where the file keeps each parameter. It is empty for our own format.
  std::vector<StoredArray> stored;
};

/// Reads Keras, ONNX and our own files, told apart by content. Throws InputError if the file is
/// unreadable, damaged or unsupported.
ImportedModel load_model(const ModelRequest& request);
/// These are the two steps of load_model(), for a caller that needs the bytes too.
Bytes read_model_bytes(const Path& path);
ImportedModel parse_model(const Bytes& content, const ModelRequest& request);

/// Returns whether the content, if it is a model at all, can only be an ONNX file.
bool is_onnx(std::string_view content);

}  // namespace deepassay
