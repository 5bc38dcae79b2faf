// Sets that are saved for the user.
#pragma once

#include "methods/strengthening/extra_sets.hpp"
#include "project/project.hpp"

namespace deepassay::strengthening {

/// Inputs with their labels as the project's files hold them.
struct LabelledSet {
  DatasetPtr data;
  Array labels;
  /// Each entry is the row of the project's set that the input is, or was made from.
  std::vector<std::size_t> rows;
  /// The list is empty unless the inputs are texts.
  Names texts;

  static LabelledSet of(const Project& project, std::size_t set, std::vector<std::size_t> rows);

  LabelledSet select(const std::vector<std::size_t>& positions) const;

  /// Returns the class's name, or the targets.
  std::string label(const Task& task, std::size_t position) const;

  /// Writes STEM.npz and STEM.csv, and returns the one that a project can read. The name gets
  /// "-again" if either would replace an input or a file of the user's. Throws RunError if writing
  /// fails.
  Path save(const Task& task, const Path& stem) const;
};

/// Returns nothing if the two sets are stored in different ways.
std::optional<LabelledSet> joined(const LabelledSet& first, const LabelledSet& second);

}  // namespace deepassay::strengthening
