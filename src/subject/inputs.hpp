#pragma once

#include <optional>
#include <vector>

#include "data/dataset.hpp"
#include "model/graph.hpp"
#include "subject/data_section.hpp"

namespace deepassay {

/// The `preprocess:` section, fitted to the training set. Throws InputError.
class InputPreparation {
 public:
  InputPreparation(const Setting& preprocess, const Graph& graph, const RawSet& train);

  /// Checks that the set's samples fit the model's inputs.
  std::vector<Input> prepare(const RawSet& set) const;

 private:
  struct Plan {
    GraphInput input;
    std::vector<PreprocessStep> steps;
    std::optional<Shape> reshape;
    Shape training_shape;
  };

  void check_fit(const RawSet& set) const;
  static void add_step(const Setting& step, const Input& training, Plan& plan);

  std::vector<Plan> plans_;
};

}  // namespace deepassay
