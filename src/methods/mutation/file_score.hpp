// The model file's own weights: how they score, and whether retraining gives their like.
#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "project/project.hpp"
#include "training/job.hpp"

namespace deepassay::mutation {

/// What the weights of a project's model file are there for.
enum class FileRole : std::uint8_t {
  /// There is no such file. The weights that a script ended with are one instance among many.
  none,
  tested,
  /// Fine-tuning starts from them.
  start,
  /// The project says that the file only gives the layers.
  layers
};

FileRole role_of_file(const Project& project);

/// The set on which retrained originals must score about as well as the model file, if any.
std::optional<std::size_t> set_for_file_comparison(const Project& project);

/// Evaluates the file's weights on that one set.
Job file_job(const Subject& subject, std::size_t set);

/// The file's score, from its outcomes on the test set, with the fields of docs/results.md.
Json describe_file_score(const Subject& subject, const Outcomes& outcomes);

/// The same with the file's `role`, and whether it `saw_test_rows`.
Json describe_file_score(const Project& project, const Outcomes& outcomes);

/// How the originals are clearly worse than the file on one set, if they are.
std::optional<std::string> shortfall_of(const Subject& subject, std::size_t set,
                                        std::span<const Outcomes> originals, const Outcomes& file);

}  // namespace deepassay::mutation
