#pragma once

#include "methods/context.hpp"

namespace deepassay::app {

struct EvaluationRequest {
  /// There is at least one.
  std::vector<Path> files;
  /// If given, those files are weights for this architecture.
  std::optional<Path> architecture;
  std::optional<std::string> output;
  std::string set;
};

struct ScoredModelFile {
  Path file;
  double metric = 0;
  double loss = 0;

  void declare(Fields& fields);
};

struct EvaluationResult : Result {
  Path output;
  std::string set;
  std::string metric_label;
  bool lower_is_better = false;
  Names warnings;
  std::vector<ScoredModelFile> instances;

  std::string kind() const override { return "evaluation"; }
  void declare_fields(Fields& fields) override;
  report::Document document() const override;
};

/// Scores models that were trained elsewhere, with the data, preprocessing and metric of the
/// project. Throws InputError.
EvaluationResult evaluate_models(const Context& context, const EvaluationRequest& request);

}  // namespace deepassay::app
