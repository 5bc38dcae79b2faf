// Scores the model file's own weights, and checks whether retraining reproduces that score.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string>

#include "core/fields.hpp"
#include "project/project.hpp"
#include "training/job.hpp"

namespace deepassay::mutation {

/// What the weights of a project's model file are there for.
enum class FileRole : std::uint8_t {
  /// There is no such file. The weights that a script ended with are one instance among many.
  none,
  tested,
  /// Fine-tuning starts from the file's weights.
  start,
  /// The project says that the file only gives the layers.
  layers
};

inline Names enum_names(FileRole) { return {"none", "tested", "start", "layers"}; }

struct GuessComparison {
  enum class Standing : std::uint8_t { better, no_better, unclear };

  std::string metric_label;
  double value = 0;
  double file = 0;
  Standing file_is = Standing::no_better;

  void declare(Fields& fields);
};

inline Names enum_names(GuessComparison::Standing) { return {"better", "no_better", "unclear"}; }

/// The model file's score on the test set.
struct FileScore {
  double metric = 0;
  std::string metric_label;
  bool lower_is_better = false;
  std::size_t inputs = 0;
  std::optional<double> standard_error;
  std::optional<GuessComparison> constant_guess;
  std::optional<std::array<std::string, 2>> swapped_classes;
  /// Only `run` saves the next three fields. A campaign scores only a file whose role is `tested`.
  bool has_role = false;
  FileRole role = FileRole::tested;
  bool saw_test_rows = false;
  bool guessed_vocabulary = false;

  void declare(Fields& fields);
};

FileRole role_of_file(const Project& project);

/// The set on which retrained originals must score about as well as the model file, if any.
std::optional<std::size_t> set_for_file_comparison(const Project& project);

/// Returns the job that evaluates the file's weights on one set.
Job file_job(const Subject& subject, std::size_t set);

/// Scores the file by its outcomes on the test set.
FileScore score_file(const Subject& subject, const Outcomes& outcomes);

/// Scores the file as above, and adds what the project says about it.
FileScore score_file(const Project& project, const Outcomes& outcomes);

/// Returns a sentence if the originals are clearly worse than the file on this set.
std::optional<std::string> shortfall_of(const Subject& subject, std::size_t set,
                                        std::span<const Outcomes> originals, const Outcomes& file);

}  // namespace deepassay::mutation
