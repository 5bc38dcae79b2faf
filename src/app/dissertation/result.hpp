#pragma once

#include "methods/result.hpp"
#include "stats/summaries.hpp"

namespace deepassay::dissertation {

struct ModeScore {
  std::optional<double> score;
  std::optional<double> corrected;
  std::size_t mutants = 0;

  void declare(Fields& fields);
};

/// One subject's scores under one criterion.
struct CriterionScores {
  std::string subject;
  std::string criterion;
  std::string file;
  Keyed<Keyed<ModeScore>> operators;
  Keyed<ModeScore> overall;

  void declare(Fields& fields);
};

struct ScoresResult : Result {
  stats::Test test = stats::Test::glm;
  Names warnings;
  std::vector<CriterionScores> scores;

  std::string kind() const override { return "dissertation_scores"; }
  void declare_fields(Fields& fields) override;
  report::Document document() const override;
};

}  // namespace deepassay::dissertation
