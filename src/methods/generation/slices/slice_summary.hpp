// What the result of `map` says of a weak slice. slice_summary.cpp gives each field's meaning.
#pragma once

#include "core/files.hpp"
#include "report/finding.hpp"

namespace deepassay::generation {

struct ConditionSummary {
  std::string feature;
  std::string words;
  std::optional<double> low;
  std::optional<double> high;
  std::optional<std::string> level;

  void declare(Fields& fields);
};

struct SliceInTraining {
  std::size_t rows = 0;
  double fraction = 0;
  bool thin = false;

  void declare(Fields& fields);
};

struct SliceSummary {
  std::string description;
  std::size_t inputs = 0;
  std::size_t failures = 0;
  double rate = 0;
  double rate_elsewhere = 0;
  double excess_failures = 0;
  double p = 1;
  std::vector<ConditionSummary> conditions;
  Names overlapping;
  std::optional<std::size_t> taken_for;
  std::optional<std::string> usual_mistake;
  std::size_t other_trainings = 0;
  std::size_t weak_in = 0;
  std::optional<SliceInTraining> training;
  std::optional<std::string> pandas_filter;
  Names map_features;
  std::vector<report::Example> examples;
  Path rows_file;

  void declare(Fields& fields);
};

}  // namespace deepassay::generation
