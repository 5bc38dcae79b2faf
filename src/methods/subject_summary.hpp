// What every result says of the subject that it is about.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "core/fields.hpp"
#include "data/task.hpp"

namespace deepassay {

struct Project;

/// How the subject is trained, under the project file's keys. What a program hides is empty.
struct TrainingSummary {
  std::optional<std::int64_t> epochs;
  std::optional<std::int64_t> batch_size;
  std::optional<std::string> optimizer;
  std::optional<double> learning_rate;
  std::optional<std::string> loss;
  bool early_stopping = false;

  void declare(Fields& fields);
};

struct SubjectSummary {
  TaskKind task = TaskKind::classification;
  std::string metric;
  std::string metric_label;
  bool lower_is_better = false;
  std::int64_t parameters = 0;
  TrainingSummary training;
  std::optional<std::string> program;
  std::optional<std::string> program_kind;
  std::optional<std::string> trainer;
  bool uses_engine_copy = false;
  std::optional<std::string> model_file;
  bool file_saw_test_rows = false;
  Names retrained_as;
  std::uint64_t seed = 0;
  /// The digests of the user's Python functions, by their kind and name.
  std::optional<Keyed<Keyed<std::string>>> extensions;

  void declare(Fields& fields);

  /// Returns a sentence for methods that question the model about `set`, if the model file was
  /// trained on those rows.
  std::optional<std::string> seen_rows_caveat(std::string_view set) const;
};

SubjectSummary summarize_subject(const Project& project);

}  // namespace deepassay
