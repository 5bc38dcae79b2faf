#pragma once

#include "methods/mutation/result.hpp"

namespace deepassay::gating {

/// What a baseline keeps of the model file's score.
struct BaselineFile {
  double metric = 0;
  std::string metric_label;
  std::size_t inputs = 0;
  std::optional<double> standard_error;

  void declare(Fields& fields);

  /// Returns nothing unless gates judge the model file and it has a true test score.
  static std::optional<BaselineFile> of(const std::optional<mutation::FileScore>& file);
};

/// A baseline keeps only what a comparison needs of a campaign, so it is small enough to commit.
struct Baseline : Result {
  enum class Training : std::uint8_t { retraining, early_stop, quick };

  std::string metric_label;
  bool lower_is_better = false;
  Training campaign = Training::retraining;
  bool pull_request = false;
  stats::Test test = stats::Test::glm;
  bool two_sided = false;
  /// A saved baseline holds the integer 0 if the campaign had no least difference.
  std::variant<std::int64_t, double> least_difference;
  std::size_t inputs = 0;
  std::vector<double> original;
  Keyed<std::vector<double>> mutants;
  std::optional<Keyed<std::string>> extensions;
  std::optional<BaselineFile> model_file;

  std::string kind() const override { return "baseline"; }
  void declare_fields(Fields& fields) override;
  report::Document document() const override { return {}; }

  /// Throws InputError unless the kill test can be applied to the baseline's scores.
  void check() const;

  /// `file` is the score of the campaign's model file. Throws InputError if instances of the
  /// campaign crashed or timed out.
  static Baseline of(const mutation::MutationResult& result,
                     const std::optional<mutation::FileScore>& file);
};

inline Names enum_names(Baseline::Training) { return {"retraining", "early_stop", "quick"}; }

}  // namespace deepassay::gating
