// What the result of `map` says of the set's labels. label_summary.cpp gives each field's meaning.
#pragma once

#include "core/files.hpp"
#include "report/finding.hpp"

namespace deepassay::generation {

struct DoubtfulLabel {
  std::size_t row = 0;
  std::size_t label = 0;
  std::size_t suggested = 0;
  double agreement = 0;
  double confidence = 0;

  void declare(Fields& fields);
};

struct LabelReview {
  std::size_t trainings = 0;
  std::size_t doubted = 0;
  std::size_t sure = 0;
  std::optional<double> sure_by_chance;
  std::string metric_label;
  double metric = 0;
  double metric_if_changed = 0;
  std::vector<report::Example> examples;
  std::optional<Path> file;

  void declare(Fields& fields);
  /// Whether the trainings are sure of another label far more often than their own confidence
  /// allows for. Any model has some confident mistakes, and those are no reason for work.
  bool is_beyond_chance() const;
};

}  // namespace deepassay::generation
