#pragma once

#include <map>
#include <vector>

#include "importers/model_file.hpp"
#include "project/sections/steps.hpp"

namespace deepassay {

/// The `preprocess:` section, fitted to the training set. The section and the set must outlive it.
/// Its functions throw InputError if a step is not valid or the samples do not fit the model.
class InputPreparation {
 public:
  InputPreparation(const Setting& preprocess, const RawSet& train, Path folder)
      : preprocess_(preprocess), train_(train), folder_(std::move(folder)) {}

  /// Returns the shape of an input's preprocessed samples, which a model may leave open.
  std::optional<Shape> sample_shape(const DeclaredInput& input);

  /// Checks that the set's samples fit the model's inputs.
  std::vector<Input> prepare(const RawSet& set, const Graph& graph);

  const Pipeline& pipeline(std::size_t index, const std::string& name);

 private:
  void check_section(const Graph& graph) const;

  const Setting& preprocess_;
  const RawSet& train_;
  Path folder_;
  std::map<std::size_t, Pipeline> pipelines_;
};

/// Returns whether samples of one shape can take another in one way only.
bool reshapes_in_one_way(const Shape& from, const Shape& to);

/// Returns the embedding layer that reads this input, if one does.
const Layer* embedding_of(const Graph& graph, const std::string& input);

}  // namespace deepassay
